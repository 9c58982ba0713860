"""Cells of text as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..compiler import Array

EMPTY = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--", "–", "—"})

_OTHER = {".": ",", ",": "."}
_SIGNS = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'"})
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d?\d?([{other} '])(\d\d\d?\2)*\d{{3}})([{mark}]\d*)?"
        r"([eEdD][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
_EITHER = re.compile(r"[+-]?[1-9]\d?\d?[.,]\d{3}")  # a fraction, or thousands


class CellError(Exception):
    """What is wrong with the cell at this index, and the key of `[data]` that would settle it."""

    def __init__(self, index: int, problem: str, key: str = "") -> None:
        self.index, self.problem, self.key = index, problem, key


def is_empty(cell: str) -> bool:
    return cell.strip().lower() in EMPTY


def _tidy(cell: str) -> str:
    return cell.translate(_SIGNS).strip()


def is_number(cell: str) -> bool:
    text = _tidy(cell)
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def shown_marks(cells: Iterable[str]) -> Iterable[str]:
    """The decimal mark of each cell that can be read in one way only."""
    for text in map(_tidy, cells):
        fits = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
        if len(fits) == 1:
            yield fits[0]


def read_numbers(cells: Sequence[str], stated: str | None, usual: str | None) -> Array:
    """NaN where a cell is empty.

    The decimal mark is the `stated` one, or else the one that these cells show, or else the one
    that is `usual` in their table.
    """
    joined = "".join(cells)
    marked = (cell for cell in cells if "." in cell or "," in cell)
    mark = stated or next(iter(shown_marks(marked)), usual)
    certain = [mark] if mark else list(_OTHER)
    others = "".join(_OTHER[m] for m in certain) + "_"
    if joined.isascii() and not any(sign in joined for sign in others):
        try:
            plain = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
            values = np.array([float(cell or "nan") for cell in plain])
        except ValueError:
            pass  # reading cell by cell understands more, and says where it stops
        else:
            if not np.isinf(values).any():
                return values
    grouped = bool(stated) or _has_thousands(cells, mark)
    return np.array([_number(i, cell, mark, grouped) for i, cell in enumerate(cells)])


def _has_thousands(cells: Sequence[str], mark: str | None) -> bool:
    """Whether a cell such as 1,234.5 leaves no doubt that the other mark groups digits."""
    return mark is not None and mark in shown_marks(c for c in cells if _OTHER[mark] in c)


def _number(index: int, cell: str, mark: str | None, grouped: bool) -> float:
    text = _tidy(cell)
    if text.lower() in EMPTY:
        return np.nan
    if _EITHER.fullmatch(text) and not grouped and (mark is None or mark not in text):
        own = text[-4]
        choice = f'decimal = "{own}" for {text.replace(",", ".")}, or "{_OTHER[own]}" for'
        problem = f"could have decimals or thousands; set {choice} {text.replace(own, '')}"
        raise CellError(index, problem, "decimal")
    mark = mark or "."
    if not _NUMBER[mark].fullmatch(text):
        if is_number(text):
            problem = f"is not written with '{mark}' before its decimals; use one mark throughout"
            raise CellError(index, problem, "decimal")
        raise CellError(index, "is not a number; correct it, or leave the cell empty")
    digits = re.sub(f"[{_OTHER[mark]} ']", "", text).replace(",", ".")
    value = float(digits.lower().replace("d", "e"))
    if np.isinf(value):
        raise CellError(index, "is too large")
    return value
