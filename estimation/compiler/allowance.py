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
    most: float
    outer: "Allowance | None"  # of the work that this is a part of
    spent: float = 0.0

    def check(self, rounds: float) -> None:
        if self.spent + rounds > self.most:
            raise _SpentError(self)
        if self.outer:
            self.outer.check(rounds)

    def spend(self, rounds: float) -> None:
        self.check(rounds)
        self.spent += rounds
        if self.outer:
            self.outer.spend(rounds)


allowed: ContextVar[Allowance | None] = ContextVar("allowed", default=None)


@contextmanager
def at_most(rounds: float, reason: str) -> Iterator[Allowance]:
    """Fail for this reason once the compiled loops inside have gone round more often."""
    allowance = Allowance(rounds, allowed.get())
    token = allowed.set(allowance)
    try:
        yield allowance
    except _SpentError as error:
        if error.args[0] is not allowance:
            raise
        raise FailedError(reason) from None
    finally:
        allowed.reset(token)
