"""Writes ArduPilot DataFlash logs: small samples, and one for the benchmark."""

import math
import struct
from dataclasses import dataclass
from pathlib import Path

from tests.tools.native.benchmark import Benchmark, Log

Cell = int | float | str | list[int]

PACKINGS = {
    **{letter: letter for letter in "bBhHiIqQfd"},
    "c": "h",
    "C": "H",
    "e": "i",
    "E": "I",
    "L": "i",
    "g": "e",
    "M": "B",
    "n": "4s",
    "N": "16s",
    "Z": "64s",
    "a": "64s",
    # No firmware has this letter.
    "x": "I",
}
SCALES = {"c": 100, "C": 100, "e": 100, "E": 100, "L": 10**7}
UNITS = {
    "-": "",
    "#": "instance",
    "s": "s",
    "m": "m",
    "n": "m/s",
    "o": "m/s/s",
    "E": "rad/s",
    "d": "deg",
    "h": "degheading",
    "D": "deglatitude",
    "U": "deglongitude",
    "v": "V",
    "a": "Ah",
}
MULTIPLIERS = {"-": 0.0, "?": 1.0, "0": 1.0, "B": 1e-2, "C": 1e-3, "F": 1e-6, "G": 1e-7}
MODE_NAMES = {0: "Stabilize", 2: "AltHold", 5: "Loiter", 6: "RTL"}
SECOND = 1_000_000


@dataclass(frozen=True)
class Type:
    """A type of message, as `FMT` and `FMTU` define it."""

    name: str
    letters: str
    fields: str
    units: str = ""
    multipliers: str = ""
    # Bytes that its messages have beyond their fields.
    surplus: int = 0

    @property
    def packing(self) -> struct.Struct:
        codes = "".join(PACKINGS[letter] for letter in self.letters)
        return struct.Struct(f"<{codes}{self.surplus}x")


FMT = Type("FMT", "BBnNZ", "Type,Length,Name,Format,Columns")
FMTU = Type("FMTU", "QBNN", "TimeUS,FmtType,UnitIds,MultIds")
UNIT = Type("UNIT", "QbZ", "TimeUS,Id,Label")
MULT = Type("MULT", "Qbd", "TimeUS,Id,Mult")
PARM = Type("PARM", "QNf", "TimeUS,Name,Value")
MSG = Type("MSG", "QZ", "TimeUS,Message")
MODE = Type("MODE", "QMBB", "TimeUS,Mode,ModeNum,Rsn")
EV = Type("EV", "QB", "TimeUS,Id")
ERR = Type("ERR", "QBB", "TimeUS,Subsys,ECode")
DSF = Type("DSF", "QI", "TimeUS,Dp")
ATT = Type("ATT", "QccC", "TimeUS,Roll,Pitch,Yaw", "sddh", "FBBB")
IMU = Type(
    "IMU", "QBffffff", "TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ", "s#EEEooo", "F-000000"
)
CTUN = Type("CTUN", "Qffh", "TimeUS,Alt,TAlt,CRt", "smmn", "F0BB")
BAT = Type("BAT", "QBff", "TimeUS,Inst,Volt,CurrTot", "s#va", "F-0C")
GPS = Type(
    "GPS", "QBBLLeQ", "TimeUS,I,Status,Lat,Lng,Alt,SampleUS", "s#-DUms", "F--GGBF"
)
SCR = Type("SCR", "QNI", "TimeUS,Name,Runtime", "s#s", "F-F")
INTEGERS = Type("INTS", "QbBhHiIqQ", "TimeUS,b,B,h,H,i,I,q,Q")
OTHERS = Type("REST", "QcCeELgfdnNZa", "TimeUS,c,C,e,E,L,g,f,d,n,N,Z,a")


class Writer:
    """Builds a log in both its forms, the text as Mission Planner writes it."""

    def __init__(self) -> None:
        self.binary = bytearray()
        self.lines: list[str] = []
        self.ids: dict[Type, int] = {}
        self.define(FMT, 128)

    def define(self, kind: Type, type_id: int | None = None) -> None:
        self.ids[kind] = len(self.ids) if type_id is None else type_id
        size = kind.packing.size + 3
        self.add(FMT, self.ids[kind], size, kind.name, kind.letters, kind.fields)

    def add(self, kind: Type, *cells: Cell) -> None:
        if kind not in self.ids:
            self.define(kind)
        pairs = list(zip(kind.letters, cells, strict=True))
        self.binary += bytes([0xA3, 0x95, self.ids[kind]])
        self.binary += kind.packing.pack(*(stored(*pair) for pair in pairs))
        self.lines.append(", ".join([kind.name, *(printed(*pair) for pair in pairs)]))

    def state_units(self, time: int) -> None:
        for letter, label in UNITS.items():
            self.add(UNIT, time, ord(letter), label)
        for letter, factor in MULTIPLIERS.items():
            self.add(
                MULT, time, ord(letter), struct.unpack("f", struct.pack("f", factor))[0]
            )
        for kind, type_id in list(self.ids.items()):
            if kind.units:
                self.add(FMTU, time, type_id, kind.units, kind.multipliers)

    def text(self, preamble: str = "") -> bytes:
        return (preamble + "\n".join(self.lines) + "\n").replace("\n", "\r\n").encode()


