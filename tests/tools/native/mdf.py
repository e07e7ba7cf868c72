"""Samples and benchmarks of ASAM MDF."""

import struct
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from asammdf import MDF, Signal
from asammdf.blocks.v4_blocks import FileHistory

from tests.tools.native.benchmark import Benchmark, Log
from tests.tools.native.mdf_blocks import (
    BYTES,
    COMPLEX,
    FLOAT,
    FLOAT_BE,
    LATIN_1,
    MASTER,
    MIME,
    MLSD,
    SIGNED,
    SIGNED_BE,
    UNSIGNED,
    UNSIGNED_BE,
    UTF_8,
    UTF_16,
    UTF_16_BE,
    VIRTUAL,
    VIRTUAL_MASTER,
    VLSD,
    Channel,
    Channel3,
    Mdf3,
    Mdf4,
    master,
)

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
DBC = """VERSION ""

BO_ 256 Engine: 8 ECU
 SG_ Speed : 0|16@1+ (0.25,0) [0|16000] "rpm" Vector__XXX

BO_ 2147488308 Battery: 12 BMS
 SG_ Volts : 80|16@1+ (0.1,0) [0|1000] "V" Vector__XXX
"""


def new_file(version: Any) -> Any:
    with patch("asammdf.blocks.v2_v3_blocks.getuser", return_value="invigil"):
        mdf = MDF(version=version)
    mdf.header.start_time = START
    return mdf


def save(mdf: Any, path: Path, **options: Any) -> None:
    """Saves under the exact name, which asammdf would give an extension of its own."""
    if mdf.version >= "4":
        history = FileHistory()
        history.time_stamp = START
        history.comment = "<FHcomment><TX>created</TX></FHcomment>"
        mdf.file_history.append(history)
        options["add_history_block"] = False
    Path(mdf.save(path.with_name("unnamed"), overwrite=True, **options)).replace(path)
    mdf.close()


def write_drive(path: Path, version: str) -> None:
    """Writes two groups. Version 4 is compressed, and has an invalid sample."""
    fast, slow = np.arange(41) / 10, np.arange(5.0)
    gears = {"val_0": 0, "text_0": b"Park", "val_1": 1, "text_1": b"Drive"}
    invalid = np.arange(5) == 2 if version >= "4" else None
    speeds = (np.arange(41) * 250).astype("<u2")
    mdf = new_file(version)
    mdf.append([Signal(speeds, fast, "km/h", "Speed", conversion={"a": 0.01, "b": 0})])
    mdf.append(
        [
            Signal(slow * 5 + 70, slow, "°C", "Coolant", invalidation_bits=invalid),
            Signal(
                np.array([0, 1, 1, 1, 7], "u1"), slow, name="Gear", conversion=gears
            ),
        ]
    )
    if version >= "4":
        save(mdf, path, compression=2)
    else:
        # Saving puts the present time in a comment.
        with patch("asammdf.blocks.mdf_v3.time.asctime", return_value=START.ctime()):
            save(mdf, path)


def conversions() -> Mdf4:
    """Has each conversion on the raw values 0, 3, 5 and 255."""
    mdf = Mdf4()
    rule = mdf.conversion
    mode = rule(7, [1, 3], ["low", "high", ""], name="mode")
    rules = {
        "linear": rule(1, [-40, 0.5]),
        "rational": rule(2, [1, 0, 1, 0, 1, 0]),
        "formula": rule(3, [], ["-X^2 + pow(2, 3) * (X > 3 ? 1e1 : X & 0x2)"]),
        "interpolated": rule(4, [1, 10, 9, 90]),
        "nearest": rule(5, [1, 10, 5, 50]),
        "ranges": rule(6, [0, 3, 1, 4, 9, 2, -1]),
        "state": rule(7, [0, 3], ["Off", "On", "Other"]),
        "band": rule(8, [0, 3, 4, 9], ["Low", "High", ""]),
        "sensor": rule(7, [255], ["Broken", rule(1, [0, 0.1])]),
        "flags": rule(11, [3, 4], [mode, rule(7, [4], ["hot", ""])]),
    }
    channels = [Channel(name, offset=8, conversion=to) for name, to in rules.items()]
    words = {
        "word_value": rule(9, [1, 2, -1], ["on", "off"]),
        "word_text": rule(10, [], ["on", "an", "off", "aus", ""]),
    }
    channels += [
        Channel(name, UTF_8, 9, 32, conversion=to) for name, to in words.items()
    ]
    rows = zip([0, 3, 5, 255], [b"on", b"off", b"idle", b"on"])
    mdf.table(
        [master(), *channels],
        [struct.pack("<dB4s", t, *row) for t, row in enumerate(rows)],
    )
    return mdf


