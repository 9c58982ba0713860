"""Work that outlasts a request.

It runs in a thread, but only while a request is waiting for it. So it takes no time from a drag,
and when nobody asks again it is dropped.
"""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from time import monotonic, sleep
from typing import Any

from estimation.compiler import reporting_progress

_FORGOTTEN_AFTER = 5.0  # seconds
_MOST_AT_ONCE = 32
_running: dict[Hashable, "_Work"] = {}
_lock = threading.Lock()
_paused = threading.local()


class _AbandonedError(Exception):
    pass


class _Work:
    def __init__(self, key: Hashable, compute: Callable[[], Any], seconds: float) -> None:
        self.share = 0.0
        self.future: Future[Any] = Future()
        self._until, self._asked = monotonic() + seconds, threading.Event()
        threading.Thread(target=self._run, args=(key, compute), daemon=True).start()

    def allow(self, seconds: float) -> None:
        self._until = max(self._until, monotonic() + seconds)
        self._asked.set()

    def _run(self, key: Hashable, compute: Callable[[], Any]) -> None:
        try:
            with reporting_progress(self._report):
                self.future.set_result(compute())
        except _AbandonedError:
            self.future.set_result(None)
        except Exception as error:
            self.future.set_exception(error)
        finally:
            with _lock:
                del _running[key]

    def _report(self, share: float) -> None:
        self.share = share
        while (now := monotonic()) > self._until:
            if not self._asked.wait(_FORGOTTEN_AFTER):
                raise _AbandonedError
            self._asked.clear()
            _paused.seconds = paused_seconds() + monotonic() - now


def paused_seconds() -> float:
    """How long this thread has waited to be asked again, for leaving it out of run times."""
    return getattr(_paused, "seconds", 0.0)


def advance(key: Hashable, compute: Callable[[], Any], seconds: float) -> tuple[Any, float]:
    """Give the work this long. Returns its result or None, and the share that is done.

    `compute` should keep its own result, since it may finish between two requests.
    """
    with _lock:
        if key not in _running and len(_running) < _MOST_AT_ONCE:
            _running[key] = _Work(key, compute, seconds)
        work = _running.get(key)
    if work is None:
        sleep(seconds)
        return None, 0.0
    work.allow(seconds)
    done = wait([work.future], seconds).done
    return (work.future.result() if done else None), work.share
