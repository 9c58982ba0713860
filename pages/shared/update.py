"""The request cycle: address and edits in, the new address and what changed on the page out."""

from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any

import numpy as np

from estimation import Experiment, InputError, link

from ..figures.sheet import blank
from ..teaching import saving, strip
from ..teaching.focus import side_panel
from ..teaching.place import Place, split
from . import compute, origin, panel, slow, uploads
from .actions import ACTIONS
from .changes import changes
from .controls import Control, Group, Item
from .dialogs import dialog
from .shell import navigation
from .visit import Edit, Page, Region, Request, Screen, Visit

OPENING = "scenario=falling-body-drag"


@slow.answering()
@np.errstate(all="ignore")  # a filter that has run away overflows, and is drawn all the same
def update(request: Request, pages: Mapping[str, Page]) -> dict[str, Any]:
    page = pages.get(request.path, pages["/"])
    experiment, notice = from_link(request.query)
    place = None if notice else split(request.query)[0]
    problems, later = {}, []
    for edit in request.edits:
        name = edit.name.removesuffix("~")
        try:
            if name != strip.MOVE:
                experiment, notice = _edited(Visit(experiment, request), page, edit, place), ""
            elif place:
                place, afresh = place.moved(edit.value)
                if place and afresh:
                    experiment, page = showable(place.experiment), pages[place.path]
            problems[name] = ""
        except InputError as error:
            problems[name] = sentence(error.problem)
        except slow.UnfinishedError:
            later.append(edit.name)
    query = place.query_with(experiment) if place else link.encode(experiment)
    place = None if page.path == strip.SHELF else place

    visit = Visit(experiment, request)
    side, (toolbar, screen) = side_panel(visit, place), _page(visit, page, place)
    saved = saving.DIALOG in request.opened
    regions = {
        "navigation": navigation(pages, page, experiment),
        "lesson": strip.strip(place),
        "panel": Region(side, side.render),
        "toolbar": Region(toolbar, toolbar.render),
        "summary": screen.summary,
        "aside": screen.aside,
        "dialog": saving.dialog(experiment, page.path, place)
        if saved
        else dialog(visit, f"{page.path}?{query}"),
    }
    # Typesetting loads a large script, so the notes wait until the first figure is up.
    first = not request.shown
    if not first:
        regions["notes"] = screen.notes
    if request.dragging:  # drawing a slider anew would take it from the hand
        regions = {"summary": screen.summary, "aside": screen.aside}
    fingerprints = {name: compute.digest(region.key) for name, region in regions.items()}
    return {
        "path": page.path,
        "query": request.query if notice else query,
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
        "later": later,  # the edits that the browser is to send again
        "texts": {
            "notice": notice,
            "hint": origin.hint(experiment),
            "changes": changes(experiment),
            **panel.texts(experiment),
            **strip.texts(place, page.path, query),
            **screen.texts,
        },
        "figure": screen.figure,
        "progress": screen.progress,
        "work": screen.work,
        "again": first or bool(later) or screen.progress is not None,
    }


def _page(visit: Visit, page: Page, place: Place | None) -> tuple[Item, Screen]:
    if place and place.asking:
        return Group([]), strip.question(place, visit.request)
    reason, toolbar = page.reason(visit.experiment), []
    if reason is None:
        try:
            toolbar = page.toolbar(visit)
            return Group(toolbar), page.screen(visit)
        except slow.UnfinishedError as unfinished:
            texts = {"hint": unfinished.words}
            return Group(toolbar), Screen(
                blank(visit.request), texts=texts, progress=unfinished.share
            )
        except InputError as error:
            reason = sentence(error.problem)
            if error.key.startswith("data") and "Data page" not in reason:
                reason += " See the Data page."
    return Group(toolbar), Screen(blank(visit.request), texts={"hint": reason})


def sentence(clause: str) -> str:
    first = clause.split(" ")[0]
    start = clause[:1].upper() if first.isalpha() and first.isascii() else clause[:1]
    return start + clause[1:] + ("" if clause.endswith((".", "?")) else ".")


def from_link(query: str) -> tuple[Experiment, str]:
    """The link's experiment; or if it is broken, its scenario and a notice that says why."""
    try:
        return opened(query), ""
    except InputError as error:
        notice = f"This link cannot be opened: {error}"
        notice = sentence(notice)
    named = [pair for pair in query.split("&") if pair.startswith(("scenario=", "preset="))]
    for fallback in ("&".join(named), "&".join(named[:1])):
        try:
            return opened(fallback), f"{notice} Showing the scenario without the link's settings."
        except InputError:
            continue
    return opened(OPENING), notice


def opened(query: str) -> Experiment:
    place, rest = split(query)
    return showable(place.experiment if place and not link.decode(rest) else _resolved(rest))


@lru_cache(256)
def _resolved(query: str) -> Experiment:
    return Experiment.resolve(link.decode(query) or link.decode(OPENING))


def runnable(experiment: Experiment) -> Experiment:
    uploads.check_unlocked(experiment)
    compute.check(experiment)
    return experiment


def showable(experiment: Experiment) -> Experiment:
    """An upload may be absent or need a key settled, which the user does on the Data page."""
    try:
        return runnable(experiment)
    except InputError as error:
        uploaded = experiment.data and experiment.data.upload is not None
        if uploaded and error.key.startswith(("data", "schedule.start")):
            return experiment
        raise


def _edited(visit: Visit, page: Page, edit: Edit, place: Place | None) -> Experiment:
    document = deepcopy(visit.experiment.document())
    if action := page.actions.get(edit.name, ACTIONS.get(edit.name)):
        action(visit.experiment, document, edit.value)
    else:
        name = edit.name.removesuffix("~")
        control = beside = _control(side_panel(visit, place), name)
        if control is None and not page.reason(visit.experiment):
            control = _control(Group(page.toolbar(visit)), name)
        if control is None:  # an earlier edit has taken the control away
            return visit.experiment
        control.write(document, control.read(edit.name, edit.value))
        if beside is not None:
            origin.remember(visit.experiment, document)
    return showable(Experiment.resolve(document))


def _control(item: Item, name: str) -> Control | None:
    return next((control for control in item.controls() if control.name == name), None)