def counted(value: bytes) -> bytes:
    return struct.pack("<I", len(value)) + value


def types() -> Mdf4:
    """Has each data type, in groups of two records."""
    mdf = Mdf4()
    ticks = mdf.conversion(1, [0, 0.5])
    clock = Channel("t", bits=0, kind=VIRTUAL_MASTER, sync=1, conversion=ticks)
    numbers = [
        Channel("bits", SIGNED, 0, 11, bit_offset=3),
        Channel("bits_be", UNSIGNED_BE, 0, 11, bit_offset=3),
        Channel("short_be", SIGNED_BE, 0, 16),
        Channel("half", FLOAT, 2, 16, unit="<CNunit><TX>m/s&#178;</TX></CNunit>"),
        Channel("single_be", FLOAT_BE, 4, 32),
        Channel("wide", UNSIGNED, 8, 64),
        Channel("phasor", COMPLEX, 16, 64),
        Channel("index", bits=0, kind=VIRTUAL, conversion=mdf.conversion(1, [100, 2])),
        Channel("never", flags=1),
    ]
    records = [
        struct.pack("<He", word, half)
        + struct.pack(">f", 2.5)
        + struct.pack("<Q2f", wide, 3, -4)
        for word, half, wide in [(0x3FF8, 1.5, 7), (0x0188, -(2**-24), 2**64 - 1)]
    ]
    mdf.table([clock, *numbers], records)

    notes = mdf.block("SD", [], counted(b"") + counted("längere Notiz".encode()))
    length = mdf.channels([Channel("length", offset=26)])
    texts = [
        Channel("latin", LATIN_1, 0, 48),
        Channel("utf16", UTF_16, 6, 80),
        Channel("utf16_be", UTF_16_BE, 16, 80),
        Channel("blob", BYTES, 27, 24, kind=MLSD, data=length),
        Channel("note", UTF_8, 30, 64, kind=VLSD, data=notes),
    ]
    encodings = ["latin-1", "utf-16-le", "utf-16-be"]
    records = [
        struct.pack(
            "<6s10s10sB3sQ", *map(word.encode, encodings), size, b"\1\2\xff", offset
        )
        for word, size, offset in [("Tür", 1, 0), ("Größe", 3, 4)]
    ]
    mdf.table([clock, *texts], records)

    def members() -> list[Channel]:
        return [Channel("slip"), Channel("load", offset=1)]

    composites = [
        Channel("map", array=mdf.array([2, 3], 1)),
        Channel("inverse", array=mdf.array([2, 3], 1, flags=64)),
        Channel("axle", BYTES, 0, 16, members=members()),
        Channel("wheel", BYTES, 0, 16, members=members(), array=mdf.array([2], 2)),
    ]
    mdf.table([clock, *composites], [bytes(range(6)), bytes(range(10, 16))])
    return mdf


def ramp(count: int) -> bytes:
    return b"".join(struct.pack("<dH", index / 10, index) for index in range(count))


def lists(is_damaged: bool = False) -> Mdf4:
    """Has records of 10 bytes in blocks of 256, so that some are split."""
    mdf = Mdf4("4.30")
    pieces = [ramp(100)[start : start + 256] for start in range(0, 1000, 256)]
    for name, row_bytes, method in [
        ("plain", 0, None),
        ("deflated", 0, 0),
        ("transposed", 10, 0),
        ("zstd", 10, 2),
        ("lz4", 0, 4),
    ]:
        if method is None:
            blocks = [mdf.block("DT", [], piece) for piece in pieces]
        else:
            blocks = [mdf.compressed(piece, row_bytes, method) for piece in pieces]
        data = mdf.data_list(blocks[:2], 256, mdf.data_list(blocks[2:], 256))
        if method is not None:
            data = mdf.block(
                "HL", [data], struct.pack("<HB5x", 1, method + bool(row_bytes))
            )
        mdf.data_group(
            [mdf.group([master(), Channel(name, UNSIGNED, 8, 16)], 100, 10)], data
        )
        if is_damaged and name == "deflated":
            mdf.bytes[blocks[1] + 80] ^= 0xFF
    return mdf


