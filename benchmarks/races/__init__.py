"""Each feature beside its peer. A module's functions give the races of one group."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness import TOOL, figures

Clock = Callable[[], float]
"""Does the work, and gives the milliseconds that it took."""


@dataclass(frozen=True)
class Race:
    work: str
    interface: str
    peer: str
    ours: Clock
    theirs: Clock
    # The target for the peer's time over ours, or the most milliseconds that ours may be behind.
    least_ratio: float | None = None
    most_behind: float | None = None
    mean: tuple[str, float] | None = None  # a geometric mean that it is part of, and its target


def repeated(call: Callable[[], object], seconds: float = 0.3) -> Clock:
    """The median of as many calls as fit the time, after three that do not count."""

    def clock() -> float:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < 6 or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times[3:])

    return clock


def once(call: Callable[[], object]) -> Clock:
    def clock() -> float:
        start = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - start)

    return clock


def process(command: Sequence[object]) -> Clock:
    """From its start to its exit. It must print nothing, or JSON last."""
    return once(lambda: figures(command))


def tool(*arguments: object) -> Clock:
    return process([TOOL, *arguments, "--json"])
