"""Samples and benchmarks of CAN logs: ASC, BLF, candump and TRC."""

import io
import math
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import can
import cantools

from tests.tools.native.benchmark import Benchmark, Log

# 2024-05-27 16:09:35 UTC
START = 1716826175
DBC = """VERSION ""

BU_: Ecu

BO_ 256 Engine: 8 Ecu
 SG_ Speed : 0|16@1+ (0.25,0) [0|8000] "rpm" Vector__XXX
 SG_ Coolant : 16|8@1+ (1,-40) [-40|150] "degC" Vector__XXX
 SG_ Torque : 31|16@0- (0.1,0) [-500|500] "Nm" Vector__XXX

BO_ 2147484160 Wheels: 4 Ecu
 SG_ Left : 0|16@1+ (0.01,0) [0|300] "km/h" Vector__XXX
 SG_ Right : 16|16@1+ (0.01,0) [0|300] "km/h" Vector__XXX

BO_ 768 Battery: 12 Ecu
 SG_ Volts : 80|16@1+ (0.1,0) [0|900] "V" Vector__XXX

BA_DEF_ BO_ "GenMsgCycleTime" INT 0 10000;
BA_DEF_DEF_ "GenMsgCycleTime" 0;
BA_ "GenMsgCycleTime" BO_ 256 100;
BA_ "GenMsgCycleTime" BO_ 2147484160 100;
"""
SIGNALS = [
    "Engine.Speed",
    "Engine.Coolant",
    "Engine.Torque",
    "Wheels.Left",
    "Wheels.Right",
]
WRITERS: dict[str, Callable[[Path], can.Listener]] = {
    "asc": can.ASCWriter,
    "blf": can.BLFWriter,
    "log": can.CanutilsLogWriter,
    "trc": can.TRCWriter,
}


def engine(step: int) -> bytes:
    speed = struct.pack("<HB", 3200 + 40 * (step % 500), 120 + step % 11)
    return speed + struct.pack(">h3x", round(900 * math.sin(step / 3)))


def wheels(step: int) -> bytes:
    return struct.pack("<HH", 5000 + step % 9000, 5010 + step % 9000)


def message(seconds: float, number: int, data: bytes, **flags: bool) -> can.Message:
    return can.Message(
        timestamp=START + seconds,
        arbitration_id=number,
        is_extended_id=number == 0x200,
        data=data,
        channel=0,
        **flags,
    )


def drive(has_fd: bool) -> Iterator[can.Message]:
    """Two seconds of a healthy bus, with one frame of each other kind."""
    for step in range(21):
        yield message(step / 10, 0x100, engine(step))
        yield message(step / 10 + 0.02, 0x200, wheels(step), is_rx=False)
        if step == 5:
            yield message(0.55, 0x123, b"", is_remote_frame=True)
        if step == 7 and has_fd:
            yield message(0.75, 0x300, struct.pack("<10xH", 4005), is_fd=True)


def write_with_library(path: Path, messages: Iterator[can.Message]) -> None:
    writer = WRITERS[path.suffix[1:]](path)
    for each in messages:
        writer.on_message_received(each)
    writer.stop()


def without_this_machine(path: Path) -> None:
    """Replaces what python-can writes of the day, the zone and the folder."""
    text = path.read_text()
    date = "Mon May 27 16:09:35.000 2024"
    text = re.sub(r"(?m)^(date|Begin Triggerblock) .*", rf"\1 {date}", text)
    text = re.sub(r"(?m)^;   .*(\.trc|Start time).*\n", "", text)
    path.write_text(text)


def blf_object(kind: int, seconds: float, body: bytes, version: int = 1) -> bytes:
    """The header counts nanoseconds in version 1, and tens of µs in version 2."""
    if version == 1:
        header = struct.pack("<L4xQ", 2, round(seconds * 1e9))
    else:
        header = struct.pack("<L4xQ8x", 1, round(seconds * 1e5))
    size = 16 + len(header) + len(body)
    base = struct.pack("<4sHHLL", b"LOBJ", 16 + len(header), version, size, kind)
    return base + header + body + bytes(size % 4)


def blf_container(content: bytes, method: int, level: int = 6) -> bytes:
    packed = zlib.compress(content, level) if method else content
    size = 32 + len(packed)
    header = struct.pack(
        "<4sHHLLH6xL4x", b"LOBJ", 16, 1, size, 10, method, len(content)
    )
    return header + packed + bytes(size % 4)


