"""A score over the grid: computing it, and drawing it as a curve or a map."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from estimation.analysis.profile import Z_95
from estimation.analysis.sweep import Swept, likelihood_map, sweep
from estimation.analysis.tuning import Fit
from estimation.compiler import Array
from estimation.variants import in_lanes

from ..figures import ranges
from ..figures.panel import Panel, Trace, literal
from ..figures.sheet import Sheet
from ..shared.kept import Kept
from ..shared.slow import PATIENCE
from ..shared.styles import MEASURED, Style, styles
from ..shared.visit import Request
from ..shared.words import short, with_unit
from .plan import Axis, Plan

_IN_A_DRAG = 0.1  # seconds
_maps: Kept[Array | Swept] = Kept(16)
_NOW, _BEST = Style("#d55e00"), Style("#1d2733")
_BLUES = [[0, "#2f7fb8"], [0.3, "#8fc0df"], [0.65, "#d5e6f2"], [1, "#f7fafc"]]
_DIVERGING = [[0, "#4a90c4"], [0.5, "#ffffff"], [1, "#e08a3c"]]
_REGION_95 = -np.log(0.05)  # the loss of log-likelihood that bounds two values together


class Surface(NamedTuple):
    grid: list[Array]
    found: Array | Swept | None
    progress: float | None


def compute(plan: Plan, request: Request, *, patient: bool) -> Surface:
    """A coarse grid stands in for the full one during a drag, and until that is done."""
    flat, key = len(plan.axes) == 1, plan.key()
    counts = [13, 61] if flat else [7, 31 if plan.score == "likelihood" else 19]
    if not in_lanes(plan.filter.method) or any(axis.whole for axis in plan.axes):
        counts[1] = 25 if flat else 13
    shown = Surface([axis.values(counts[0]) for axis in plan.axes], None, None)
    for count in counts:
        grid = [axis.values(count) for axis in plan.axes]
        found = _maps.get((key, count))
        if found is None and _maps.get((key, counts[1])) is None:
            if request.dragging and count == counts[1]:
                break
            seconds = _IN_A_DRAG if request.dragging or not patient else PATIENCE
            found, share = _maps.obtain((key, count), partial(_swept, plan, grid), patience=seconds)
            if found is None:
                return shown._replace(progress=None if request.dragging else share)
        shown = Surface(grid, found, None)
    return shown


def _swept(plan: Plan, values: list[Array]) -> Array | Swept:
    grid = {axis.name: along for axis, along in zip(plan.axes, values, strict=True)}
    if plan.score == "likelihood":
        return likelihood_map(plan.world, plan.base, grid)
    return sweep(plan.world, plan.base, grid, plan.runs)


class _Score(NamedTuple):
    values: Array  # NaN where there is none
    title: str
    name: str
    badness: Array  # least at the best point


def _score(plan: Plan, found: Array | Swept) -> _Score:
    if not isinstance(found, Swept):
        values = np.where(np.isfinite(found), found, np.nan)
        return _Score(values, "log-likelihood", "log-likelihood", -values)
    # The runs that survive are the lucky ones, so a point at which any run fails has no score.
    if plan.score == "rmse":
        values, name = found.rmse[plan.state], f"RMSE of {plan.known[plan.state]}"
        values = np.where((found.failed_runs == 0) & np.isfinite(values), values, np.nan)
        return _Score(values, with_unit(name, plan.filter.spec.units.get(plan.state)), name, values)
    with np.errstate(all="ignore"):
        values = found.nees / found.nees_dof
        values = np.where((found.failed_runs == 0) & np.isfinite(np.log(values)), values, np.nan)
    return _Score(values, "NEES / expected", "NEES", abs(np.log(values)))


def draw(sheet: Sheet, plan: Plan, surface: Surface, fit: Fit | None) -> str:
    """Returns the line that goes above the figure."""
    across, up = plan.sides
    sheet.layout["clickanywhere"] = True  # else a click needs a point under the pointer
    panel = sheet.add(
        up.title if up else "", across.title, x_scale="log" if across.log else "linear"
    )
    panel.x_range = panel.across(np.array([across.low, across.high])).tolist()
    if up:
        panel.scale, panel.y_range = "log" if up.log else "linear", [up.low, up.high]
    if surface.found is None:
        return "Drawn when you let go." if surface.progress is None else "Sweeping…"
    score = _score(plan, surface.found)
    if np.isnan(score.values).all():
        why = plan.filter.objection or "it fails, or has no score, at every point"
        return f"There is nothing to show for {plan.filter.label}: {why}."

    cell = np.unravel_index(np.nanargmin(score.badness), score.values.shape)
    best = [float(along[i]) for along, i in zip(surface.grid, cell, strict=True)]
    if up:
        sheet.layout["margin"] = {"l": 76, "r": 96, "t": 30, "b": 46, "autoexpand": False}
        _map(panel, plan, surface.grid, score)
        if plan.score != "nees":
            _marker(panel, plan.axes, best, _BEST, "Best on the grid", "cross-thin")
        if fit:
            fitted = plan.filter.spec.model_copy(update=fit.entries())
            place = [plan.position(axis, fitted) for axis in plan.axes]
            _marker(panel, plan.axes, place, _BEST, "Fitted", "star")
        _marker(panel, plan.axes, [across.now, up.now], _NOW, "The sliders", "circle-open")
    else:
        _curve(panel, plan, surface.grid[0], score)
    edge = any(i in (0, count - 1) for i, count in zip(cell, score.values.shape, strict=True))
    return _words(plan, score, best, float(score.values[cell]), edge)


def _words(plan: Plan, score: _Score, best: list[float], value: float, edge: bool) -> str:
    pairs = zip(plan.axes, best, strict=True)
    place = ", ".join(f"{plan.labels[axis.name]} = {short(x)}" for axis, x in pairs)
    place += ", on the edge of the range" * edge
    runs = f" over {plan.runs} runs" if plan.runs > 1 else ""
    words = {
        "likelihood": f"the log-likelihood is highest, {short(value, 5)}, near {place}",
        "rmse": f"the {score.name}{runs} is least, {short(value)}, near {place}",
        "nees": f"the NEES{runs} is nearest its expected value, {short(value)} times it, "
        f"at {place}",
    }[plan.score]
    least, most = np.nanmin(score.values), np.nanmax(score.values)
    if plan.score == "nees" and len(best) > 1 and least < 1 < most:
        words = f"the NEES{runs} is as expected all along the line, so it cannot choose both"
    if most - least <= 1e-9 * abs(value):
        words = f"the {score.name} is {short(value, 5)} everywhere, so it cannot choose"
    gaps = " It fails where there is a gap." * bool(np.isnan(score.values).any())
    return f"For {plan.filter.label}, {words}.{gaps} Click to move the sliders."


def _curve(panel: Panel, plan: Plan, x: Array, score: _Score) -> None:
    y, axis = score.values, plan.axes[0]
    style = styles(plan.experiment.resolved_filters)[plan.index]
    panel.y_title, ends = score.title, x[[0, -1]]
    if plan.score == "likelihood":
        top = np.nanmax(y)
        panel.y_range = ranges.padded([max(np.nanmin(y), top - 60), top])
        bound = np.full(2, top - Z_95**2 / 2)
        panel.line(ends, bound, MEASURED, "Above this: 95% interval, other settings held", width=1)
    else:
        panel.scale = "log" if np.nanmin(y) > 0 else "linear"
        if plan.score == "nees":
            panel.line(ends, np.ones(2), MEASURED, "Honest σ", width=1)
    look: Trace = {"mode": "lines+markers", "marker": {"size": 5, "color": style.colour}}
    panel.line(x, y, style._replace(dash="solid"), plan.filter.label, width=2, **look)
    span = np.array(panel.natural_y_range())
    panel.y_range = (10**span if panel.scale == "log" else span).tolist()
    name, (now,) = _inside([axis], [axis.now], "The slider")
    line = _NOW._replace(dash="3px,2px")
    panel.line(np.full(2, now), np.array(panel.y_range), line, name, rising=False, hoverinfo="skip")


def _map(panel: Panel, plan: Plan, grid: list[Array], score: _Score) -> None:
    """Colour is logarithmic, so that the neighbourhood of the best point is not one flat patch."""
    values, title, colours, level = score.values, score.title, _BLUES, None
    if plan.score == "likelihood":
        z, title = np.log10(1 + (np.nanmax(values) - values)), "log-likelihood below the best"
        decades = max(3, int(np.ceil(np.nanmedian(z))))  # half of the map has a colour, at least
        ticks = np.array([0.0, 1, 3, 10, 30, 100, 300, 1000])
        if decades > 3:
            ticks = np.append(0, 10.0 ** np.arange(1, decades + 1, 1 + decades // 8))
        places, low, high = np.log10(1 + ticks), 0.0, decades + 0.01
        level = float(np.log10(1 + _REGION_95)), "95% region"
    elif plan.score == "nees":
        z, colours, low, high, level = np.log10(values), _DIVERGING, -2.0, 2.0, (0.0, "Honest σ")
        places = np.arange(-2.0, 3)
        ticks = 10**places
    else:
        z = np.log10(np.maximum(values, 1e-300))
        low = float(np.nanmin(z))
        high = low + float(np.clip(np.nanquantile(z, 0.8) - low, 0.01, 1))
        places = np.linspace(low, high, 6)
        ticks = 10**places
    bar = {"title": {"text": literal(title), "side": "right"}, "thickness": 12, "outlinewidth": 0}
    both = {"type": "contour", "x": grid[0].tolist(), "y": grid[1].tolist(), "hoverongaps": False}
    panel.others.append(
        both
        | {
            "z": _cells(z.clip(low, high)),
            "customdata": _cells(values),
            "hovertemplate": "(%{x:.3~g}, %{y:.3~g}): %{customdata:.5~g}<extra></extra>",
            "colorscale": colours,
            "zmin": low,
            "zmax": high,
            "contours": {"start": low, "end": high, "size": (high - low) / 20},
            "line": {"width": 0.5, "color": "rgba(29,39,51,0.18)"},
            "colorbar": bar
            | {"tickvals": places.tolist(), "ticktext": [*map(short, ticks.tolist())]},
        }
    )
    if level:
        outline: Trace = {
            "z": _cells(z),
            "name": level[1],
            "contours": {"start": level[0], "end": level[0], "size": 1, "coloring": "none"},
            "line": {"width": 1.8, "color": _BEST.colour},
            "hoverinfo": "skip",
        }
        panel.others.append(both | outline)


def _cells(values: Array) -> list[Any]:
    return [[None if np.isnan(v) else float(f"{v:.7g}") for v in row] for row in values.T]


def _inside(axes: list[Axis], point: list[float], name: str) -> tuple[str, list[float]]:
    """A point beyond the range, such as a variance of zero, is drawn at its edge."""
    inside = [min(max(x, axis.low), axis.high) for axis, x in zip(axes, point, strict=True)]
    return name + " (beyond the edge)" * (not np.allclose(inside, point, atol=0)), inside


def _marker(
    panel: Panel, axes: list[Axis], point: list[float], style: Style, name: str, symbol: str
) -> None:
    name, (x, y) = _inside(axes, point, name)
    size, width = {"circle-open": (20, 3), "star": (11, 0)}.get(symbol, (9, 2))
    line = {"width": width, "color": style.colour}
    marker = {"symbol": symbol, "size": size, "color": style.colour, "line": line}
    look: Trace = {"marker": marker, "hoverinfo": "skip", "cliponaxis": False}
    panel.dots(np.array([x]), np.array([y]), style, name, rising=False, **look)
