"""Room for a figure's words. Sizes are pixels at the usual size of type."""

from itertools import permutations
from typing import Any

from .panel import Panel

NARROW = 480  # a narrower figure has one column
_LEGEND_ROW, _LEGEND_KEY, _LETTER = 20, 46, 7.0
_HEADING, _X_TITLE, _TICK = 22, 40, 15


def fit_legend(layout: dict[str, Any], names: list[str], width: float, *, headed: bool) -> None:
    """Plotly wraps a legend that is too long, but makes no room for the further rows."""
    margin, narrow = layout["margin"], width < NARROW
    if headed or narrow:
        layout["legend"] |= {"yref": "container", "y": 1, "yanchor": "top"}
    if narrow:  # it takes the margins too
        layout["legend"] |= {"xref": "container", "font": {"size": 12}}
    room = width if narrow else width - margin["l"] - margin["r"]
    rows = _legend_rows(names, room) if layout["showlegend"] else 1
    top = 10 + _LEGEND_ROW * rows + _HEADING * headed
    layout["margin"] = margin | {"t": max(margin["t"], top)}


def _legend_rows(names: list[str], width: float) -> int:
    """A legend that wraps has columns as wide as its longest entry."""
    sizes = [_LEGEND_KEY + _LETTER * len(name) for name in names]
    if not sizes or sum(sizes) <= width:
        return 1
    return min(-(-len(sizes) // max(1, int(width // max(sizes)))), 10)


def part_rows(axes: list[tuple[dict[str, Any], dict[str, Any]]], height: float) -> None:
    """Widen each gap that is too small for an x title and a heading, and thin crowded ticks."""
    needed = (_X_TITLE + _HEADING) / max(height, 1)
    for (x, y), (x_below, y_below) in permutations(axes, 2):
        (low, high), (bottom, top) = y["domain"], y_below["domain"]
        if x["title"]["text"] and x["domain"] == x_below["domain"] and 0 <= low - top < needed:
            half = min((needed - low + top) / 2, (high - low) / 4, (top - bottom) / 4)
            y["domain"], y_below["domain"] = [low + half, high], [bottom, top - half]
    for _, y in axes:
        if "nticks" in y:
            fitting = int(height * (y["domain"][1] - y["domain"][0]) / _TICK)
            y["nticks"] = min(y["nticks"], max(fitting, 3))


def single_column(panels: list[Panel], columns: int | None) -> list[int]:
    """Each panel's row. What a page has set side by side stays together."""
    rows = -(-len(panels) // (columns or 1))

    def place(i: int) -> float:
        own = panels[i].y_axis.get("domain")
        return -round(own[0], 6) if own and all("domain" in p.y_axis for p in panels) else i % rows

    order = sorted(range(len(panels)), key=place)
    return [order.index(i) for i in range(len(panels))]
