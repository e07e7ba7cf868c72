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
    # Writes a realistic log of about this many megabytes into the folder.
    write: Callable[[Path, int], Log]
    peer: str
    # Has the peer get the signals in its fastest way, and returns each one's maximum.
    read_with_peer: Callable[[Log], list[float]]
    # The lead to reach. It is 1 where a general library sets the pace.
    target: float = 3.0
