"""The request cycle: address and edits in, the new address and what changed on the page out."""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any

from estimation import Experiment, InputError, link
from estimation.analysis.scores import window

from . import compute, origin, panel
from .actions import ACTIONS
from .changes import changes
from .controls import Group, Item
from .dialogs import dialog
from .shell import navigation
from .visit import Edit, Page, Region, Request, Visit

OPENING = "scenario=falling-body-drag"


def update(request: Request, pages: Mapping[str, Page]) -> dict[str, Any]:
    page = pages.get(request.path, pages["/"])
    experiment, notice = _from_link(request.query)
    problems = {}
    for edit in request.edits:
        name = edit.name.removesuffix("~")
        try:
            experiment, notice = _edited(Visit(experiment, request), page, edit), ""
            problems[name] = ""
        except InputError as error:
            problems[name] = error.problem[:1].upper() + error.problem[1:] + "."

    visit = Visit(experiment, request)
    side, toolbar, screen = panel.panel(visit), Group(page.toolbar(visit)), page.screen(visit)
    regions = {
        "navigation": navigation(pages, page),
        "panel": Region(side, side.render),
        "toolbar": Region(toolbar, toolbar.render),
        "summary": screen.summary,
        "dialog": dialog(visit),
    }
    # Typesetting loads a large script, so the notes wait until the first figure is up.
    first = not request.shown
    if not first:
        regions["notes"] = screen.notes
    if request.dragging:  # drawing a slider anew would take it from the hand
        regions = {"summary": screen.summary}
    fingerprints = {name: compute.digest(region.key) for name, region in regions.items()}
    return {
        "query": request.query if notice else link.encode(experiment),
        "regions": {
            name: {"fingerprint": fingerprints[name], "children": region.build()}
            for name, region in regions.items()
            if fingerprints[name] != request.shown.get(name)
        },
        "values": {
            widget: value
            for control in (*side.controls(), *toolbar.controls())
            for widget, value in control.shown().items()
        },
        "problems": problems,
        "texts": {
            "notice": notice,
            "hint": origin.hint(experiment),
            "changes": changes(experiment),
            **panel.texts(experiment),
            **screen.texts,
        },
        "figure": screen.figure,
        "progress": screen.progress,
        "again": first or screen.progress is not None,
    }


def _from_link(query: str) -> tuple[Experiment, str]:
    """The link's experiment; or if it is broken, its scenario and a notice that says why."""
    try:
        return opened(query), ""
    except InputError as error:
        notice = f"This link cannot be opened. {error}."
    named = [pair for pair in query.split("&") if pair.startswith(("scenario=", "preset="))]
    for fallback in ("&".join(named), "&".join(named[:1])):
        try:
            return opened(fallback), f"{notice} Showing the scenario without the link's settings."
        except InputError:
            continue
    return opened(OPENING), notice


def opened(query: str) -> Experiment:
    return _runnable(_resolved(query or OPENING))


@lru_cache(256)
def _resolved(query: str) -> Experiment:
    return Experiment.resolve(link.decode(query) or link.decode(OPENING))


def _runnable(experiment: Experiment) -> Experiment:
    window(compute.world(experiment).sample)
    return experiment


def _edited(visit: Visit, page: Page, edit: Edit) -> Experiment:
    document = deepcopy(visit.experiment.document())
    if edit.name in ACTIONS:
        ACTIONS[edit.name](visit.experiment, document, edit.value)
    else:
        everything: Item = Group([panel.panel(visit), *page.toolbar(visit)])
        name = edit.name.removesuffix("~")
        control = next((c for c in everything.controls() if c.name == name), None)
        if control is None:  # an earlier edit has taken the control away
            return visit.experiment
        control.write(document, control.read(edit.name, edit.value))
    return _runnable(Experiment.resolve(document))
