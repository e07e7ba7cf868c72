"""The inputs of `wide`: one table of eight signals at 100 Hz, in many shapes of log.

DuckDB writes them. In its SQL, `i` is a row's number and `u(i, k)` the k-th stream of
uniform noise.
"""

import gzip
import shutil
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import duckdb

from tests.tools.bench.measure import CACHE

# One row in so many has a temperature that is out of range.
SPIKE_EVERY = 100_000
IS_SPIKE = f"i % {SPIKE_EVERY} = 56000"
SIGNALS = ["speed", "brake", "rpm", "temp", "volt", "amp", "press", "accel"]
WIDE_COLUMNS = 1000
ROWS_PER_SMALL_FILE = 500

DATE = (
    "strftime(timestamp '2026-03-01' + to_milliseconds(i * 10), "
    "'%Y-%m-%dT%H:%M:%S.%gZ')"
)
# The options that write a column of text as lines.
AS_LINES = "(format csv, header false, quote '', escape '', delimiter '\x01')"


def copy(query: str, file: str, options: str = "") -> None:
    duckdb.sql(f"copy ({query}) to '{file}' {options}")


def each_signal(form: str) -> str:
    """Lists a column for each signal. `{}` is its value, and `{index}` its place."""
    return ", ".join(
        f"{form.format(name, index=index)} as {name}"
        for index, name in enumerate(SIGNALS)
    )


def create_table(rows: int, salt: int) -> None:
    duckdb.sql("set enable_progress_bar = false")
    duckdb.sql(f"""create macro u(i, k) as
        hash(i * 1009 + k + {salt} * 7919) / 18446744073709551616.0""")
    duckdb.sql(f"""create table t as select
        i,
        (i / 100)::decimal(12, 2) as time,
        70 + 20 * sin(i / 300) + 5 * u(i, 1) as speed,
        0.3 * u(i, 2) as brake,
        2000 + 1500 * u(i, 3) as rpm,
        if({IS_SPIKE}, 130, 85) + 10 * u(i, 4) as temp,
        27 + 2 * u(i, 5) as volt,
        40 * u(i, 6) as amp,
        100 + 3 * u(i, 7) as press,
        6 * u(i, 8) - 3 as accel
        from range({rows}) r(i)""")


def write_dialects() -> None:
    """Writes the same table with each way of spelling its cells."""
    short = each_signal("round({}, 3)")
    copy(f"select time, {short} from t", "short.csv")

    nearly = each_signal("round({} + 0.004 * u(i, 9), 3)")
    copy(f"select time, {nearly} from t", "nearly.csv")

    floats = "select * exclude i replace (time::double as time) from t"
    copy(floats, "floats.csv")
    copy(floats, "floats.parquet")

    exponents = each_signal("printf('%.6e', {})")
    time = "printf('%.9e', time::double)"
    copy(f"select {time} as time, {exponents} from t", "exponents.csv")

    mode = "['cruise', 'hold, level', 'climb'][i // 5000 % 3 + 1]"
    dated = f"select {DATE} as time, {mode} as mode, {short} from t"
    copy(dated, "dated.csv", "(force_quote *)")

    commas = each_signal("replace(round({}, 3)::text, '.', ',')")
    european = f"select replace(time::text, '.', ',') as time, {commas} from t"
    copy(european, "european.csv", r"(delimiter ';', new_line '\r\n')")


def write_layouts(rows: int) -> None:
    """Writes tables that are sparse, long, wide, keyed, or split between two files."""
    sparse = each_signal("if((i + 3) % 4 = {index} % 4, round({}, 3), null)")
    copy(f"select time, {sparse} from t", "sparse.csv")

    pick = "[(i + 3) % 8 + 1]"
    name = f"{SIGNALS}{pick}"
    value = f"round([{', '.join(SIGNALS)}]{pick}, 3)"
    copy(f"select time, {name} as name, {value} as value from t", "long.csv")

    columns = ", ".join(
        f"round(100 * u(i, {column}), 3) as s{column}" for column in range(WIDE_COLUMNS)
    )
    copy(f"select time, {columns} from t where i < {rows // 100}", "wide.csv")

    robot = "'robot-' || (i * 7 % 500)"
    speed = "round(speed / 10, 3)"
    copy(f"select time, {robot} as robot, {speed} as speed from t", "fleet.csv")

    copy("select time, round(volt, 3) as volt from t", "left.csv")
    copy("select time + 0.003 as time, round(amp, 3) as amp from t", "right.csv")


def write_events(rows: int) -> None:
    """Writes JSON Lines of many shapes, commands with two steps each, and a console."""
    mixed = f"""select '{{"time": "' || {DATE} || '", "event": ' ||
        case if(i % 4 = 0, 0, 1 + (u(i, 20) * 12)::int)
        when 0 then '"Power", "battery": {{"temp": ' || temp || ', "cells": ['
            || volt || ', ' || amp || ']}}, "source": "bus-a"'
        when 1 then '"Log", "level": "info", "text": "valve \\"' || i % 97
            || '\\" moved"'
        when 2 then '"Scan", "ranges": '
            || to_json(list_transform(range(1 + i % 7), lambda n: round(press + n, 2)))
        else '"Pose' || i % 9 || '", "position": {{"x": ' || speed || ', "y": ' || accel
            || '}}' || if(i % 5 = 0, ', "fix": null', '')
        end || '}}' from t"""
    copy(mixed, "mixed.jsonl", AS_LINES)

    steps = f"""select time_ms, event, id from (select
        i * 10 + [0, 1 + u(i, 1) * 900, 1000 + u(i, 2) * 20000][k]::bigint as time_ms,
        ['Command', 'Dispatch', 'Done'][k] as event,
        'c' || i as id,
        k
        from range({rows // 3}) r(i), range(1, 4) s(k)) order by time_ms, k"""
    copy(steps, "steps.jsonl")

    console = f"""select
        '[' || if({IS_SPIKE}, 'ERROR', ['INFO', 'INFO', 'WARN'][i % 3 + 1])
        || '] [' || (1772323200 + time)::decimal(19, 9) || '] [node_' || i % 12
        || ']: moved to ' || round(speed, 2) || ' after ' || i % 50 || ' tries'
        from t"""
    copy(console, "console.log", AS_LINES)


def repack_short_log() -> None:
    """Writes `short.csv` again: gzipped, and cut into many small files."""
    with (
        open("short.csv", "rb") as plain,
        gzip.open("short.csv.gz", "wb", compresslevel=6) as packed,
    ):
        shutil.copyfileobj(plain, packed)

    header, *body = Path("short.csv").read_text().splitlines(keepends=True)
    Path("small").mkdir(exist_ok=True)
    for number, start in enumerate(range(0, len(body), ROWS_PER_SMALL_FILE)):
        lines = body[start : start + ROWS_PER_SMALL_FILE]
        Path(f"small/{number}.csv").write_text(header + "".join(lines))


def prepare(rows: int, salt: int, write_more: Callable[[], None]) -> Path:
    """Returns the folder of the logs, which it writes if no earlier run has."""
    folder = CACHE / f"wide-{rows}-{salt}"
    if not (folder / "written").exists():
        (folder / "suggested").mkdir(parents=True, exist_ok=True)
        with chdir(folder):
            create_table(rows, salt)
            write_dialects()
            write_layouts(rows)
            write_events(rows)
            write_more()
            repack_short_log()
        (folder / "written").touch()
    return folder
