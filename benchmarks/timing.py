"""What every benchmark shares: how to time, and what to report."""

from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple


class Timing(NamedTuple):
    """Our seconds, alone or beside a reference that was measured in the same run."""

    what: str
    seconds: float
    reference: str = ""
    reference_seconds: float | None = None
    at_least: float | None = None  # the target for reference_seconds / seconds
    within: float | None = None  # or the target for seconds
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return None if self.reference_seconds is None else self.reference_seconds / self.seconds

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.ratio >= self.at_least
        return None if self.within is None else self.seconds <= self.within


def once(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def best(*works: Callable[[], object], budget: float = 1.0, calls: int = 1) -> list[float]:
    """The least time of each, after a call to warm up. They take turns, so load hits all alike."""
    for work in works:
        work()
    rounds, deadline = [], perf_counter() + budget
    while len(rounds) < 3 or perf_counter() < deadline:
        rounds.append([min(once(work) for _ in range(calls)) for work in works])
    return [min(times) for times in zip(*rounds, strict=True)]
