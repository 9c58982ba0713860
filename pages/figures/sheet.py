"""A figure of panels in a grid, as a plain dict: `go.Figure` would take longer than the filters."""

import math
import zlib
from typing import Any

import orjson

from ..shared.compute import digest
from ..shared.visit import Request
from ..shared.words import short
from . import ranges, spacing
from .panel import Panel, Trace, literal
from .theme import dressed

_INK, _PAPER, _GRID, _ZERO = "#2b3440", "#ffffff", "#e9edf1", "#aab3bd"
_FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'


class Figure(dict[str, Any]):
    """What Plotly draws, with the sheet that it came from."""

    sheet: "Sheet"


class Sheet:
    """Panels fill the columns from the top. Those with the same x title share their x axis."""

    def __init__(self, request: Request, frame: Any, columns: int | None = None) -> None:
        """`frame` says what is plotted: while it stays the same, so do zoom and held axes."""
        self.panels: list[Panel] = []
        self.columns, self.frame = columns, digest(frame)
        self.layout: dict[str, Any] = {}
        self._look, axes = request.look, request.axes
        self._width = request.look.width / request.look.scale or math.inf
        same = axes.frame == self.frame
        self._kept = ((axes.held if request.dragging else {}) | axes.zoomed) if same else {}
        self._zoomed = axes.zoomed if same else {}

    def add(self, y_title: str, x_title: str, **settings: Any) -> Panel:
        self.panels.append(Panel(y_title, x_title, **settings))
        return self.panels[-1]

    def figure(self) -> dict[str, Any]:
        count = len(self.panels)
        columns = self.columns or (1 if count <= 4 else 2 if count <= 8 else 3)
        narrow = self._width < spacing.NARROW
        columns = 1 if narrow else columns
        rows = max(1, -(-count // columns))
        traces: list[Trace] = []
        drawn: dict[str, list[float]] = {}
        layout, in_legend = _layout(), set()
        leaders: dict[str, int] = {}
        stacked = len({panel.x_title for panel in self.panels}) == 1
        gap = 0.045 if stacked and not any(p.heading for p in self.panels) else 0.16
        places = spacing.single_column(self.panels, self.columns) if narrow else range(count)
        for i, panel in enumerate(self.panels):
            column, row = divmod(places[i], rows)
            n, leader = _suffix(i), leaders.setdefault(panel.x_title or str(i), i)
            x_range = self._x_range(panel, leader)
            y_range = self._kept.get(f"yaxis{n}") or panel.natural_y_range()
            drawn |= {f"xaxis{n}": x_range, f"yaxis{n}": y_range}
            labelled = not stacked or row == rows - 1 or places[i] == count - 1
            layout[f"xaxis{n}"] = _axis(
                panel.x_title if labelled else "", x_range, panel.x_scale
            ) | {
                "domain": _cell(column, columns, 0.085),
                "anchor": f"y{n}",
                "showticklabels": labelled,
                "zeroline": False,
                **({"matches": f"x{_suffix(leader)}"} if leader != i else {}),
                **_own(panel.x_axis, narrow),
            }
            layout[f"yaxis{n}"] = _axis(panel.y_title, y_range, panel.scale) | {
                "domain": _cell(rows - 1 - row, rows, gap),
                "anchor": f"x{n}",
                **(_symlog_ticks(panel, y_range) if panel.scale == "symlog" else {"nticks": 7}),
                **_own(panel.y_axis, narrow),
            }
            if panel.heading:
                layout["annotations"].append(_heading(panel.heading, n, narrow))
            # Plotly leaves out axes that no trace is on.
            for trace in panel.traces(x_range, y_range) or [{"x": [], "y": []}]:
                name = trace.get("name")
                legend = bool(name) and name not in in_legend and trace.get("showlegend", True)
                in_legend |= {name} if legend else set()
                traces.append(trace | {"xaxis": f"x{n}", "yaxis": f"y{n}", "showlegend": legend})
        layout |= self.layout
        self._make_room(layout, [t["name"] for t in traces if t["showlegend"]])
        # In rem, for a page that scrolls: one that does not gives the figure what room it has.
        height = layout["margin"]["t"] / 13 + 3 + rows * (11 if gap < 0.1 else 16)
        figure = Figure(dressed({"data": traces, "layout": layout}, self._look))
        figure.sheet = self
        fingerprint = zlib.crc32(orjson.dumps(figure, option=orjson.OPT_SERIALIZE_NUMPY))
        figure["layout"]["meta"] = {
            "frame": self.frame,
            "ranges": drawn,
            "height": max(height, 24),
            "fingerprint": fingerprint,
        }
        return figure

    def _make_room(self, layout: dict[str, Any], names: list[str]) -> None:
        headed, look = any(panel.heading for panel in self.panels), self._look
        spacing.fit_legend(layout, names, self._width, headed=headed)
        if look.height:
            suffixes = map(_suffix, range(len(self.panels)))
            inside = look.height / look.scale - layout["margin"]["t"] - layout["margin"]["b"]
            spacing.part_rows(
                [(layout[f"xaxis{n}"], layout[f"yaxis{n}"]) for n in suffixes], inside
            )

    def _x_range(self, panel: Panel, leader: int) -> list[float]:
        """Only a zoom holds x: when the length of the run is dragged, the axis must follow."""
        group = [
            i
            for i, p in enumerate(self.panels)
            if i == leader or (p.x_title and p.x_title == panel.x_title)
        ]
        kept = self._kept if panel.y_axis.get("scaleanchor") else self._zoomed
        for i in group:
            if f"xaxis{_suffix(i)}" in kept:
                return kept[f"xaxis{_suffix(i)}"]
        first = self.panels[leader]
        return first.x_range or ranges.padded(
            ranges.extent(first.across(c.x) for i in group for c in self.panels[i].curves), 0.02
        )


def blank(request: Request) -> dict[str, Any]:
    sheet = Sheet(request, None)
    sheet.layout = {"xaxis": {"visible": False}, "yaxis": {"visible": False}}
    return sheet.figure()


def _own(axis: dict[str, Any], narrow: bool) -> dict[str, Any]:
    """A page's own arrangement of panels gives way to the single column."""
    placing = ("domain", "showticklabels", "title") if narrow and "domain" in axis else ()
    kept = {key: value for key, value in axis.items() if key not in placing}
    return kept | ({"constrain": "domain"} if narrow else {})  # equal scales must crop nothing


def _suffix(i: int) -> str:
    return str(i + 1) if i else ""


def _cell(index: int, count: int, gap: float) -> list[float]:
    gap = min(gap, 0.4 / count)
    size = (1 - gap * (count - 1)) / count
    return [index * (size + gap), min(1.0, index * (size + gap) + size)]


def _layout() -> dict[str, Any]:
    return {
        "font": {"family": _FONT, "size": 12, "color": _INK},
        "margin": {"l": 84, "r": 14, "t": 30, "b": 42, "autoexpand": False},
        "paper_bgcolor": _PAPER,
        "plot_bgcolor": _PAPER,
        "hovermode": "closest",
        "showlegend": True,
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "font": {"size": 13},
            "bgcolor": "rgba(0,0,0,0)",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "annotations": [],
    }


def _axis(title: str, bounds: list[float], scale: str) -> dict[str, Any]:
    return {
        "title": {
            "text": "<br>".join(map(literal, title.split("\n"))),
            "font": {"size": 12},
            "standoff": 6,
        },
        "type": "log" if scale == "log" else "linear",
        "range": bounds,
        "gridcolor": _GRID,
        "zerolinecolor": _ZERO,
        "exponentformat": "power",
        "minexponent": 6 if scale == "linear" and max(map(abs, bounds)) > 1 else 4,
        "ticks": "",  # beside a heat map Plotly would add tick marks
        "hoverformat": ".6~g",
        **(_log_ticks(*sorted(bounds)) if scale == "log" else {}),
    }


def _log_ticks(low: float, high: float) -> dict[str, Any]:
    """Plotly would crowd in every digit, and write 100 as a power. The ends are logarithms."""
    decades = min(high - low, 632)  # a zoom may ask for more than floats span
    if decades >= 7:
        return {"dtick": int(decades) // 5 + 1}
    if decades >= 2 and (low < -4 or high > 6):  # powers are shorter there
        return {"dtick": 1}
    if decades < 0.6 or max(-low, high) > 300:
        return {}
    digits = (1, 2, 5) if decades < 1.4 else (1, 3) if decades < 2.5 else (1,)
    ticks = [d * 10.0**power for power in range(math.floor(low), int(high) + 1) for d in digits]
    return {"tickvals": ticks, "ticktext": [*map(short, ticks)]}


def _symlog_ticks(panel: Panel, bounds: list[float]) -> dict[str, Any]:
    ticks = ranges.symlog_ticks(panel.knee, bounds)
    digits = 3 if abs(bounds[1] - bounds[0]) > 0.1 else 8  # close ticks differ only further on
    return {
        "tickvals": [float(panel.mapped(tick)) for tick in ticks],
        "ticktext": [short(tick, digits) for tick in ticks],
    }


def _heading(text: str, n: str, narrow: bool) -> dict[str, Any]:
    return {
        "text": literal(text),
        "xref": f"x{n} domain",
        "yref": f"y{n} domain",
        "x": 0,
        "y": 1,
        "xanchor": "left",
        "yanchor": "bottom",
        "showarrow": False,
        **({"xshift": -70, "yshift": 5} if narrow else {"yshift": 3}),
        "font": {"size": 12 if narrow else 13, "weight": 600},
    }
