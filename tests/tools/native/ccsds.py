"""CCSDS packets for the dictionaries in tests/data/ccsds, and their benchmark."""

import math
import struct
from pathlib import Path

import space_packet_parser
from space_packet_parser.generators.ccsds import ccsds_generator, create_ccsds_packet

from tests.tools.native.benchmark import Benchmark, Log

DICTIONARIES = Path(__file__).parents[2] / "data" / "ccsds"
POWER, ATTITUDE, POWER_FAULT, IDLE = 100, 200, 300, 2047
COUNT_CYCLE = 1 << 14
UNSEGMENTED, CONTINUATION = 3, 0
START_SECONDS = 1000


def packet(
    apid: int, count: int, data: bytes, flags: int = UNSEGMENTED, has_time: bool = True
) -> bytes:
    return bytes(
        create_ccsds_packet(
            data,
            apid=apid,
            secondary_header_flag=int(has_time),
            sequence_flags=flags,
            sequence_count=count % COUNT_CYCLE,
        )
    )


def sat_time(seconds: float) -> bytes:
    return struct.pack(">IH", *divmod(round((START_SECONDS + seconds) * 65536), 65536))


def power_data(second: int) -> bytes:
    """The mode turns to SCIENCE at 6 s. The bus falls from 28 V by 0.125 V a second."""
    mode = 1 if second < 6 else 2
    return sat_time(second) + struct.pack(
        ">Hb", mode << 12 | 1024 - 16 * second, second - 5
    )


def power(second: int) -> bytes:
    """The count wraps after 3 s."""
    return packet(POWER, second - 4, power_data(second))


def attitude(second: int) -> bytes:
    return packet(
        ATTITUDE, second, sat_time(second + 0.5) + struct.pack(">f", second / 8)
    )


def sat(changes: dict[int, bytes]) -> bytes:
    """Ten seconds, in which `changes` stand in for some of the power packets."""
    return b"".join(
        changes.get(second, power(second)) + attitude(second) for second in range(10)
    )


def sat_samples() -> dict[str, bytes]:
    idle = packet(IDLE, 0, b"\x55" * 4)
    # The attitude packets were stored, and come after all the others.
    stored = b"".join([*map(power, range(10)), idle, idle, *map(attitude, range(10))])
    faults = [
        packet(POWER_FAULT, count, sat_time(count) + struct.pack(">H", 7))
        for count in (1, 5)
    ]
    return {
        "sat.pkts": stored,
        "prefixed.pkts": b"".join(
            b"\xde\xad\xbe\xef" + power(second) for second in range(10)
        ),
        "jump.pkts": sat({3: b"", 4: b""}),
        "lost-fault.pkts": sat({1: power(1) + faults[0], 5: power(5) + faults[1]}),
        "reset.pkts": sat(
            {8: packet(POWER, 4, power_data(0)), 9: packet(POWER, 5, power_data(1))}
        ),
        "segment.pkts": sat(
            {3: packet(POWER, -1, power_data(3) + b"more", flags=CONTINUATION)}
        ),
        "odd.pkts": sat(
            {
                1: power(1) + power(1),
                2: power(2) + packet(77, 0, b"undescribed"),
                3: packet(POWER, -1, power_data(3) + b"\xab\xcd"),
                5: packet(POWER, 1, power_data(5)[:-1]),
            }
        ),
    }


def probe() -> bytes:
    """Packets for each group of features in probe.xml and camera.xml."""
    numbers = b"".join(
        [
            bytes.fromhex("ffeffd 83 0402 1234"),  # -2, -2, -3, 42 and 1234
            struct.pack("<I", 0x01020304),
            bytes.fromhex("02010403"),  # 0x01020304
            struct.pack(">Qe", 2**64 - 1, -1.5),
            struct.pack("<d", 2.25),
            bytes.fromhex("a0000004 400000010001 0a"),  # -12, 1 + 2^-38 and 2.5 s
        ]
    )
    bodies = {
        1: [numbers],
        2: [bytes([2, 4, 15, 15, 15, 3, 19, 9]), bytes([4, 4, 30, 30, 20, 3, 19, 255])],
        3: [
            b"\x03ok\0junfree;\x04"
            + "é!".encode("utf-16-be")
            + "5°C".encode("latin-1")
            + b"\xca\xfe"
        ],
        4: [bytes([3, 37, 0, 36, 1, 35, 4, 1, 2, 3, 4]), bytes([1, 38, 9, 5, 6, 7, 8])],
        5: [
            bytes([2, 9, 11, 0, 12, 21, 22, 1, 2, 0, 77, 0, 1, 0]),
            bytes([1, 13, 0, 14, 23, 9, 3, 0, 0, 0, 78, 0, 2, 0]),
        ],
        6: [bytes([1, 10]), bytes([2, 20]), bytes([200, 30])],
        7: [bytes(6) + bytes([5, 6, 7])],
        8: [bytes([30, 5, 1, 9]), bytes([50, 15, 1, 9]), bytes([55, 25, 2, 9])],
        10: [bytes([27, 28])],
        11: [struct.pack("<h", -300)],
    }
    timed = [
        packet(apid, count, struct.pack(">I", 500 * count) + data[count])
        for count in range(3)
        for apid, data in bodies.items()
        if count < len(data)
    ]
    return b"".join([*timed, packet(9, 0, b"\x2a", has_time=False)])


