"""Times `invigil check` beside LoomRV, on the Timescales patterns in JSON Lines.

Times are CPU seconds, the best of five turns. LoomRV gets the quicker of its discrete
and dense modes. The lead is its time over ours. A wrong answer of ours fails.
"""

import csv
import json
import re
import sys
from pathlib import Path

from tests.tools.bench import peers, peers_logs
from tests.tools.bench.measure import argument_parser, measure, measure_success

TURNS = 5


def as_json_lines(table: Path) -> Path:
    """Returns the log as LoomRV reads it, which it writes if no earlier run has."""
    log = table.with_suffix(".jsonl")
    if not log.exists():
        with table.open() as rows, log.open("w") as out:
            for row in csv.DictReader(rows):
                time = int(row.pop("time_ns"))
                flags = {letter: cell == "1" for letter, cell in row.items()}
                print(json.dumps({"time": time, **flags}), file=out)
    return log


def in_loomrv_syntax(rule: str) -> str:
    formula = rule.removeprefix("assert ").replace("ns", "").replace(", ", ":")
    return re.sub(r"\b([pqrs])\b", r"{\1}", formula)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("loomrv", type=Path, help="LoomRV's own binary")
    arguments = parser.parse_args()
    loomrv = arguments.loomrv.resolve()
    folder, answers = peers_logs.prepare(peers_logs.DEFAULT_ROWS)

    print(f"{'case':<28}{'CPU s':>8}{'LoomRV':>8}{'lead':>7}")
    for case in peers.cases(answers):
        if not case.name.startswith("timescales"):
            continue
        log = as_json_lines(folder / case.log)
        (folder / "case.rules").write_text(f"check c {{ {case.rule} }}\n")
        (folder / "case.ptl").write_text(in_loomrv_syntax(case.rule) + "\n")
        options = ["--time-unit=ns", "--format=json"]
        ours = []
        theirs = []
        for _ in range(TURNS):
            check = [arguments.binary, "check", "case.rules", log, *options]
            ours.append(measure(check, folder))
            for mode in ["--discrete", "--dense"]:
                theirs.append(measure_success([loomrv, mode, log, "case.ptl"], folder))
        if not case.is_right(min(ours).stdout):
            print(f"{case.name:<28}  WRONG")
            return 1
        our_time = min(ours).cpu_seconds
        their_time = min(theirs).cpu_seconds
        print(
            f"{case.name:<28}{our_time:>8.3f}{their_time:>8.3f}"
            f"{their_time / our_time:>7.2f}",
            flush=True,
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
