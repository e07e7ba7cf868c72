"""Samples of MAVLink telemetry logs, packed by pymavlink, and their benchmark."""

import importlib.util
import io
import math
import struct
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega
from pymavlink.generator import mavgen

from tests.tools.native.benchmark import Benchmark, Log

START_US = 1_767_225_600_000_000
QUADROTOR, GROUND_STATION, CAMERA = 2, 6, 30
ARDUPILOT, NO_AUTOPILOT, PX4 = 3, 8, 12
ACTIVE = 4
INT32, REAL32 = 6, 9

WINCH_DIALECT = """\
<?xml version="1.0"?>
<mavlink>
  <include>minimal.xml</include>
  <include>winch-states.xml</include>
  <messages>
    <message id="42500" name="WINCH_DRUM">
      <description>The state of one drum.</description>
      <field type="uint8_t" name="drum" instance="true">Which drum.</field>
      <field type="uint8_t" name="state" enum="DRUM_STATE">What it does.</field>
      <field type="int16_t[2]" name="currents" units="mA">Of each motor.</field>
      <field type="double" name="length" units="m">Of the line that is out.</field>
      <field type="char[6]" name="load">What hangs on it.</field>
      <extensions/>
      <field type="int8_t" name="slip">In turns.</field>
      <field type="uint64_t" name="serial">Of the drum.</field>
    </message>
  </messages>
</mavlink>
"""
WINCH_STATES = """\
<?xml version="1.0"?>
<mavlink>
  <enums>
    <enum name="DRUM_STATE">
      <entry value="0" name="DRUM_STATE_HELD"/>
      <entry value="0x10" name="DRUM_STATE_PAYING_OUT"/>
      <entry name="DRUM_STATE_JAMMED"/>
    </enum>
  </enums>
</mavlink>
"""


class Sender:
    """One component, which adds its packets to a log."""

    def __init__(
        self, log: bytearray, system: int, component: int, dialect: Any = ardupilotmega
    ) -> None:
        self.log = log
        self.mav = dialect.MAVLink(None, system, component)
        self.version = 2

    def pack(self, name: str, *fields: object) -> bytes:
        """Returns the next packet, which is lost unless the caller logs it."""
        message = getattr(self.mav, f"{name}_encode")(*fields)
        packet = message.pack(self.mav, force_mavlink1=self.version == 1)
        self.mav.seq = (self.mav.seq + 1) % 256
        return bytes(packet)

    def write(self, seconds: float, packet: bytes) -> None:
        self.log += struct.pack(">Q", START_US + round(seconds * 1e6)) + packet

    def send(self, seconds: float, name: str, *fields: object) -> None:
        self.write(seconds, self.pack(name, *fields))

    def heartbeat(
        self, seconds: float, kind: int = QUADROTOR, autopilot: int = ARDUPILOT
    ) -> None:
        self.send(seconds, "heartbeat", kind, autopilot, 81, 0, ACTIVE)

    def attitude(self, roll: float) -> bytes:
        return self.pack("attitude", 1000, roll, 0, 0, 0, 0, 0)

    def battery(self, seconds: float, number: int, percent: int) -> None:
        cells = [4100, 4000] + [65535] * 8
        self.send(
            seconds,
            "battery_status",
            number,
            1,
            1,
            2500,
            cells,
            120,
            9,
            1,
            percent,
            600,
        )


