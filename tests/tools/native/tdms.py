"""Writes TDMS samples, and a large file on which to time npTDMS.

npTDMS writes only plain, little-endian segments, so the others are packed here.
"""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import ChannelObject, TdmsFile, TdmsWriter

from tests.tools.native.benchmark import Benchmark, Log

Properties = Mapping[str, Any]

# The bits of a segment's table of contents.
METADATA, NEW_LIST, RAW_DATA, INTERLEAVED, BIG_ENDIAN, DAQMX = 2, 4, 8, 32, 64, 128
I16, I32, F32, F64, EXTENDED, TEXT, TIMESTAMP = 2, 3, 9, 10, 11, 0x20, 0x44
FIXED_POINT = 0x4F
DAQMX_U8, DAQMX_I16, DAQMX_I32 = 0, 3, 5
NO_DATA = b"\xff" * 4
SAME_AS_BEFORE = bytes(4)
START = np.datetime64("2026-03-01T12:00:00", "us")


def after(milliseconds: int) -> Any:
    return START + np.timedelta64(milliseconds, "ms")


def waveform(increment: float, start: Any = START, **more: Any) -> dict[str, Any]:
    return {"wf_start_time": start, "wf_increment": increment, **more}


def scales(*chain: tuple[str, Properties], first: int = 0) -> dict[str, Any]:
    """Returns the properties of scales that are numbered from `first`."""
    properties: dict[str, Any] = {"NI_Scaling_Status": "unscaled"}
    properties["NI_Number_Of_Scales"] = first + len(chain)
    for number, (kind, settings) in enumerate(chain, first):
        properties[f"NI_Scale[{number}]_Scale_Type"] = kind
        for name, value in settings.items():
            properties[f"NI_Scale[{number}]_{kind}_{name}"] = value
    return properties


def listed(name: str, values: Sequence[float]) -> dict[str, Any]:
    items = {f"{name}[{index}]": value for index, value in enumerate(values)}
    return {f"{name}_Size": len(values), **items}


def linear(slope: float, intercept: float, source: Any) -> tuple[str, Properties]:
    return "Linear", {"Slope": slope, "Y_Intercept": intercept, "Input_Source": source}


class Packer:
    """Packs segments in one byte order."""

    def __init__(self, order: str = "<") -> None:
        self.order = order

    def pack(self, layout: str, *values: Any) -> bytes:
        return struct.pack(self.order + layout, *values)

    def text(self, text: str) -> bytes:
        return self.pack("I", len(text.encode())) + text.encode()

    def value(self, value: Any) -> bytes:
        if isinstance(value, str):
            return self.pack("I", TEXT) + self.text(value)
        if isinstance(value, np.datetime64):
            since: Any = value - np.datetime64("1904-01-01", "us")
            fixed = (int(since.astype("int64")) << 64) // 10**6
            raw = fixed.to_bytes(16, "little" if self.order == "<" else "big")
            return self.pack("I", TIMESTAMP) + raw
        if isinstance(value, int):
            return self.pack("Ii", I32, value)
        return self.pack("Id", F64, value)

    def index(self, data_type: int, count: int) -> bytes:
        return self.pack("IIIQ", 20, data_type, 1, count)

    def daqmx_index(
        self,
        count: int,
        scalers: Sequence[tuple[int, int, int]],
        widths: Sequence[int],
        is_digital: bool = False,
    ) -> bytes:
        """Each scaler is a type, a buffer and an offset."""
        kind, layout = (0x126A, "IIIBI") if is_digital else (0x1269, "IIIII")
        index = self.pack("IIIQI", kind, 0xFFFFFFFF, 1, count, len(scalers))
        for number, scaler in enumerate(scalers):
            index += self.pack(layout, *scaler, 0, number)
        return index + self.pack(f"I{len(widths)}I", len(widths), *widths)

    def channel(
        self, name: str, index: bytes, properties: Properties | None = None
    ) -> bytes:
        properties = properties or {}
        packed = self.text(f"/'Rig'/'{name}'") + index + self.pack("I", len(properties))
        for key, value in properties.items():
            packed += self.text(key) + self.value(value)
        return packed

    def segment(
        self, flags: int, channels: Sequence[bytes], data: bytes, is_open: bool = False
    ) -> bytes:
        metadata = self.pack("I", len(channels)) + b"".join(channels)
        metadata = metadata if channels else b""
        flags |= METADATA * bool(channels) | RAW_DATA * bool(data)
        flags |= BIG_ENDIAN * (self.order == ">")
        length = 2**64 - 1 if is_open else len(metadata) + len(data)
        lengths = self.pack("IQQ", 4713, length, len(metadata))
        return b"TDSm" + struct.pack("<I", flags) + lengths + metadata + data


