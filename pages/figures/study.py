"""The Monte Carlo page's views."""

from typing import NamedTuple

import numpy as np

from estimation.analysis.bound import Bound
from estimation.analysis.consistency import Verdict
from estimation.analysis.moments import Interval
from estimation.analysis.ranking import gap, ranking
from estimation.analysis.study import Performance, Study

from ..shared.styles import MEASURED, TRUTH, Style
from . import ranges
from .panel import Panel, literal
from .run_view import RunView

_DOTTED, _DASHED = "2px,3px", "6px,3px"
_DECADES = 1e9  # the most that a logarithmic axis spans


class Shown(NamedTuple):
    performance: Performance
    verdict: Verdict
    style: Style


class Drawing(NamedTuple):
    axes: RunView  # names the axes and sets their ranges as on the Run page
    study: Study
    filters: list[Shown]
    rank: str | None
    bound: Bound | None

    @property
    def names(self) -> list[str]:
        known = self.study.plan.names
        return [name for name in self.axes.names if name in known] or list(known[:3])

    def having(self, name: str) -> list[tuple[Performance, Style]]:
        return [(one, style) for one, _, style in self.filters if name in one.names]


def _key(panel: Panel, name: str, dash: str, width: float) -> None:
    """An entry in the legend for a kind of line that every filter has."""
    line = {"color": MEASURED.colour, "dash": dash, "width": width}
    look = {"mode": "lines", "line": line, "name": name, "legendrank": 2000}
    panel.others.append({"x": [None], "y": [None], **look})


def _positive(panel: Panel, ceiling: float = np.inf) -> None:
    """A logarithmic axis if the curves span a decade. Round-off about zero must not stretch it."""
    if not (bounds := ranges.extent(y[y > 0] for curve in panel.curves for y in curve.ys)):
        return
    high = min(bounds[1], ceiling)
    low = max(bounds[0], high / _DECADES)
    if high < 10 * low:
        panel.y_range = [0.0, 1.08 * high]
        return
    panel.scale = "log"
    panel.y_range = [10.0**end for end in ranges.padded([np.log10(low), np.log10(high)])]


def rms(view: Drawing) -> None:
    t, rows = view.study.t, view.study.plan.rows
    for name in view.names:
        panel = view.axes.panel(view.axes.label(name, "RMS error"))
        if view.bound and name in view.bound.states:
            least = view.bound.sigma(name)[rows]
            stroke = {"color": MEASURED.faint(0.4), "width": 6}
            panel.line(t, least, TRUTH, "Cramér-Rao bound", line=stroke, legendrank=3000)
        for one, style in view.having(name):
            panel.line(t, one.rms_error(name), Style(style.colour), one.label, width=2)
            own = Style(style.colour, _DOTTED)
            panel.line(t, one.sigma(name), own, f"{one.label}'s σ", showlegend=False)
        _key(panel, "its own σ", _DOTTED, 1.6)
        _positive(panel)


def bias(view: Drawing) -> None:
    for name in view.names:
        panel, edges = view.axes.panel(view.axes.label(name, "mean error")), []
        for one, style in view.having(name):
            mean, low, high = one.bias(name)
            panel.band(view.study.t, low, high, style, 0.14)
            panel.line(view.study.t, mean, style, one.label)
            edges.append(np.fmax(abs(low), abs(high)))
        view.axes.centre(panel, edges, [])


def percentiles(view: Drawing) -> None:
    t = view.study.percentile_t
    for name in view.names:
        panel, edges = view.axes.panel(view.axes.label(name, "error")), []
        for one, style in view.having(name):
            p5, p25, p50, p75, p95 = (one.percentile(name, p) for p in (5, 25, 50, 75, 95))
            panel.band(t, p5, p95, style, 0.07)
            panel.band(t, p25, p75, style, 0.16)
            panel.line(t, p50, style, one.label, width=2)
            edges.append(np.fmax(abs(p5), abs(p95)))
        view.axes.centre(panel, edges, [])


def consistency(view: Drawing) -> None:
    t, rows = view.study.t, view.study.plan.rows
    for name in ("nees", "nis"):
        panel = view.axes.panel(f"mean {name.upper()}\nper degree of freedom")
        bands: list[Interval] = []
        sizes = []
        for one, verdict, style in view.filters:
            band: Interval = getattr(one, name)()
            there = ~np.isnan(band.value)
            if not any(np.array_equal(band.low, b.low, equal_nan=True) for b in bands):
                panel.band(t, band.low, band.high, MEASURED, 0.2)
                bands.append(band)
            panel.line(t[there], band.value[there], style, one.label)
            sizes.append(ranges.settled(band.value, 0.98))
            if verdict.excess:
                dof = getattr(one.tally.added.curves, f"{name}_dof").mean
                with np.errstate(all="ignore"):
                    right = 1 + getattr(verdict.excess, name)[rows] / dof
                look = Style(TRUTH.colour, _DASHED)
                label = "A right filter, from this start"
                panel.line(t[there], right[there], look, label, width=1, legendrank=2000)
        # One filter that has diverged must not flatten the band.
        best = min((size for size in sizes if size > 0), default=np.inf)
        _positive(panel, 20 * max(best, 1) if view.axes.range == "converged" else np.inf)


def ranked(view: Drawing) -> None:
    if view.rank is None or not (places := ranking(view.study, view.rank)):
        return
    name, sheet, best = view.rank, view.axes.sheet, places[0].performance.label
    styles = {one.label: style for one, _, style in view.filters}
    sheet.columns, sheet.layout = 2, {"showlegend": False}
    unit = view.axes.label(name, "RMS error").replace("\n", " ")
    cost = sheet.add(unit, "processor time for one run (µs)", heading="Accuracy against cost")
    paired = sheet.add(
        view.axes.label(name, "excess RMS error").replace("\n", " "),
        "filter",
        heading=f"Behind {best}, in the same runs",
        x_range=[-0.5, len(places) - 0.5],
    )
    labels = [place.performance.label for place in places]
    paired.x_axis = {"tickvals": list(range(len(labels))), "ticktext": [*map(literal, labels)]}
    times = [max(1e6 * place.performance.seconds, 1e-3) for place in places]
    cost.x_scale, cost.x_range = "log", [np.log10(min(times)) - 0.35, np.log10(max(times)) + 0.35]
    excesses = [gap(view.study, name, best, label).excess for label in labels]
    for i, (label, place) in enumerate(zip(labels, places, strict=True)):
        _point(cost, times[i], place.rmse, styles[label], label, literal(label))
        _point(paired, i, excesses[i], styles[label], label, "")
    paired.y_range = ranges.padded(ranges.extent([np.array(excesses)]), 0.1)
    if bounds := ranges.extent([np.array([place.rmse for place in places])]):
        cost.y_range = ranges.padded(bounds, 0.1)
        if bounds[1] > 20 * bounds[0] > 0:
            cost.scale, cost.y_range = "log", [bounds[0] / 1.5, bounds[1] * 1.5]


def _point(panel: Panel, x: float, y: Interval, style: Style, name: str, text: str) -> None:
    above, below = np.nan_to_num([y.high - y.value, y.value - y.low], posinf=0).tolist()
    panel.dots(
        np.array([x], float),
        np.array([y.value]),
        style,
        name,
        size=10,
        rising=False,
        mode="markers+text",
        text=[f" {text}"],
        textposition="middle right",
        textfont={"size": 13},
        error_y={"array": [above], "arrayminus": [below], "color": style.colour, "width": 6},
    )
