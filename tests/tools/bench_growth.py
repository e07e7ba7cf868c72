"""Makes a job ten times as large in one way at a time, and gives how the time and the memory of `check` grow."""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

TURNS = 5


@dataclass(frozen=True)
class Job:
    records: int = 200_000
    columns: int = 10
    checks: int = 10
    keys: int = 0
    runs: int = 1
    window: int = 1_000

    def write(self, folder: Path) -> list[Path]:
        """The rules, and then the logs."""
        folder.mkdir()
        per, width = "per robot" if self.keys else "", f"{self.window}ms"
        bodies = [
            f"assert mean(s{{0}}, over = {width}) < {{1}}",
            f"when s{{0}} > 90 assert eventually[0, {width}] s{{0}} < {{1}}",
            f"assert historically[0, {width}] s{{0}} < {{1}}",
        ]
        checks = (bodies[n % len(bodies)].format(n % self.columns, 200 + n) for n in range(self.checks))
        (folder / "job.rules").write_text("".join(f"check c{n} {{ {per} {body} }}\n" for n, body in enumerate(checks)))
        cells = [",".join(str((row * 37 + column * 11) % 101) for column in range(self.columns)) for row in range(101)]
        with (folder / "0.csv").open("w") as log:
            log.write("time_ms,robot," + ",".join(f"s{column}" for column in range(self.columns)) + "\n")
            log.writelines(f"{row},{row % max(self.keys, 1)},{cells[row % 101]}\n" for row in range(self.records))
        for run in range(1, self.runs):
            os.link(folder / "0.csv", folder / f"{run}.csv")
        return [folder / "job.rules", *(folder / f"{run}.csv" for run in range(self.runs))]


USUAL = {
    "records": Job(),
    "columns": Job(),
    "checks": Job(),
    "keys": Job(records=1_000_000, keys=100),
    "runs": Job(runs=5),
    "window": Job(),
}


def cost(binary: Path, files: list[Path]) -> tuple[float, float]:
    """CPU seconds and megabytes."""
    with tempfile.NamedTemporaryFile("r") as memory:
        # A child's own peak would include this program's.
        command: list[str | Path] = ["/usr/bin/time", "-qf", "%M", "-o", memory.name, binary, "check", *files, "--format", "json"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) == 2:
            raise SystemExit(f"{command} gave an error")
        return usage.ru_utime + usage.ru_stime, int(memory.read()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = parser.parse_args().binary
    print("ten times the      from   time  memory  MB then")
    for aspect, usual in USUAL.items():
        with tempfile.TemporaryDirectory() as scratch:
            size = getattr(usual, aspect)
            jobs = [usual.write(Path(scratch) / "usual"), replace(usual, **{aspect: 10 * size}).write(Path(scratch) / "large")]
            turns = [[cost(binary, files) for files in jobs] for _ in range(TURNS)]
            (seconds, megabytes), (more_seconds, more_megabytes) = (min(costs) for costs in zip(*turns, strict=True))
            print(f"{aspect:14}{size:9}{more_seconds / seconds:7.1f}{more_megabytes / megabytes:8.1f}{more_megabytes:9.0f}")


if __name__ == "__main__":
    main()
