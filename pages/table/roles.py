"""The controls that say which column is which, and how the file is read."""

from typing import Any

from dash import html

from estimation import Experiment
from estimation.layers import Document
from estimation.table import Layout, Table

from ..shared.controls import Choice, Fixed, Item, Number, Numbers, aria, at, data, fold, heading
from ..shared.opening import assign_roles
from ..shared.visit import Visit

_AS_FOUND = ("", "As found")
_CHOICES = {
    "separator": (
        "Separator",
        {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar", "space": "Spaces"},
    ),
    "decimal": ("Decimals", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}),
    "dates": (
        "Dates",
        {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"},
    ),
    "time_unit": ("Time unit", {unit: unit for unit in ("ns", "us", "ms", "s", "min", "h", "d")}),
}


def paste_box() -> list[Item]:
    box = html.Textarea(
        id="pasted", placeholder="t, y\n0.0, 1.52\n0.1, 1.49", **aria(label="Table to paste")
    )
    use = html.Button("Use this table", **data(open="pasted"))
    return [Fixed("paste", lambda: box), Fixed("use", lambda: use)]


def controls(visit: Visit, table: Table | None, settling: str) -> list[Item]:
    """`settling` is the key of `[data]` that a message asks for; its control comes first."""
    experiment, opened = visit.experiment, visit.request.opened
    assert experiment.data
    reading = _reading(experiment, table) if experiment.data.upload else {}
    items: list[Item] = []
    if settling in reading:
        items += [heading("Settle this"), reading.pop(settling)]
    if table:
        model = experiment.model
        states = [*model.states, *model.estimate]
        items += [
            heading("Columns"),
            _time(experiment, table),
            *_columns(experiment, table, "columns", [*model.measurements, *model.inputs]),
            *_schedule(experiment, "dt"),
            fold(
                "σ of each row",
                opened,
                lambda: _columns(experiment, table, "sigma", [*model.measurements]),
            ),
            fold("True states", opened, lambda: _columns(experiment, table, "truth", states)),
        ]
    rest = [*reading.values(), *_schedule(experiment, "start")]
    if table or not reading:
        items.append(fold("How the file is read", opened, lambda: rest))
    else:
        items += [heading("How the file is read"), *rest]
    return [*items, fold("Paste another table", opened, paste_box)]


def _time(experiment: Experiment, table: Table) -> Item:
    assert experiment.data
    options = [*[(name, name) for name in table.names], ("", "None: one step apart")]
    return Choice("data.time", "Time", experiment.data.time, at("data", "time"), options, "menu")


def _columns(experiment: Experiment, table: Table, key: str, names: list[str]) -> list[Item]:
    assert experiment.data
    given = getattr(experiment.data, key)
    options = [*[(name, name) for name in table.names], ("", "None")]

    def control(name: str) -> Item:
        def write(document: Document, column: str) -> None:
            mapping = document["data"].setdefault(key, {})
            mapping[name] = column
            if not column and key != "columns":
                del mapping[name]

        label = f"input {name}" if name in experiment.model.inputs else name
        value = given.get(name, name if key == "columns" else "")
        help = experiment.model.measurements.get(name, "") if key == "columns" else ""
        label += f" = {help}" if 0 < len(help) <= 8 else ""
        return Choice(f"data.{key}.{name}", label, value, write, options, "menu", help=help)

    return [control(name) for name in names]


def _schedule(experiment: Experiment, key: str) -> list[Item]:
    assert experiment.data
    if key == "dt" and experiment.data.time and experiment.model.time == "continuous":
        return []
    label, help = {
        "dt": ("Step", "The time that one step takes"),
        "start": ("Prior holds at", "The time of x₀ and P₀; empty for the first row's"),
    }[key]
    value, write = getattr(experiment.schedule, key), at("schedule", key)
    return [Number(f"data.{key}", label, value, write, optional=key == "start", help=help)]


def _reading(experiment: Experiment, table: Table | None) -> dict[str, Item]:
    layout: Layout | None = experiment.data
    assert layout
    grid = table.grid if table else None
    if table and not grid:  # numbers from a saved experiment, which are read in one way only
        return {}

    def writer(key: str) -> Any:
        def write(document: Document, value: Any) -> None:
            document["data"].pop(key, None)
            if value not in ("", None, []):
                document["data"][key] = value
            assign_roles(experiment, document)

        return write

    def choice(key: str, label: str, options: dict[str, str]) -> Item:
        value = getattr(layout, key) or ""
        return Choice(
            f"data.{key}", label, value, writer(key), [_AS_FOUND, *options.items()], "menu"
        )

    def row(key: str, label: str, help: str) -> Item:
        value = getattr(layout, key)
        return Number(
            f"data.{key}", label, value, writer(key), whole=True, optional=True, help=help
        )

    found = {key: choice(key, *choices) for key, choices in _CHOICES.items()}
    if grid and grid.sheets:
        del found["separator"]
    if sheets := sorted(grid.sheets if grid else filter(None, [layout.sheet])):
        found = {"sheet": choice("sheet", "Sheet", {name: name for name in sheets})} | found
    none = "Numbers that stand for no value, such as -9999"
    return found | {
        "header": row("header", "Header row", "The row with the names; 0 if there is none"),
        "last_row": row("last_row", "Last row", "Rows below it are not read"),
        "missing": Numbers(
            "data.missing", "No value", layout.missing, writer("missing"), help=none
        ),
    }
