"""The one way for a page to compute what may be slow: ask for it by key until it is there."""

from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError
from math import inf
from time import monotonic, thread_time
from typing import Any, Generic, NamedTuple, TypeVar

from estimation.compiler import compiling_seconds, in_one_thread, reporting_progress

from . import slow
from .cache import Cache

T = TypeVar("T")
_QUICK, _OVERDUE = 0.02, 0.05  # seconds of processor time
# What is small and cheap to make again has one store, so a stream of it displaces nothing else.
_CHEAP, _SMALL = 0.1, 2**21  # seconds and bytes
_cheap: Cache[Any] = Cache(96)


class Pace(NamedTuple):
    """What lets a work be judged by the last of its kind: run at once, or left out of a drag."""

    kind: Hashable
    longest: float = inf  # seconds; a work that would take longer is not begun
    guess: float = _QUICK  # for the first of its kind


class Kept(Cache[T], Generic[T]):
    def __init__(self, megabytes: int, size: Callable[[T], int] = lambda result: 0) -> None:
        """`size` gives a result's bytes. No result may be None."""
        super().__init__(megabytes)
        self._size = size
        self._seconds: Cache[float] = Cache(16)

    def get(self, key: Hashable) -> T | None:
        found = super().get(key)
        return _cheap.get((self, key)) if found is None else found

    def expected(self, pace: Pace) -> float:
        seconds = self._seconds.get(pace.kind)
        return pace.guess if seconds is None else seconds

    def obtain(
        self,
        key: Hashable,
        compute: Callable[[], T],
        pace: Pace | None = None,
        patience: float = slow.PATIENCE,
    ) -> tuple[T | None, float | None]:
        """The result and None; or None and the share that is done, which is None if not begun."""
        if (found := self.get(key)) is not None:
            return found, None

        def keep() -> T:
            began = _clock()
            result = compute()
            seconds, size = _clock() - began, self._size(result)
            if pace:
                self._seconds.put(pace.kind, seconds)
            if seconds < _CHEAP and size < _SMALL:
                return _cheap.put((self, key), result, size)
            return self.put(key, result, size)

        if pace and self.expected(pace) < _QUICK:
            try:
                return _briefly(keep), None
            except CancelledError:
                self._seconds.put(pace.kind, _OVERDUE)
        if pace and self.expected(pace) > pace.longest:
            return None, None
        found, share = slow.advance((self, key), keep, patience)
        return found, share if found is None else None


def _clock() -> float:
    return thread_time() - compiling_seconds()


def _briefly(compute: Callable[[], T]) -> T:
    """In the request's own thread, which is quicker; but given up if it proves slow."""
    overdue, look_after = _clock() + _OVERDUE, monotonic() + _OVERDUE

    def report(share: float) -> None:
        if monotonic() > look_after and _clock() > overdue:  # the second is a system call
            raise CancelledError

    with reporting_progress(report), in_one_thread():
        return compute()