def blf_file(objects: list[bytes], piece: int = 100, method: int = 2) -> bytes:
    """Cuts the objects into containers of `piece` bytes, so that most straddle two."""
    stream = b"".join(objects)
    pieces = [stream[at : at + piece] for at in range(0, len(stream), piece)]
    body = b"".join(blf_container(content, method) for content in pieces)
    sizes = struct.pack("<QQLL", 144 + len(body), 0, len(objects), 0)
    start = struct.pack("<8H", 2024, 5, 1, 27, 16, 9, 35, 0)
    return (b"LOGG" + struct.pack("<L8x", 144) + sizes + start).ljust(144, b"\0") + body


def blf_engine(step: int, flags: int = 0) -> bytes:
    body = struct.pack("<HBBL8s", 1, flags, 8, 0x100, engine(step))
    return blf_object(1, step / 10, body)


def blf_status(seconds: float, code: int) -> bytes:
    return blf_object(31, seconds, struct.pack("<H2xL", 1, code))


def blf_fd_64(seconds: float, flags: int, valid: int, data: bytes) -> bytes:
    fields = struct.pack("<BBBxL4xL18xB5x", 2, 9, valid, 0x300, flags, 1)
    return blf_object(101, seconds, fields + data)


def blf_of_every_object() -> bytes:
    battery = struct.pack("<10xH", 4005)
    second_kind = struct.pack("<HBBL8s8x", 2, 1, 4, 0x8000_0200, wheels(0))
    return blf_file(
        [
            blf_status(0, 104),
            blf_engine(1),
            blf_engine(2, flags=2),
            blf_object(86, 0.3, second_kind, version=2),
            blf_object(1, 0.4, struct.pack("<HBBL8x", 1, 0x80, 2, 0x123)),
            blf_object(
                100, 0.5, struct.pack("<HBBL5xBB5x64s", 1, 0, 9, 0x300, 1, 12, battery)
            ),
            blf_fd_64(0.6, 0x3000, 12, battery),
            blf_fd_64(0.7, 0x3000, 12, battery[:8]),
            blf_object(2, 0.8, struct.pack("<H6x", 1)),
            blf_object(73, 0.9, struct.pack("<H2xLB23x", 1, 1, 0xA2)),
            blf_object(73, 1.0, struct.pack("<H2xLB23x", 1, 2, 0x84)),
            blf_object(104, 1.1, struct.pack("<B2xBH38x", 2, 0xC7, 2)),
            blf_status(1.2, 115),
            blf_status(1.3, 115),
            blf_status(1.4, 103),
            blf_object(57, 1.5, bytes(41)),
            blf_object(65, 1.6, bytes(18)),
            blf_object(200, 1.7, bytes(8)),
        ]
    )


def blf_with_losses() -> bytes:
    marks = {
        3: blf_object(91, 0.35, struct.pack("<LH2x", 1, 1)),
        # An overrun on a LIN bus loses no CAN frame.
        6: blf_object(91, 0.65, struct.pack("<LH2x", 5, 1)),
        9: blf_object(125, 0.95, bytes(4)),
        11: blf_object(126, 1.15, struct.pack("<LQL", 0, 950_000_000, 7)),
        15: blf_status(1.55, 102),
        # Triggers stop the logging, and start it again.
        17: blf_object(128, 1.72, struct.pack("<L8x", 2))
        + blf_object(128, 1.78, struct.pack("<L8x", 1)),
    }
    objects = [blf_engine(step) + marks.get(step, b"") for step in range(20)]
    return blf_file(objects, piece=400, method=0)


def write_samples(folder: Path) -> None:
    (folder / "car.dbc").write_text(DBC)
    for extension in WRITERS:
        path = folder / f"drive.{extension}"
        # python-can cannot write CAN FD to a TRC file.
        write_with_library(path, drive(has_fd=extension != "trc"))
        if extension in ("asc", "trc"):
            without_this_machine(path)
    (folder / "objects.blf").write_bytes(blf_of_every_object())
    (folder / "losses.blf").write_bytes(blf_with_losses())
    frames = [blf_engine(step) for step in range(20)]
    (folder / "straddling.blf").write_bytes(blf_file(frames, piece=200))


