"""A table of measurements from a CSV file, with columns read as numbers on request."""

import csv
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import limits
from .compiler import Array
from .errors import InputError, unknown

_EMPTY = frozenset({"", "na", "n/a", "#n/a", "null"})


@dataclass(frozen=True)
class Table:
    names: list[str]
    cells: list[Any]  # a sequence for each column
    lines: Any  # each row's number, as its author would count it

    def numbers(self, name: str) -> Array:
        """The column as floats; NaN where a cell is empty."""
        if name not in self.names:
            raise InputError("", unknown("column", name, self.names))
        if self.names.count(name) > 1:
            raise InputError("", f"two columns are named '{name}'; rename one")
        cells = self.cells[self.names.index(name)]
        values = np.array([_number(cell) for cell in cells])
        for i in np.flatnonzero(np.isinf(values)):
            problem = f"{cells[i]!r:.40} is not a finite number"
            raise InputError("", f"row {self.lines[i]}, column '{name}': {problem}")
        return values


def _number(cell: Any) -> float:
    """Infinity stands for a cell that cannot be read."""
    try:
        return float(cell)
    except ValueError:
        return np.nan if cell.strip().lower() in _EMPTY else np.inf


def inline_table(values: dict[str, list[float]]) -> Table:
    lengths = {name: len(column) for name, column in values.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {count}" for name, count in lengths.items())
        raise InputError("", f"the columns must have the same length; {counts}")
    return Table(list(values), list(values.values()), range(1, max(lengths.values()) + 1))


def read_table(text: str) -> Table:
    reader = csv.reader(io.StringIO(text, newline=None), skipinitialspace=True)
    rows, lines = [], []
    try:
        for row in reader:
            if any(map(str.strip, row)):
                rows.append(row)
                lines.append(reader.line_num)
            if len(rows) > limits.STEPS:
                raise InputError("", f"the table has more than {limits.STEPS:,} rows")
    except csv.Error as error:
        raise InputError("", f"row {reader.line_num}: {error}") from None
    if len(rows) < 2:
        raise InputError("", "expected a header line and at least one row")
    names = [name.strip() for name in rows[0]]
    for row, line in zip(rows, lines, strict=True):
        if any(map(str.strip, row[len(names) :])):
            problem = f"has {len(row)} cells, and the header has {len(names)}"
            raise InputError("", f"row {line} {problem}; expected commas between cells, and 1.5")
        row += [""] * (len(names) - len(row))
    return Table(names, list(zip(*rows[1:], strict=False)), lines[1:])
