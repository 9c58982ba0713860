"""A cap on the rounds of all the loops in a piece of work, summed over its scans and their runs.

It counts rounds and not seconds, so that the same work passes or fails on every machine.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .ops import FailedError


class _SpentError(Exception):
    """Not yet a `FailedError`, which the work inside might take for one point's and go on."""


@dataclass
class Allowance:
    left: float

    def check(self, rounds: float) -> None:
        if rounds > self.left:
            raise _SpentError

    def spend(self, rounds: float) -> None:
        self.check(rounds)
        self.left -= rounds


allowed: ContextVar[Allowance | None] = ContextVar("allowed", default=None)


@contextmanager
def at_most(rounds: float, reason: str) -> Iterator[None]:
    """Fail for this reason once the compiled loops inside have gone round more often."""
    token = allowed.set(Allowance(rounds))
    try:
        yield
    except _SpentError:
        raise FailedError(reason) from None
    finally:
        allowed.reset(token)
