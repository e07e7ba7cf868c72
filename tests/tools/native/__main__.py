"""Times a check on five signals of each vehicle's format beside its Python reader.

Install requirements.txt from this folder, and run
`python -m tests.tools.native BINARY [NAME ...]`. With `--write-samples`, it writes the
samples in tests/data again instead.
"""

import importlib
import json
import math
import sys
import tempfile
import time
from pathlib import Path

from tests.tools.bench.measure import Measurement, argument_parser, measure_success
from tests.tools.native.benchmark import Benchmark, Log

FORMATS = [
    "mdf",
    "dbc",
    "can",
    "dataflash",
    "tlog",
    "bags",
    "ccsds",
    "tdms",
    "xlsx",
    "mat",
]
DATA = Path(__file__).parents[2] / "data"
MAX_MEGABYTES = 100
TURNS = 3
# A peer that takes longer than this is not timed again.
LONG_SECONDS = 3
# A verdict of any kind, but no error.
VERDICT_CODES = (0, 1, 3)


def check(binary: Path, log: Log) -> tuple[Measurement, list[float]]:
    """Checks a range on each signal. Returns the best turn, and each one's maximum."""
    rules = log.path.parent / "ranges.rules"
    rules.write_text(
        "".join(
            f"check c{index} {{ assert `{signal}` <= 1e30 }}\n"
            for index, signal in enumerate(log.signals)
        )
    )
    arguments = [str(log.path), *log.options, "--format", "json"]
    command = [str(binary), "check", str(rules), *arguments]
    best = min(measure_success(command, exit_codes=VERDICT_CODES) for _ in range(TURNS))

    summary = measure_success([binary, "inspect", *arguments], exit_codes=VERDICT_CODES)
    signals = json.loads(summary.stdout)["signals"]
    greatest = {signal["name"]: signal.get("max") for signal in signals}
    return best, [greatest[signal] for signal in log.signals]


def time_peer(benchmark: Benchmark, log: Log) -> tuple[float, list[float]]:
    """Returns the peer's least CPU time, and what it read."""
    turns: list[float] = []
    while len(turns) < TURNS and sum(turns) < LONG_SECONDS:
        start = time.process_time()
        greatest = benchmark.read_with_peer(log)
        turns.append(time.process_time() - start)
    return min(turns), greatest


def run(binary: Path, benchmark: Benchmark, megabytes: int) -> bool:
    """Prints a row of the table, and returns whether the targets are met."""
    with tempfile.TemporaryDirectory() as folder:
        log = benchmark.write(Path(folder), megabytes)
        size = log.path.stat().st_size / 1e6
        ours, found = check(binary, log)
        peer_seconds, expected = time_peer(benchmark, log)

    for signal, one, other in zip(log.signals, found, expected, strict=True):
        if not math.isclose(one, other, rel_tol=1e-6):
            raise SystemExit(f"{benchmark.name}: `{signal}` reaches {one}, not {other}")
    lead = peer_seconds / ours.cpu_seconds
    is_met = lead >= benchmark.target and ours.peak_megabytes < MAX_MEGABYTES
    print(
        f"| {benchmark.name} | {size:.0f} | {ours.cpu_seconds:.2f} "
        f"| {ours.peak_megabytes:.0f} | {benchmark.peer} | {lead:.1f} |"
        f"{'' if is_met else ' short of its target'}",
        flush=True,
    )
    return is_met


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", help="the starts of the benchmarks' names")
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--write-samples", action="store_true")
    args = parser.parse_args()

    modules = {
        name: importlib.import_module(f"tests.tools.native.{name}") for name in FORMATS
    }
    if args.write_samples:
        for name, module in modules.items():
            module.write_samples(DATA / name)
        return 0

    print("| Log | MB | CPU s | Peak MB | Peer | Lead |\n|---|---|---|---|---|---|")
    results = [
        run(args.binary, benchmark, args.megabytes)
        for module in modules.values()
        for benchmark in module.BENCHMARKS
        if benchmark.name.startswith(tuple(args.names or [""]))
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