def columns() -> Mdf4:
    """Has MDF 4.2's column storage, with an invalid sample in the second block."""
    mdf = Mdf4("4.20")
    times = mdf.group([master()], 4, 8)
    mdf.data_group([times], mdf.block("DV", [], struct.pack("<4d", 0, 1, 2, 3)))
    values = [
        mdf.block("DV", [], struct.pack("<2h", *pair)) for pair in [(-1, 2), (99, 4)]
    ]
    links = [0, *values, 0, mdf.block("DI", [], b"\2\0")]
    data = mdf.block("LD", links, struct.pack("<IIQ", 1 | 1 << 31, 2, 2))
    torque = Channel("torque", SIGNED, 0, 16, flags=2, invalidation_bit=1)
    group = mdf.group([torque], 4, 2, invalidation_bytes=1, master_group=times)
    mdf.data_group([group], data)
    return mdf


def unsorted() -> Mdf4:
    """Has a repeated name, a group that is written late, and a group of texts."""
    mdf = Mdf4()
    texts = mdf.group([], 2, 9, record_id=3000, flags=1)
    note = Channel("note", UTF_8, 9, 64, kind=VLSD, data=texts)
    fast = mdf.group([master(), Channel("rpm", offset=8)], 5, 9, "fast", record_id=1)
    slow = mdf.group(
        [master(), Channel("rpm", offset=8), note], 2, 17, "slow", record_id=2
    )
    records = b"".join(
        struct.pack("<HdB", 1, index / 2, 10 + index) for index in range(5)
    )
    records += (
        struct.pack("<H", 3000) + counted(b"start") + struct.pack("<HdBQ", 2, 0, 50, 0)
    )
    records += (
        struct.pack("<HdBQ", 2, 2, 60, 9) + struct.pack("<H", 3000) + counted(b"stop")
    )
    mdf.data_group([fast, slow, texts], mdf.block("DT", [], records), id_bytes=2)
    return mdf


def frame(structure: str, *members: Channel) -> Channel:
    for member in members:
        member.name = f"{structure}.{member.name}"
    return Channel(structure, BYTES, 8, 8, members=list(members))


def can_logger(cycles: int) -> Mdf4:
    """Has frames as a logger leaves them: unfinalised, unsorted, and in two layouts."""
    mdf = Mdf4("4.11", unfinalised=0x25)

    def constant(name: str, value: int) -> Channel:
        return Channel(
            name, bits=0, kind=VIRTUAL, conversion=mdf.conversion(1, [value, 0])
        )

    payloads = mdf.group([], 0, 0, record_id=2, flags=1)
    variable = frame(
        "CAN_DataFrame",
        Channel("BusChannel", offset=13, bits=2),
        Channel("ID", offset=8, bits=29, bit_offset=3),
        Channel("IDE", offset=8, bits=1),
        Channel("EDL", offset=12, bits=1),
        Channel("DataLength", offset=12, bits=7, bit_offset=1),
        Channel("DataBytes", BYTES, 14, 64, kind=VLSD, data=payloads),
    )
    inline = frame(
        "CAN_DataFrame",
        constant("BusChannel", 1),
        constant("IDE", 0),
        Channel("ID", offset=8, bits=11),
        Channel("DLC", offset=9, bits=4, bit_offset=4),
        Channel("DataBytes", BYTES, 10, 64),
    )
    microseconds = mdf.conversion(1, [0, 1e-6])
    clock = Channel("t", bits=48, kind=MASTER, sync=1, conversion=microseconds)
    groups = [
        mdf.group([clock, variable], 0, 22, "CAN_DataFrame", record_id=1, flags=6),
        payloads,
        mdf.group([clock, inline], 0, 18, "CAN_DataFrame", record_id=3, flags=6),
    ]
    mdf.link(mdf.data_group(groups, 0, id_bytes=1), 2, mdf.block("DT", []))
    for index in range(cycles):
        time = 100_000 * index
        mdf.bytes += struct.pack("<BQHQ", 3, time, 0x8100, 3200 + 400 * index)
        mdf.bytes += struct.pack(
            "<BQIBBQ", 1, time + 50, 0x1234 << 3 | 1, 25, 1, 16 * index
        )
        mdf.bytes += b"\2" + counted(struct.pack("<10xH", 4000 - index))
    return mdf


