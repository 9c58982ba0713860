"""Tune: which Q and R do the data support?"""

from typing import Any

from estimation import Experiment, InputError
from estimation.layers import Document

from ..figures.sheet import Sheet
from ..shared.controls import Button, Choice, Group, Item, Number, at, number
from ..shared.notes import notes
from ..shared.visit import Page, Screen, Visit
from . import fitting, surface
from .plan import Axis, Plan

_SCORES = [("likelihood", "Likelihood"), ("rmse", "RMSE"), ("nees", "NEES")]


def objection(experiment: Experiment) -> str | None:
    return None if experiment.filters else "Tick a filter to tune it."


def toolbar(visit: Visit) -> list[Item]:
    plan, view = Plan(visit.experiment), visit.experiment.view.tune
    no_truth = {} if plan.known else dict.fromkeys(("rmse", "nees"), "These data have no truth")
    write = at("view", "tune", "score")
    items: list[Item] = [Choice("score", "Score", plan.score, write, _SCORES, disabled=no_truth)]
    if plan.score == "rmse":
        names = list(plan.known.items())
        items.append(Choice("state", "Of", plan.state, at("view", "tune", "state"), names, "menu"))
    if plan.score != "likelihood" and not visit.experiment.data:
        items.append(
            Number("sweep.runs", "Runs", view.runs, at("view", "tune", "runs"), whole=True)
        )
    if view.fit == "running":
        items.append(Button("Cancel the fit", "cancel-fit"))
    else:
        help = "By maximum likelihood, for every variance; the sliders then move"
        items.append(Group([Button("Fit Q and R", "fit", help=help)], "primary"))
    axes = [
        _axis(plan, side, axis) for side, axis in zip(("across", "up"), plan.sides, strict=True)
    ]
    return [*items, Group(axes, "sweep-axes")]


def _axis(plan: Plan, side: str, axis: Axis | None) -> Item:
    others = [other.name for other in plan.axes if other is not axis]
    options = [(name, label) for name, label in plan.labels.items() if name not in others]

    def choose(document: Document, name: str) -> None:
        at("view", "tune", side)(document, {"setting": name})

    if side == "up":
        options.insert(0, ("", "Nothing"))
    chosen = axis.name if axis else ""
    items: list[Item] = [Choice(side, side.capitalize(), chosen, choose, options, "menu")]

    def end(axis: Axis, key: str, label: str) -> Item:
        def write(document: Document, value: float | None) -> None:
            ends = {"low": axis.given.low, "high": axis.given.high, key: value}
            at("view", "tune", side)(document, {"setting": axis.name, **ends})

        help = "Empty it for the usual range"
        return Number(f"{side}.{key}", label, getattr(axis, key), write, optional=True, help=help)

    return Group(items + ([end(axis, "low", "from"), end(axis, "high", "to")] if axis else []))


def screen(visit: Visit) -> Screen:
    plan = Plan(visit.experiment)
    fit = fitting.state(plan, visit.request)
    found = surface.compute(plan, visit.request, patient=fit.progress is None)
    frame = (plan.score, plan.state, [(axis.name, axis.low, axis.high) for axis in plan.axes])
    sheet = Sheet(visit.request, frame)
    hint = surface.draw(sheet, plan, found, fit.fit)
    aside, fitted = fitting.table(plan, fit)
    below, texts = notes(visit.experiment)
    texts |= fitted | {"hint": hint}
    progress = found.progress if fit.progress is None else fit.progress
    return Screen(sheet.figure(), aside=aside, notes=below, texts=texts, progress=progress)


def _click(experiment: Experiment, document: Document, point: Any) -> None:
    if not isinstance(point, dict):
        raise InputError("", "a click needs a point")
    if experiment.filters:
        plan = Plan(experiment)
        values = [float(f"{number(point.get(key)):.4g}") for key in "xy"[: len(plan.axes)]]
        plan.move_to(document, values)


_ACTIONS = {"click": _click, "fit": fitting.begin, "cancel-fit": fitting.cancel}
PAGE = Page("/tune", "Tune", "Evaluate", toolbar, screen, objection, _ACTIONS)
