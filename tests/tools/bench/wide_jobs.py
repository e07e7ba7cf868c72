"""The jobs of `wide`, each with the same job in DuckDB, in Polars or in both."""

from collections.abc import Iterator
from dataclasses import dataclass

from tests.tools.bench.wide_logs import WIDE_COLUMNS

RANGES = """check a { assert temp < 120 }
check b { assert volt < 40 }
check c { assert rpm < 9000 }"""
OUT_OF_RANGE = "temp >= 120 or volt >= 40 or rpm >= 9000"
# The peers also find the last time, so that they must parse the times as we do.
POLARS_COUNT = ".select(c('time').max(), pl.len()).collect()"
POLARS_RANGES = (
    ".filter((c('temp') >= 120) | (c('volt') >= 40) | (c('rpm') >= 9000))"
    + POLARS_COUNT
)


@dataclass
class Job:
    name: str
    # Invigil's arguments, as in a shell. The rules are in the file `job.rules`.
    arguments: str
    rules: str = ""
    exit_code: int = 0
    # The right number of violations, if the job prints a report in JSON.
    violations: int | None = None
    duckdb: str = ""
    polars: str = ""
    # The share of `--lead` that the job must reach. It is under 1 where most of the
    # work is done by a library that the peer uses too.
    lead_share: float = 1
    # A job with no peer may cost at most `max_cost` times as much as this other job.
    baseline: str = ""
    max_cost: float = 0


def check(
    name: str,
    inputs: str,
    rules: str,
    violations: int = 0,
    duckdb: str = "",
    polars: str = "",
    lead_share: float = 1,
) -> Job:
    return Job(
        name,
        f"check job.rules {inputs} --format json",
        rules,
        exit_code=1 if violations else 0,
        violations=violations,
        duckdb=duckdb,
        polars=polars,
        lead_share=lead_share,
    )


def table_jobs(spikes: int) -> Iterator[Job]:
    """Yields checks of plain ranges, on each shape of table."""

    def ranges(
        name: str, file: str, reader: str = "", scan: str = "", lead_share: float = 1
    ) -> Job:
        reader = reader or f"'{file}'"
        scan = scan or f"pl.scan_csv('{file}')"
        duckdb = f"select max(time), count(*) from {reader} where {OUT_OF_RANGE}"
        polars = scan + POLARS_RANGES
        return check(name, file, RANGES, spikes, duckdb, polars, lead_share)

    yield ranges("csv-short", "short.csv")
    yield ranges("csv-long-floats", "floats.csv")
    yield ranges("csv-exponents", "exponents.csv")
    yield ranges(
        "csv-dates-quoted",
        "dated.csv",
        scan="pl.scan_csv('dated.csv', try_parse_dates=True)",
    )
    yield ranges(
        "csv-european",
        "european.csv",
        reader="read_csv('european.csv', delim=';', decimal_separator=',')",
        scan="pl.scan_csv('european.csv', separator=';', decimal_comma=True)",
    )
    yield ranges("csv-sparse", "sparse.csv")
    yield ranges("csv-gzip", "short.csv.gz", lead_share=0.75)
    yield ranges(
        "parquet",
        "floats.parquet",
        scan="pl.scan_parquet('floats.parquet', use_statistics=False)",
        lead_share=0.4,
    )
    yield check(
        "csv-long-form",
        "long.csv --long name,value",
        RANGES,
        spikes,
        duckdb="select max(time), count(*) from 'long.csv' "
        "where name = 'temp' and value >= 120",
        polars="pl.scan_csv('long.csv')"
        ".filter((c('name') == 'temp') & (c('value') >= 120))" + POLARS_COUNT,
    )

    columns = [f"s{column}" for column in range(0, WIDE_COLUMNS, 2)]
    maxima = ", ".join(f"max({name})" for name in columns)
    yield check(
        "csv-1000-columns",
        "wide.csv",
        "".join(f"check {name}_range {{ assert {name} < 200 }}\n" for name in columns),
        duckdb=f"select max(time), {maxima} from 'wide.csv'",
        polars=f"pl.scan_csv('wide.csv').select(c('time', *{columns}).max()).collect()",
    )
    yield check(
        "many-small-files",
        "small",
        RANGES,
        spikes,
        duckdb="select filename, max(time), count(*) from 'small/*.csv' "
        f"where {OUT_OF_RANGE} group by filename",
        polars="pl.scan_csv('small/*.csv')" + POLARS_RANGES,
    )


def event_jobs(spikes: int) -> Iterator[Job]:
    """Yields checks on logs of events."""
    yield check(
        "json-mixed",
        "mixed.jsonl",
        "check a { assert Power.battery.temp < 120 }",
        spikes,
        duckdb="""select max(time), count(*) from read_ndjson('mixed.jsonl',
        columns={time: 'TIMESTAMP', event: 'TEXT', battery: 'STRUCT(temp DOUBLE)'})
        where event = 'Power' and battery.temp >= 120""",
    )
    yield check(
        "json-steps",
        "steps.jsonl",
        """check a {
          on @Command as c
          expect @Dispatch(id == c.id) within 1s without @Rejected(id == c.id)
          expect @Done(id == c.id) within 30s
        }""",
        duckdb="""with e as materialized (from 'steps.jsonl')
        select count(*) from (from e where event = 'Command') c
        left join (from e where event = 'Dispatch') d using (id)
        left join (from e where event = 'Rejected') r using (id)
        left join (from e where event = 'Done') f using (id)
        where d.time_ms is null or d.time_ms - c.time_ms > 1000 or r.time_ms < d.time_ms
        or f.time_ms is null or f.time_ms - d.time_ms > 30000""",
    )
    pattern = r"^\[(\w+)\] \[([\d.]+)\] \[(\w+)\]: (.*)$"
    yield check(
        "text-ros2",
        "console.log",
        'check a { assert not @log(level == "ERROR") }',
        spikes,
        polars="pl.scan_csv('console.log', has_header=False, separator='\\x01', "
        "quote_char=None, new_columns=['line'])"
        f".select(c('line').str.extract_groups({pattern!r})).unnest('line')"
        ".filter(c('1') == 'ERROR')"
        ".select(c('2').cast(pl.Float64).max(), pl.len()).collect()",
    )


