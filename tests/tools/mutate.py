"""Runs an example's suite on each mutant that cargo-mutants makes of the software that it tests, and counts those caught."""

import argparse
import json
import os
import random
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = {"spacecraft": "simulator/src/spacecraft/flight/*.rs", "fleet": "simulator/src/fleet/{planner,robot,server}.rs"}
TIMEOUT_S = 20
MEMORY_BYTES = 2 << 30
BY_RULES, CRASHED, BY_GOLD, MISSED, UNBUILT, TIMED_OUT = (
    "caught",
    "caught as a crash",
    "caught only by a gold standard",
    "missed",
    "does not build",
    "timed out",
)


def build(copy: Path) -> bool:
    environment = os.environ | {"CARGO_TARGET_DIR": str(copy / "target"), "CARGO_PROFILE_DEV_DEBUG": "false"}
    command = ["cargo", "build", "--quiet", "--package", "invigil", "--no-default-features", "--locked"]
    command += ["--config", "profile.dev.package.invigil-simulator.opt-level=0"]
    return subprocess.run(command, cwd=copy, env=environment, capture_output=True, check=False).returncode == 0


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def run(copy: Path, suite: Path) -> subprocess.CompletedProcess[bytes]:
    shutil.rmtree(copy / "invigil-logs", ignore_errors=True)
    command: list[str | Path] = [copy / "target/debug/invigil", "run", suite, "--format", "json"]
    return subprocess.run(command, cwd=copy, capture_output=True, check=False, timeout=TIMEOUT_S, preexec_fn=limit_memory)


def shortest_first(copy: Path, suite: Path, seed: int) -> list[Path]:
    if (cases := suite / "suite.toml").exists():
        subprocess.run(
            [copy / "target/debug/invigil", "generate", "fleet", cases, f"--seed={seed}", "--scenarios", suite], check=True
        )
    ran = run(copy, suite)
    if ran.returncode != 0:
        raise SystemExit("the suite does not pass on the software as it is")
    lengths = {run["run"]: run["end_ns"] for run in json.loads(ran.stdout)["runs"]}
    return sorted(suite.rglob("*.scenario"), key=lambda path: lengths[path.stem])


def judge(copy: Path, scenarios: list[Path]) -> str:
    outcome = MISSED
    for scenario in scenarios:
        try:
            ran = run(copy, scenario)
        except subprocess.TimeoutExpired:
            return TIMED_OUT if outcome == MISSED else outcome
        if ran.returncode == 0:
            continue
        if b"panicked" in ran.stderr or ran.returncode < 0:
            return CRASHED
        checks = (check for check in json.loads(ran.stdout)["runs"][0]["checks"] if not check["waiver"])
        if any(check["id"] != "gold" and check["verdict"] not in ("pass", "none") for check in checks):
            return BY_RULES
        outcome = BY_GOLD
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=SOURCES)
    parser.add_argument("--sample", type=int, default=300, help="at most this many mutants")
    parser.add_argument("--seed", type=int, default=0, help="of the sample, and of generated cases")
    parser.add_argument("--only", type=Path, help="a file that names the mutants to try, such as an earlier output")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(ROOT, Path(scratch, "invigil"), ignore=shutil.ignore_patterns("target", ".git")))
        listing = subprocess.run(
            ["cargo", "mutants", "--list", "--json", "--file", SOURCES[arguments.example]],
            cwd=copy,
            capture_output=True,
            check=True,
        )
        mutants = json.loads(listing.stdout)
        if arguments.only:
            mutants = [mutant for mutant in mutants if mutant["name"] in arguments.only.read_text()]
        mutants = random.Random(arguments.seed).sample(mutants, min(arguments.sample, len(mutants)))
        if not build(copy):
            raise SystemExit("the software does not build as it is")
        scenarios = shortest_first(copy, copy / "examples" / arguments.example, arguments.seed)
        counts: Counter[str] = Counter()
        for mutant in mutants:
            path = copy / mutant["file"]
            original = path.read_text()
            subprocess.run(["patch", "--quiet", str(path)], input=mutant["diff"], text=True, check=True)
            outcome = judge(copy, scenarios) if build(copy) else UNBUILT
            path.write_text(original)
            counts[outcome] += 1
            print(f"{outcome}: {mutant['name']}", flush=True)
        print(f"{len(mutants)} mutants: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))


if __name__ == "__main__":
    main()
