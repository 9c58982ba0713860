"""The pin: an earlier experiment, kept in `view.pinned` and drawn faintly under this one.

It is run again for whichever page and view is open, so it needs no stored curves.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from estimation import Experiment, InputError, link
from estimation.compiler import nbytes
from estimation.layers import Document
from estimation.scenarios import scenario

from ..figures.panel import Curve, Panel
from ..figures.sheet import Figure
from . import compute
from .cache import Cache
from .changes import changes
from .controls import Button, Group, Item, at
from .styles import MEASURED
from .visit import Page, Request, Screen, Visit

_OPACITY = 0.38
_drawn: Cache[tuple[list[Panel], str]] = Cache(64)


def pinnable(page: Page, settled: Callable[[Screen], Document] = lambda shown: {}) -> Page:
    """`settled` gives keys of the view that the page chose itself, which the pin must follow."""

    def toolbar(visit: Visit) -> list[Item]:
        help = "Keep these curves as a faint reference, then change something and compare"
        pinned = bool(visit.experiment.view.pinned)
        buttons = [Button("Pin again" if pinned else "Pin", "pin", help=help)]
        buttons += [Button("Unpin", "unpin", help="Remove the faint curves")] * pinned
        return [*page.toolbar(visit), Group(buttons, "pins")]

    def screen(visit: Visit) -> Screen:
        shown = page.screen(visit)
        if visit.experiment.view.pinned and isinstance(shown.figure, Figure):
            try:
                _add(page, visit, shown, shown.figure, settled(shown))
            except InputError as error:
                shown.texts["pinned"] = f"The pinned curves cannot be drawn: {error}."
        return shown

    actions = {**page.actions, "pin": _pin, "unpin": _unpin}
    return page._replace(toolbar=toolbar, screen=screen, actions=actions)


def _pin(experiment: Experiment, document: Document, _: Any) -> None:
    kept = {k: v for k, v in link.differences(experiment).items() if k not in ("view", "data")}
    at("view", "pinned")(document, kept | {"seed": experiment.seed})


def _unpin(experiment: Experiment, document: Document, _: Any) -> None:
    document.get("view", {}).pop("pinned", None)


def _pinned(experiment: Experiment, view: Document) -> Experiment:
    """With the present view and the present data, of which a pin holds no copy."""
    own = {key: value for key, value in experiment.view.pinned.items() if key != "data"}
    data = link.differences(experiment).get("data") if experiment.data else None
    return Experiment.resolve(own | {"view": view} | ({"data": data} if data else {}))


def _add(page: Page, visit: Visit, shown: Screen, figure: Figure, settled: Document) -> None:
    experiment, request = visit
    view = experiment.view.model_dump(exclude={"pinned", "played"}, exclude_none=True) | settled
    key = compute.digest((page.path, view, experiment.view.pinned, experiment.data))
    if (found := _drawn.get(key)) is None:
        pinned = _pinned(experiment, view)
        old = page.screen(Visit(pinned, Request(path=request.path, dragging=request.dragging)))
        panels = old.figure.sheet.panels if isinstance(old.figure, Figure) else []
        found = panels, _words(pinned)
        if old.progress is not None:
            shown.progress = min(old.progress, 1.0 if shown.progress is None else shown.progress)
        elif not request.dragging:  # when slow filters are left out
            _drawn.put(key, found, nbytes([(c.x, c.ys) for p in panels for c in p.curves]))
    alike = defaultdict(list)
    for panel in found[0]:
        alike[_kind(panel)].append(panel)
    sheet, laid = figure.sheet, False
    for i, panel in enumerate(sheet.panels):
        if alike[_kind(panel)] and (under := alike[_kind(panel)].pop(0)).curves:
            sheet.panels[i] = _laid_over(panel, under, named=not laid)
            laid = True
    shown.figure = sheet.figure()
    shown.texts["pinned"] = found[1] + ("" if laid else " This view has none of its curves.")


def _words(pinned: Experiment) -> str:
    if not pinned.scenario:
        return "Pinned: this model with earlier settings."
    preset = scenario(pinned.scenario).preset(pinned.preset).title
    changed = changes(pinned).partition(": ")[2]
    return f"Pinned: {preset}, " + (f"with {changed}." if changed else "as the preset.")


def _kind(panel: Panel) -> tuple[str, ...]:
    return panel.y_title, panel.x_title, panel.heading, panel.scale, panel.x_scale


def _laid_over(panel: Panel, under: Panel, *, named: bool) -> Panel:
    """The range is wide enough for both, so that neither is judged on the other's scale."""
    faint = {"opacity": _OPACITY, "fill": "none", "hoverinfo": "skip", "showlegend": False}
    curves = [curve._replace(name="", look=curve.look | faint) for curve in under.curves]
    both = replace(panel, curves=[*curves, *panel.curves])
    if panel.y_range and under.y_range:
        ends = [*panel.y_range, *under.y_range]
        both.y_range = [min(ends), max(ends)]
    if named:  # an entry for the legend
        nothing = np.full(1, np.nan)
        look = {"mode": "lines", "line": {"color": MEASURED.faint(0.6), "width": 1.6}}
        both.curves.append(Curve(nothing, (nothing,), MEASURED, "Pinned (faint)", look, None))
    return both