def can_sorted() -> Mdf4:
    """Has a group for each kind of frame, and a plain signal beside the data frames."""
    mdf = Mdf4()

    def header() -> list[Channel]:
        return [Channel("BusChannel", offset=8), Channel("ID", offset=9, bits=32)]

    payloads = [struct.pack("<Q", 4000), struct.pack("<10xH", 3990)]
    blocks = mdf.block("SD", [], b"".join(map(counted, payloads)))
    data = Channel("DataBytes", BYTES, 14, 64, kind=VLSD, data=blocks)
    rows = [(0, 1, 0x100, 8, 0, 20), (0.3, 1, 1 << 31 | 0x1234, 9, 12, 25)]
    channels = [
        master(),
        frame("CAN_DataFrame", *header(), Channel("DLC", offset=13), data),
    ]
    channels.append(Channel("BusLoad", offset=22, unit="%"))
    mdf.table(channels, [struct.pack("<dBIBQB", *row) for row in rows])
    remote = frame("CAN_RemoteFrame", *header())
    mdf.table([master(), remote], [struct.pack("<dBI", 0.1, 2, 0x200)])
    error = frame("CAN_ErrorFrame", header()[0], Channel("ErrorType", offset=9))
    mdf.table([master(), error], [struct.pack("<dBB", 0.2, 1, 4)])
    return mdf


def events() -> Mdf4:
    """Interrupts one group from 2 s to 4 s, and everything from 7 s to 9 s."""
    mdf = Mdf4()
    groups = [
        mdf.table(
            [master(), Channel(name, offset=8)],
            [struct.pack("<dB", t, t) for t in times],
        )
        for name, times in [
            ("paused", [0, 1, 2, 4, 5, 6, 7, 9]),
            ("steady", [*range(8), 9]),
        ]
    ]
    mdf.event(6, 1.5, "kerb")
    mdf.event(5, 0.5, "steady > 0")
    mdf.event(
        2, 4, range_type=2, beginning=mdf.event(2, 2, range_type=1, scope=groups[:1])
    )
    mdf.event(1, 9, range_type=2, beginning=mdf.event(1, 7, range_type=1))
    return mdf


def refusals() -> Mdf4:
    """Has one sound channel, some that are not read, and a group over an angle."""
    mdf = Mdf4()
    channels = [
        Channel("sound", offset=8),
        Channel("camera", MIME, 8),
        Channel("outside", offset=9),
        Channel("odd", offset=8, conversion=mdf.conversion(3, [], ["X1 + X2"])),
        Channel("objects", offset=8, array=mdf.array([1], 1, flags=1)),
    ]
    mdf.table([master(), *channels], [struct.pack("<dB", t, 1) for t in range(3)])
    angle = Channel("angle", FLOAT, 0, 64, kind=MASTER, sync=2)
    records = [struct.pack("<dB", degrees, 80) for degrees in (0, 90, 180)]
    mdf.table([angle, Channel("pressure", offset=8)], records, "crank")
    return mdf


def clocks() -> Mdf4:
    """Has a local start, and two clocks that step back, one a little and one far."""
    mdf = Mdf4()
    mdf.bytes[mdf.header + 84] = 1
    rows = [(0, 0, 1), (0.2, 5, 3), (0.1, 1, 2), (0.3, 6, 4)]
    channels = [master(), Channel("uptime", offset=8), Channel("step", offset=9)]
    mdf.table(channels, [struct.pack("<dBB", *row) for row in rows])
    return mdf


