"""Writes MDF block by block, for the features that asammdf cannot write."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import lz4.frame
import zstd

# 2026-03-01T12:00:00Z, in nanoseconds.
START = 1_772_366_400 * 10**9

# The data types of MDF 4.
UNSIGNED, UNSIGNED_BE, SIGNED, SIGNED_BE, FLOAT, FLOAT_BE = range(6)
LATIN_1, UTF_8, UTF_16, UTF_16_BE, BYTES, MIME = range(6, 12)
COMPLEX = 15
# Its channel types.
VLSD, MASTER, VIRTUAL_MASTER, MLSD, VIRTUAL = 1, 2, 3, 5, 6


@dataclass
class Channel:
    """A channel block of MDF 4. Its links are addresses."""

    name: str
    data_type: int = UNSIGNED
    offset: int = 0
    bits: int = 8
    bit_offset: int = 0
    kind: int = 0
    sync: int = 0
    flags: int = 0
    invalidation_bit: int = 0
    unit: str = ""
    conversion: int = 0
    data: int = 0
    array: int = 0
    members: list["Channel"] = field(default_factory=list)


def master(conversion: int = 0) -> Channel:
    """Returns a master of seconds in the first eight bytes."""
    return Channel("t", FLOAT, 0, 64, kind=MASTER, sync=1, conversion=conversion)


class Mdf4:
    """A file of MDF 4. Each method appends a block, and returns its address."""

    def __init__(self, version: str = "4.10", unfinalised: int = 0) -> None:
        self.bytes = bytearray(
            struct.pack(
                "<8s8s8s4xH30xHH",
                b"UnFinMF " if unfinalised else b"MDF     ",
                version.ljust(8).encode(),
                b"invigil ",
                round(100 * float(version)),
                unfinalised,
                0,
            )
        )
        self.header = self.block("HD", [0] * 6, struct.pack("<Q24x", START))
        self.last_data_group = self.header
        self.last_event = 0

    def block(self, name: str, links: Sequence[int], data: bytes = b"") -> int:
        self.bytes += bytes(-len(self.bytes) % 8)
        address = len(self.bytes)
        length = 24 + 8 * len(links) + len(data)
        layout = f"<2s2s4xQQ{len(links)}Q"
        self.bytes += struct.pack(
            layout, b"##", name.encode(), length, len(links), *links
        )
        self.bytes += data
        return address

    def link(self, block: int, index: int, target: int) -> None:
        struct.pack_into("<Q", self.bytes, block + 24 + 8 * index, target)

    def text(self, text: str) -> int:
        name = "MD" if text.startswith("<") else "TX"
        return self.block(name, [], text.encode() + b"\0") if text else 0

    def conversion(
        self,
        kind: int,
        values: Sequence[float] = (),
        references: Sequence[str | int] = (),
        name: str = "",
    ) -> int:
        links = [self.text(to) if isinstance(to, str) else to for to in references]
        numbers = f"{len(values)}{'Q' if kind == 11 else 'd'}"
        data = struct.pack(
            f"<B3xHH16x{numbers}", kind, len(links), len(values), *values
        )
        return self.block("CC", [self.text(name), 0, 0, 0, *links], data)

    def array(self, sizes: Sequence[int], step: int, flags: int = 0) -> int:
        layout = f"<2xHIi4x{len(sizes)}Q"
        return self.block(
            "CA", [0], struct.pack(layout, len(sizes), flags, step, *sizes)
        )

    def channels(self, channels: Sequence[Channel]) -> int:
        following = 0
        for c in reversed(channels):
            composition = self.channels(c.members)
            if c.array:
                self.link(c.array, 0, composition)
            links = [following, c.array or composition, self.text(c.name), 0]
            links += [c.conversion, c.data, self.text(c.unit), 0]
            types = (c.kind, c.sync, c.data_type, c.bit_offset)
            place = (c.offset, c.bits, c.flags, c.invalidation_bit)
            following = self.block("CN", links, struct.pack("<4B4I52x", *types, *place))
        return following

    def group(
        self,
        channels: Sequence[Channel],
        count: int,
        size: int,
        name: str = "",
        record_id: int = 0,
        invalidation_bytes: int = 0,
        flags: int = 0,
        master_group: int = 0,
    ) -> int:
        links = [0, self.channels(channels), self.text(name), 0, 0, 0]
        if master_group:
            links.append(master_group)
            flags |= 8
        data = struct.pack(
            "<QQH6xII", record_id, count, flags, size, invalidation_bytes
        )
        return self.block("CG", links, data)

    def data_group(self, groups: Sequence[int], data: int, id_bytes: int = 0) -> int:
        for group, following in pairwise(groups):
            self.link(group, 0, following)
        address = self.block(
            "DG", [0, groups[0], data, 0], struct.pack("B7x", id_bytes)
        )
        self.link(self.last_data_group, 0, address)
        self.last_data_group = address
        return address

    def table(
        self, channels: Sequence[Channel], records: Sequence[bytes], name: str = ""
    ) -> int:
        """Appends a sorted group, and returns the address of its channel group."""
        group = self.group(channels, len(records), len(records[0]), name)
        self.data_group([group], self.block("DT", [], b"".join(records)))
        return group

    def compressed(self, data: bytes, row_bytes: int = 0, method: int = 0) -> int:
        length = len(data)
        if row_bytes:
            whole = length - length % row_bytes
            columns = (data[column:whole:row_bytes] for column in range(row_bytes))
            data = b"".join(columns) + data[whole:]
        if method == 0:
            data = zlib.compress(data)
        elif method == 2:
            data = zstd.compress(data)
        else:
            data = lz4.frame.compress(data)
        method += bool(row_bytes)
        header = struct.pack("<2sBxIQQ", b"DT", method, row_bytes, length, len(data))
        return self.block("DZ", [], header + data)

    def data_list(self, blocks: Sequence[int], length: int, following: int = 0) -> int:
        """Appends a list of blocks that, but for the last, each hold `length` bytes."""
        data = struct.pack("<B3xIQ", 1, len(blocks), length)
        return self.block("DL", [following, *blocks], data)

    def event(
        self,
        kind: int,
        seconds: float,
        name: str = "",
        range_type: int = 0,
        beginning: int = 0,
        scope: Sequence[int] = (),
    ) -> int:
        links = [0, 0, beginning, self.text(name), 0, *scope]
        data = struct.pack("<3B5xI4xqd", kind, 1, range_type, len(scope), 1, seconds)
        address = self.block("EV", links, data)
        self.link(self.last_event or self.header, 0 if self.last_event else 4, address)
        self.last_event = address
        return address


@dataclass
class Channel3:
    """A channel block of MDF 3."""

    name: str
    data_type: int
    first_bit: int
    bits: int
    conversion: int = 0
    is_master: bool = False
    period: float = 0


class Mdf3:
    """A big-endian file of MDF 3.00, with one data group whose records have two ids."""

    def __init__(self) -> None:
        start = struct.pack(
            ">8s8s8sHHH34x", b"MDF     ", b"3.00    ", b"invigil ", 1, 0, 300
        )
        self.bytes = bytearray(start)
        self.block("HD", "12xH10s8s128x", 1, b"01:03:2026", b"12:00:00")

    def block(self, name: str, layout: str, *fields: float | bytes) -> int:
        address = len(self.bytes)
        data = struct.pack(">" + layout, *fields)
        self.bytes += name.encode() + struct.pack(">H", 4 + len(data)) + data
        return address

    def text(self, text: str) -> int:
        return self.block("TX", f"{len(text) + 1}s", text.encode("latin-1"))

    def conversion(
        self, kind: int, count: int, layout: str, *values: float | bytes, unit: str = ""
    ) -> int:
        return self.block(
            "CC", "18x20sHH" + layout, unit.encode("latin-1"), kind, count, *values
        )

    def group(
        self,
        channels: Sequence[Channel3],
        record_id: int,
        count: int,
        size: int,
        following: int,
    ) -> int:
        first = 0
        for c in reversed(channels):
            names = (c.is_master, c.name.encode("latin-1"))
            place = (c.first_bit, c.bits, c.data_type)
            layout = "II12xH32s128x3H18xd"
            first = self.block(
                "CN", layout, first, c.conversion, *names, *place, c.period
            )
        return self.block(
            "CG", "II4x3HI", following, first, record_id, len(channels), size, count
        )

    def finish(
        self, first_group: int, groups: int, trigger: int, records: bytes
    ) -> bytes:
        data = len(self.bytes) + 28
        data_group = self.block("DG", "4x3IHH4x", first_group, trigger, data, groups, 2)
        struct.pack_into(">I", self.bytes, 68, data_group)
        return bytes(self.bytes) + records