def write(path: Path, *segments: Sequence[tuple[str, str, Any, Properties]]) -> None:
    """Has npTDMS write segments of channels: a group, a name, values and properties."""
    with TdmsWriter(path) as writer:
        for channels in segments:
            writer.write_segment([ChannelObject(*channel) for channel in channels])


def write_waveforms(path: Path) -> None:
    volts = waveform(0.01, unit_string="Volts")
    celsius = waveform(0.1, wf_start_offset=0.005, unit_string="°C")
    segments = [
        [
            ("Rig", "supply", 28 + np.arange(50) % 5 / 10, volts),
            ("Rig", "load", np.arange(50, dtype="f4") + 50 * part, waveform(0.01)),
            ("Oven", "driver's side", 20.0 + np.arange(5) + 5 * part, celsius),
        ]
        for part in range(2)
    ]
    write(path, *segments)


def write_types(path: Path) -> None:
    columns: dict[str, Any] = {}
    for name in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]:
        columns[name] = np.array([np.iinfo(name).min, 1, np.iinfo(name).max], name)
    columns["single"] = np.array([-1.5, 0.25, 8], "f4")
    columns["valve"] = np.array([False, True, True])
    columns["state"] = ["idle", "", "prüfen"]
    columns["serviced"] = np.array([after(0), after(500), after(500)])
    columns["impedance"] = np.array([1 + 2j, 3, 4j])
    columns["time"] = np.array([0.0, 0.5, 1.0])
    write(path, [("Rig", name, values, {}) for name, values in columns.items()])

    packer = Packer()
    extended = packer.channel("extended", packer.index(EXTENDED, 3))
    values = packer.pack("QHQHQH", 3 << 62, 0xBFFF, 0, 0, 5 << 61, 0x4002)
    fixed = packer.channel("fixed", packer.index(FIXED_POINT, 3))
    with path.open("ab") as file:
        file.write(packer.segment(NEW_LIST, [extended], values))
        file.write(packer.segment(NEW_LIST, [fixed], bytes(24)))


def segments() -> bytes:
    """Returns a file in which `a` counts from 1, `b` from 101, and `c` from 201."""
    little, big = Packer(), Packer(">")
    timing = waveform(0.5)

    def numbers(packer: Packer, *values: int) -> bytes:
        return packer.pack(f"{len(values)}i", *values)

    pair = [little.channel(name, little.index(I32, 2)) for name in "ab"]
    third = little.channel("c", little.index(I32, 2))
    rested = little.channel("a", NO_DATA)
    reordered = [big.channel(name, SAME_AS_BEFORE) for name in "ca"]
    rows = [little.channel(name, little.index(I32, 1)) for name in "abc"]
    halved = [little.channel(name, little.index(I32, 4)) for name in "bc"]
    return b"".join(
        [
            little.segment(NEW_LIST, pair, numbers(little, 1, 2, 101, 102)),
            little.segment(0, [], numbers(little, 3, 4, 103, 104, 5, 6, 105, 106)),
            little.segment(0, [third], numbers(little, 7, 8, 107, 108, 201, 202)),
            little.segment(0, [rested], numbers(little, 109, 110, 203, 204)),
            big.segment(NEW_LIST, reordered, numbers(big, 205, 206, 9, 10)),
            little.segment(
                NEW_LIST | INTERLEAVED,
                rows,
                numbers(little, 11, 111, 207, 12, 112, 208),
            ),
            little.segment(NEW_LIST, halved, numbers(little, 113, 114, 209, 210)),
            big.segment(0, [big.channel(name, NO_DATA, timing) for name in "abc"], b""),
        ]
    )