def stored(letter: str, cell: Cell) -> int | float | bytes:
    if isinstance(cell, list):
        return struct.pack("<32h", *cell)
    if isinstance(cell, str):
        return cell.encode()
    return round(cell * SCALES[letter]) if letter in SCALES else cell


def printed(letter: str, cell: Cell) -> str:
    if isinstance(cell, list):
        return f"[{' '.join(map(str, cell))}]"
    if letter == "M" and isinstance(cell, int):
        return MODE_NAMES.get(cell, str(cell))
    return "NaN" if isinstance(cell, float) and math.isnan(cell) else str(cell)


def start_copter(time: int) -> Writer:
    """Starts a log whose first data comes before the units and the firmware's name."""
    log = Writer()
    for kind in [
        FMTU,
        UNIT,
        MULT,
        PARM,
        MSG,
        MODE,
        EV,
        ERR,
        DSF,
        ATT,
        IMU,
        CTUN,
        BAT,
        GPS,
        SCR,
    ]:
        log.define(kind)
    log.add(MODE, time, 2, 2, 1)
    log.add(IMU, time, 1, 0, 0, 0, 0, 0, -9.5)
    log.state_units(time)
    log.add(PARM, time + 1000, "ANGLE_MAX", 3000)
    log.add(PARM, time + 1000, "RTL_ALT", 1500)
    log.add(MSG, time + 2000, "ArduCopter V4.5.7 (2a3dc4b7)")
    return log


def fly(log: Writer, start: int, seconds: int, dropped: int = 7) -> None:
    for step in range(1, 10 * seconds + 1):
        time = start + step * SECOND // 10
        log.add(ATT, time, step / 4 - 2, 1.25, 359.5)
        log.add(CTUN, time, step / 2, math.nan, 150)
        for instance in range(2):
            # These are a little older than the messages ahead of them.
            log.add(IMU, time - 300, instance, 0, 0, 0, 0, 0, -9.75 + instance / 4)
        if step % 5 == 0:
            log.add(BAT, time, 0, 16.5 - step / 32, 10 * step)
            log.add(GPS, time, 0, 3, -35.3632621, 149.1652374, 584.09, time - 50_000)
        if step % 10 == 0:
            log.add(DSF, time, dropped)


def copter() -> Writer:
    """Two flights of current firmware, with a pause in logging between them."""
    log = start_copter(10 * SECOND)
    fly(log, 10 * SECOND, 2)
    log.add(MODE, 12 * SECOND, 6, 6, 3)
    log.add(ERR, 12 * SECOND, 5, 1)
    log.add(MSG, 12 * SECOND, "Radio Failsafe, returning")
    log.add(SCR, 12 * SECOND, "gimbal.lua", 120)
    fly(log, 12 * SECOND, 2)
    log.add(EV, 14 * SECOND, 11)
    log.add(PARM, 40 * SECOND, "ANGLE_MAX", 3000)
    log.add(PARM, 45 * SECOND, "RTL_ALT", 2500)
    log.add(EV, 100 * SECOND, 10)
    log.add(MODE, 100 * SECOND, 99, 99, 1)
    fly(log, 100 * SECOND, 2)
    log.add(EV, 102 * SECOND, 11)
    # The log goes on past the end of a block after disarming.
    for step in range(8):
        log.add(MSG, 102 * SECOND + step, "PreArm: Throttle is not neutral")
    return log


def dropped() -> Writer:
    log = start_copter(10 * SECOND)
    fly(log, 10 * SECOND, 2)
    fly(log, 12 * SECOND, 2, dropped=19)
    return log


def letters() -> Writer:
    log = Writer()
    log.add(
        INTEGERS,
        SECOND,
        -128,
        255,
        -32768,
        65535,
        -(2**31),
        2**32 - 1,
        -(2**63),
        2**64 - 1,
    )
    scaled = [-327.68, 655.35, -21474836.48, 42949672.95, -179.9999999]
    texts = ["four", "sixteen letters.", "one, two"]
    log.add(OTHERS, SECOND, *scaled, -1.5, 0.25, 1e100, *texts, list(range(-1, 31)))
    return log


def odd() -> Writer:
    """Definitions that are wrong, late or replaced."""
    log = start_copter(SECOND)
    flow = Type("OF", "QBf", "TimeUS,I,Qual")
    log.add(Type("NEW", "Qxf", "TimeUS,Code,Level"), SECOND, 1, 2.5)
    log.add(Type("BAR3", "Qf", "TimeUS,Alt", surplus=4), SECOND, 2.5)
    log.add(Type("CUT", "Qff", "TimeUS,First"), SECOND, 1, 2)
    log.add(flow, SECOND, 1, 50)
    log.add(FMTU, SECOND, log.ids[flow], "s#-", "F--")
    log.add(flow, 2 * SECOND, 1, 60)
    reused = Type("RPM", "QH", "TimeUS,Rate")
    log.define(reused, log.ids[flow])
    log.add(reused, 2 * SECOND, 900)
    log.add(ATT, 2 * SECOND, 1, 2, 3)
    return log


