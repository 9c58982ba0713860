"""The Run page's views against time."""

import numpy as np

from estimation.analysis.divergence import rss_over_rms
from estimation.compiler import Array
from estimation.linalg import deviations
from estimation.tracks import seen_by

from ..shared.styles import MEASURED, REJECTED, TRUTH
from ..shared.words import gain_title
from . import ranges
from .drawn import Drawn
from .panel import Panel
from .run_view import RunView

_MOST_MEASUREMENTS = 4  # panels of them, beside the states
_OUTAGE = 4  # usual intervals between measurements
_FEW = 40  # up to this many rows, each update gets a dot


def _curve(view: RunView, panel: Panel, drawn: Drawn, t: Array, y: Array, after: Array) -> None:
    """A filter's line, with its values after each update as dots if they are few."""
    panel.line(t, y, drawn.style, drawn.name)
    if len(view.t) <= _FEW:
        panel.dots(view.t, after, drawn.style, "", size=6)


def _crosses(view: RunView, panel: Panel, y: Array, rejected: Array) -> None:
    if rejected.any():
        marker = {"color": REJECTED.colour, "size": 8, "symbol": "x"}
        panel.dots(view.t, np.where(rejected, y, np.nan), REJECTED, "Rejected", marker=marker)


def _measured(view: RunView, panel: Panel, y: Array) -> Array:
    """Draws a measurement, with a cross where a gate rejected it. Gives what to keep in view."""
    rejected = np.zeros(len(y), bool)
    for drawn in view.filters:
        rejected |= drawn.outcome.rejected
    kept = np.where(rejected, np.nan, y)
    panel.dots(view.t, kept, MEASURED, "Measured", size=6 if view.sparse else 3)
    _crosses(view, panel, y, rejected)
    return y if any(drawn.outcome.lock_out for drawn in view.filters) else kept


def error(view: RunView) -> None:
    for name in view.names:
        panel = view.panel(view.label(name, "error"))
        errors, bands = [], []
        for drawn in view.having(name):
            path, series = view.path(drawn.outcome, name), drawn.outcome.series[name]
            if not drawn.covered:
                panel.band(path.t, -view.k * path.sigma, view.k * path.sigma, drawn.style)
            _curve(view, panel, drawn, path.error_t, path.error, series.error[0])
            errors.append(series.error[0])
            bands.append(view.k * series.sigma[0])
        view.centre(panel, errors, bands)


def states(view: RunView) -> None:
    spec = view.experiment.model
    measured = dict(zip(spec.measurements, view.sample.y[0].T, strict=True))
    for name in view.names:
        panel = view.panel(view.label(name))
        anchors = []
        for measurement in [m for m, h in spec.measurements.items() if h.strip() == name]:
            anchors.append(_measured(view, panel, measured.pop(measurement)))
        if name in view.truths:
            anchors.append(view.truths[name][0])
            t = np.append(view.sample.timeline.start, view.t)
            panel.line(t, np.append(view.true_start(name), anchors[-1]), TRUTH, "Truth", width=2.2)
        for drawn in view.having(name):
            t, x, sigma, *_ = view.path(drawn.outcome, name)
            panel.band(t, x - view.k * sigma, x + view.k * sigma, drawn.style)
            _curve(view, panel, drawn, t, x, drawn.outcome.series[name].estimate[0])
        _frame(view, panel, anchors)

    # A measurement that is not simply a state gets a panel of its own.
    most = len(view.names) if len(view.names) <= _MOST_MEASUREMENTS else 1
    for name in [name for name in _taken(view) if name in measured][:most]:
        panel = view.panel(view.label(name))
        kept = _measured(view, panel, measured[name])
        for drawn, residual, _ in _residuals(view, name):
            filter = drawn.outcome.track.filter
            used = seen_by(filter, view.sample)[0, :, list(filter.spec.measurements).index(name)]
            panel.line(*_joined(view.t, used - residual), drawn.style, drawn.name)
        _frame(view, panel, [kept])


def _joined(t: Array, y: Array) -> tuple[Array, Array]:
    """Without the rows that a slow sensor skips, but with those of an outage, to break the line."""
    there = np.flatnonzero(~np.isnan(y))
    rows = np.diff(there)
    if not len(rows):
        return t, y
    skipped = np.repeat(rows <= _OUTAGE * np.median(rows), rows)
    kept = ~(np.isnan(y) & np.pad(skipped, (there[0], len(y) - there[-1])))
    return t[kept], y[kept]