def daqmx() -> bytes:
    """Returns two chunks of three buffers, the second of which has half the rate."""
    packer = Packer()
    widths = [6, 4, 1]
    fast, slow = waveform(0.001), waveform(0.002)
    cubic = listed("Coefficients", [0.5, 0.001, 0.0, 1e-9]) | {"Input_Source": 0}
    difference = {"Left_Operand_Input_Source": 0, "Right_Operand_Input_Source": 1}
    first, second, third = [(DAQMX_I16, 0, offset) for offset in (0, 2, 4)]

    def channel(name: str, count: int, scalers: Any, properties: Properties) -> bytes:
        index = packer.daqmx_index(count, scalers, widths, name == "door")
        return packer.channel(name, index, properties)

    channels = [
        channel("volts", 4, [first], fast | scales(("Polynomial", cubic), first=1)),
        channel(
            "drop", 4, [second, third], fast | scales(("Subtract", difference), first=2)
        ),
        channel("counts", 4, [third], fast),
        channel("odd", 4, [third], fast | scales(("Logarithmic", {}), first=1)),
        channel(
            "bar", 2, [(DAQMX_I32, 1, 0)], slow | scales(linear(0.5, 1.0, 0), first=1)
        ),
        channel("door", 4, [(DAQMX_U8, 2, 3)], fast | {"NI_Number_Of_Scales": 1}),
    ]
    data = b""
    for chunk in range(2):
        for row in range(4 * chunk, 4 * chunk + 4):
            data += packer.pack("3h", 1000 * row - 2000, row, 10 * row)
        data += packer.pack("2i", 4 * chunk, 4 * chunk + 2)
        data += bytes([0x07, 0x08, 0xF7, 0xFF])
    return packer.segment(NEW_LIST | DAQMX, channels, data)


def sensors() -> dict[str, tuple[list[float], Properties]]:
    """Returns each channel's stored values and its scales."""
    stored = {"Input_Source": np.uint32(0xFFFFFFFF)}
    wires: dict[str, Any] = {
        "Lead_Wire_Resistance": 0.5,
        "Resistance_Configuration": 3,
        **stored,
    }
    rtd = {"Current_Excitation": 0.001, "R0_Nominal_Resistance": 100.0, **wires}
    rtd |= {"A": 3.9083e-3, "B": -5.775e-7, "C": -4.183e-12}
    thermistor = {"Excitation_Type": 10322, "Excitation_Value": 2.5, **wires}
    thermistor |= {"R1_Reference_Resistance": 5000.0, "Temperature_Offset": 273.15}
    thermistor |= {"A": 1.295361e-3, "B": 2.343159e-4, "C": 1.018703e-7}
    gauge = {"Poisson_Ratio": 0.3, "Gage_Resistance": 350.0, "Gage_Factor": 2.1}
    gauge |= {"Initial_Bridge_Voltage": 0.0001, "Voltage_Excitation": 2.5, **wires}
    gauge |= {"Bridge_Shunt_Calibration_Gain_Adjustment": 1.1}
    table = listed("Pre_Scaled_Values", [3.0, 2.0, 1.0])
    table |= listed("Scaled_Values", [90.0, 40.0, 10.0])
    # The cold junction, at 25 °C, is turned into a voltage and added to the reading.
    compensated = scales(
        linear(0.0, 25.0, stored["Input_Source"]),
        ("Thermocouple", {"Thermocouple_Type": 10073, "Scaling_Direction": 1}),
        (
            "Add",
            {
                "Left_Operand_Input_Source": stored["Input_Source"],
                "Right_Operand_Input_Source": 1,
            },
        ),
        ("Thermocouple", {"Thermocouple_Type": 10073, "Input_Source": 2}),
    )
    compensated["NI_Scale[1]_Thermocouple_Input_Source"] = 0
    done = scales(linear(10.0, 0.0, 0)) | {"NI_Scaling_Status": "scaled"}

    channels: dict[str, tuple[list[float], Properties]] = {
        "table": ([1.5, 2.5, 9.0], scales(("Table", table))),
        "rtd": ([0.0607558, 0.1005, 0.1390055], scales(("RTD", rtd))),
        "thermistor": ([0.5, 1.25, 2.0], scales(("Thermistor", thermistor))),
        "compensated": ([0.0, 3096.0, 19644.0], compensated),
        "open": ([1000.0, 78125.0, 1000.0], scales(("Thermocouple", {}))),
        "already": ([1.0, 2.0, 3.0], done),
        "looped": ([1.0, 2.0, 3.0], scales(linear(2.0, 0.0, 0))),
    }
    for letter, code in zip("BEJKNRST", [47, 55, 72, 73, 77, 82, 85, 86], strict=True):
        scale = scales(("Thermocouple", {"Thermocouple_Type": 10000 + code}))
        channels[f"type_{letter}"] = ([500.0, 5000.0, 13000.0], scale)
    for code in [10183, 10184, 10185, 10188, 10189, 10271]:
        scale = scales(("Strain", gauge | {"Configuration": code}))
        channels[f"strain_{code}"] = ([-0.01, 0.0001, 0.02], scale)
    return channels