def busy_second() -> list[can.Message]:
    """One second of a bus with 2,000 frames, a fifth of which the DBC knows."""
    messages = []
    for step in range(200):
        noise = zlib.crc32(engine(step)).to_bytes(4)
        frames = [(0x100, engine(step)), (0x200, wheels(step))]
        frames += [(0x400 + other, noise + wheels(step * other)) for other in range(8)]
        for index, (number, data) in enumerate(frames):
            messages.append(message(step / 200 + index / 2500, number, data))
    return messages


def write_long_blf(out: io.BufferedWriter, size: int) -> None:
    second = [
        (each.timestamp - START, each.arbitration_id | each.is_extended_id << 31, each)
        for each in busy_second()
    ]
    layout = struct.Struct("<4sHHLLL4xQHBBL8s")
    rows = [
        (round(at * 1e9), each.dlc, number, bytes(each.data))
        for at, number, each in second
    ]
    header = blf_file([])
    out.write(header)
    offset = 0
    while out.tell() < size:
        content = b"".join(
            [
                layout.pack(
                    b"LOBJ", 32, 1, 48, 1, 2, offset + at, 1, 0, length, number, data
                )
                for at, length, number, data in rows
            ]
        )
        out.write(blf_container(content, 2, level=1))
        offset += 10**9
    end = out.tell()
    out.seek(16)
    out.write(struct.pack("<Q", end))


def text_line(extension: str, each: can.Message) -> str:
    """Returns a line with `@` for its whole seconds and `~` for its number."""
    micros = f"{round((each.timestamp - START) * 1e6):06}"
    number, data = each.arbitration_id, each.data.hex(" ").upper()
    if extension == "asc":
        name = f"{number:X}{'x' * each.is_extended_id}"
        trailer = f"Length = 240015 BitCount = 124 ID = {number}"
        return f"   @.{micros} 1  {name:<15} Rx   d {each.dlc} {data}  {trailer}\n"
    digits = 8 if each.is_extended_id else 3 if extension == "log" else 4
    if extension == "log":
        return f"(@.{micros}) can0 {number:0{digits}X}#{data.replace(' ', '')}\n"
    name = f"{number:0{digits}X}"
    return f" ~ @{micros[:3]}.{micros[3:]} DT 1 {name:>8} Rx -  {each.dlc}    {data}\n"


def write_long_text(out: io.BufferedWriter, size: int, extension: str) -> None:
    headers = {
        "asc": "date Mon May 27 16:09:35.000 2024\nbase hex  timestamps absolute\n"
        "internal events logged\n",
        "trc": ";$FILEVERSION=2.1\n;$STARTTIME=45439.5\n;$COLUMNS=N,O,T,B,I,d,R,L,D\n",
    }
    out.write(headers.get(extension, "").encode())
    lines = [text_line(extension, each) for each in busy_second()]
    template = "".join(lines).replace("~", "%7d")
    second = 0
    while out.tell() < size:
        text = template.replace("@", str(second + (START if extension == "log" else 1)))
        if extension == "trc":
            text %= tuple(range(second * len(lines) + 1, (second + 1) * len(lines) + 1))
        out.write(text.encode())
        second += 1


def write_long(extension: str, folder: Path, megabytes: int) -> Log:
    path, dbc = folder / f"long.{extension}", folder / "long.dbc"
    dbc.write_text(DBC)
    with path.open("wb") as out:
        if extension == "blf":
            write_long_blf(out, megabytes * 10**6)
        else:
            write_long_text(out, megabytes * 10**6, extension)
    return Log(path, ["--dbc", str(dbc)], SIGNALS)


def read_with_peer(log: Log) -> list[float]:
    database: Any = cantools.database.load_file(log.options[1])
    names = {signal.split(".")[0] for signal in log.signals}
    wanted = {each.frame_id: each for each in database.messages if each.name in names}
    greatest: dict[str, float] = {}
    for frame in can.LogReader(log.path):
        if (known := wanted.get(frame.arbitration_id)) is not None:
            for name, value in known.decode(frame.data, decode_choices=False).items():
                greatest[name] = max(value, greatest.get(name, value))
    return [greatest[signal.split(".")[1]] for signal in log.signals]


BENCHMARKS: list[Benchmark] = [
    Benchmark(
        name, partial(write_long, extension), "python-can and cantools", read_with_peer
    )
    for name, extension in [
        ("asc", "asc"),
        ("blf", "blf"),
        ("candump", "log"),
        ("trc", "trc"),
    ]
]