def _frame(view: RunView, panel: Panel, anchors: list[Array]) -> None:
    """Keep the truth and the measurements in view, whatever the filters do."""
    curves = [y for curve in panel.curves for y in curve.ys]
    if view.range == "symlog":
        sizes = [ranges.settled(y, 0.1) for y in anchors or curves]
        panel.use_symlog(min((size for size in sizes if size > 0), default=1.0))
    elif view.range == "converged":
        lines = [curve.ys[0] for curve in panel.curves if curve.name]
        panel.y_range = ranges.padded(ranges.near(anchors or lines, curves))


def normalised(view: RunView) -> None:
    for name in view.names:
        panel = view.panel(view.label(name, "error / σ", ""))
        limit = np.full(2, float(view.k))
        panel.band(
            np.array([view.sample.timeline.start, view.t[-1]]), -limit, limit, MEASURED, 0.14
        )
        ratios = []
        for drawn in view.having(name):
            series = drawn.outcome.series[name]
            with np.errstate(all="ignore"):
                ratios.append(series.error[0] / series.sigma[0])
            _curve(view, panel, drawn, view.t, ratios[-1], ratios[-1])
        view.centre(panel, ratios, [np.maximum(limit, 2.5)])


def _residuals(view: RunView, name: str) -> list[tuple[Drawn, Array, Array]]:
    """Each filter's residual of this measurement, and its σ; NaN where there was none."""
    found = []
    for drawn in view.filters:
        track = drawn.outcome.track
        names, details = track.filter.model.equations.measurements, track.record.details
        if name in names and details:
            i = names.index(name)
            absent = 0 * seen_by(track.filter, view.sample)[0, :, i]
            found.append(
                (drawn, details.residual[0, :, i] + absent, deviations(details.S[0])[:, i] + absent)
            )
    return found


def _taken(view: RunView) -> list[str]:
    """The measurements that were taken at least once."""
    names = zip(view.experiment.model.measurements, view.sample.y[0].T, strict=True)
    return [name for name, y in names if not np.isnan(y).all()]


def innovations(view: RunView) -> None:
    for name in (
        view.first(12, _taken(view), "measurements") or list(view.experiment.model.measurements)[:1]
    ):
        panel, found = view.panel(view.label(name, "residual")), _residuals(view, name)
        for drawn, residual, sigma in found:
            panel.band(view.t, -view.k * sigma, view.k * sigma, drawn.style)
            if np.count_nonzero(~np.isnan(residual)) <= 260 or np.isnan(residual).mean() > 0.1:
                panel.dots(view.t, residual, drawn.style, drawn.name)
            else:
                panel.line(view.t, residual, drawn.style, drawn.name, width=1)
            _crosses(view, panel, residual, drawn.outcome.rejected)
        view.centre(panel, [r for _, r, _ in found], [view.k * sigma for *_, sigma in found])


def gain(view: RunView) -> None:
    names = view.first(4, view.names, "chosen states")
    measurements = view.first(2, _taken(view), "measurements")
    view.sheet.columns = 1 + len(measurements)
    for name in names:
        panel = view.panel(view.label(name, "σ"), scale="log")
        for drawn in view.having(name):
            path = view.path(drawn.outcome, name)
            panel.line(path.t, path.sigma, drawn.style, drawn.name)
        if not any((curve.ys[0] > 0).any() for curve in panel.curves):
            panel.scale = "linear"
    for measurement in measurements:
        for name in names:
            _gain_panel(view, name, measurement)


def _gain_panel(view: RunView, name: str, measurement: str) -> None:
    above, below = (view.spec_of(n).units.get(n, "") for n in (name, measurement))
    panel, gains = view.panel(gain_title(measurement, above, below)), []
    for drawn, residual, _ in _residuals(view, measurement):
        track, there = drawn.outcome.track, ~np.isnan(residual)
        equations = track.filter.model.equations
        if name in equations.states and track.record.details:
            i, j = equations.states.index(name), equations.measurements.index(measurement)
            K = np.where(there, track.record.details.K[0, :, i, j], np.nan)
            _curve(view, panel, drawn, view.t[there], K[there], K)
            gains.append(K)
    if view.range == "symlog":  # otherwise all of it: where the gain peaks is what matters
        view.centre(panel, [], gains)


def ratio(view: RunView) -> None:
    """Jazwinski's test of divergence: the actual error over the error that the filter expects."""
    names = [name for name in view.names if name in view.truths]
    panel = view.panel(f"RSS error / RMS σ\nof {', '.join(names)}", scale="log")
    panel.line(view.t[[0, -1]], np.ones(2), MEASURED, "", width=1)
    for drawn in view.filters:
        series = [drawn.outcome.series[name] for name in names if name in drawn.outcome.series]
        if series:
            panel.line(view.t, rss_over_rms(series, view.sample.y)[0], drawn.style, drawn.name)
    if view.range == "converged" and (bounds := ranges.extent(c.ys[0] for c in panel.curves)):
        panel.y_range = [0.05, 1.5 * max(bounds[1], 3)]
