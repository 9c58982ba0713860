"""The Density page's figure: the exact density through time, one slice, and two measures."""

from typing import NamedTuple

import numpy as np

from estimation.analysis.densities import Slice
from estimation.compiler import Array
from estimation.model.spec import ModelSpec

from ..shared.styles import MEASURED, TRUTH, Style
from ..shared.words import axis_title, short, with_unit
from . import ranges
from .panel import Panel
from .sheet import Sheet
from .thinning import packed

EXACT = Style("#332288")
_MODE, _PATH = Style(EXACT.colour, "2px,2px"), Style("#566270")
_CELLS = 120


class Compared(NamedTuple):
    """One filter's slices by row, and their distances from the exact ones."""

    label: str
    style: Style
    slices: dict[int, Slice]
    distances: dict[int, float]
    failure: str


class Scene(NamedTuple):
    """All that does not depend on the time chosen. The first of `filters` is the exact one."""

    t: Array
    rows: range
    filters: list[Compared]
    edges: Array  # of the heat map's cells
    heat: Array  # (cell, column)
    modes: Array
    truth: Array
    paths: Array | None  # (row, path), if nothing is measured
    nonlinearity: dict[str, Array]  # by where h″ is taken


def heat_map(slices: dict[int, Slice], rows: range) -> tuple[Array, Array]:
    """The probability of each cell, over its column's largest: no peak falls between cells."""
    low, high = ranges.padded(ranges.extent(map(_bulk, slices.values())))
    edges = np.linspace(low, high, _CELLS + 1)
    heat = np.full((_CELLS, len(rows)), np.nan)
    for column, row in enumerate(rows):
        if row in slices:
            shares = np.diff(slices[row].below(edges))
            heat[:, column] = shares / (shares.max() or 1.0)
    return edges, heat


def _bulk(found: Slice) -> Array:
    """Where the density is high enough to see."""
    x, density = found.density()
    return x[density >= 0.005 * density.max()][[0, -1]]


def draw(sheet: Sheet, scene: Scene, row: int, spec: ModelSpec, state: str) -> None:
    time, name, t = axis_title(spec, "t"), axis_title(spec, state), scene.t[scene.rows]
    span = ranges.padded([t[0], t[-1]], 0.5 / max(len(t) - 1, 1))
    heading = f"{scene.filters[0].label} density, each time scaled to its peak"
    _history(sheet.add(name, time, x_range=span, heading=heading), scene)

    heading = "Distance: the largest error in a cumulative probability"
    panel = sheet.add("distance", time, heading=heading)
    for label, style, _, distances, _ in scene.filters[1:]:
        _series(panel, scene, distances, style, label)
    panel.y_range = [
        0,
        1.08 * max([0.01, *[d for f in scene.filters for d in f.distances.values()]]),
    ]

    unit = spec.units.get(state)
    density = with_unit("density", unit and f"per {unit}")
    _slice(sheet.add(density, name, heading=f"At t = {short(scene.t[row], 6)}"), scene, row)
    if scene.paths is None:
        _nonlinearity(sheet.add("P² h″² / R", time), scene)
    else:
        panel = sheet.add(with_unit("σ", unit), time, heading="Spread of the prediction")
        for label, style, slices, *_ in scene.filters:
            _series(panel, scene, {k: s.sigma for k, s in slices.items()}, style, label)

    sheet.columns = 2
    for panel, domain in zip(sheet.panels, ([0.44, 1], [0, 0.27]) * 2, strict=True):
        panel.y_axis["domain"] = domain
    now = {"type": "line", "x0": scene.t[row], "x1": scene.t[row], "y0": 0, "y1": 1}
    line = {"color": TRUTH.colour, "width": 1, "dash": "dot"}
    sheet.layout["shapes"] = [
        now | {"xref": f"x{n}", "yref": f"y{n} domain", "line": line} for n in ("", "2", "4")
    ]


def _series(panel: Panel, scene: Scene, values: dict[int, float], style: Style, name: str) -> None:
    y = np.array([values.get(row, np.nan) for row in scene.rows])
    panel.line(scene.t[scene.rows], y, style, name)


