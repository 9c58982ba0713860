"""A few rows of the table as the file writes them, with each column's role."""

import re
from typing import Any

import numpy as np
from dash import html

from estimation import Experiment
from estimation.table import Table

from ..shared import uploads
from ..shared.visit import Region

_FIRST, _LAST, _MOST_COLUMNS, _LONGEST = 4, 2, 40, 40
_ROLES = {"columns": "{}", "sigma": "σ of {}", "truth": "true {}", "arrival": "arrival of {}"}
_SEPARATORS = {",": "commas", ";": "semicolons", "tab": "tabs", "|": "bars", "space": "spaces"}


def preview(experiment: Experiment, table: Table | None, notes: list[str], problem: str) -> Region:
    """The row that `problem` names is shown too."""
    assert experiment.data
    named = re.search(r"\brow (\d{1,9})\b", problem)
    blamed = int(named[1]) if named else None
    if table is None:
        lines = uploads.lines(experiment.data.upload or "", blamed, _FIRST + 1)
        rows = [(number, [text]) for number, text in lines]
        return Region((rows, blamed), lambda: _grid([], rows, [False], blamed))

    names, count = table.names[:_MOST_COLUMNS], len(table.lines)
    middle = np.flatnonzero(table.lines == blamed).tolist()
    shown = sorted({*range(min(_FIRST, count)), *middle, *range(max(count - _LAST, 0), count)})
    rows = [
        (int(table.lines[i]), [str(cells[i])[:_LONGEST] for cells in table.cells[: len(names)]])
        for i in shown
    ]
    roles = _roles(experiment)
    heads = [(name, ", ".join(roles.get(name, [])) or table.kind(name)) for name in names]
    used = [name in roles for name in names]
    said = [_size(table), *notes]

    def build() -> Any:
        words = html.Div([html.P(text, className="note") for text in said])
        return html.Div([words, _grid(heads, rows, used, blamed)], className="reading")

    return Region((heads, rows, said, blamed), build)


def _size(table: Table) -> str:
    separator = table.grid and table.grid.separator
    cut = f", separated by {_SEPARATORS[separator]}" if separator and table.names[1:] else ""
    rows, columns = len(table.lines), len(table.names)
    return f"{rows:,} row{'s' * (rows != 1)} of {columns} column{'s' * (columns != 1)}{cut}."


def _roles(experiment: Experiment) -> dict[str, list[str]]:
    assert experiment.data
    found = {experiment.data.time: ["time"]}
    for key, mapping in experiment.data.roles(experiment.model).items():
        for name, column in mapping.items():
            found.setdefault(column, []).append(_ROLES[key].format(name))
    return found


def _grid(
    heads: list[tuple[str, str]],
    rows: list[tuple[int, list[str]]],
    used: list[bool],
    blamed: int | None,
) -> Any:
    looks = ["used" if in_use else "" for in_use in used]
    head = [
        html.Th([name, html.Small(role)], className=look, title=name)
        for (name, role), look in zip(heads, looks, strict=False)
    ]
    body = [
        html.Tr(
            [
                html.Th(f"{number:,}", scope="row"),
                *[html.Td(cell, className=look) for cell, look in zip(cells, looks, strict=True)],
            ],
            className="blamed" if number == blamed else "",
        )
        for number, cells in rows
    ]
    top = [html.Thead(html.Tr([html.Th("row"), *head]))] if heads else []
    return html.Table([*top, html.Tbody(body)], className="preview" if heads else "preview raw")
