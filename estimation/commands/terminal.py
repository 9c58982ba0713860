"""Printing text that may quote a user's file."""

import sys
from collections.abc import Iterable


def printable(text: str) -> str:
    """Without the characters that a terminal would obey."""
    return "".join(c if c.isprintable() else "?" for c in text)


def remark(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)