def write_samples(folder: Path) -> None:
    """Writes the packets. Their dictionaries are source files in the same folder."""
    for name, content in {**sat_samples(), "probe.pkts": probe()}.items():
        (folder / name).write_bytes(content)


# The benchmark's satellite has this many kinds of housekeeping packet, each with this
# many of its three sorts of field.
BENCHMARK_APIDS = 4
BENCHMARK_CHANNELS = 16
BENCHMARK_FIELDS = {"volts": "VOLTS", "u16": "COUNT", "rate": "RATE"}
BENCHMARK_SIGNALS = [
    "HK0.VOLTS3",
    "HK0.RATE7",
    "HK1.COUNT0",
    "HK1.RATE15",
    "HK2.VOLTS9",
]


def benchmark_dictionary() -> str:
    """Returns sat.xml with the benchmark's packets added."""
    names = {
        f"{stem}{n}": kind
        for kind, stem in BENCHMARK_FIELDS.items()
        for n in range(BENCHMARK_CHANNELS)
    }
    parameters = "".join(
        f'<xtce:Parameter name="{name}" parameterTypeRef="{kind}"/>'
        for name, kind in names.items()
    )
    entries = "".join(
        f'<xtce:ParameterRefEntry parameterRef="{name}"/>' for name in names
    )
    containers = "".join(
        f'<xtce:SequenceContainer name="HK{apid}">'
        f"<xtce:EntryList>{entries}</xtce:EntryList>"
        '<xtce:BaseContainer containerRef="CCSDSPacket"><xtce:RestrictionCriteria>'
        f'<xtce:Comparison parameterRef="PKT_APID" value="{apid}"/>'
        "</xtce:RestrictionCriteria></xtce:BaseContainer></xtce:SequenceContainer>"
        for apid in range(BENCHMARK_APIDS)
    )
    text = (DICTIONARIES / "sat.xml").read_text()
    for end, added in [
        ("</xtce:ParameterSet>", parameters),
        ("</xtce:ContainerSet>", containers),
    ]:
        text = text.replace(end, added + end)
    return text


def benchmark_body(tick: int) -> bytes:
    waves = [math.sin(tick / 50 + channel) for channel in range(BENCHMARK_CHANNELS)]
    volts = "".join(f"{1024 + round(200 * wave):03x}" for wave in waves)
    counts = [tick + channel for channel in range(BENCHMARK_CHANNELS)]
    return bytes.fromhex(volts) + struct.pack(
        f">{BENCHMARK_CHANNELS}H{BENCHMARK_CHANNELS}f", *counts, *waves
    )


def write_benchmark(folder: Path, megabytes: int) -> Log:
    dictionary = folder / "housekeeping.xml"
    dictionary.write_text(benchmark_dictionary())
    bodies = [benchmark_body(tick) for tick in range(997)]
    headers = struct.Struct(">HHHIH")
    size = headers.size + len(bodies[0])
    path = folder / "housekeeping.pkts"
    with path.open("wb") as file:
        for tick in range(megabytes * 1_000_000 // (size * BENCHMARK_APIDS)):
            sequence = UNSEGMENTED << 14 | tick % COUNT_CYCLE
            for apid in range(BENCHMARK_APIDS):
                coarse, fine = divmod(tick * 8192 + apid * 100, 65536)
                file.write(
                    headers.pack(0x800 | apid, sequence, size - 7, coarse, fine)
                    + bodies[tick % len(bodies)]
                )
    return Log(
        path,
        ["--xtce", str(dictionary), "--time-field", "COARSE+FINE/65536"],
        BENCHMARK_SIGNALS,
    )


def read_with_peer(log: Log) -> list[float]:
    """Parses only the packets whose APID has a wanted signal."""
    definition = space_packet_parser.load_xtce(log.options[1])
    greatest = dict.fromkeys(log.signals, -math.inf)
    wanted: dict[int, list[tuple[str, str]]] = {}
    for signal in log.signals:
        container, field = signal.split(".")
        wanted.setdefault(int(container.removeprefix("HK")), []).append((signal, field))
    with log.path.open("rb") as file:
        for raw in ccsds_generator(file):
            if raw.apid in wanted:
                values = definition.parse_bytes(raw)
                for signal, field in wanted[raw.apid]:
                    greatest[signal] = max(greatest[signal], float(values[field]))
    return list(greatest.values())


BENCHMARKS: list[Benchmark] = [
    Benchmark("ccsds", write_benchmark, "space_packet_parser", read_with_peer)
]
