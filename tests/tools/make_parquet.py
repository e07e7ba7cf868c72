"""Writes the Parquet logs in tests/data/parquet, with pyarrow and pandas."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

FOLDER = Path(__file__).parents[1] / "data" / "parquet"
NOON = dt.datetime(2026, 3, 1, 12, tzinfo=dt.UTC)


def write_types() -> None:
    """Every type that a column may have, in row groups of two rows."""
    pose = pa.struct([("x", pa.float64()), ("frame", pa.struct([("name", pa.string())]))])
    wheels = [[{"slip": 0.1}, {"slip": 0.2}], None, [{"slip": None}, {"slip": 0.4}]]
    columns = {
        "stamp": pa.array([NOON + dt.timedelta(milliseconds=250 * n) for n in range(3)], pa.timestamp("us", "Europe/Paris")),
        "small": pa.array([-1, None, 3], pa.int8()),
        "serial": pa.array([2**64 - 1, 2**53 + 1, 0], pa.uint64()),
        "single": pa.array([0.5, float("nan"), None], pa.float32()),
        "price": pa.array([Decimal("1.10"), Decimal("-2.25"), None], pa.decimal128(9, 2)),
        "armed": pa.array([True, None, False]),
        "mode": pa.array(["idle", "12", ""]).dictionary_encode(),
        "raw": pa.array([b"ok", None, None]),
        "lag": pa.array([1500, None, -2], pa.duration("ms")),
        "day": pa.array([NOON.date(), None, None]),
        "pose": pa.array([{"x": 1.0, "frame": {"name": "map"}}, None, {"x": 3.0, "frame": None}], pose),
        "cells": pa.array([[3.7, 3.8], [], [3.6]]),
        "q": pa.array([[1, 0], [0, 1], [1, 1]], pa.list_(pa.int32(), 2)),
        "wheels": pa.array(wheels),
        "nothing": pa.nulls(3),
    }
    pq.write_table(pa.table(columns), FOLDER / "types.parquet", row_group_size=2)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    write_types()
    speeds = {"speed": [10.0, 120.0, 30.0]}
    pd.DataFrame(speeds, index=pd.date_range(NOON, periods=3, freq="s")).to_parquet(FOLDER / "index.parquet", compression="gzip")
    pd.DataFrame(speeds, index=pd.RangeIndex(5, 11, 2, name="time")).to_parquet(FOLDER / "range.parquet")
    tables = {
        "arrow": {
            "time": pa.array([0, 1, 2], pa.time32("s")),
            "seen": pa.array([NOON] * 3, pa.timestamp("s", "+05:30")),
            "lags": pa.array([[1], [2, 3], []], pa.list_(pa.duration("s"))),
            "huge": pa.array([Decimal(1)] * 3, pa.decimal256(60, 0)),
        }
        | speeds,
        "late": {"Time (ms)": [0, 200, None, 100, 300], "speed": [1, 3, 9, 2, 4]},
        "events": {"t": pa.array([0.1, 0.2, 0.3], pa.float32()), "event": ["Command", None, "Ack"], "id": [7, 8, 7]},
        "long": {"time": [0, 0, 1], "signal": ["speed", "mode", "speed"], "value": ["5", "idle", "6.5"]},
        "clock": {"date": [NOON.date()] * 3, "time": [dt.time(12, 0, 0), dt.time(12, 0, 10), dt.time(12, 1, 0, 500)]} | speeds,
        "untimed": speeds,
        "half": {"time": [0, 1, 2], "gain": pa.array([1.5, None, -0.25]).cast(pa.float16())},
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), FOLDER / f"{name}.parquet", compression="zstd")


if __name__ == "__main__":
    main()