def write_time_channels(path: Path) -> None:
    level = np.array([1.0, 2.0, 3.0])
    spectrum = {"wf_increment": 50.0, "wf_xunit_string": "Hz"}
    write(
        path,
        [
            ("Tank", "Timestamp", np.array([after(0), after(250), after(900)]), {}),
            ("Tank", "level", level, {"unit_string": "m"}),
            ("Tank", "short", level[:2], {}),
            ("Pump", "Time", np.array([0, 400, 800]), {"unit_string": "ms"}),
            ("Pump", "flow", 10 * level, {}),
            ("Notes", "Date", ["2026-03-01"] * 2, {}),
            ("Notes", "Time", ["12:00:00.1", "12:00:00.7"], {}),
            ("Notes", "text", ["fill", "drain"], {}),
            ("Extra", "count", level, {}),
            ("Spectrum", "power", level, spectrum),
        ],
    )


def write_restated(path: Path) -> None:
    values = np.array([1.0, 2.0, 3.0, 4.0])

    def part(number: int) -> list[tuple[str, str, Any, Properties]]:
        rescaled = scales(linear(number + 1.0, 0.0, np.uint32(0xFFFFFFFF)))
        properties = {
            "steady": waveform(0.1, after(400 * number)),
            "paused": waveform(0.1, after(1000 * number)),
            "faster": waveform([0.1, 0.05][number]),
            "overlapping": waveform(0.1, after(100 * number)),
            "rescaled": waveform(0.1) | rescaled,
        }
        return [("Rig", name, values, own) for name, own in properties.items()]

    write(path, part(0), part(1))


def crashed() -> bytes:
    packer = Packer()
    timing = waveform(1.0, wf_samples=4)
    channels = [packer.channel(name, packer.index(I16, 4), timing) for name in "ab"]
    whole = packer.segment(NEW_LIST, channels, packer.pack("8h", *range(8)))
    return whole + packer.segment(0, [], packer.pack("7h", *range(8, 15))[:-1], True)


def write_samples(folder: Path) -> None:
    write_waveforms(folder / "waveforms.tdms")
    write_types(folder / "types.tdms")
    write_time_channels(folder / "time-channels.tdms")
    write_restated(folder / "restated.tdms")
    (folder / "segments.tdms").write_bytes(segments())
    (folder / "daqmx.tdms").write_bytes(daqmx())
    (folder / "crashed.tdms").write_bytes(crashed())
    write(
        folder / "scales.tdms",
        [
            ("Rig", name, np.array(values), {**waveform(0.1), **scale})
            for name, (values, scale) in sensors().items()
        ],
    )
    values = np.array([1.0, 2.0, 3.0])
    default = waveform(1.0, np.datetime64("1904-01-01", "us"))
    write(folder / "default-increment.tdms", [("Rig", "x", values, default)])
    write(folder / "untimed.tdms", [("Rig", "x", values, {})])


def write_log(folder: Path, megabytes: int) -> Log:
    """Writes 16 channels at 10 kHz, with a segment for each tenth of a second."""
    path = folder / "rig.tdms"
    names = [f"ai{number}" for number in range(16)]
    samples = 1000
    random = np.random.default_rng(1)
    packer = Packer()
    timing = waveform(1e-4, wf_samples=samples, unit_string="Volts")
    channels = [
        packer.channel(name, packer.index(F64, samples), timing) for name in names
    ]
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            data = random.normal(size=len(names) * samples).tobytes()
            file.write(packer.segment(NEW_LIST * bool(channels), channels, data))
            channels = []
    return Log(path, [], [f"Rig.{name}" for name in names[::3][:5]])


def read_with_nptdms(log: Log) -> list[float]:
    with TdmsFile.open(log.path) as file:
        names = [signal.split(".") for signal in log.signals]
        return [float(file[group][channel][:].max()) for group, channel in names]


BENCHMARKS: list[Benchmark] = [Benchmark("tdms", write_log, "npTDMS", read_with_nptdms)]
