"""Data: does it work on my measurements?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dash import html

from estimation import Experiment, InputError
from estimation.layers import Document
from estimation.table import Table

from .figures import over_time
from .figures.run_view import RunView
from .figures.sheet import blank
from .shared import compute
from .shared.controls import Button, Choice, Fixed, Group, Item, data, note
from .shared.scoreboard import lock_outs
from .shared.update import sentence
from .shared.visit import Page, Region, Screen, Visit
from .shared.words import short
from .table import roles
from .table.preview import preview

_GATES = (0.0, 0.99, 0.999, 0.9999)
_MOST_PANELS = 4
_STEPS_WITHOUT_DATA = 100
_PRIVATE = (
    "This browser keeps the file, and the server holds a copy in memory. "
    "A saved experiment carries it; a link does not."
)


class Reading(NamedTuple):
    table: Table | None = None
    error: InputError | None = None


def _reading(experiment: Experiment) -> Reading:
    table = None
    try:
        if experiment.data:
            table = experiment.data.table(None)
            compute.world(experiment)
    except InputError as error:
        return Reading(table, error)
    return Reading(table)


@dataclass
class _Elsewhere(Group):
    """Controls that the toolbar answers for, though they are drawn beside the plot."""

    def render(self) -> Any:
        return None


def _beside(visit: Visit, reading: Reading) -> Group:
    spec = visit.experiment.data
    if spec and spec.upload != "":
        settling = reading.error.key.split(".")[-1] if reading.error else ""
        if reading.error and "set last_row" in reading.error.problem:
            settling = "last_row"
        return Group(roles.controls(visit, reading.table, settling), "roles")
    face = [html.Strong("Choose a file"), html.Span("or drop it here: CSV, TSV or xlsx")]
    drop = Fixed("drop", lambda: html.Button(face, className="drop", **data(open="data")))
    paste = note("Or paste a table, such as cells copied from a spreadsheet:")
    return Group([drop, paste, *roles.paste_box(), note(_PRIVATE)], "roles welcome")


def toolbar(visit: Visit) -> list[Item]:
    experiment, spec = visit.experiment, visit.experiment.data
    name = (spec.name or "The experiment's own data") if spec else "Simulated"
    source: list[Item] = [Fixed(name, lambda: html.Strong(name, title=name))]
    if spec:
        source += [
            Fixed("file", lambda: html.Button("Choose another file", **data(open="data"))),
            Button("Remove", "simulate", help="Go back to simulated measurements"),
            Fixed("model", lambda: html.A("Choose a model", href="/model", **data(page="/model"))),
            Fixed("refusal", lambda: html.Div(className="problem", **data(problem="simulate"))),
        ]
    beside = _Elsewhere([_beside(visit, _reading(experiment))])
    return [Group(source, "source"), _gate(experiment), beside]


def _gate(experiment: Experiment) -> Item:
    """One gate for all filters; each can have its own among its options."""

    def write(document: Document, gate: float | str) -> None:
        for spec in document.get("filters", []) if gate != "own" else ():
            options = spec.pop("options", {})
            options.pop("gate", None)
            if options := options | ({"gate": gate} if gate else {}):
                spec["options"] = options

    gates = {filter.gating.gate for filter in experiment.resolved_filters} or {0.0}
    value: Any = min(gates) if len(gates) == 1 else "own"
    options: list[tuple[Any, str]] = [
        (gate, f"{100 * gate:.10g}%" if gate else "Off") for gate in sorted({*_GATES, *gates})
    ]
    options += [("own", "Each filter's own")] if value == "own" else []
    help = "Rejects a row whose NIS is beyond this χ² probability"
    return Choice("gate", "Outlier gate", value, write, options, "menu", help=help)


def _simulate(experiment: Experiment, document: Document, _: Any) -> None:
    if experiment.model.inputs:
        raise InputError("", "this model reads its inputs from the data; change the model first")
    for key in ("data", "scenario", "preset", "scoring"):
        document.pop(key, None)
    document.setdefault("schedule", {}).setdefault("steps", _STEPS_WITHOUT_DATA)


def screen(visit: Visit) -> Screen:
    experiment, reading = visit.experiment, _reading(visit.experiment)
    beside = _beside(visit, reading)
    shown = Screen(blank(visit.request), aside=Region(beside, beside.render))
    notes, problem = list(reading.table.notes) if reading.table else [], ""
    if reading.error:
        problem = reading.error.problem
        shown.texts = {"hint": "These data cannot be used yet.", "warning": sentence(problem)}
    else:
        notes = list(compute.world(experiment).sample.notes)
        try:
            _draw(visit, shown)
        except InputError as error:  # such as a time between a discrete model's steps
            problem = error.problem
            shown.texts = {
                "hint": "The model does not fit these data.",
                "warning": sentence(problem),
            }
    if experiment.data and experiment.data.upload != "":
        shown.summary = preview(experiment, reading.table, notes, problem)
    return shown


def _draw(visit: Visit, shown: Screen) -> None:
    """Each measurement, with what the filters make of it."""
    experiment, spec = visit.experiment, visit.experiment.model
    world, entries = compute.world(experiment), compute.entries(visit)
    view = RunView(visit, world, entries, f"data {experiment.data and experiment.data.name}")
    measured = [h.strip() for h in spec.measurements.values()]
    view.names = [name for name in spec.states if name in measured][:_MOST_PANELS]
    over_time.states(view)
    del view.sheet.panels[_MOST_PANELS:]
    shown.figure, shown.progress = view.sheet.figure(), compute.progress(entries)

    t = world.sample.timeline.t[: len(view.t) - experiment.schedule.forecast]
    said = ["These measurements are simulated. Bring your own, and the filters will run on those."]
    if experiment.data:
        said = [f"The data run from t = {short(float(t[0]), 10)} to {short(float(t[-1]), 10)}."]
    for entry in entries[:2]:
        if entry.status:
            said.append(f"{entry.filter.label}: {entry.status}")
        elif entry.outcome and not entry.outcome.lock_out:
            said.append(entry.outcome.gate_verdict(view.t))
    if experiment.data and experiment.data.upload and not any(said[1:]):
        said.append("Check which column is which, then choose a model for them.")
    shown.texts = {"hint": " ".join(filter(None, said)), "warning": lock_outs(entries, view.t)}


PAGE = Page("/data", "Data", "My model", toolbar, screen, actions={"simulate": _simulate})