def old_plane() -> Writer:
    """Times in milliseconds or none, and the older count of dropped messages."""
    log = Writer()
    log.add(Type("PARM", "Nf", "Name,Value"), "TRIM_THROTTLE", 45)
    log.add(Type("MSG", "Z", "Message"), "ArduPlane V3.2.0 (834f90e8)")
    log.add(Type("MODE", "IMB", "TimeMS,Mode,ModeNum"), 5000, 5, 5)
    for step in range(40):
        time = 5000 + 100 * step
        log.add(Type("ATT", "Ic", "TimeMS,Roll"), time, step / 2)
        log.add(Type("IMU2", "If", "TimeMS,AccZ"), time, -9.5)
        if step % 10 == 0:
            gps = Type("GPS", "BIHeI", "Status,TimeMS,Week,Alt,T")
            log.add(gps, 3, 400_000_000 + time, 1820, 120.5, time + 20)
            log.add(
                Type("PM", "II", "TimeMS,LogDrop"),
                time + 20,
                {0: 6, 30: 2}.get(step, 0),
            )
        if step == 15:
            log.add(Type("ERR", "BB", "Subsys,ECode"), 11, 2)
    return log


def oldest_copter() -> Writer:
    """Only the GPS has a time, and only once it has a fix."""
    log = Writer()
    log.add(Type("STRT", "", ""))
    log.add(Type("MODE", "Mh", "Mode,ThrCrs"), 2, 450)
    for step in range(20):
        if step % 2 == 0:
            gps = Type("GPS", "BIB", "Status,Time,NSats")
            log.add(gps, *((3, 308_900_000 + 100 * step, 9) if step else (1, 0, 2)))
        log.add(Type("ATT", "cc", "RollIn,Roll"), 0, step / 2)
    return log


def write_samples(folder: Path) -> None:
    samples: dict[str, bytes | bytearray] = {
        "copter.bin": copter().binary,
        "copter.log": copter().text(),
        "dropped.bin": dropped().binary,
        "letters.bin": letters().binary,
        "letters.log": letters().text(),
        "odd.bin": odd().binary,
        "plane-3.2.bin": old_plane().binary,
        "copter-3.0.log": oldest_copter().text(
            "7\n\nArduCopter V3.0.1\nFree RAM: 1331\nAPM 2\n"
        ),
    }
    for name, content in samples.items():
        (folder / name).write_bytes(content)


def write_flight(folder: Path, megabytes: int) -> Log:
    """Writes three IMUs at 400 Hz, the attitude at 100 Hz, and the rest at 10 Hz."""
    log = start_copter(SECOND)
    start = len(log.binary)
    # The time of each message in one second of flight, by where it is stored.
    times: dict[int, int] = {}

    def add(kind: Type, time: int, *cells: Cell) -> None:
        times[len(log.binary) - start + 3] = time
        log.add(kind, time, *cells)

    for step in range(400):
        time = 2500 * step
        wave = math.sin(step / 20)
        for instance in range(3):
            add(IMU, time, instance, wave, -wave, 0.01, wave / 2, 0.1, wave - 9.8)
        if step % 4 == 0:
            add(ATT, time + 300, 20 * wave, 5 * wave, 180 + wave)
        if step % 40 == 0:
            add(CTUN, time + 400, 50 + wave, 0, round(100 * wave))
            add(BAT, time + 500, 0, 16 + wave / 4, step)
            add(GPS, time + 100, 0, 3, -35.36, 149.16, 584 + wave, time)

    second = log.binary[start:]
    path = folder / "flight.bin"
    with path.open("wb") as file:
        file.write(log.binary[:start])
        for index in range(2, 2 + megabytes * 10**6 // len(second)):
            for offset, time in times.items():
                struct.pack_into("<Q", second, offset, index * SECOND + time)
            file.write(second)
    return Log(path, [], ["ATT.Roll", "IMU.AccZ", "CTUN.Alt", "BAT.Volt", "GPS.Alt"])


def read_with_mavparser(log: Log) -> list[float]:
    import mavparser

    fields = dict(signal.split(".") for signal in log.signals)
    greatest = dict.fromkeys(fields, -math.inf)
    for message in mavparser.parse(str(log.path)):
        name = message["mavpackettype"]
        if name in fields and not message.get("I"):
            greatest[name] = max(greatest[name], message[fields[name]])
    return list(greatest.values())


BENCHMARKS = [Benchmark("dataflash", write_flight, "mavparser", read_with_mavparser)]