def unsorted_3() -> bytes:
    """Has MDF 3's conversions on the raw values 1, 2 and 4, and a virtual time."""
    mdf = Mdf3()
    rule = mdf.conversion
    default = mdf.text('LINEAR_CONV "0.5*{X}+1"')
    rules = {
        "linear": rule(0, 2, "2d", 1, 2, unit="°C"),
        "table": rule(1, 2, "4d", 0, 0, 8, 80),
        "polynomial": rule(6, 6, "6d", 2, 4, 1, 3, -8, 0),
        "exponential": rule(7, 7, "7d", 1, 2, 0, 0, 0, 1, 1),
        "logarithmic": rule(8, 7, "7d", 0, 0, 8, 1, 2, 0, 0),
        "rational": rule(9, 6, "6d", 0, 1, 0, 0, 0, 4),
        "formula": rule(10, 0, "256s", b"X1*X1+1"),
        "state": rule(11, 2, "d32sd32s", 1, b"Aus", 2, "Zündung".encode("latin-1")),
        "sensor": rule(12, 2, "ddIddI", 0, 0, default, 4, 9, mdf.text("Broken")),
    }
    channels = [Channel3("time", 3, 0, 64, is_master=True), Channel3("word", 7, 80, 16)]
    channels += [Channel3(name, 0, 64, 16, to) for name, to in rules.items()]
    clock = Channel3("time", 3, 0, 0, is_master=True, period=0.5)
    second = mdf.group([clock, Channel3("bits", 14, 4, 10)], 2, 3, 2, 0)
    first = mdf.group(channels, 1, 3, 12, second)
    trigger = mdf.block("TR", "IH3d", mdf.text("button"), 1, 1.5, 0, 0)
    records = b"".join(
        struct.pack(">BdH2sB", 1, time, raw, b"ok", 1)
        + struct.pack("<BhB", 2, -raw << 4, 2)
        for time, raw in enumerate([1, 2, 4])
    )
    return mdf.finish(first, 2, trigger, records)


def write_samples(folder: Path) -> None:
    for name, version in [
        ("drive.mf4", "4.10"),
        ("drive.mdf", "3.30"),
        ("drive.dat", "2.14"),
    ]:
        write_drive(folder / name, version)
    files = {
        "conversions": conversions(),
        "types": types(),
        "lists": lists(),
        "damaged": lists(is_damaged=True),
        "columns": columns(),
        "unsorted": unsorted(),
        "can-logger": can_logger(5),
        "can-sorted": can_sorted(),
        "events": events(),
        "refusals": refusals(),
        "clocks": clocks(),
    }
    for name, mdf in files.items():
        (folder / f"{name}.mf4").write_bytes(mdf.bytes)
    (folder / "unsorted.mdf").write_bytes(unsorted_3())
    (folder / "car.dbc").write_text(DBC)


def write_measurement(path: Path, megabytes: int, version: str, **options: Any) -> Log:
    """Writes groups at 1, 10 and 100 ms, each with 60 scaled integers and 20 floats."""
    random = np.random.default_rng(1)
    seconds = megabytes * 1e6 / (1110 * 208)
    mdf = new_file(version)
    for period in (1, 10, 100):
        times = np.arange(int(seconds * 1000 / period)) * period / 1000
        wave = 2000 + 1000 * np.sin(times / 7) + random.normal(0, 4, len(times))
        signals = []
        for number in range(80):
            samples = np.roll(wave, 997 * number).astype(
                "<u2" if number < 60 else "<f4"
            )
            conversion: Any = {"a": 0.25, "b": -40} if number < 60 else None
            name = f"Signal{number}_{period}ms"
            signals.append(Signal(samples, times, name=name, conversion=conversion))
        mdf.append(signals, common_timebase=True)
    save(mdf, path, **options)
    names = [
        "Signal3_1ms",
        "Signal70_1ms",
        "Signal20_10ms",
        "Signal65_10ms",
        "Signal41_100ms",
    ]
    return Log(path, [], names)


def read_with_asammdf(log: Log) -> list[float]:
    with MDF(log.path) as mdf:
        signals = mdf.select(log.signals, copy_master=False)
        return [float(signal.samples.max()) for signal in signals]


BENCHMARKS = [
    Benchmark(
        "mdf4",
        lambda folder, megabytes: write_measurement(
            folder / "log.mf4", megabytes, "4.10"
        ),
        "asammdf",
        read_with_asammdf,
    ),
    Benchmark(
        "mdf3",
        lambda folder, megabytes: write_measurement(
            folder / "log.mdf", megabytes, "3.30"
        ),
        "asammdf",
        read_with_asammdf,
    ),
    # The size is that before compression. Inflating the blocks sets the pace.
    Benchmark(
        "mdf4-deflate",
        lambda folder, megabytes: write_measurement(
            folder / "log.mf4", megabytes, "4.10", compression=2
        ),
        "asammdf",
        read_with_asammdf,
        target=1.0,
    ),
]
