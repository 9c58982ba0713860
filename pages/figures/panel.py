"""One pair of axes and what is drawn on it."""

import html
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from estimation.compiler import Array

from ..shared.styles import Style
from ..shared.words import short
from . import ranges
from .thinning import bends, extremes, packed, within

Trace = dict[str, Any]
_LINE_BUCKETS, _BAND_BUCKETS, _DOT_BUCKETS = 330, 110, 130
_UNSEEN = 5e-4  # of the y range: under half a pixel
_ARROWS = {1: "triangle-up", -1: "triangle-down"}


def literal(text: str) -> str:
    """Plotly reads tags in its labels."""
    return html.escape(text, quote=False)


class Curve(NamedTuple):
    x: Array
    ys: tuple[Array, ...]  # one line, or a band's two edges
    style: Style
    name: str
    look: Trace
    buckets: int | None  # None if x does not rise, so that the curve cannot be thinned


@dataclass
class Panel:
    y_title: str
    x_title: str
    y_range: list[float] | None = None  # by default, everything
    x_range: list[float] | None = None
    scale: str = "linear"  # or "log", or "symlog"
    knee: float = 1.0  # where a symmetric-log axis turns from linear to logarithmic
    x_scale: str = "linear"
    heading: str = ""
    x_axis: dict[str, Any] = field(default_factory=dict)  # further Plotly settings
    y_axis: dict[str, Any] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    others: list[Trace] = field(default_factory=list)  # drawn first, as they are
    marks: list["_Sign"] = field(default_factory=list)

    def line(
        self,
        x: Array,
        y: Array,
        style: Style,
        name: str,
        *,
        width: float = 1.6,
        rising: bool = True,
        **look: Any,
    ) -> None:
        look = {"mode": "lines", "line": _stroke(style, width), **look}
        self.curves.append(Curve(x, (y,), style, name, look, _LINE_BUCKETS if rising else None))

    def dots(
        self,
        x: Array,
        y: Array,
        style: Style,
        name: str,
        *,
        size: float = 5,
        rising: bool = True,
        **look: Any,
    ) -> None:
        there = ~np.isnan(y)
        look = {"mode": "markers", "marker": {"color": style.colour, "size": size}, **look}
        buckets = _DOT_BUCKETS if rising else None
        self.curves.append(Curve(x[there], (y[there],), style, name, look, buckets))

    def band(self, x: Array, low: Array, high: Array, style: Style, opacity: float = 0.09) -> None:
        """Both edges and the fill between them are one trace, since each trace costs time."""
        there = ~np.isnan(low + high)
        look = {
            "mode": "lines",
            "line": {"color": style.faint(0.75), "width": 0.9},
            "fill": "toself",
            "fillcolor": style.faint(opacity),
            "hoverinfo": "skip",
        }
        self.curves.append(
            Curve(x[there], (low[there], high[there]), style, "", look, _BAND_BUCKETS)
        )

    def mark(self, x: float, style: Style, text: str, symbol: str = "x") -> None:
        """A sign and a few words at the top edge, such as at the time of a failure."""
        self.marks.append(_Sign(x, 1, style, text, symbol))

    def use_symlog(self, knee: float) -> None:
        self.scale, self.knee = "symlog", max(knee, 1e-290)  # its ticks are powers of ten

    def mapped(self, y: Any) -> Any:
        """y as the axis measures it."""
        with np.errstate(all="ignore"):
            if self.scale == "log":
                return np.log10(np.where(np.asarray(y) > 0, y, np.nan))
            return np.arcsinh(np.asarray(y) / self.knee) if self.scale == "symlog" else y

    def across(self, x: Array) -> Array:
        """x as the axis measures it."""
        return np.log10(x[x > 0]) if self.x_scale == "log" else x

    def natural_y_range(self) -> list[float]:
        if self.y_range:
            return [float(self.mapped(value)) for value in self.y_range]
        return ranges.padded(ranges.extent(self.mapped(y) for c in self.curves for y in c.ys))

    def traces(self, x_range: list[float], y_range: list[float]) -> list[Trace]:
        shown = x_range if self.x_scale == "linear" else None
        curves = sorted(self.curves, key=lambda curve: -len(curve.ys))  # bands lie under lines
        drawn = [self._trace(curve, shown, y_range) for curve in curves]
        return [*self.others, *drawn, *self._signs(shown, y_range)]

    def _trace(self, curve: Curve, x_range: list[float] | None, y_range: list[float]) -> Trace:
        xs, ys = [], []
        for direction, y in zip((1, -1), curve.ys, strict=False):
            x = curve.x
            if curve.buckets:
                part = within(x, x_range)
                kept = extremes(y[part], curve.buckets)
                x, y = x[part][kept], y[part][kept]
            # A band is slow to draw and mostly smooth, and nobody hovers over its points.
            if len(curve.ys) == 2 and self.scale == self.x_scale == "linear":
                kept = bends(x, y, _UNSEEN * abs(y_range[1] - y_range[0]))
                x, y = x[kept], y[kept]
            xs.append(x[::direction])
            ys.append(y[::direction])
        x, y = np.concatenate(xs), np.concatenate(ys)
        trace = {"name": literal(curve.name), "x": packed(x, x_range), "hoverinfo": "x+y+name"}
        if self.scale == "symlog":
            trace["y"] = packed(self.mapped(y), y_range)
            if curve.name:
                trace |= {"customdata": packed(y), "hovertemplate": "(%{x}, %{customdata:.4g})"}
        else:
            trace["y"] = packed(y, y_range if self.scale == "linear" else None)
        return trace | curve.look

    def _signs(self, x_range: list[float] | None, y_range: list[float]) -> list[Trace]:
        """One trace for the marks, and for an arrow wherever a curve has left the range."""
        if x_range is None:
            return []
        signs = list(self.marks)
        for curve in self.curves:
            if curve.name and curve.buckets and len(curve.x):
                signs += self._arrows(curve, x_range, y_range)
        if not signs:
            return []
        signs, rows = _arranged(signs, x_range)
        low, high = y_range
        inset = (0.05 + 0.13 * np.array(rows)) * (high - low)
        y = np.where([sign.side > 0 for sign in signs], high - inset, low + inset)
        colours = [sign.style.colour for sign in signs]
        late = x_range[0] + 0.8 * (x_range[1] - x_range[0])
        trace = {
            "mode": "markers+text",
            "x": [sign.x for sign in signs],
            "y": (10**y if self.scale == "log" else y).tolist(),
            "text": [literal(sign.text) for sign in signs],
            "textposition": ["middle left" if s.x > late else "middle right" for s in signs],
            "textfont": {"size": 12, "shadow": "auto"},
            "marker": {"color": colours, "size": 10, "symbol": [sign.symbol for sign in signs]},
            "hoverinfo": "skip",
            "cliponaxis": False,
        }
        return [trace]

    def _arrows(self, curve: Curve, x_range: list[float], y_range: list[float]) -> list["_Sign"]:
        """An arrow where the curve's largest excursion begins, preferring those after the start."""
        part = within(curve.x, x_range)
        x, y = curve.x[part], curve.ys[0][part]
        beyond = abs(self.mapped(y) - sum(y_range) / 2) - abs(y_range[1] - y_range[0]) / 2
        outside = beyond > 0
        if not outside.any():
            return []
        later = len(y) // 4 if outside[len(y) // 4 :].any() else 0
        peak = later + int(np.where(outside, beyond, 0)[later:].argmax())
        side = 1 if self.mapped(y[peak]) > y_range[1] else -1
        elsewhere = np.flatnonzero(~(side * (self.mapped(y[:peak]) - y_range[side > 0]) > 0))
        first = elsewhere[-1] + 1 if len(elsewhere) else 0
        begins = float(np.clip(x[first], min(x_range), max(x_range)))
        furthest = side * float((side * y[first : peak + 1]).max())
        text = curve.name.split(" (")[0] + (f" to {short(furthest)}" if later else "")
        return [_Sign(begins, side, curve.style, text, _ARROWS[side])]


class _Sign(NamedTuple):
    x: float
    side: int  # 1 at the top edge, −1 at the bottom
    style: Style
    text: str
    symbol: str


def _arranged(signs: list[_Sign], x_range: list[float]) -> tuple[list[_Sign], list[int]]:
    """Signs that would overlap go in further rows; beyond two rows they join the one before."""
    reach = 0.14 * abs(x_range[1] - x_range[0])
    placed: list[_Sign] = []
    rows: list[int] = []
    for sign in signs:
        close = [
            i for i, s in enumerate(placed) if s.side == sign.side and abs(s.x - sign.x) < reach
        ]
        bare = bool(close) and " to " not in sign.text + placed[close[-1]].text
        if sign.symbol not in _ARROWS.values() or (len(close) < 2 and not bare):
            rows.append(min(set(range(len(close) + 1)) - {rows[i] for i in close}))
            placed.append(sign)
        else:
            last = placed[close[-1]]
            placed[close[-1]] = last._replace(text=f"{last.text}, {sign.text}")
    return placed, rows


def _stroke(style: Style, width: float) -> dict[str, Any]:
    return {"color": style.colour, "width": width, "dash": style.dash}
