"""A cache that is bounded by the memory it holds."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")
_OVERHEAD = 20_000  # bytes that any entry is taken to cost


class Cache(Generic[T]):
    def __init__(self, megabytes: int) -> None:
        self._room = megabytes * 2**20
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: T, size: int = 0) -> T:
        with self._lock:
            self._room += self._entries.pop(key, (value, 0))[1] - size - _OVERHEAD
            self._entries[key] = value, size + _OVERHEAD
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.popitem(last=False)[1][1]
        return value
