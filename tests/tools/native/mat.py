"""Samples of MAT files, and their benchmarks. scipy writes all that it can."""

import io
import struct
from pathlib import Path
from typing import Any

import DyMat
import numpy as np
import scipy.io
import scipy.sparse

from tests.tools.native.benchmark import Benchmark, Log

BANNER = b"MATLAB 5.0 MAT-file, a sample for Invigil".ljust(116) + bytes(8)
INT8, UINT8, INT16, UINT16, INT32, UINT32, DOUBLE, MATRIX = 1, 2, 3, 4, 5, 6, 9, 14
CHAR_CLASS, DOUBLE_CLASS, OPAQUE_CLASS = 4, 6, 17

# Each variable's name, its description, and its matrix and column in `dataInfo`.
BALL = [
    ("Time", "Time in [s]", 0, 1),
    ("ball.h", "Height [m|cm]", 2, 2),
    ("ball.v", "Velocity [m/s]", 2, 3),
    ("floor.v_rel", "Velocity towards the floor [m/s]", 2, -3),
    ("ball.R.T[1, 2]", "Orientation [1]", 2, 4),
    ("clock.y", "The time, as a signal [s]", 2, 1),
    ("ball.e", "Restitution [:#(type=Real)]", 1, 2),
    ("ball.c", "Specific heat [J/(kg.K)]", 1, 3),
    ("floor.tau", "Torque [N.m]", 1, -4),
]
# The ball bounces at 1 s, so that time comes twice.
BOUNCE = [
    [0, 5, 0, 1],
    [0.5, 3.75, -5, 1],
    [1, 0, -10, 1],
    [1, 0, 5, 0],
    [1.5, 1.25, 0, 0],
    [2, 0, -5, 0],
]


def saved(variables: dict[str, Any], **options: object) -> bytes:
    """Returns what scipy saves, without the date in the header of version 5."""
    file = io.BytesIO()
    scipy.io.savemat(file, variables, oned_as="column", **options)
    data = file.getvalue()
    return data if options.get("format") == "4" else BANNER + data[len(BANNER) :]


def letters(texts: list[str], is_transposed: bool = False) -> Any:
    width = max(map(len, texts))
    matrix = np.array([list(text.ljust(width)) for text in texts])
    return np.ascontiguousarray(matrix.T) if is_transposed else matrix


def modelica_result(
    variables: list[tuple[str, str, int, int]],
    rows: Any,
    is_transposed: bool = True,
    dtype: Any = np.float64,
    stop: float | None = None,
) -> bytes:
    def oriented(values: Any, dtype: Any) -> Any:
        matrix = np.asarray(values, dtype)
        return matrix.T if is_transposed else matrix

    matrices = {
        "Aclass": letters(
            ["Atrajectory", "1.1", "", "binTrans" if is_transposed else "binNormal"]
        ),
        "name": letters([variable[0] for variable in variables], is_transposed),
        "description": letters([variable[1] for variable in variables], is_transposed),
        "dataInfo": oriented(
            [[*variable[2:], 0, -1] for variable in variables], np.int32
        ),
        "data_1": oriented(
            [[time, 0.5, 450, 2] for time in (0, stop or rows[-1][0])], dtype
        ),
        "data_2": oriented(rows, dtype),
    }
    return saved(matrices, format="4")


def modelica_samples() -> dict[str, bytes]:
    whole = modelica_result(BALL, BOUNCE)
    # A simulator writes the number of times last, so after a crash it is still 0.
    count_at = whole.index(b"data_2\0") - 12
    plotted = {
        "Aclass": letters(["Atrajectory", "1.0", "", "saved as plotted"]),
        "names": letters(["Time", "ball.h", "ball.v"]),
        "data": np.array(BOUNCE)[:, :3],
    }
    return {
        "ball": whole,
        "ball-normal": modelica_result(
            BALL, BOUNCE, is_transposed=False, dtype=np.float32
        ),
        "ball-plotted": saved(plotted, format="4"),
        "ball-stopped": modelica_result(BALL, BOUNCE, stop=10),
        "ball-crashed": whole[:count_at] + bytes(4) + whole[count_at + 4 :],
    }


def big_endian_element(kind: int, data: bytes) -> bytes:
    if 0 < len(data) <= 4:
        return struct.pack(">HH4s", len(data), kind, data)
    return struct.pack(">II", kind, len(data)) + data + bytes(-len(data) % 8)


def big_endian_variable(
    name: str, mat_class: int, shape: list[int], *contents: bytes
) -> bytes:
    parts = [big_endian_element(UINT32, struct.pack(">II", mat_class, 0))]
    if shape:
        parts.append(big_endian_element(INT32, struct.pack(">2i", *shape)))
    parts += [big_endian_element(INT8, name.encode()), *contents]
    return big_endian_element(MATRIX, b"".join(parts))


