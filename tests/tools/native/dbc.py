"""Writes the sample DBCs with cantools, and a small candump log for each.

The DBCs have no benchmark of their own, since those of the CAN logs decode with one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cantools.database import Database, Message, Signal, load_string
from cantools.database.conversion import BaseConversion

from tests.tools.native.benchmark import Benchmark

BENCHMARKS: list[Benchmark] = []

# cantools writes a message's protocol only into a DBC that defines this attribute.
FRAME_FORMATS = """VERSION ""
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";
BA_DEF_DEF_ "VFrameFormat" "StandardCAN";
"""
GLOBAL_ADDRESS = 0xFF
PACKET_BYTES = 7


@dataclass(frozen=True)
class Frame:
    """A frame, and when it was logged."""

    milliseconds: int
    identifier: int
    data: bytes

    def line(self) -> str:
        """Returns the frame as `candump -l` writes it."""
        digits = 8 if self.identifier > 0x7FF else 3
        separator = "##1" if len(self.data) > 8 else "#"
        frame = f"{self.identifier:0{digits}X}{separator}{self.data.hex().upper()}"
        return f"({self.milliseconds / 1000:017.6f}) can0 {frame}\n"


def scaled(scale: float, offset: float = 0) -> Any:
    return BaseConversion.factory(scale=scale, offset=offset)


def car_messages() -> list[Any]:
    """Returns messages with all kinds of number, label, name and multiplexer."""
    gears = BaseConversion.factory(choices={-1: "Reverse", 0: "Neutral", 1: "First"})
    floating = BaseConversion.factory(is_float=True)
    engine = [
        Signal(
            "Speed", 0, 16, conversion=scaled(0.25), minimum=0, maximum=8000, unit="rpm"
        ),
        Signal("Coolant", 16, 8, conversion=scaled(1, -40), unit="°C"),
        Signal("Torque", 29, 12, "big_endian", True, conversion=scaled(0.5), unit="Nm"),
        Signal("Gear", 40, 4, is_signed=True, conversion=gears),
    ]
    battery = [
        Signal("Volts", 0, 32, conversion=floating, unit="V"),
        Signal("Charge", 39, 64, "big_endian", conversion=floating),
        Signal("Serial", 96, 64),
        Signal("Balance", 164, 64, is_signed=True),
        Signal("InsulationResistanceOfThePositivePole", 496, 16),
    ]
    by_service = {"multiplexer_signal": "Service"}
    by_page = {"multiplexer_signal": "Page"}
    diagnostics = [
        Signal("Service", 0, 8, is_multiplexer=True),
        Signal("Page", 8, 8, is_multiplexer=True, multiplexer_ids=[1], **by_service),
        Signal("Fault", 8, 16, multiplexer_ids=[3], **by_service),
        Signal("Fuel", 16, 8, multiplexer_ids=[0], **by_page),
        Signal("Oil", 16, 8, multiplexer_ids=[2, 3, 7], **by_page),
    ]
    return [
        Message(0x100, "Engine", 6, engine, cycle_time=100),
        Message(0x1234567, "Battery", 64, battery, is_extended_frame=True, is_fd=True),
        Message(0x7E8, "Diagnostics", 3, diagnostics),
        Message(
            0x50, "CrashDetectedByTheRestraintController", 1, [Signal("Side", 0, 2)]
        ),
    ]


def car_frames(database: Any) -> Iterator[Frame]:
    def frame(milliseconds: int, name: str, values: Mapping[str, float]) -> Frame:
        message = database.get_message_by_name(name)
        return Frame(milliseconds, message.frame_id, message.encode(values))

    for step, gear in enumerate([-1, 0, 1, 2]):
        engine = {"Speed": 800.25 + 500 * step, "Coolant": 88 + step, "Gear": gear}
        yield frame(100 * step, "Engine", engine | {"Torque": 90 * step - 20.5})
    battery = {
        "Volts": 398.5,
        "Charge": 0.1,
        "Serial": 2**64 - 1,
        "Balance": 1 - 2**63,
        "InsulationResistanceOfThePositivePole": 5000,
    }
    yield frame(10, "Battery", battery)
    yield frame(20, "Diagnostics", {"Service": 1, "Page": 0, "Fuel": 61})
    yield frame(120, "Diagnostics", {"Service": 1, "Page": 7, "Oil": 95})
    yield frame(220, "Diagnostics", {"Service": 3, "Fault": 0x0300})
    yield Frame(230, 0x333, b"\x01\x02")


def group(identifier: int, name: str, length: int, signals: list[Any]) -> Any:
    """Returns a message that its DBC declares to be J1939."""
    return Message(
        identifier, name, length, signals, is_extended_frame=True, protocol="j1939"
    )


def truck_messages() -> list[Any]:
    speed = Signal(
        "Speed", 24, 16, conversion=scaled(0.125), minimum=0, maximum=8031.875
    )
    return [
        group(0x0CF004FE, "Engine", 8, [speed]),
        group(
            0x18FEE3FE, "Limits", 16, [Signal("Idle", 0, 16), Signal("Top", 112, 16)]
        ),
        group(
            0x18EFFEFE, "Settings", 20, [Signal("First", 0, 8), Signal("Last", 152, 8)]
        ),
    ]


def packets(data: bytes) -> list[bytes]:
    """Cuts a message into the seven bytes that each frame of a transfer has."""
    starts = range(0, len(data), PACKET_BYTES)
    return [
        data[start : start + PACKET_BYTES].ljust(PACKET_BYTES, b"\xff")
        for start in starts
    ]


def transfer(
    start: int, source: int, destination: int, pgn: int, data: bytes
) -> Iterator[Frame]:
    """Returns the frames of a broadcast, or of both sides of a connection."""
    parts = packets(data)
    size = len(data).to_bytes(2, "little") + bytes([len(parts), 0xFF])
    named = pgn.to_bytes(3, "little")
    forward = destination << 8 | source
    is_broadcast = destination == GLOBAL_ADDRESS
    yield Frame(
        start, 0x1CEC0000 | forward, bytes([32 if is_broadcast else 16]) + size + named
    )
    for number, part in enumerate(parts, 1):
        yield Frame(start + 50 * number, 0x1CEB0000 | forward, bytes([number]) + part)
    if not is_broadcast:
        answer = 0x1CEC0000 | source << 8 | destination
        yield Frame(start + 10, answer, bytes([17, len(parts), 1, 0xFF, 0xFF]) + named)
        yield Frame(start + 50 * len(parts) + 10, answer, bytes([19]) + size + named)


def truck_frames(database: Any) -> Iterator[Frame]:
    for step in range(3):
        engine = database.encode_message(
            "Engine", {"Speed": 600 + 100 * step}, padding=True
        )
        yield Frame(500 * step, 0x0CF00400, engine)
        limits = database.encode_message("Limits", {"Idle": 600, "Top": 2100 + step})
        yield from transfer(500 * step + 1, 0, GLOBAL_ADDRESS, 0xFEE3, limits)
    settings = database.encode_message("Settings", {"First": 1, "Last": 20})
    yield from transfer(205, 0xF9, 0, 0xEF00, settings)


def boat_messages() -> list[Any]:
    """Returns NMEA 2000 messages, which only their ids show to be so."""
    depth = Signal("Depth", 8, 32, conversion=scaled(0.01), unit="m")
    log = [Signal("Total", 48, 32, unit="m"), Signal("Trip", 80, 32, unit="m")]
    return [
        Message(0x0DF50BFE, "WaterDepth", 8, [depth], is_extended_frame=True),
        Message(0x19F513FE, "DistanceLog", 14, log, is_extended_frame=True),
    ]


def boat_frames(database: Any) -> Iterator[Frame]:
    for step in range(3):
        depth = database.encode_message(
            "WaterDepth", {"Depth": 12.5 - step}, padding=True
        )
        yield Frame(1000 * step, 0x0DF50B23, depth)
        log = database.encode_message(
            "DistanceLog", {"Total": 90_000 + step, "Trip": step}
        )
        for index, part in enumerate(packets(bytes([len(log)]) + log)):
            yield Frame(
                1000 * step + 1 + index, 0x19F51323, bytes([step << 5 | index]) + part
            )


def write_samples(folder: Path) -> None:
    networks = [
        ("car", Database(), car_messages(), car_frames),
        ("truck", load_string(FRAME_FORMATS, "dbc"), truck_messages(), truck_frames),
        ("boat", Database(), boat_messages(), boat_frames),
    ]
    for name, database, messages, frames_of in networks:
        database.messages.extend(messages)
        database.refresh()
        (folder / f"{name}.dbc").write_bytes(database.as_dbc_string().encode("cp1252"))
        frames = sorted(frames_of(database), key=lambda frame: frame.milliseconds)
        (folder / f"{name}.log").write_text("".join(frame.line() for frame in frames))