def flight() -> bytearray:
    """A vehicle, its camera, and a ground station that is first and skips numbers."""
    log = bytearray()
    station, vehicle, camera = (
        Sender(log, 255, 190),
        Sender(log, 1, 1),
        Sender(log, 1, 100),
    )
    for tick in range(41):
        time = tick / 10
        if tick % 10 == 0:
            station.heartbeat(time, GROUND_STATION, NO_AUTOPILOT)
            station.mav.seq += 3
        vehicle.write(time, vehicle.attitude(tick / 64))
        if tick % 10 == 0:
            vehicle.battery(time, 0, 90 - tick)
            vehicle.battery(time, 1, 40 - tick // 10)
            vehicle.send(time, "named_value_float", tick, b"Lights", 0.5)
            vehicle.send(time, "named_value_float", tick, b"Tether", tick)
        if tick % 10 == 2:
            vehicle.heartbeat(time)
            camera.heartbeat(time, CAMERA, NO_AUTOPILOT)
        if tick == 3:
            vehicle.send(time, "param_value", b"FENCE_ALT", 120, REAL32, 2, 0)
            vehicle.send(time, "param_value", b"BATT_CAPACITY_XX", 5200, INT32, 2, 1)
        if tick == 15:
            station.send(time, "command_long", 1, 1, 400, 0, 1, 0, 0, 0, 0, 0, 0)
            vehicle.send(time, "command_ack", 400, 0)
            # From here on, the vehicle signs its packets.
            vehicle.mav.signing.secret_key = bytes(range(32))
            vehicle.mav.signing.sign_outgoing = True
        if tick == 25:
            text = b"PreArm: the first and the second compass are inconsistent"
            vehicle.send(time, "statustext", 4, text[:50], 7, 0)
            vehicle.send(time + 0.01, "statustext", 4, text[50:], 7, 1)
    return log


def version_1() -> bytearray:
    """A PX4 that starts in version 1, without extensions, and goes on in version 2."""
    log = bytearray()
    vehicle = Sender(log, 1, 50)
    vehicle.version = 1
    vehicle.heartbeat(0, QUADROTOR, PX4)
    (packed_integer,) = struct.unpack("<f", struct.pack("<i", 4001))
    vehicle.send(0, "param_value", b"SYS_AUTOSTART", packed_integer, INT32, 1, 0)
    for second in range(4):
        vehicle.version = 1 if second < 2 else 2
        packet = vehicle.pack("scaled_pressure", 0, 1013.25, 0, 2100, 0)
        if vehicle.version == 1:
            packet = without_extensions(
                packet, ardupilotmega.MAVLink_scaled_pressure_message, 14
            )
        vehicle.write(second, packet)
    return log


def without_extensions(packet: bytes, message: Any, size: int) -> bytes:
    """Shortens a packet of version 1, in which pymavlink leaves the extensions."""
    body = bytes([size]) + packet[2 : 6 + size]
    crc = ardupilotmega.x25crc(body + bytes([message.crc_extra])).crc
    return packet[:1] + body + struct.pack("<H", crc)


def steady(
    lost: range = range(0), corrupt: int = -1, clock_step: float = 0, ticks: int = 61
) -> bytearray:
    """One vehicle, in ticks of 100 ms that may be lost or corrupt."""
    log = bytearray()
    vehicle = Sender(log, 1, 1)
    for tick in range(ticks):
        time = tick / 10 + (clock_step if tick >= 40 else 0)
        if tick % 10 == 0 and tick not in lost:
            vehicle.heartbeat(time)
        packet = bytearray(vehicle.attitude(0.25))
        if tick == corrupt:
            packet[16] ^= 0x40
        if tick not in lost:
            vehicle.write(time, bytes(packet))
    return log


def two_vehicles() -> bytearray:
    """The second vehicle comes later, rolls further, and drops out for a while."""
    log = bytearray()
    first, second = Sender(log, 1, 1), Sender(log, 2, 1)
    for tick in range(31):
        time = tick / 5
        for vehicle, roll in [(first, 0.25), (second, 0.75)]:
            packet = vehicle.attitude(roll)
            if vehicle is first or (tick >= 1 and tick not in range(11, 18)):
                vehicle.write(time, packet)
                if tick % 5 == 0:
                    vehicle.heartbeat(time)
    return log


def generate_winch_dialect() -> Any:
    """Has pymavlink generate a module from the XML, and imports it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        minimal = Path(ardupilotmega.__file__).with_name("minimal.xml")
        (folder / "minimal.xml").write_bytes(minimal.read_bytes())
        (folder / "winch.xml").write_text(WINCH_DIALECT)
        (folder / "winch-states.xml").write_text(WINCH_STATES)
        options = mavgen.Opts(
            str(folder / "winch.py"), "2.0", "Python3", validate=False
        )
        with redirect_stdout(io.StringIO()):
            mavgen.mavgen(options, [str(folder / "winch.xml")])
        spec = importlib.util.spec_from_file_location("winch", folder / "winch.py")
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def winch() -> bytearray:
    log = bytearray()
    vehicle = Sender(log, 1, 1, generate_winch_dialect())
    for second, state in enumerate([0, 16, 17, 99]):
        vehicle.heartbeat(second)
        fields = [state, [-300, 450], 2.5 * second, b"crate", -second, 2**63 + 1]
        vehicle.send(second, "winch_drum", 2, *fields)
    return log


def write_samples(folder: Path) -> None:
    samples = {
        "flight": flight(),
        "version-1": version_1(),
        "steady": steady(),
        "lossy": steady(lost=range(23, 25)),
        "outage": steady(lost=range(21, 36)),
        "whole-cycle": steady(lost=range(21, 21 + 256), ticks=300),
        "bad-crc": steady(corrupt=25),
        "clock-jitter": steady(clock_step=-0.15),
        "clock-set": steady(clock_step=-2.05),
        "two-vehicles": two_vehicles(),
        "winch": winch(),
    }
    for name, log in samples.items():
        (folder / f"{name}.tlog").write_bytes(log)
    (folder / "winch.xml").write_text(WINCH_DIALECT)
    (folder / "winch-states.xml").write_text(WINCH_STATES)


def write_long_flight(folder: Path, megabytes: int) -> Log:
    """Repeats 256 rounds of a copter's messages, so that no number is skipped."""
    vehicle = Sender(bytearray(), 1, 1)
    packets = []
    for step in range(256):
        wave = math.sin(step * math.tau / 256)
        count = round(1000 * wave)
        messages: list[tuple[str, list[object]]] = [
            ("heartbeat", [QUADROTOR, ARDUPILOT, 81, 5, ACTIVE]),
            ("attitude", [step, wave, 0.1, 2.0, 0.01, 0.02, 0.03]),
            (
                "global_position_int",
                [step, 473977420, 85455940, 5000, 2000 + count, 1, 2, 3, 9],
            ),
            ("vfr_hud", [12 + wave, 11.0, 90, 45, 500.0, 0.5]),
            ("sys_status", [7, 7, 7, 300, 15000 + count, 1200, 80, 0, 0, 0, 0, 0, 0]),
            ("raw_imu", [step, 3, -4, count, 1, 2, 3, 200, 50, -400, 0, 3500]),
            ("scaled_pressure", [step, 955.0, 0.1, 3500]),
            (
                "gps_raw_int",
                [step, 3, 473977420, 85455940, 5000, 90, 120, 1100, 900, 14],
            ),
            ("servo_output_raw", [step, 0, *[1500] * 8]),
            ("rc_channels", [step, 16, *[1500] * 18, 255]),
            ("vibration", [step, 5.0, 6.0, 9.0, 0, 0, 0]),
            ("ahrs2", [wave, 0.1, 2.0, 500.0, 473977420, 85455940]),
        ]
        packets += [vehicle.pack(name, *fields) for name, fields in messages]

    path = folder / "flight.tlog"
    time = START_US
    with path.open("wb") as file:
        while file.tell() < megabytes * 1_000_000:
            times = range(time, time + 2000 * len(packets), 2000)
            entries = zip(times, packets, strict=True)
            file.write(
                b"".join(stamp.to_bytes(8, "big") + packet for stamp, packet in entries)
            )
            time = times.stop
    signals = [
        "ATTITUDE.roll",
        "GLOBAL_POSITION_INT.relative_alt",
        "VFR_HUD.airspeed",
        "SYS_STATUS.voltage_battery",
        "RAW_IMU.zacc",
    ]
    return Log(path, [], signals)


def read_with_pymavlink(log: Log) -> list[float]:
    """pymavlink indexes the mapped file, and then decodes only the wanted types."""
    fields = dict(signal.split(".") for signal in log.signals)
    greatest = dict.fromkeys(fields, -math.inf)
    connection = mavutil.mavlink_connection(str(log.path), dialect="ardupilotmega")
    types = set(fields)
    while message := connection.recv_match(type=types):
        name = message.get_type()
        greatest[name] = max(greatest[name], getattr(message, fields[name]))
    connection.close()
    return list(greatest.values())


BENCHMARKS = [Benchmark("tlog", write_long_flight, "pymavlink", read_with_pymavlink)]
