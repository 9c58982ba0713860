"""Lets Python in during a long scan: to report progress, to pause, or to stop it."""

import ctypes
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
# What an untraced loop calls in each round, since in Python a single row may take minutes.
each_round: ContextVar[Callable[[], None]] = ContextVar("each_round", default=lambda: None)
_progress: ContextVar[Callable[[float], None] | None] = ContextVar("progress", default=None)


@contextmanager
def reporting_progress(report: Callable[[float], None]) -> Iterator[None]:
    """Have long scans call `report` with the share done. It may wait, or raise to cancel them."""
    token = _progress.set(report)
    try:
        yield
    finally:
        _progress.reset(token)


def reporter() -> Callable[[float], None]:
    """What hears of progress here."""
    return _progress.get() or (lambda share: None)


@contextmanager
def handed_on() -> Iterator[Callable[[float], None]]:
    """`reporter` for other threads. It cancels them once this one has left, as by Ctrl-C."""
    report, left = reporter(), False

    def heed(share: float) -> None:
        if left:
            raise CancelledError
        report(share)

    try:
        yield heed
    finally:
        left = True


@contextmanager
def portion(first: float, last: float) -> Iterator[None]:
    """Report `first` as the share done; the work inside then takes it on towards `last`."""
    report = reporter()
    report(first)
    with reporting_progress(lambda share: report(first + share * (last - first))):
        yield


def callback(report: Callable[[int], None], raised: list[BaseException]) -> Any:
    """What a kernel calls with its count of rows. It stops once anything is in `raised`."""

    # ctypes discards an exception, and Ctrl-C raises one as soon as Python runs. A function would
    # meet it before its `try`; a generator resumes inside one.
    def answers() -> Generator[bool, int, None]:
        try:
            while True:
                report((yield bool(raised)))
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)
        yield True

    answering = answers()
    next(answering)
    return _CALLBACK(answering.send)
