"""Density: how far is the Gaussian from the exact posterior?"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dash import html

from estimation import Experiment, limits
from estimation.analysis import densities as library
from estimation.analysis.densities import Densities, densities, distance, exact_filter
from estimation.analysis.walk import without_measurements
from estimation.compiler import nbytes
from estimation.density.forward import noise_varies
from estimation.experiment import Filter
from estimation.layers import Document
from estimation.method import Family
from estimation.model.stratonovich import stratonovich

from .figures import density_view
from .figures.density_view import EXACT, Compared, Scene
from .figures.sheet import Sheet, blank
from .shared import compute, player
from .shared.controls import Choice, Item, at, live
from .shared.kept import Kept
from .shared.notes import notes
from .shared.scoreboard import swatch
from .shared.styles import Style, nth, styles
from .shared.visit import Page, Region, Screen, Visit
from .shared.words import failed, short, title

_MOST_SLICES, _PATHS = 120, 12
_CALCULI = {"ito": "Itô", "stratonovich": "Stratonovich"}
_OTHER_CALCULUS = Style(nth(6).colour, "9px,2px,2px,2px")
_COLUMNS = {
    "Mean": "At this time",
    "Mode": "Where the density is highest",
    "σ": "At this time",
    "Mean off by": "Its mean less the exact one, in the exact σ",
    "Distance": "The largest error in the probability that the state is below some value",
    "Mean distance": "Over the run",
}
_runs: Kept[Densities] = Kept(192, lambda run: _size(run) + nbytes(run.track.record))
_scenes: Kept[Scene] = Kept(64, lambda scene: sum(map(_size, scene.filters)))


class Setting(NamedTuple):
    """The view's settings, made to fit the experiment."""

    exact: Filter
    world: compute.World
    state: str
    rows: range
    position: int  # among those rows, from 1

    @property
    def predicting(self) -> bool:
        return bool(np.isnan(self.world.sample.y).all())

    @property
    def two_calculi(self) -> bool:
        return self.exact.model.equations.continuous and noise_varies(self.exact.model)


def objection(experiment: Experiment) -> str | None:
    if reason := exact_filter(experiment).objection:
        return f"There is no exact density here: {reason}. Try the scalar Riccati system."
    if (steps := len(compute.world(experiment).sample.timeline.t)) > limits.DENSITY_STEPS:
        return f"{steps:,} steps are too many here; this page takes {limits.DENSITY_STEPS:,}."
    return None