def big_endian_samples() -> dict[str, bytes]:
    """scipy writes no such byte order, doubles as small integers, or opaque objects."""
    header = BANNER + b"\x01\x00MI"
    element, variable = big_endian_element, big_endian_variable
    series = variable(
        "simout", OPAQUE_CLASS, [], element(INT8, b"MCOS"), element(INT8, b"timeseries")
    )
    variables = [
        variable("t", DOUBLE_CLASS, [1, 3], element(UINT8, bytes([0, 1, 2]))),
        variable(
            "depth",
            DOUBLE_CLASS,
            [3, 1],
            element(INT16, struct.pack(">3h", -300, 0, 700)),
        ),
        variable(
            "flow",
            DOUBLE_CLASS,
            [3, 1],
            element(DOUBLE, struct.pack(">3d", 0.5, 1.5, 2.5)),
        ),
        variable(
            "site", CHAR_CLASS, [1, 5], element(UINT16, "Malmö".encode("utf-16-be"))
        ),
    ]
    version_4 = b"".join(
        struct.pack(">5i2s3d", 1000, 3, 1, 0, 2, name, *values)
        for name, values in [(b"t", (0, 1, 2)), (b"y", (4, 5.5, -6))]
    )
    return {
        "big-endian": header + b"".join(variables),
        "big-endian-4": version_4,
        "timeseries": header + series,
        "version-7.3": b"MATLAB 7.3 MAT-file".ljust(124)
        + b"\x00\x02IM"
        + bytes(384)
        + b"\x89HDF",
    }


def workspace_samples() -> dict[str, bytes]:
    time = np.arange(5) * 0.1
    speed = np.array([0, 2, 4, 6, 8.5])
    rig = {
        "t": time,
        "speed": speed,
        "valve_open": speed > 3,
        "counts": np.array([1, 2, 3, 4, 2**63 + 1], np.uint64),
        "accel": np.array([speed, -speed, speed + 1], np.float32).T,
        "wheels": np.array([speed * 10, speed * 20], np.int16),
        "limit": 9.0,
        "driver": "Ada",
        "gps": {
            "time_ms": np.array([50, 250, 450]),
            "fix": {"satellites": np.array([7, 8, 9])},
        },
    }
    signals = np.array(
        [(speed, "speed"), (np.arange(20.0).reshape(2, 2, 5), "")],
        [("values", object), ("label", object)],
    )
    simulink = {
        "tout": time,
        "yout": speed,
        "scope": {"time": time, "signals": signals},
    }
    unread = {
        "t": time,
        "speed": speed,
        "notes": np.array(["a", 1], object),
        "impedance": speed * 1j,
        "jacobian": scipy.sparse.eye(5, format="csc"),
        "gains": np.array([1.0, 2.0, 3.0]),
    }
    return {
        "rig": saved(rig, do_compression=True),
        "rig-plain": saved(rig),
        "simulink": saved(simulink, do_compression=True),
        "to-file": saved(
            {"ans": np.array([time, speed, -speed]), "gain": 2.0}, format="4"
        ),
        "unread": saved(unread),
        "serial-dates": saved({"time": 739_000 + time, "speed": speed}),
    }


def write_samples(folder: Path) -> None:
    for name, data in (
        modelica_samples() | big_endian_samples() | workspace_samples()
    ).items():
        (folder / f"{name}.mat").write_bytes(data)


SIGNALS = [f"x{number}" for number in range(40)]
CHECKED = SIGNALS[::8]


def measurements(megabytes: int) -> Any:
    """Returns a row of times, and a row of noise for each signal."""
    count = megabytes * 1_000_000 // (8 * (1 + len(SIGNALS)))
    rows = np.random.default_rng(1).standard_normal((1 + len(SIGNALS), count))
    rows[0] = np.arange(count) * 0.001
    return rows


def write_result(folder: Path, megabytes: int) -> Log:
    variables = [("Time", "Time in [s]", 0, 1)]
    variables += [(name, "", 2, column) for column, name in enumerate(SIGNALS, 2)]
    path = folder / "result.mat"
    path.write_bytes(modelica_result(variables, measurements(megabytes).T))
    return Log(path, [], CHECKED)


def read_result(log: Log) -> list[float]:
    result = DyMat.DyMatFile(str(log.path))
    return [float(result.data(name).max()) for name in log.signals]


def write_workspace(folder: Path, megabytes: int) -> Log:
    path = folder / "workspace.mat"
    variables = dict(zip(["t", *SIGNALS], measurements(megabytes), strict=True))
    scipy.io.savemat(path, variables, oned_as="column", do_compression=True)
    return Log(path, [], CHECKED)


def read_workspace(log: Log) -> list[float]:
    variables = scipy.io.loadmat(log.path, variable_names=["t", *log.signals])
    return [float(variables[name].max()) for name in log.signals]


# Both peers only copy or inflate the numbers, so the disk and zlib set their pace.
BENCHMARKS = [
    Benchmark("mat-4", write_result, "DyMat", read_result, target=1.0),
    Benchmark("mat-5", write_workspace, "scipy", read_workspace, target=1.0),
]
