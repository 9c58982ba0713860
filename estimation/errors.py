"""The one exception for bad input, and helpers for wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. `key` is its dotted path in the experiment."""

    def __init__(self, key: str, problem: str) -> None:
        # Both may quote the input, and half a surrogate pair cannot be printed or sent.
        key, problem = (text.encode(errors="backslashreplace").decode() for text in (key, problem))
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}" if self.key else self.problem


@contextmanager
def under(key: str) -> Iterator[None]:
    """Place the errors raised inside below `key`."""
    try:
        yield
    except InputError as error:
        raise InputError(".".join(filter(None, (key, error.key))), error.problem) from None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Words for a name that is not among `known`, with the nearest one that is."""
    names = list(known)
    shown = name[:60]
    by_case = {candidate.lower(): candidate for candidate in names}
    if nearest := get_close_matches(shown.lower(), by_case, n=1, cutoff=0.5):
        return f"unknown {kind} '{shown}'; did you mean '{by_case[nearest[0]]}'?"
    choices = f"choose from {', '.join(names[:40])}" if names else "there are none"
    return f"unknown {kind} '{shown}'; {choices}"