def function_jobs() -> Iterator[Job]:
    """Yields checks with windows, derived values, keys and merged logs."""
    # Polars wants whole numbers as the times of a window, so these are hundredths.
    by_time = (
        "pl.scan_csv('short.csv')"
        ".with_columns((c('time') * 100).round().cast(pl.Int64)).set_sorted('time')"
    )
    yield check(
        "rolling-mean",
        "short.csv",
        "check a { assert mean(volt, over = 10s) < 40 "
        "and stddev(amp, over = 10s) < 100 }",
        polars=f"{by_time}.select(c('volt').rolling_mean_by('time', '1000i').max(), "
        "c('amp').rolling_std_by('time', '1000i').max()).collect()",
    )
    yield check(
        "rolling-percentile",
        "short.csv",
        "check a { assert percentile(amp, 95%, over = 10s) < 100 }",
        polars=f"{by_time}.select("
        "c('amp').rolling_quantile_by('time', '1000i', quantile=0.95).max()).collect()",
    )
    yield check(
        "derived",
        "short.csv",
        "check a { assert abs(derivative(speed)) < 9000 "
        "and sqrt(amp * amp + accel * accel) < 100 and volt * amp < 5000 }",
        polars="pl.scan_csv('short.csv').select("
        "(c('speed').diff() / c('time').diff()).abs().max(), "
        "(c('amp') ** 2 + c('accel') ** 2).sqrt().max(), "
        "(c('volt') * c('amp')).max()).collect()",
    )
    yield check(
        "per-key",
        "fleet.csv",
        "check a { per robot assert abs(change(speed)) < 50 }",
        duckdb="""select max(d) from (select
        abs(speed - lag(speed) over (partition by robot order by time)) d
        from 'fleet.csv')""",
        polars="pl.scan_csv('fleet.csv').select("
        "c('speed').diff().over('robot').abs().max(), c('time').max()).collect()",
    )
    yield check(
        "merge",
        "left.csv right.csv --merge",
        "check a { assert volt * amp < 5000 }",
        duckdb="select max(volt * amp) "
        "from 'left.csv' l asof join 'right.csv' r on l.time >= r.time",
        polars="pl.scan_csv('left.csv').join_asof(pl.scan_csv('right.csv'), on='time')"
        ".select((c('volt') * c('amp')).max()).collect()",
    )


def command_jobs() -> Iterator[Job]:
    """Yields the commands other than `check`, and its other reports."""
    yield Job(
        "inspect",
        "inspect short.csv",
        duckdb="select min(columns(*)), max(columns(*)), count(columns(*)) "
        "from 'short.csv'",
        polars="pl.scan_csv('short.csv').select(pl.all().min(), "
        "pl.all().max().name.suffix('>'), pl.all().count().name.suffix('#')).collect()",
    )
    yield Job(
        "convert-parquet",
        "convert short.csv --output out.parquet",
        duckdb="copy (from 'short.csv') to 'peer.parquet' (compression zstd)",
        polars="pl.scan_csv('short.csv').sink_parquet('peer.parquet')",
        lead_share=0.5,
    )
    yield Job(
        "convert-jsonl",
        "convert short.csv --output out.jsonl",
        duckdb="copy (from 'short.csv') to 'peer.jsonl'",
        polars="pl.scan_csv('short.csv').sink_ndjson('peer.jsonl')",
        lead_share=0.5,
    )
    yield Job(
        "query-log",
        "query 'select avg(temp), max(speed) from d where brake > 0.1' "
        "--log d=short.csv",
        duckdb="select avg(temp), max(speed) from 'short.csv' where brake > 0.1",
        polars="pl.scan_csv('short.csv').filter(c('brake') > 0.1)"
        ".select(c('temp').mean(), c('speed').max()).collect()",
        lead_share=0.5,
    )
    yield Job(
        "diff-signals",
        "diff short.csv nearly.csv --tolerance 0.01",
        polars="(pl.read_csv('short.csv') - pl.read_csv('nearly.csv'))"
        ".select(pl.all().abs().max())",
    )
    yield Job(
        "init",
        "init short.csv --output suggested/checks.rules --force",
        baseline="inspect",
        max_cost=3,
    )
    for report, max_cost in [("text", 1.5), ("html", 3)]:
        yield Job(
            f"report-{report}",
            f"check job.rules short.csv --format {report}",
            RANGES,
            exit_code=1,
            baseline="csv-short",
            max_cost=max_cost,
        )


def jobs(spikes: int) -> list[Job]:
    return [*table_jobs(spikes), *event_jobs(spikes), *function_jobs(), *command_jobs()]