def setting_of(experiment: Experiment) -> Setting:
    view = experiment.view.density
    exact, world = exact_filter(experiment), compute.world(experiment)
    if view.alone:
        world = world._replace(key=f"{world.key} alone", sample=without_measurements(world.sample))
    states, count = exact.model.equations.states, len(world.sample.timeline.t)
    stride = -(-count // _MOST_SLICES)
    rows = range((count - 1) % stride, count, stride)
    found = Setting(exact, world, view.state if view.state in states else states[0], rows, 1)
    wanted = view.number or (count if found.predicting else 1)
    return found._replace(position=min(int(np.searchsorted(rows, wanted - 1)) + 1, len(rows)))


def _player(setting: Setting) -> player.Player:
    def write(document: Document, position: int) -> None:
        at("view", "density", "number")(document, setting.rows[position - 1] + 1)

    return player.Player(player.NAME, "Time", setting.position, write, len(setting.rows))


def toolbar(visit: Visit) -> list[Item]:
    view, setting = visit.experiment.view.density, setting_of(visit.experiment)
    items: list[Item] = [_player(setting)]

    def add(key: str, label: str, value: Any, options: Sequence[tuple[Any, str]]) -> None:
        items.append(Choice(f"density.{key}", label, value, at("view", "density", key), options))

    if len(states := setting.exact.model.equations.states) > 1:
        add("state", "State", setting.state, [(n, title(setting.exact.spec, n)) for n in states])
    if setting.two_calculi:
        add("calculus", "Calculus", view.calculus, list(_CALCULI.items()))
    if view.alone or not setting.predicting:
        add("alone", "Measurements", view.alone, [(False, "Filtering"), (True, "Prediction alone")])
    return items


def _filters(experiment: Experiment, setting: Setting) -> list[tuple[Filter, Style]]:
    """The exact filter, then those that estimate the same thing from the same data."""
    exact, ticked = setting.exact, experiment.resolved_filters
    others = [
        (filter, style)
        for filter, style in zip(ticked, styles(ticked), strict=True)
        if filter is not exact and not left_out(filter, setting.state)
    ]
    if not setting.two_calculi:
        return [(exact, EXACT), *others]
    both = [
        exact._replace(label=_CALCULI["ito"]),
        exact._replace(label=_CALCULI["stratonovich"], model=stratonovich(exact.model)),
    ]
    if experiment.view.density.calculus == "stratonovich":
        both.reverse()
    return [(both[0], EXACT), (both[1], _OTHER_CALCULUS), *others]


def left_out(filter: Filter, state: str) -> str:
    if filter.method.family is Family.SMOOTHER:
        return "a smoother also uses later measurements"
    return filter.objection or (
        "" if state in filter.model.equations.states else f"it has no {state}"
    )


def _size(found: Densities | Compared) -> int:
    curves = [s.curve for s in found.slices.values() if s.curve]
    return nbytes(curves)


def _scene(setting: Setting, filters: list[tuple[Filter, Style]], runs: list[Densities]) -> Scene:
    (exact, _), sample, right = filters[0], setting.world.sample, runs[0].slices
    compared = []
    for (filter, style), run in zip(filters, runs, strict=True):
        apart = {k: distance(s, right[k]) for k, s in run.slices.items() if k in right}
        compared.append(Compared(filter.label, style, run.slices, apart, failed(run.track)))

    states, unknown = exact.model.equations.states, np.full(sample.y.shape[:2], np.nan)
    truth = np.column_stack([setting.world.truths.get(name, unknown)[0] for name in states])
    i, paths, curvature = states.index(setting.state), None, {}
    if setting.predicting:
        paths = library.sample_paths(exact, sample, _PATHS)[:, i]
    else:
        curvature["the prior mean"] = library.nonlinearity(runs[0].track, sample)
        if np.isfinite(truth).all(axis=1).any():
            curvature["the truth"] = library.nonlinearity(runs[0].track, sample, truth)
    modes = np.array([right[row].mode if row in right else np.nan for row in setting.rows])
    heat = density_view.heat_map(right, setting.rows)
    return Scene(
        sample.timeline.t, setting.rows, compared, *heat, modes, truth[:, i], paths, curvature
    )


def screen(visit: Visit) -> Screen:
    experiment, request = visit
    setting = setting_of(experiment)
    exact, world, state, rows, position = setting
    filters, row = _filters(experiment, setting), rows[position - 1]
    below, texts = notes(experiment)
    texts |= _player(setting).texts(f"t = {short(float(world.sample.timeline.t[row]), 6)}")

    def waiting(what: str, share: float) -> Screen:
        hint = {"hint": f"{what}… {share:.0%}"}
        return Screen(blank(request), notes=below, texts=texts | hint, progress=share)

    keys, runs = [], []
    for filter, _ in filters:
        keys.append(("density", compute.run_key(filter, world), filter.model.equations, state))
        run, share = _runs.obtain(keys[-1], partial(densities, filter, world.sample, state, rows))
        if run is None:
            return waiting(f"Computing the density of {filter.label}", share or 0.0)
        runs.append(run)
    key = (tuple(keys), tuple((filter.label, style) for filter, style in filters))
    scene, _ = _scenes.obtain(key, partial(_scene, setting, filters, runs))
    if scene is None:
        return waiting("Comparing the densities", 1.0)

    frame = (experiment.scenario, experiment.preset, "density", state, setting.predicting, row)
    sheet = Sheet(request, frame)
    density_view.draw(sheet, scene, row, exact.spec, state)
    gone = [(f.label, why) for f in experiment.resolved_filters if (why := left_out(f, state))]
    texts |= _cells(scene, row) | {"hint": _verdict(scene, row)}
    texts["density.left"] = " ".join(f"{label} is left out: {why}." for label, why in gone)
    named = [(f.label, f.style) for f in scene.filters]
    return Screen(sheet.figure(), Region(named, partial(_table, named)), notes=below, texts=texts)


def _place(value: float, sigma: float, digits: int) -> str:
    """What is left of a zero by quadrature is written as 0."""
    return short(0.0 if abs(value) < 1e-6 * sigma else value, digits)


def _verdict(scene: Scene, row: int) -> str:
    exact, *others = scene.filters
    if row not in exact.slices:
        return f"There is no exact density at this time. {exact.failure}"
    right, near = exact.slices[row], [f for f in others if row in f.distances]
    mean, mode = (_place(value, right.sigma, 5) for value in (right.mean, right.mode))
    verdict = f"The exact mean is {mean} and the mode {mode}."
    if not near:
        return f"{verdict} Tick a filter to compare it with this density."
    worst = max(near, key=lambda f: f.distances[row])
    if worst.distances[row] < 0.001:
        return f"{verdict} No filter gets a cumulative probability wrong by as much as 0.001."
    apart = f"at a distance of {worst.distances[row]:.3f}"
    return f"{verdict} {worst.label} is furthest from this density, {apart}."


def _cells(scene: Scene, row: int) -> dict[str, str]:
    texts: dict[str, str] = {}
    right = scene.filters[0].slices.get(row)
    for i, (_, _, slices, distances, failure) in enumerate(scene.filters):
        cells = ["–"] * len(_COLUMNS)
        if found := slices.get(row):
            cells[:3] = (
                *(_place(x, found.sigma, 6) for x in (found.mean, found.mode)),
                short(found.sigma),
            )
        if i and found and right:
            off = (found.mean - right.mean) / right.sigma if right.sigma else None
            cells[3] = "–" if off is None else f"{off:z,.2f}σ".replace("-", "−")
            cells[4] = f"{distances[row]:.3f}"
        if i and distances:
            cells[5] = f"{np.mean(list(distances.values())):.3f}"
        texts |= {f"density.{i}.{j}": cell for j, cell in enumerate([*cells, failure])}
    return texts


def _table(named: list[tuple[str, Style]]) -> Any:
    def line(i: int, label: str, style: Style) -> Any:
        cells = [live(f"density.{i}.{j}", "", html.Td) for j in range(len(_COLUMNS))]
        status = html.Td(live(f"density.{i}.{len(cells)}", "status"), className="words")
        return html.Tr([html.Th([swatch(style), label], scope="row"), *cells, status])

    head = [html.Th(name, title=help) for name, help in _COLUMNS.items()]
    head = [html.Th("Filter"), *head, html.Th(html.Span("Status", className="unseen"))]
    body = html.Tbody([line(i, *both) for i, both in enumerate(named)])
    table = html.Table([html.Thead(html.Tr(head)), body], className="scores")
    return [table, live("density.left", "note", html.P)]


PAGE = Page("/density", "Density", "Workbench", toolbar, screen, objection)
