"""A slow result that a page asks for by key until it is there."""

from collections.abc import Callable
from typing import Any, TypeVar

from . import slow
from .cache import Cache

T = TypeVar("T")
_PATIENCE = 0.25  # seconds
_results: Cache[Any] = Cache(192)


def obtain(key: Any, compute: Callable[[], T], size: Callable[[T], int]) -> tuple[T | None, float]:
    """The result or None, and the share that is done. `size` gives a result's bytes."""
    if (found := _results.get(key)) is not None:
        return found, 1.0

    def keep() -> T:
        result = compute()
        return _results.put(key, result, size(result))

    return slow.advance(key, keep, _PATIENCE)
