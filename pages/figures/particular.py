"""The Run page's other views: the path in a plane, P as a heat map, and what a method adds."""

import numpy as np

from estimation import Experiment
from estimation.analysis.ellipse import ellipse, marginal
from estimation.compiler import Array
from estimation.linalg import deviations

from ..shared import origin
from ..shared.styles import TRUTH, Style, nth
from ..shared.words import axis_title, ellipses_heading, short, title
from . import ranges
from .drawn import Drawn
from .panel import Panel, Trace, literal
from .run_view import RunView, quantities
from .thinning import packed

_ELLIPSES, _PATH_POINTS = 12, 3000
_STATION = Style("#e07b1a")
_DIVERGING = [[0, "#b35806"], [0.5, "#f7f7f7"], [1, "#2166ac"]]


def plane_names(experiment: Experiment) -> list[str]:
    known = list(quantities(experiment))
    chosen = [name for name in experiment.view.plane if name in known]
    return chosen if len(chosen) == 2 else known[:2]


def plane(view: RunView) -> None:
    across, up = pair = plane_names(view.experiment)
    units = [view.spec_of(name).units.get(name) for name in pair]
    panel = view.sheet.add(
        axis_title(view.spec_of(up), up),
        axis_title(view.spec_of(across), across),
        heading=ellipses_heading(view.k),
        y_axis={"scaleanchor": "x"} if units[0] == units[1] else {},
    )
    rows = np.unique(np.linspace(0, len(view.t) - 1, _PATH_POINTS).astype(int))
    known = [view.truths[name][0, rows] for name in pair if name in view.truths]
    if len(known) == 2:
        panel.line(known[0], known[1], TRUTH, "Truth", width=2.2, rising=False)
    for drawn in view.filters:
        if all(name in drawn.outcome.series for name in pair):
            x, y = (drawn.outcome.series[name].estimate[0, rows] for name in pair)
            panel.line(x, y, drawn.style, drawn.name, rising=False)
            _ellipses(view, panel, drawn, pair)
    stations = view.experiment.view.stations
    if stations and pair == _stations_plane(view.experiment):
        x, y = np.array(list(stations.values())).T
        marker = {"symbol": "triangle-up", "size": 11, "color": _STATION.colour}
        look: Trace = {
            "mode": "markers+text",
            "text": [*map(literal, stations)],
            "textposition": "top center",
        }
        panel.dots(x, y, _STATION, "", rising=False, marker=marker, **look)
    framed = [c for c in panel.curves if c.style in (TRUTH, _STATION)] if len(known) == 2 else []
    every = panel.curves
    panel.x_range = ranges.padded(ranges.near([c.x for c in framed], [c.x for c in every]))
    panel.y_range = ranges.padded(ranges.near([c.ys[0] for c in framed], [c.ys[0] for c in every]))


def _stations_plane(experiment: Experiment) -> list[str]:
    """The plane that the stations' coordinates are given in."""
    return plane_names(origin.preset_of(experiment))


def _ellipses(view: RunView, panel: Panel, drawn: Drawn, pair: list[str]) -> None:
    rows = np.unique(np.linspace(0, len(view.t) - 1, _ELLIPSES + 1)[1:].astype(int))
    outlines: list[Array] = [np.full((2, 1), np.nan)]
    for row in rows:
        x, P = marginal(drawn.outcome.track, view.sample.timeline, row, pair)
        if np.isfinite(P).all():
            outlines += [ellipse(x, P, view.k), outlines[0]]
    x, y = np.hstack(outlines)
    look = {"fill": "toself", "fillcolor": drawn.style.faint(0.1), "hoverinfo": "skip"}
    panel.line(x, y, Style(drawn.style.colour), "", width=0.9, rising=False, **look)


def covariance(view: RunView) -> None:
    """Correlations, since P's entries have different units; each state's σ is in its label."""
    scoring, t = view.experiment.scoring, view.t
    last = (
        len(t) - 1 if scoring.end is None else max(int(t.searchsorted(scoring.end, "right")) - 1, 0)
    )
    shown = view.first(3, view.filters, "filters")
    view.sheet.columns = max(len(shown), 1)
    view.sheet.layout["margin"] = {"l": 76, "r": 70, "t": 40, "b": 70}
    for outcome, _, _ in shown:
        filter, failure = outcome.track.filter, outcome.track.failures.get(0)
        row = max(min(last, failure.row - 1), 0) if failure else last
        P, states = outcome.track.record.P[0, row], filter.model.equations.states
        sigma, n = deviations(P), len(states)
        with np.errstate(all="ignore"):
            correlation = P / np.outer(sigma, sigma)
        ticks = {
            "tickvals": list(range(n)),
            "showgrid": False,
            "zeroline": False,
            "constrain": "domain",
        }
        labels = [
            f"{literal(name)}<br>σ {short(s)}" if n <= 8 else literal(name)
            for name, s in zip(states, sigma, strict=True)
        ]
        number = len(view.sheet.panels) + 1
        panel = view.sheet.add(
            "",
            "",
            x_range=[-0.5, n - 0.5],
            y_range=[n - 0.5, -0.5],
            heading=f"{filter.label}: correlations in P at t = {short(t[row], 6)}",
            x_axis=ticks | {"ticktext": labels, "showticklabels": True},
            y_axis=ticks
            | {
                "ticktext": [*map(literal, states)],
                "scaleanchor": f"x{number if number > 1 else ''}",
                "constraintoward": "top",
            },
        )
        panel.others.append(
            {
                "type": "heatmap",
                "z": packed(correlation),
                "customdata": packed(P),
                "hovertemplate": "P = %{customdata:.4g}<br>correlation %{z:.3f}<extra></extra>",
                "texttemplate": "%{z:.2f}" if n <= 8 else "",
                "zmin": -1,
                "zmax": 1,
                "colorscale": _DIVERGING,
                "showscale": number == 1,
                "colorbar": {"thickness": 12, "outlinewidth": 0},
                "xgap": 1,
                "ygap": 1,
            }
        )


def method(view: RunView) -> None:
    """A number from several filters shares a panel; a vector gets one for each filter."""
    panels: dict[str, Panel] = {}
    for drawn in view.filters:
        track = drawn.outcome.track
        filter = track.filter
        for key, extra in filter.method.extras.items():
            if key not in track.record.extras:
                continue
            values = track.record.extras[key][0]
            heading = extra.title if values.ndim == 1 else f"{filter.label}: {extra.title}"
            if heading not in panels:
                scale = "log" if extra.log and (values > 0).any() else "linear"
                panels[heading] = view.panel("", heading=heading, scale=scale)
            if values.ndim == 1:
                panels[heading].line(view.t, values, drawn.style, drawn.name)
                continue
            names = extra.names(filter.model, filter.options) if extra.names else []
            for i, column in enumerate(values.reshape(len(values), -1).T):
                if not np.isnan(column).all():
                    name = title(filter.spec, names[i]) if i < len(names) else str(i + 1)
                    panels[heading].line(view.t, column, nth(i), name)
