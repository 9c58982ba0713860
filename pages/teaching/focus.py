"""The side panel in a lesson: only the controls that matter, and a way to the rest."""

from functools import partial
from itertools import groupby

from dash import html

from estimation import Experiment
from estimation.lessons.spec import control_keys

from ..shared import panel
from ..shared.controls import Button, Fixed, Group, Item, fold, heading
from ..shared.tuning import SYMBOLS
from ..shared.visit import Visit
from .place import Place
from .strip import prose

EVERYTHING = "All controls"


def side_panel(visit: Visit, place: Place | None) -> Item:
    if place is None:
        return panel.panel(visit)
    experiment, opened = visit.experiment, visit.request.opened
    switch = fold(EVERYTHING, opened, list)
    if EVERYTHING in opened:
        return Group([switch, *panel.panel(visit).items])
    known = control_keys(experiment)  # a what-if may have taken a filter away
    keys = [key for key in dict.fromkeys(place.step.controls) if key in known]
    sections: list[Item] = []
    for owner, own in groupby(keys, partial(_owner, experiment)):
        items = [item for key in own for item in _controls(experiment, key)]
        sections.append(Group([heading(owner), *items] if owner else items, "section"))
    if (ask := place.step.ask) and not place.asking:
        asked = Fixed(ask, lambda: html.Div(prose(ask), className="asked"))
        sections.append(Group([heading("The question"), asked], "section"))
    return Group([switch, *sections], "focused")


def _owner(experiment: Experiment, key: str) -> str:
    section, *rest = key.split(".")
    if section == "filters" and rest:
        return experiment.resolved_filters[int(rest[0]) - 1].label
    return {"assumed": "What the filters believe", "model": "The true world"}.get(section, "")


def _controls(experiment: Experiment, key: str) -> list[Item]:
    match key.split("."):
        case ["filters"]:
            return panel.filter_ticks(experiment)
        case ["seed"]:
            return [Group([panel.seed(experiment), Button("New noise", "reseed")], "row")]
        case ["schedule", _]:
            return _named(panel.schedule(experiment), key)
        case ["filters", number, "options", name]:
            i = int(number) - 1
            return _named(panel.options_of(experiment, i), f"filters.{i}.options.{name}")
        case ["filters", number, *rest]:
            tuned = panel.tuned_beliefs(experiment, int(number))
        case ["model", *rest]:
            tuned = panel.tuned_world(experiment)
        case [_, *rest]:
            tuned = panel.tuned_beliefs(experiment, 0)
    if rest[0] in SYMBOLS:
        return [tuned.overall(rest[0]), *tuned.entries(rest[0])]
    if rest[0] == "parameters":
        return _named(tuned.parameters(panel.usual_parameters(experiment)), tuned.name(*rest))
    return tuned.vector(rest[0])


def _named(items: list[Item], name: str) -> list[Item]:
    return [control for control in Group(items).controls() if control.name == name]
