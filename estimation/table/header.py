"""Which rows of a grid are titles, names, units and data."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from ..errors import InputError
from .grid import Grid, is_value
from .numbers import is_empty
from .times import time_unit

SAMPLE = 400  # rows that are looked at to tell the table's shape
_UNIT = re.compile(
    r"[(\[].*[)\]]|[kcmµμh]?(m|g|V|A|Pa|N|W|Hz|bar|rad)([/^²·*].*)?|ft(/.*)?|deg.*|°.*|%|-|1"
)
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//|%)\s*")  # but not a spreadsheet's #DIV/0!


class Header(NamedTuple):
    row: int | None  # the index of the names in the grid
    units: list[str]
    first: int  # the index of the first row of data


def is_comment(row: list[str]) -> bool:
    return bool(_COMMENT.match(row[0]))


def clean(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def find_header(grid: Grid, stated: int | None) -> Header:
    rows = grid.rows[:SAMPLE]
    columns = _value_columns(rows)
    start = next((i for i, row in enumerate(rows) if _is_data(row, columns)), len(rows))
    if stated is None:
        at = _names_row(rows[:start], columns)
    elif stated and stated not in grid.lines:
        raise InputError("header", f"row {stated} is empty, or past the end of the table")
    else:
        at = grid.lines.index(stated) if stated else None
    if at is None:
        # A first row with a slip in it is data all the same, and will be reported.
        while start and any(map(is_value, rows[start - 1][:1])) and len(rows[start - 1]) > 1:
            start -= 1
        return Header(None, [], start)
    below = grid.rows[at + 1 : at + 3]
    units: list[str] = []
    # Some loggers write a second row of labels under the units. A row with a value is data.
    labels = 0
    for row in below:
        if not units and _is_units(row):
            units = [clean(cell).strip("()[]# ") for cell in row]
        elif any(map(is_value, row)) or all(map(is_empty, row)) or not columns:
            break
        labels += 1
    return Header(at, units, at + 1 + labels)


def _value_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold mostly numbers or times, judged where the titles are surely over."""
    lead: Counter[int] = Counter()
    rows = [row for row in rows if not is_comment(row) and any(map(is_value, row))]
    for row in rows[len(rows) // 2 :]:
        for j, cell in enumerate(row):
            lead[j] += 0 if is_empty(cell) else 1 if is_value(cell) else -1
    return sorted(j for j, margin in lead.items() if margin > 0)


def _is_data(row: list[str], columns: list[int]) -> bool:
    cells = [row[j] for j in columns if j < len(row) and not is_empty(row[j])]
    enough = len(cells) >= min(2, len(columns)) and not is_comment(row)
    return bool(cells) and enough and all(map(is_value, cells))


def _is_units(row: list[str]) -> bool:
    cells = [clean(cell).lstrip("# ") for cell in row if cell.strip()]
    units = [cell for cell in cells if _UNIT.fullmatch(cell) or time_unit(cell)]
    wordy = not any(is_value(cell) for cell in cells if cell != "1")
    return wordy and 2 * len(units) >= len(cells) and any(c not in ("1", "-") for c in units)


def _names_row(above: list[list[str]], columns: list[int]) -> int | None:
    """Of the rows above the data, the last of those that name the most columns."""
    if not columns:  # no cell is a number, and the first that should be will be reported
        return max(range(len(above)), key=lambda i: len(above[i]), default=None)

    def named(row: list[str]) -> int:
        cells = [row[j] for j in columns if j < len(row) and row[j].strip()]
        if not cells or (is_value(cells[0]) and row[columns[0]].strip()):
            return 0
        return len(cells) + (not row[0].strip())

    counts = [min(named(row), len(columns)) for row in above]
    ranks = [
        (count, not is_comment(row), not any(map(is_value, row)), i)
        for i, (count, row) in enumerate(zip(counts, above, strict=True))
        if count >= min(2, len(columns)) and not (i and counts[i - 1] >= count and _is_units(row))
    ]
    return max(ranks)[-1] if ranks else None


def column_names(row: list[str], width: int) -> list[str]:
    """A name for every column, each its own."""
    cells = [clean(cell) for cell in row] + [""] * (width - len(row))
    if row and cells[0] not in ("#", "%") and (mark := _COMMENT.match(cells[0])):
        cells[0] = cells[0][mark.end() :]
    names = [cell or f"column {j + 1}" for j, cell in enumerate(cells[:width])]
    uses = Counter(names)
    return [f"{name} (column {j + 1})" if uses[name] > 1 else name for j, name in enumerate(names)]
