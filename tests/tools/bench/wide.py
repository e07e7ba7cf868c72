"""Times each common job on each common shape of log, beside DuckDB and Polars.

The first run writes the logs. Times are CPU seconds, the best of three turns. The lead
is the quicker peer's time over ours. A job with no peer is held against another job.
"""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.tools.bench import libraries, wide_exports, wide_jobs, wide_logs
from tests.tools.bench.libraries import DUCKDB, POLARS
from tests.tools.bench.measure import Measurement, argument_parser, measure
from tests.tools.bench.wide_jobs import Job


@dataclass(order=True)
class Rival:
    """The time of a peer, or of a job's baseline."""

    cpu_seconds: float
    name: str


@dataclass
class Bench:
    binary: str
    folder: Path
    jobs: dict[str, Job]

    def run_ours(self, job: Job) -> Measurement:
        (self.folder / "job.rules").write_text(job.rules)
        return measure([self.binary, *shlex.split(job.arguments)], self.folder)

    def run_rivals(self, job: Job) -> list[Rival]:
        if job.baseline:
            baseline = self.run_ours(self.jobs[job.baseline])
            return [Rival(baseline.cpu_seconds, job.baseline)]
        return [
            Rival(libraries.cpu_seconds(library, code, self.folder), library)
            for library, code in [(DUCKDB, job.duckdb), (POLARS, job.polars)]
            if code
        ]

    def best_of(self, turns: int, job: Job) -> tuple[Measurement, Rival]:
        ours = []
        rivals = []
        for _ in range(turns):
            ours.append(self.run_ours(job))
            rivals += self.run_rivals(job)
        return min(ours), min(rivals)


def is_right(job: Job, ours: Measurement) -> bool:
    if ours.exit_code != job.exit_code:
        return False
    if job.violations is None:
        return True
    checks = (
        check for run in json.loads(ours.stdout)["runs"] for check in run["checks"]
    )
    return bool(sum(check["violations"] for check in checks) == job.violations)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the jobs' names")
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="a multiple of 100000"
    )
    parser.add_argument("--salt", type=int, default=0, help="gives other values")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument(
        "--lead",
        type=float,
        default=0,
        help="fail unless each job has this lead, or keeps to its cost",
    )
    arguments = parser.parse_args()
    folder = wide_logs.prepare(arguments.rows, arguments.salt, wide_exports.write_logs)
    spikes = arguments.rows // wide_logs.SPIKE_EVERY
    jobs = [*wide_jobs.jobs(spikes), *wide_exports.jobs(spikes)]
    bench = Bench(arguments.binary, folder, {job.name: job for job in jobs})

    print(f"{'case':<22}{'CPU s':>8}{'MB':>6}  {'against':<14}{'CPU s':>8}  result")
    failed = []
    for job in bench.jobs.values():
        if not job.name.startswith(tuple(arguments.prefixes)):
            continue
        ours, rival = bench.best_of(arguments.turns, job)
        lead = rival.cpu_seconds / ours.cpu_seconds
        if job.baseline:
            is_quick = 1 / lead <= job.max_cost
            result = f"costs {1 / lead:.2f} (at most {job.max_cost})"
        else:
            is_quick = lead >= arguments.lead * job.lead_share
            result = f"lead {lead:.2f}"
            if job.lead_share != 1:
                result += f" (needs {job.lead_share:g} of --lead)"

        if not is_right(job, ours):
            result = "WRONG"
            failed.append(job.name)
        elif arguments.lead and not is_quick:
            failed.append(job.name)
        print(
            f"{job.name:<22}{ours.cpu_seconds:>8.3f}{ours.peak_megabytes:>6.0f}  "
            f"{rival.name:<14}{rival.cpu_seconds:>8.3f}  {result}",
            flush=True,
        )

    print(f"{len(failed)} failed", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
