"""Lets Python in during a long scan: to report progress, to pause, or to stop it."""

import ctypes
from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
# What an untraced loop calls in each round, since in Python a single row may take minutes.
each_round: ContextVar[Callable[[], None]] = ContextVar("each_round", default=lambda: None)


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
