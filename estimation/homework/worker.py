"""A second process for work that may take too long. Compiled code cannot be stopped otherwise."""

import multiprocessing
import signal
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import InputError

T = TypeVar("T")


class TooExpensiveError(Exception):
    pass


class Worker:
    """One process serves call after call, so that it compiles each model once."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._process: Any = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        if self._process is None:
            self._start()
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(self.seconds):
                self.close()
                raise TooExpensiveError(f"it was stopped after {self.seconds:g} s")
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise TooExpensiveError("its process ended, perhaps for lack of memory") from None
        if error:
            raise error
        return result

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.recv()  # the time that it takes to start is no submission's

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent ends this process
    pipe.send(None)
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send((function(*arguments), None))
        except InputError as error:
            pipe.send((None, error))
        except MemoryError:
            pipe.send((None, TooExpensiveError("it needs too much memory")))
        except Exception as error:  # whatever one file causes, the others are still marked
            pipe.send((None, InputError("", f"it cannot be run: {error!r:.200}")))