def _history(panel: Panel, scene: Scene) -> None:
    t, edges = scene.t[scene.rows], scene.edges
    last = np.append(np.diff(t) > 0, True)  # of the updates at one time
    panel.y_range = [edges[0], edges[-1]]
    panel.others.append(
        {
            "type": "heatmap",
            "x": packed(t[last]),
            "y0": float(edges[:2].mean()),
            "dy": float(edges[1] - edges[0]),
            "z": packed(scene.heat[:, last], [0, 1]),
            "zmin": 0,
            "zmax": 1,
            "colorscale": [[0, EXACT.faint(0)], [1, EXACT.faint(0.5)]],
            "showscale": False,
            "hoverinfo": "x+y",
        }
    )
    if scene.paths is not None:  # one trace, with a break after each path
        paths = np.pad(scene.paths, ((0, 1), (0, 0)), constant_values=np.nan)
        x = np.tile(np.append(scene.t, np.nan), paths.shape[1])
        look = {"opacity": 0.55, "hoverinfo": "skip"}
        panel.line(x, paths.T.ravel(), _PATH, "Sample paths", width=0.8, rising=False, **look)
    elif not np.isnan(scene.truth).all():
        panel.line(scene.t, scene.truth, TRUTH, "Truth", width=2.2)
    for label, style, slices, *_ in scene.filters:
        _series(panel, scene, {row: s.mean for row, s in slices.items()}, style, label)
    panel.dots(t, scene.modes, _MODE, "Mode", size=5 if len(t) <= 60 else 3)


def _slice(panel: Panel, scene: Scene, row: int) -> None:
    """The axes suit the exact density, and take in filters near it. The rest get an arrow."""
    here = [(f, f.slices[row]) for f in scene.filters if row in f.slices]
    if not here:
        return
    first, peaks = here[0][1], []
    panel.x_range = ranges.padded(ranges.near([_bulk(first)], [_bulk(s) for _, s in here]))
    left, right = panel.x_range
    for compared, found in here:
        x, density = found.density()
        peaks.append(density[(left <= x) & (x <= right)].max(initial=0) if found.sigma else np.nan)
        if found.mean < left or found.mean > right:
            edge, side = (left, "left") if found.mean < left else (right, "right")
            words = f"{compared.label} at {short(found.mean, 4)}"
            panel.mark(edge, compared.style, words, f"triangle-{side}")
        look = {"fill": "tozeroy", "fillcolor": EXACT.faint(0.15)} if found is first else {}
        panel.line(x, density, compared.style, compared.label, width=2, rising=False, **look)
    top = 1.08 * max([peak for peak in peaks if peak < 3 * peaks[0]], default=1.0)
    panel.y_range = [0, top]
    for value, style in ((first.mean, EXACT), (first.mode, _MODE)):
        panel.line(np.full(2, value), np.array([0, top]), style, "", width=1.2, rising=False)
    if scene.paths is None and np.isfinite(scene.truth[row]):
        marker = {"symbol": "triangle-up", "size": 12, "color": TRUTH.colour}
        panel.dots(scene.truth[[row]], np.zeros(1), TRUTH, "Truth", rising=False, marker=marker)


def _nonlinearity(panel: Panel, scene: Scene) -> None:
    if not any((values > 0).any() for values in scene.nonlinearity.values()):
        panel.heading, panel.y_range = "Nonlinearity (9.45): h has no curvature", [-0.1, 1]
    else:
        panel.heading, panel.scale = "Nonlinearity (9.45): it matters from 1", "log"
        panel.line(scene.t[[0, -1]], np.ones(2), MEASURED, "", width=1)
    looks = (Style(TRUTH.colour, "7px,3px"), Style(MEASURED.colour, "2px,2px"))
    for (where, values), style in zip(scene.nonlinearity.items(), looks, strict=False):
        panel.line(scene.t, values, style, f"h″ at {where}", connectgaps=True)
