"""Samples and benchmarks of ROS 1 bags and of ROS 2 bags in SQLite.

rosbags serialises the messages, and writes the bags that were closed. The files that a
crash leaves, and the older schemas of SQLite, are put together here.
"""

import bz2
import math
import operator
import random
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import lz4.frame
import numpy
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tests.tools.native.benchmark import Benchmark, Log

SECOND = 10**9
START = 1_772_366_400 * SECOND
WHEEL = "rover_msgs/msg/Wheel"
DRIVE = "rover_msgs/msg/Drive"
MSG_FILES = {
    WHEEL: "uint8 LEFT=0  # The sides\nuint8 RIGHT = 1\n\nuint8 side\nfloat32 slip\n",
    DRIVE: "std_msgs/Header header\nfloat64 speed  # m/s\nWheel[] wheels\n",
}
TEMPERATURE = "sensor_msgs/msg/Temperature"
STRING = "std_msgs/msg/String"
# What a field of each kind of rosbags' description holds.
BASE, NAMED, ARRAY = 1, 2, 3


@dataclass(frozen=True)
class Message:
    topic: str
    type: str
    time: int
    data: bytes
    # Each publisher of a topic has a connection of its own in ROS 1.
    publisher: str = "/node"


class Types:
    """The message types of one release of ROS, and those of the samples."""

    def __init__(self, release: str) -> None:
        self.is_ros1 = release == "noetic"
        name = f"ROS{1 if self.is_ros1 else 2}_{release.upper()}"
        self.store: Any = get_typestore(Stores[name])
        for type_name, text in MSG_FILES.items():
            self.store.register(get_types_from_msg(text, type_name))

    def new(self, name: str, /, **values: Any) -> Any:
        """Returns a message in which every other field is zero or empty."""
        for field, (kind, detail) in self.store.fielddefs[name][1]:
            if field not in values:
                values[field] = self.blank(kind, detail)
        return self.store.types[name](**values)

    def blank(self, kind: int, detail: Any) -> Any:
        if kind == BASE:
            return "" if detail[0] == "string" else 0
        if kind == NAMED:
            return self.new(detail)
        (element_kind, element), length = detail
        length = length if kind == ARRAY else 0
        if element_kind == BASE and element[0] != "string":
            return numpy.zeros(length, dtype=element[0])
        return [self.blank(element_kind, element) for _ in range(length)]

    def header(self, time: int) -> Any:
        sec, nanosec = divmod(time, SECOND)
        stamp = self.new("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
        return self.new("std_msgs/msg/Header", stamp=stamp, frame_id="base")

    def message(self, topic: str, time: int, value: Any) -> Message:
        store, name = self.store, value.__msgtype__
        serialize = store.serialize_ros1 if self.is_ros1 else store.serialize_cdr
        return Message(topic, name, time, bytes(serialize(value, name)))


def drive(types: Types, seconds: Iterable[int]) -> list[Message]:
    """Returns a latched mode, and a speed and a temperature for each second."""
    messages = []
    for second in seconds:
        time = START + second * SECOND
        header = types.header(time - SECOND // 4)
        if second == 0:
            mode = types.new(STRING, data="auto")
            messages.append(types.message("/mode", time, mode))
        wheels = [types.new(WHEEL, side=1, slip=second / 8)] * (second % 2)
        state = types.new(DRIVE, header=header, speed=second * 1.5, wheels=wheels)
        heat = types.new(TEMPERATURE, header=header, temperature=20 + second)
        messages.append(types.message("/drive", time, state))
        messages.append(types.message("/motor", time + SECOND // 2, heat))
    return messages


def write_bag(
    path: Path,
    messages: Iterable[Message],
    compression: str = "none",
    chunk_bytes: int = 768 << 10,
) -> None:
    store = Types("noetic").store
    writer: Any = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_bytes
    if compression != "none":
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    connections = {}
    with writer:
        for message in messages:
            key = message.topic, message.publisher
            if key not in connections:
                definition, md5sum = store.generate_msgdef(message.type)
                connections[key] = writer.add_connection(
                    message.topic,
                    message.type,
                    msgdef="" if message.publisher == "/bridge" else definition,
                    md5sum=md5sum,
                    callerid=message.publisher,
                    latching=int(message.topic == "/mode"),
                )
            writer.write(connections[key], message.time, message.data)


def counted(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def fields(**values: bytes) -> bytes:
    return b"".join(counted(name.encode() + b"=" + values[name]) for name in values)


def record(data: bytes, **header: bytes) -> bytes:
    return counted(fields(**header)) + counted(data)


def open_bag_header(**more: bytes) -> bytes:
    counts = {"index_pos": bytes(8), "conn_count": bytes(4), "chunk_count": bytes(4)}
    return b"#ROSBAG V2.0\n" + record(b" " * 16, op=b"\x03", **counts, **more)


def open_chunk(messages: list[Message], compression: str) -> bytes:
    """Returns a chunk whose sizes have not been filled in."""
    store = Types("noetic").store
    topics = ["/mode", "/drive", "/motor"]
    records = b""
    for message in messages:
        connection = struct.pack("<I", topics.index(message.topic))
        if message.time < START + SECOND:
            description = fields(
                type=message.type.replace("/msg", "").encode(),
                message_definition=store.generate_msgdef(message.type)[0].encode(),
            )
            topic = message.topic.encode()
            records += record(description, op=b"\x07", conn=connection, topic=topic)
        time = struct.pack("<II", *divmod(message.time, SECOND))
        records += record(message.data, op=b"\x02", conn=connection, time=time)
    if compression == "bz2":
        records = bz2.compress(records)
    elif compression == "lz4":
        records = lz4.frame.compress(records, content_checksum=True, store_size=False)
    start = record(b"", op=b"\x05", compression=compression.encode(), size=bytes(4))
    return start + records


def write_ros1_samples(folder: Path) -> None:
    types = Types("noetic")
    messages = drive(types, range(6))
    for name, compression in {"plain": "none", "bz2": "bz2", "lz4": "lz4"}.items():
        write_bag(folder / f"{name}.bag", messages, compression, chunk_bytes=500)

    # The chunks overlap in time, and one topic has two publishers and no slash.
    odd = [
        replace(message, topic="motor", publisher=f"/sensor{index % 2}")
        for index, message in enumerate(messages[2::2])
    ]
    odd += [replace(message, publisher="/bridge") for message in messages[1::2]]
    write_bag(folder / "odd.bag", odd, chunk_bytes=500)

    (folder / "split").mkdir()
    for part in range(2):
        name = f"split_2026-03-01-12-00-0{3 * part}_{part}.bag"
        seconds = range(3 * part, 3 * part + 3)
        write_bag(folder / "split" / name, drive(types, seconds), "lz4")

    chunks = [
        open_chunk(drive(types, [2 * index, 2 * index + 1]), compression)
        for index, compression in enumerate(["bz2", "lz4", "none"])
    ]
    (folder / "crash.bag.active").write_bytes(open_bag_header() + b"".join(chunks))
    encrypted = open_bag_header(encryptor=b"rosbag/AesCbcEncryptor")
    (folder / "encrypted.bag").write_bytes(encrypted)


def create_tables(database: sqlite3.Connection, version: int, release: str) -> None:
    qos = ", offered_qos_profiles TEXT NOT NULL" if version >= 2 else ""
    database.executescript(f"""
        CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL,
            type TEXT NOT NULL, serialization_format TEXT NOT NULL{qos});
        CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL,
            timestamp INTEGER NOT NULL, data BLOB NOT NULL);
        CREATE INDEX timestamp_idx ON messages (timestamp ASC);
    """)
    if version >= 3:
        database.executescript(f"""
            CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT);
            CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version INTEGER,
                metadata TEXT);
            INSERT INTO schema VALUES ({version}, '{release}');
        """)


def insert(database: sqlite3.Connection, messages: list[Message], version: int) -> None:
    ids = dict(database.execute("SELECT name, id FROM topics"))
    for message in messages:
        if message.topic not in ids:
            ids[message.topic] = len(ids) + 1
            topic = [ids[message.topic], message.topic, message.type, "cdr"]
            if version >= 2:
                durability = 1 if message.topic == "/mode" else 2
                topic.append(f"- history: 3\n  durability: {durability}\n  depth: 0")
            places = ", ".join("?" * len(topic))
            database.execute(f"INSERT INTO topics VALUES ({places})", topic)
        row = ids[message.topic], message.time, message.data
        database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
    database.commit()


def write_old_db3(
    path: Path, messages: list[Message], version: int, release: str = ""
) -> None:
    """Writes a schema that has no definitions, in small pages."""
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA page_size = 512")
        # The first releases recorded in WAL mode.
        database.execute(f"PRAGMA journal_mode = {'WAL' if version < 3 else 'MEMORY'}")
        create_tables(database, version, release)
        insert(database, messages, version)


def write_crashed_db3(path: Path, types: Types) -> None:
    """Writes a database whose last three seconds are only in its write-ahead log."""
    with tempfile.TemporaryDirectory() as scratch:
        live = Path(scratch) / "live.db3"
        write_old_db3(live, drive(types, range(3)), version=2)
        with closing(sqlite3.connect(live)) as database:
            insert(database, drive(types, range(3, 6)), version=2)
            shutil.copy(live, path)
            log = Path(f"{live}-wal").read_bytes()
    Path(f"{path}-wal").write_bytes(without_salt(log))


def without_salt(log: bytes) -> bytes:
    """Replaces the random salt of a write-ahead log, and renews its checksums."""
    order = ">" if log[3] & 1 else "<"
    sums = [0, 0]

    def checksum(data: bytes) -> bytes:
        for first, second in struct.iter_unpack(f"{order}II", data):
            sums[0] = (sums[0] + first + sums[1]) % 2**32
            sums[1] = (sums[1] + second + sums[0]) % 2**32
        return struct.pack(">II", *sums)

    salt = bytes(8)
    frame_bytes = 24 + int.from_bytes(log[8:12], "big")
    result = log[:16] + salt + checksum(log[:16] + salt)
    for start in range(32, len(log), frame_bytes):
        head, page = log[start : start + 8], log[start + 24 : start + frame_bytes]
        result += head + salt + checksum(head + page) + page
    return result


def write_ros2_bag(
    path: Path,
    messages: Iterable[Message],
    mode: str = "NONE",
    storage: str = "SQLITE3",
) -> None:
    store = Types("jazzy").store
    plugin = rosbag2.StoragePlugin[storage]
    writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if mode != "NONE":
        zstd = rosbag2.CompressionFormat.ZSTD
        writer.set_compression(rosbag2.CompressionMode[mode], zstd)
    connections = {}
    with writer:
        for message in messages:
            if message.topic not in connections:
                connections[message.topic] = writer.add_connection(
                    message.topic, message.type, typestore=store
                )
            writer.write(connections[message.topic], message.time, message.data)


def shrink(path: Path, *statements: str) -> None:
    """Runs the statements on a database, and rewrites it in small pages."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            ";".join([*statements, "PRAGMA page_size = 512; VACUUM"])
        )


def changed_types(release: str, time: int) -> list[Message]:
    """Returns messages of the types that this release has its own version of."""
    types = Types(release)
    marker = types.new("visualization_msgs/msg/Marker", text=release)
    markers = "visualization_msgs/msg/MarkerArray"
    sonar = types.new("sensor_msgs/msg/Range", range=2.5)
    if hasattr(sonar, "variance"):
        sonar.variance = 0.25
    return [
        types.message("/markers", time, types.new(markers)),
        types.message("/markers", time + 1, types.new(markers, markers=[marker])),
        types.message("/sonar", time + 2, sonar),
    ]


def write_schemaless_mcap(path: Path, messages: list[Message]) -> None:
    """Writes the types' names only, as a recorder does that finds no definition."""

    def mcap_record(opcode: int, *parts: bytes) -> bytes:
        body = b"".join(parts)
        return struct.pack("<BQ", opcode, len(body)) + body

    magic = b"\x89MCAP0\r\n"
    data = magic + mcap_record(0x01, counted(b"ros2"), counted(b""))
    ids: dict[str, bytes] = {}
    for message in messages:
        if message.topic not in ids:
            own = ids[message.topic] = struct.pack("<H", len(ids) + 1)
            topic = counted(message.topic.encode())
            data += mcap_record(0x03, own, counted(message.type.encode()), bytes(8))
            data += mcap_record(0x04, own, own, topic, counted(b"cdr"), bytes(4))
        times = struct.pack("<IQQ", 0, message.time, message.time)
        data += mcap_record(0x05, ids[message.topic], times, message.data)
    end = mcap_record(0x0F, bytes(4)) + mcap_record(0x02, bytes(20))
    path.write_bytes(data + end + magic)


def write_ros2_samples(folder: Path) -> None:
    types = Types("humble")
    messages = drive(types, range(6))
    write_old_db3(folder / "dashing.db3", messages, version=1)
    write_old_db3(folder / "foxy.db3", messages, version=2)
    write_old_db3(folder / "humble.db3", messages, version=3, release="humble")
    write_crashed_db3(folder / "crash.db3", types)
    write_schemaless_mcap(folder / "schemaless.mcap", messages)

    # Each topic's two minutes come after those of the one before.
    by_topic = sorted(drive(types, range(0, 120, 2)), key=lambda each: each.topic)
    write_old_db3(folder / "unsorted.db3", by_topic, version=3, release="humble")

    mixed = changed_types("foxy", START) + changed_types("iron", START + SECOND)
    write_old_db3(folder / "versions.db3", mixed, version=3, release="rolling")
    write_old_db3(folder / "mislabelled.db3", mixed, version=3, release="humble")

    # Lyrical has a stamp in the eight bytes where earlier releases have a number.
    event = types.message(
        "/node", START, types.new("lifecycle_msgs/msg/TransitionEvent")
    )
    write_old_db3(folder / "ambiguous.db3", [event, *mixed], version=3)

    write_ros2_bag(folder / "jazzy", messages)
    shrink(folder / "jazzy" / "jazzy.db3")
    shutil.copy(folder / "jazzy" / "jazzy.db3", folder / "unclosed.db3")
    first_metadata = "UPDATE metadata SET metadata = 'message_count: 0'"
    shrink(folder / "unclosed.db3", first_metadata)
    write_ros2_bag(folder / "by-file", messages, mode="FILE")
    write_ros2_bag(folder / "by-message", messages, mode="MESSAGE")
    shrink(folder / "by-message" / "by-message.db3")
    write_ros2_bag(folder / "mcap", messages, mode="MESSAGE", storage="MCAP")

    (folder / "parts").mkdir()
    for part in range(2):
        part_messages = drive(types, range(3 * part, 3 * part + 3))
        write_old_db3(folder / "parts" / f"parts_{part}.db3", part_messages, version=2)
    shrink(folder / "no-bag.db3", "CREATE TABLE readings(time, volts)")


def write_samples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        # The writers refuse to replace a file.
        write_ros1_samples(Path(scratch))
        write_ros2_samples(Path(scratch))
        shutil.copytree(scratch, folder, dirs_exist_ok=True)
    for name, text in MSG_FILES.items():
        path = folder / f"{name}.msg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


SIGNALS = [
    "/imu.angular_velocity.z",
    "/imu.linear_acceleration.x",
    "/odom.pose.pose.position.x",
    "/odom.twist.twist.linear.x",
    "/fix.latitude",
]


def robot_second(types: Types, generator: random.Random) -> list[Message]:
    """Returns a second of a robot's inertial unit, odometry, laser scans and GPS."""

    def vector(name: str = "Vector3") -> Any:
        x, y, z = (generator.gauss(0, 1) for _ in range(3))
        return types.new(f"geometry_msgs/msg/{name}", x=x, y=y, z=z)

    messages = []
    for tick in range(200):
        time = tick * SECOND // 200
        header = types.header(START + time)
        imu = types.new("sensor_msgs/msg/Imu", header=header)
        imu.angular_velocity, imu.linear_acceleration = vector(), vector()
        messages.append(types.message("/imu", time, imu))
        if tick % 4 == 0:
            odometry = types.new("nav_msgs/msg/Odometry", header=header)
            odometry.pose.pose.position = vector("Point")
            odometry.twist.twist.linear = vector()
            messages.append(types.message("/odom", time, odometry))
        if tick % 20 == 0:
            scan = types.new("sensor_msgs/msg/LaserScan", header=header)
            ranges = [5 + math.sin(ray / 40) + generator.random() for ray in range(720)]
            scan.ranges = numpy.array(ranges, dtype="float32").round(2)
            fix = types.new("sensor_msgs/msg/NavSatFix", header=header)
            fix.latitude = 42 + generator.random() / 1000
            messages.append(types.message("/scan", time, scan))
            messages.append(types.message("/fix", time, fix))
    return messages


def robot_messages(release: str, size: int) -> Iterator[Message]:
    """Yields about `size` bytes of messages. They repeat further apart than a chunk."""
    types, generator = Types(release), random.Random(1)
    seconds = [robot_second(types, generator) for _ in range(20)]
    second_bytes = sum(len(message.data) + 40 for message in seconds[0])
    for second in range(size // second_bytes):
        start = START + second * SECOND
        for each in seconds[second % len(seconds)]:
            yield Message(each.topic, each.type, start + each.time, each.data)


def write_ros1_log(compression: str, folder: Path, megabytes: int) -> Log:
    """Writes a bag that has this many megabytes before it is compressed."""
    path = folder / f"robot-{compression}.bag"
    path.unlink(missing_ok=True)
    write_bag(path, robot_messages("noetic", megabytes << 20), compression)
    return Log(path, [], SIGNALS)


def write_ros2_log(folder: Path, megabytes: int) -> Log:
    shutil.rmtree(folder / "robot", ignore_errors=True)
    write_ros2_bag(folder / "robot", robot_messages("jazzy", megabytes << 20))
    return Log(folder / "robot" / "robot.db3", [], SIGNALS)


def read_with_rosbags(log: Log) -> list[float]:
    getters: dict[str, list[tuple[int, Any]]] = {}
    for index, signal in enumerate(log.signals):
        topic, field = signal.split(".", 1)
        getters.setdefault(topic, []).append((index, operator.attrgetter(field)))

    columns: list[list[float]] = [[] for _ in log.signals]
    path = log.path.parent if log.path.suffix == ".db3" else log.path
    with AnyReader([path]) as reader:
        wanted = [each for each in reader.connections if each.topic in getters]
        for connection, _, data in reader.messages(connections=wanted):
            message = reader.deserialize(data, connection.msgtype)
            for index, get in getters[connection.topic]:
                columns[index].append(get(message))
    return [max(column) for column in columns]


BENCHMARKS: list[Benchmark] = [
    Benchmark("bag", partial(write_ros1_log, "none"), "rosbags", read_with_rosbags),
    Benchmark("bag-lz4", partial(write_ros1_log, "lz4"), "rosbags", read_with_rosbags),
    Benchmark(
        "bag-bz2",
        partial(write_ros1_log, "bz2"),
        "rosbags",
        read_with_rosbags,
        target=1,
    ),
    Benchmark("db3", write_ros2_log, "rosbags", read_with_rosbags),
]
