"""The Step page's figure: the beliefs in one state or two, and under them the measurement."""

from typing import Any

import numpy as np

from estimation.analysis import marginal, step_shapes
from estimation.analysis.ellipse import ellipse
from estimation.analysis.step import Step
from estimation.analysis.step_shapes import Points
from estimation.analysis.walk import Walk
from estimation.compiler import Array
from estimation.linalg import deviations, wrapped
from estimation.model import Sensor

from ..shared.styles import MEASURED, TRUTH, Style
from ..shared.words import axis_title, ellipses_heading
from . import ranges
from .panel import Panel
from .sheet import Sheet
from .thinning import packed

_BEFORE, _PRIOR = Style(MEASURED.colour, "2px,2px"), Style("#0072b2", "7px,3px")
_POSTERIOR, _SENSOR, _OWN = Style("#009e73"), Style("#e07b1a"), Style("#882255")
_REACH, _RADIUS = 3.5, 2  # in σ: of the axes, and of the ellipses
_MOST_POINTS, _CELLS = 200, 64
# Powers of ten would hide a step's narrow range; and Plotly takes long to measure each new label.
_TICKS = {"tickformat": ",.10~g", "nticks": 5}


class StepFigure:
    def __init__(self, walk: Walk, found: Step, updated: bool, states: list[int]) -> None:
        self.walk, self.found, self.updated, self.states = walk, found, updated, states
        self.spec = walk.track.filter.spec
        self.equations = walk.job.model.equations
        smoothed = found.last is None
        self.beliefs = [(found.prior, _PRIOR, "Prior")]
        if updated:
            self.beliefs.append(
                (found.posterior, _POSTERIOR, "Smoothed" if smoothed else "Posterior")
            )
        elif not smoothed:
            self.beliefs.insert(0, (found.last, _BEFORE, "Before"))
        self.points = self._points()

    def draw(self, sheet: Sheet, unmoved: Step, measurement: int, truth: list[float]) -> None:
        """The axes hold the unmoved posterior at both stages, so that they jump about less."""
        framed = [belief for belief, *_ in self.beliefs] + [unmoved.posterior]
        bounds = [self._bounds(framed, i) for i in self.states]
        titles = [axis_title(self.spec, self.equations.states[i]) for i in self.states]
        true = self.found.prior.x.copy()
        true[self.states] = truth
        true = self._near(true)[self.states]
        if len(self.states) == 1:
            top = sheet.add("density / its peak", titles[0], x_range=bounds[0], y_range=[0, 1.08])
            self._densities(top, bounds[0])
            top.line(true[[0, 0]], np.array([0, 1.08]), TRUTH, "Truth" * bool(np.isfinite(true[0])))
        else:
            top = sheet.add(titles[1], titles[0], x_range=bounds[0], y_range=bounds[1])
            top.heading = ellipses_heading(_RADIUS)
            self._ellipses(top, bounds)
            if np.isfinite(true).all():
                _marks(top, true[:1], true[1:], TRUTH, "Truth", "star", 11)
        name = self.equations.measurements[measurement]
        self._sensor(sheet.add(axis_title(self.spec, name), titles[0]), bounds[0], measurement)
        top.y_axis["domain"], sheet.panels[1].y_axis["domain"] = [0.45, 1], [0, 0.41]
        for panel in sheet.panels:
            panel.x_axis |= _TICKS
            panel.y_axis |= _TICKS
        above = 92 if top.heading else 72  # for the longest legend, so that the axes stay put
        sheet.layout["margin"] = {"l": 88, "r": 14, "t": above, "b": 42, "autoexpand": False}

    def _near(self, x: Array) -> Array:
        """States, with each angle on the turn that is nearest the prior mean."""
        centre = self.found.prior.x
        return (centre + wrapped((x.T - centre).T, self.equations.state_angles).T).T

    def _bounds(self, beliefs: list[Any], i: int) -> list[float]:
        ends = [
            self._near(b.x)[i] + _REACH * deviations(b.P)[i] * np.array([-1, 1]) for b in beliefs
        ]
        ends += [points.x[i] for points, _, name in self.points if "points" in name]
        return ranges.padded(ranges.extent(ends), 0.02)

    def _points(self) -> list[tuple[Points, Style, str]]:
        """The particles, members or sigma points of this stage."""
        found, drawn = self.found, []
        for belief, style, _ in self.beliefs:
            if sample := step_shapes.samples(belief):
                drawn.append((sample, style, ""))
        sigma = step_shapes.sigma_points(self.walk, found, "h" if self.updated else "f")
        if sigma is not None and self.updated:
            drawn.append((Points(sigma), _OWN, "Sigma points"))
        elif sigma is not None:
            moved = Points(step_shapes.carried(found, sigma))
            drawn += [(Points(sigma), _BEFORE, ""), (moved, _OWN, "Sigma points, moved")]
        return [(_few(p._replace(x=self._near(p.x))), style, name) for p, style, name in drawn]

    def _densities(self, panel: Panel, bounds: list[float]) -> None:
        (i,), grids = self.states, [np.linspace(bounds[0], bounds[1], 201)]
        for belief, style, name in self.beliefs:
            x, density = self._marginal(belief, i)
            height = density / density.max()
            panel.line(x, height, style, name, width=2, rising=False, **_filled(style, "tozeroy"))
            grids.append(x[:: 1 + len(x) // 150])
        x = np.unique(np.concatenate(grids))
        if (height := self._likelihood(x[None])) is not None:
            panel.line(x, height, _SENSOR, "Likelihood", width=2, rising=False)
        for row, (points, style, name) in enumerate(self.points):
            level = np.full(points.x.shape[1], 0.03 + 0.05 * row)
            _marks(panel, points.x[i], level, style, name, size=_sizes(points, name))

    def _marginal(self, belief: Any, i: int) -> marginal.Curve:
        mean, sigma = self._near(belief.x)[i], deviations(belief.P)[i]
        if sample := step_shapes.samples(belief):
            return marginal.of_sample(self._near(sample.x)[i], sample.weights)
        if grid := step_shapes.grid_of(belief):
            return marginal.of_grid(grid, i)
        return marginal.of_gaussian(mean, sigma)

    def _likelihood(self, values: Array) -> Array | None:
        log = step_shapes.log_likelihood(self.found, self.states, values) if self.updated else None
        if log is None or not np.isfinite(log).any():
            return None
        return np.exp(log - np.nanmax(log))

    def _ellipses(self, panel: Panel, bounds: list[list[float]]) -> None:
        pair, found = self.states, self.found
        x, y = (np.linspace(low, high, _CELLS) for low, high in bounds)
        if (height := self._likelihood(np.reshape(np.meshgrid(x, y), (2, -1)))) is not None:
            panel.others.append(
                {
                    "type": "heatmap",
                    "x": packed(x),
                    "y": packed(y),
                    "z": packed(height.reshape(_CELLS, _CELLS), [0, 1]),
                    "zsmooth": "fast",
                    "zmin": 0,
                    "zmax": 1,
                    "colorscale": [[0, _SENSOR.faint(0)], [1, _SENSOR.faint(0.4)]],
                    "showscale": False,
                    "hoverinfo": "skip",
                    "name": "Likelihood",
                }
            )
        for belief, style, name in self.beliefs:
            x, y = ellipse(self._near(belief.x)[pair], belief.P[np.ix_(pair, pair)], _RADIUS)
            panel.line(x, y, style, name, width=2, rising=False, **_filled(style, "toself"))
        x, y = np.array([self._near(belief.x)[pair] for belief, *_ in self.beliefs]).T
        marker = {"color": [style.colour for _, style, _ in self.beliefs], "size": 7}
        panel.line(x, y, MEASURED, "", width=1, rising=False, mode="lines+markers", marker=marker)
        for points, style, name in self.points:
            _marks(
                panel, points.x[pair[0]], points.x[pair[1]], style, name, size=_sizes(points, name)
            )
        if self.updated and found.iterates is not None:
            x, y = self._near(found.iterates)[pair]
            panel.line(x, y, _OWN, "Iterates", width=1, rising=False, mode="lines+markers")

    def _sensor(self, panel: Panel, bounds: list[float], j: int) -> None:
        """h along the first state, the others following it as the prior says they do."""
        found, i = self.found, self.states[0]
        row = found.sensor.row
        whole = Sensor(
            found.sensor.model._replace(anchor=None), row._replace(y=np.zeros(len(row.y)))
        )
        across = np.linspace(bounds[0], bounds[1], 161)
        x, _ = step_shapes.along(found.prior, [i], across[None])
        centre = whole.h(found.prior.x)

        def near(y: Array) -> Array:
            return centre[j] + wrapped((y.T - centre).T, self.equations.measurement_angles)[j]

        panel.line(across, near(whole.h(x)), TRUTH, "h(x)", width=2, rising=False)
        if self.updated and found.sensor.seen[j]:
            y, sigma = np.full(2, near(row.y)), np.sqrt(found.R[j, j])
            panel.band(np.array(bounds), y - sigma, y + sigma, _SENSOR, 0.15)
            panel.line(np.array(bounds), y, _SENSOR, "Measured ± σ", rising=False)
        if self.updated:
            for points, style, name in self.points[:1]:
                size = _sizes(points, name)
                _marks(panel, points.x[i], near(whole.h(points.x)), style, name, size=size)
        panel.y_range = panel.natural_y_range()
        if not self.updated or found.point is None or not {"S", "K"} & found.holds:
            return
        if not self.equations.linear_measurements:
            point = self._near(found.point)
            tangent = near(whole.h(point)) + whole.H(point)[j] @ (x[:, [0, -1]] - point[:, None])
            panel.line(
                across[[0, -1]], tangent, _OWN._replace(dash="7px,3px"), "Tangent", rising=False
            )
        taken = self._near(found.point[:, None] if found.iterates is None else found.iterates)
        name = "" if found.iterates is None else "Iterates"
        _marks(panel, taken[i], near(whole.h(taken)), _OWN, name)


def _few(points: Points) -> Points:
    """Evenly chosen ones, and the heaviest."""
    count = points.x.shape[1]
    if count <= _MOST_POINTS:
        return points
    kept = np.linspace(0, count - 1, _MOST_POINTS).astype(int)
    if points.weights is None:
        return Points(points.x[:, kept])
    kept = np.union1d(kept, points.weights.argpartition(-20)[-20:])
    return Points(points.x[:, kept], points.weights[kept])


def _sizes(points: Points, name: str) -> Any:
    """A particle's area is its weight."""
    if points.weights is None:
        return 7 if name else 4
    area = points.weights / points.weights.sum() * min(16 * len(points.weights), 4000)
    return np.round(np.sqrt(area * min(1, 250 / area.max())), 1).tolist()


def _filled(style: Style, fill: str) -> dict[str, Any]:
    return {"fill": fill, "fillcolor": style.faint(0.1)}


def _marks(
    panel: Panel, x: Array, y: Array, style: Style, name: str, symbol: str = "circle", size: Any = 7
) -> None:
    colour = style.colour if name else style.faint(0.6)
    marker = {"color": colour, "size": size, "symbol": symbol, "line": {"width": 0}}
    panel.line(x, y, style, name, rising=False, mode="markers", marker=marker)
