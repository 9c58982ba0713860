"""A table whose columns are read on request, so that text in an unused one does no harm."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..compiler import Array
from ..errors import InputError, unknown
from .grid import Exact, Grid, is_value, read_grid
from .header import SAMPLE, clean, column_names, find_header, is_comment
from .layout import Layout
from .numbers import CellError, is_empty, read_numbers, shown_marks
from .times import Instants, is_stamp, read_instants, time_unit

_BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")
_MIDNIGHT = " 00:00:00"  # which a workbook adds to every date
_PLAIN = Layout.read({})


@dataclass(frozen=True)
class Table:
    names: list[str]
    cells: list[Any]  # for each column: text from a file, or an array of numbers given inline
    lines: Array  # each row's number, as its author would count it
    layout: Layout = _PLAIN
    grid: Grid | None = None  # how the file was cut, without its rows
    units: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # whatever in the file was not read as data
    _read: dict[str, Array] = field(default_factory=dict)
    _timed: dict[str, Instants] = field(default_factory=dict)

    def column(self, name: str) -> Any:
        name = name if name in self.names else clean(name)
        if name in self.names:
            return self.cells[self.names.index(name)]
        if copies := [other for other in self.names if other.startswith(f"{name} (column ")]:
            choices = " or ".join(f"'{other}'" for other in copies)
            raise InputError("", f"{len(copies)} columns are named '{name}'; choose {choices}")
        raise InputError("", unknown("column", name, self.names))

    def numbers(self, name: str) -> Array:
        """The column as floats; NaN where a cell is empty."""
        if name not in self._read:
            cells = self.column(name)
            with self._placed(name):
                values = cells if self.grid is None else self._numbers(cells)
                for i in np.flatnonzero(np.isinf(values)):
                    raise CellError(int(i), "is not a finite number")
            self._read[name] = np.where(np.isin(values, self.layout.missing), np.nan, values)
        return self._read[name]

    def _numbers(self, cells: Sequence[str]) -> Array:
        if self.grid and self.grid.separator:
            return read_numbers(cells, self.layout.decimal, self._usual_mark)
        typed = ["" if isinstance(cell, Exact) else cell for cell in cells]
        exact = [float(cell) if isinstance(cell, Exact) else np.nan for cell in cells]
        return np.fmax(exact, read_numbers(typed, self.layout.decimal, self._usual_mark))

    @cached_property
    def _usual_mark(self) -> str | None:
        """The decimal mark for a column that does not show its own."""
        sample = (c for cells in self.cells for c in cells[:SAMPLE] if not isinstance(c, Exact))
        marks = set(shown_marks(sample))
        if not marks and self.grid and self.grid.separator in (",", "space"):
            return "."
        return marks.pop() if len(marks) == 1 else None

    def kind(self, name: str) -> str:
        """What its first cells mostly are: "numbers", "dates", "text" or "empty"."""
        if self.grid is None:
            return "numbers"
        cells = self.column(name)
        sample = [c for c in (*cells[:20], *cells[:: 1 + len(cells) // 50]) if not is_empty(c)]
        if 2 * sum(map(is_value, sample)) <= len(sample):
            return "text" if sample else "empty"
        return "dates" if 2 * sum(map(is_stamp, sample)) > len(sample) else "numbers"

    def instants(self, name: str) -> Instants:
        if name not in self._timed:
            with self._placed(name):
                self._timed[name] = read_instants(self.column(name), self.layout)
        return self._timed[name]

    def time_unit(self, name: str) -> str | None:
        """The unit of time that the key, the row of units or the column's name gives it."""
        return self.layout.time_unit or time_unit(self.units.get(name, ""))

    def refuse(self, name: str, bad: Array, problem: str, key: str = "") -> None:
        """Stop at the first of the cells that are `bad`."""
        with self._placed(name):
            for i in np.flatnonzero(bad):
                raise CellError(int(i), problem, key)

    @contextmanager
    def _placed(self, name: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            cell = str(self.column(name)[error.index]).strip()
            line, shown = self.lines[error.index], f"{cell[:40]!r}" if cell else "the cell"
            problem = f"row {line}, column '{name}': {shown} {error.problem}"
            if (
                self.grid
                and not error.key
                and error.index >= max(len(self.lines) - 5, 0.6 * len(self.lines))
            ):
                problem += f". If the table ends above it, set last_row = {line - 1}"
            raise InputError(error.key, problem) from None


def bare_name(name: str) -> str:
    """A column's name without its unit."""
    return _BRACKETED.sub("", name)


def inline_table(values: dict[str, list[float]], layout: Layout = _PLAIN) -> Table:
    lengths = {name: len(column) for name, column in values.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {count}" for name, count in lengths.items())
        raise InputError("", f"the columns must have the same length; {counts}")
    columns = [np.array(column, dtype=float) for column in values.values()]
    return Table(list(values), columns, np.arange(1, len(columns[0]) + 1), layout)


def read_table(content: bytes, layout: Layout = _PLAIN) -> Table:
    """The table in a CSV, TSV or xlsx file."""
    grid = read_grid(content, layout)
    header = find_header(grid, layout.header)
    heading = [] if header.row is None else grid.rows[header.row]
    rows, lines, aside = [], [], []
    for row, line in zip(grid.rows[header.first :], grid.lines[header.first :], strict=True):
        if row == heading or (not row[0][:1].isdigit() and is_comment(row)):
            aside.append(line)
        else:
            rows.append(row)
            lines.append(line)
    if not rows:
        raise InputError("", "the file has no rows of numbers")
    width = len(heading) or max(map(len, rows))
    if width * len(rows) > limits.TABLE_CELLS:
        raise InputError("", f"a table may have {limits.TABLE_CELLS:,} cells at most")
    short = _fit(rows, lines, width, grid)

    names = column_names(heading, width)
    units = {name: found[1] for name in names if (found := _BRACKETED.search(name))}
    units |= {name: unit for name, unit in zip(names, header.units, strict=False) if unit}
    top = header.first if header.row is None else header.row
    notes = [
        *_note("Above the table, not read", grid.lines[:top]),
        *_note("Units or labels, not data", grid.lines[top + 1 : header.first]),
        *_note("Comments or repeats of the header, not read", aside),
        *_note("Too few cells, so the last columns count as empty", short),
    ]
    if len(grid.sheets) > 1:
        notes.insert(0, f"Of {len(grid.sheets)} sheets, '{grid.sheets[0]}' is read.")
    cells = [[row[j] for row in rows] for j in range(width)]
    notes += _join_date_and_time(names, cells)
    return Table(
        names, cells, np.array(lines), layout, grid._replace(rows=[], lines=[]), units, notes
    )


def _join_date_and_time(names: list[str], cells: list[list[str]]) -> list[str]:
    """Many loggers write the two side by side. Adds a column that has both, and notes it."""
    for j in range(len(names) - 1):
        day, clock = cells[j][0].strip().removesuffix(_MIDNIGHT), cells[j + 1][0].strip()
        if ":" in clock and ":" not in day and is_stamp(day) and is_stamp(f"{day} {clock}"):
            pairs = zip(cells[j], cells[j + 1], strict=True)
            cells.append([f"{a.strip().removesuffix(_MIDNIGHT)} {b.strip()}" for a, b in pairs])
            names.append(f"{names[j]} + {names[j + 1]}")
            return [f"The column '{names[-1]}' is added, which joins those two."]
    return []


def _fit(rows: list[list[str]], lines: list[int], width: int, grid: Grid) -> list[int]:
    """Brings every row to the header's width. Gives the lines that were too short."""
    short = []
    for row, line in zip(rows, lines, strict=True):
        if len(row) == width:
            continue
        count = f"row {line} has {len(row)} cells, and the table has {width} columns"
        if grid.separator == "space":
            fix = "with spaces between cells, an empty one must be written NaN"
            raise InputError("", f"{count}; {fix}. If the header is misplaced, set header")
        # A workbook's cells cannot slip into the wrong column.
        if grid.separator and any(map(str.strip, row[width:])):
            fix = "decimal commas need quotes, or semicolons between cells"
            advice = fix if grid.separator == "," else "every column needs a name"
            raise InputError("", f"{count}; {advice}. If the header is misplaced, set header")
        if grid.separator and len(row) < width:
            short.append(line)
        row += [""] * (width - len(row))
    return short


def _note(what: str, lines: list[int]) -> list[str]:
    return [f"{what}: {rows_in_words(lines)}."] if lines else []


def rows_in_words(lines: list[int] | Array) -> str:
    more = f" and {len(lines) - 4:,} more" if len(lines) > 4 else ""
    return f"row{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:4]))}{more}"
