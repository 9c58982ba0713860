"""Work that outlasts a request, and its share of the server.

It runs in a thread, but only while a request is waiting for it, and is dropped when nobody asks
again. Such works take turns, short ones first. While any request is being answered they stand
aside, except for a fixed share of the time. All this happens where the work reports its progress.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from time import monotonic, sleep
from typing import Any

import numpy as np

from estimation.compiler import in_one_thread, reporting_progress

PATIENCE = 0.25  # seconds that one request waits in all
_LEAST_WAIT, _TURN, _FORGOTTEN_AFTER = 0.02, 0.03, 5.0  # seconds
_LONG = 0.3  # seconds of turns, after which a work lets shorter ones go first for as long
_BY_RIGHT, _IN_EACH = 0.02, 0.1  # seconds
_MOST_AT_ONCE = 48  # each holds a thread and its arrays

_changed = threading.Condition()  # guards the next four
_running: dict[Hashable, "_Work"] = {}
_answering = 0  # requests that are not waiting for a work
_turn_ends = 0.0
_crowded_until = 0.0


class _Thread(threading.local):
    waited: float | None = None  # by the request that this thread answers, if any
    paused = 0.0


_thread = _Thread()


class UnfinishedError(Exception):
    """Nothing can be drawn until some work is done; the browser is to ask again."""

    def __init__(self, words: str, share: float) -> None:
        self.words, self.share = words, share


class _Work:
    def __init__(self, key: Hashable, compute: Callable[[], Any], long: bool) -> None:
        self.share, self._served = 0.0, _LONG * long
        self.future: Future[Any] = Future()
        self.wanted_until, self.turn_ends = monotonic(), 0.0
        self.due = self.wanted_until + self._served  # the earliest has the next turn
        self.queued = 0  # of its threads
        threading.Thread(target=self._run, args=(key, compute), daemon=True).start()

    @np.errstate(all="ignore")  # as in the request, whose setting a new thread does not inherit
    def _run(self, key: Hashable, compute: Callable[[], Any]) -> None:
        global _turn_ends
        result, failure = None, None
        try:
            # A pause would block the threads that all scans share.
            with reporting_progress(self._report), in_one_thread():
                result = compute()
        except CancelledError:
            pass
        except Exception as error:
            failure = error
        with _changed:
            del _running[key]
            _turn_ends = 0.0 if _turn_ends == self.turn_ends else _turn_ends
            _changed.notify_all()
        if failure:
            self.future.set_exception(failure)
        else:
            self.future.set_result(result)

    def _report(self, share: float) -> None:
        self.share, began = share, monotonic()
        with _changed:
            self.queued += 1
            while delay := self._delay(monotonic()):
                _changed.wait(delay)
            self.queued -= 1
        _thread.paused += monotonic() - began

    def _delay(self, now: float) -> float:
        """How long to wait before looking again; 0 to go on."""
        global _turn_ends
        if now >= self.wanted_until + _FORGOTTEN_AFTER:
            raise CancelledError
        if now > self.wanted_until:
            return self.wanted_until + _FORGOTTEN_AFTER - now
        if _answering and now % _IN_EACH > _BY_RIGHT:
            return _IN_EACH - now % _IN_EACH
        if now >= self.turn_ends:
            # One whose turn has just ended is on its way to the queue.
            wanted = (work for work in _running.values() if now <= work.wanted_until)
            queue = (work for work in wanted if work.queued or now < work.turn_ends + _LEAST_WAIT)
            if now < _turn_ends or self is not min(queue, key=lambda work: work.due):
                return max(_turn_ends - now, _LEAST_WAIT)
            _turn_ends = self.turn_ends = now + _TURN
            self._served += _TURN
            self.due = now + _LONG * (self._served >= _LONG)
        return 0.0


def _count(requests: int) -> None:
    global _answering
    with _changed:
        _answering += requests
        if not _answering:
            _changed.notify_all()


@contextmanager
def answering() -> Iterator[None]:
    """Marks a request: slow work stands aside for it, and its waits share one `PATIENCE`."""
    global _crowded_until
    with _changed:
        # A browser has one request in flight, so another that overlaps is somebody else's.
        if _answering or any(work.wanted_until > monotonic() for work in _running.values()):
            _crowded_until = monotonic() + _FORGOTTEN_AFTER
        _count(1)
    _thread.waited = 0.0
    try:
        yield
    finally:
        _thread.waited = None
        _count(-1)


def crowded() -> bool:
    """Whether several people have been using the server just now."""
    return monotonic() < _crowded_until


def waited_seconds() -> float:
    """How long this thread's request has waited for slow work so far."""
    return _thread.waited or 0.0


def paused_seconds() -> float:
    """How long this thread's work has stood still, for leaving it out of run times."""
    return _thread.paused


def advance(
    key: Hashable, compute: Callable[[], Any], patience: float, *, long: bool = False
) -> tuple[Any, float]:
    """Waits for the work until the request's patience ends. Gives its result or None, and a share.

    `compute` should keep its own result, since it may finish between two requests. It is `long`
    if it is one part of much more.
    """
    began, waited = monotonic(), _thread.waited
    with _changed:
        # On a busy server the rest of an answer takes longer. But with a long queue for turns,
        # asking often would only take time from the work.
        queue = sum(work.wanted_until > began for work in _running.values())
        left = patience * (min(max(0.5, queue / 16), 4) if crowded() else 1) - (waited or 0)
        seconds = max(left, min(patience, _LEAST_WAIT))
        if key not in _running and len(_running) < _MOST_AT_ONCE:
            _running[key] = _Work(key, compute, long)
        if work := _running.get(key):
            work.wanted_until = max(work.wanted_until, began + seconds)
        elif (stalest := min(_running.values(), key=lambda w: w.wanted_until)).wanted_until < began:
            stalest.wanted_until = began - _FORGOTTEN_AFTER
        _changed.notify_all()
    _count(-(waited is not None))
    try:
        if work is None:
            sleep(seconds)
            return None, 0.0
        done = wait([work.future], seconds).done
        return (work.future.result() if done else None), work.share
    finally:
        if waited is not None:
            _thread.waited = waited + monotonic() - began
            _count(1)
