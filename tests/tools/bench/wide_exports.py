"""Further jobs of `wide`, on the shapes in which loggers and other tools export."""

from collections.abc import Iterator

from tests.tools.bench.wide_jobs import (
    OUT_OF_RANGE,
    POLARS_RANGES,
    RANGES,
    Job,
    check,
)
from tests.tools.bench.wide_logs import AS_LINES, IS_SPIKE, SIGNALS, copy, each_signal

INSTANT = "timestamp '2026-03-13' + to_milliseconds(i * 10)"
US_FORMAT = "%m/%d/%Y %I:%M:%S.%g %p"
MODE = "['cruise', 'hold', 'climb'][i // 5000 % 3 + 1] as mode"
TINY_ROWS = 200


def write_logs() -> None:
    """Writes the logs from the table of `wide_logs`, into the working folder."""
    short = each_signal("round({}, 3)")
    copy(
        f"""select strftime({INSTANT}, '%Y-%m-%d') as date,
        strftime({INSTANT}, '%H:%M:%S.%g') as time, {short} from t""",
        "date-and-time.tsv",
        "(format csv, delimiter '\t')",
    )
    copy(f"select time, {short} from t", "spaces.txt", "(format csv, delimiter ' ')")
    copy(
        f"select strftime({INSTANT}, '{US_FORMAT}') as time, {short} from t",
        "us-dates.csv",
    )
    copy(
        f"""select time, if(i % 2 = 0, 'Power', 'Pose') as event, {short} from t""",
        "events.csv",
    )
    copy(f"select time, {MODE}, {short} from t", "modes.csv")
    copy(f"select time, {short} from t", "short.csv.zst")
    copy(f"select time, {short} from t where i < {TINY_ROWS}", "tiny.csv")
    copy(f"select time::double as time, {', '.join(SIGNALS)} from t", "floats.jsonl")
    copy(f"select time, {short} from t", "list.json", "(array true)")
    copy(
        f"select {INSTANT} as time, {MODE}, {short} from t",
        "timestamps.parquet",
        "(compression zstd)",
    )
    copy(
        f"""select time || ' job=' || md5(i::text) || ' state='
        || if({IS_SPIKE}, 'FAULT', 'ok') from t""",
        "unique.log",
        AS_LINES,
    )


def jobs(spikes: int) -> Iterator[Job]:
    def ranges(name: str, file: str, reader: str, scan: str = "") -> Job:
        duckdb = f"select max(time), count(*) from {reader} where {OUT_OF_RANGE}"
        polars = scan + POLARS_RANGES if scan else ""
        return check(name, file, RANGES, spikes, duckdb, polars)

    yield ranges(
        "tsv-date-and-time",
        "date-and-time.tsv",
        "(select * replace (date + time as time) from 'date-and-time.tsv')",
    )
    yield ranges(
        "table-spaces",
        "spaces.txt",
        "read_csv('spaces.txt', delim = ' ')",
        "pl.scan_csv('spaces.txt', separator=' ')",
    )
    yield ranges(
        "csv-us-dates",
        "us-dates.csv",
        f"read_csv('us-dates.csv', timestampformat = '{US_FORMAT}')",
    )
    yield ranges(
        "csv-zstd", "short.csv.zst", "'short.csv.zst'", "pl.scan_csv('short.csv.zst')"
    )
    yield ranges("json-long-floats", "floats.jsonl", "'floats.jsonl'")
    yield ranges("json-list", "list.json", "'list.json'")
    yield ranges(
        "parquet-timestamps",
        "timestamps.parquet",
        "'timestamps.parquet'",
        "pl.scan_parquet('timestamps.parquet', use_statistics=False)",
    )
    yield check(
        "csv-events",
        "events.csv",
        "check a { assert Power.temp < 120 }",
        spikes,
        polars="pl.scan_csv('events.csv')"
        ".filter((c('event') == 'Power') & (c('temp') >= 120))"
        ".select(c('time').max(), pl.len()).collect()",
    )
    yield check(
        "csv-modes",
        "modes.csv",
        'check a { when mode == "climb" assert volt < 40 }',
        polars="pl.scan_csv('modes.csv')"
        ".filter((c('mode') == 'climb') & (c('volt') >= 40))"
        ".select(c('time').max(), pl.len()).collect()",
    )
    pattern = r"^(?<time>\S+) job=\w+ state=(?<state>\w+)"
    yield check(
        "text-unique-lines",
        f"unique.log --pattern '{pattern}'",
        'check a { assert state != "FAULT" }',
        spikes,
        polars="pl.scan_csv('unique.log', has_header=False, new_columns=['line'])"
        f".select(c('line').str.extract_groups({pattern!r})).unnest('line')"
        ".filter(c('state') == 'FAULT')"
        ".select(c('time').cast(pl.Float64).max(), pl.len()).collect()",
    )
    yield check(
        "csv-tiny",
        "tiny.csv",
        RANGES,
        duckdb=f"select max(time), count(*) from 'tiny.csv' where {OUT_OF_RANGE}",
        polars="pl.scan_csv('tiny.csv')" + POLARS_RANGES,
    )
    yield Job(
        "follow",
        "check job.rules short.csv --follow --idle 100ms --format json",
        RANGES,
        exit_code=1,
        baseline="csv-short",
        max_cost=2,
    )
