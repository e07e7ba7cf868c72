"""What a format gives to the benchmark of native formats."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Log:
    """A log that has been written, and how to check it."""

    path: Path
    # The input options that it needs, such as ["--dbc", "car.dbc"].
    options: list[str]
    # Five numeric signals, as `invigil inspect` names them.
    signals: list[str]


@dataclass(frozen=True)
class Benchmark:
    """One format's log, and the fastest reader to hold Invigil against."""

    name: str
    # Writes a realistic log of about this many megabytes into the folder, within half a minute for 200.
    write: Callable[[Path, int], Log]
    peer: str
    # Has the peer get the log's signals in its fastest way, and returns the greatest value of each.
    read_with_peer: Callable[[Log], list[float]]
    # How many times as fast Invigil should be. It is 1 where a general library sets the pace.
    target: float = 3.0
