"""Fewer points for the browser, with every peak kept."""

import base64
from typing import Any

import numpy as np

from estimation.compiler import Array

_SPAN = 6  # points that one straight line may replace


def extremes(y: Array, buckets: int) -> Array | slice:
    """The indices of the ends, and of the lowest and highest value in each bucket."""
    size = -(-len(y) // buckets)
    if size < 3:
        return slice(None)
    padded = np.empty(-(-len(y) // size) * size)
    padded[: len(y)], padded[len(y) :] = y, y[-1]  # of equal values, the first is picked
    rows = padded.reshape(-1, size)
    low = np.fmin(rows, np.inf).argmin(axis=1)  # these two put NaN last
    high = np.fmax(rows, -np.inf).argmax(axis=1)
    offsets = np.arange(0, len(padded), size)
    keep = np.zeros(len(y), dtype=bool)
    keep[offsets + low] = keep[offsets + high] = keep[0] = keep[-1] = True
    return np.flatnonzero(keep)


def bends(x: Array, y: Array, tolerance: float) -> Array:
    """Which points a line needs, so as to pass within `tolerance` of all. x must not fall."""
    keep = np.arange(len(y)) % _SPAN == 0
    keep[-1:] = True
    if len(y) > 2:
        astray = ~(abs(np.interp(x, x[keep], y[keep]) - y) <= tolerance)
        spans = np.logical_or.reduceat(astray, np.arange(0, len(y), _SPAN))
        keep |= spans.repeat(_SPAN)[: len(y)]
    return keep


def within(x: Array, bounds: list[float] | None) -> slice:
    """The part of a rising x that a range shows, and one point beyond each end."""
    if bounds is None:
        return slice(None)
    first, last = np.searchsorted(x, sorted(bounds))
    return slice(max(first - 1, 0), last + 1)


def packed(values: Array, bounds: list[float] | None = None) -> dict[str, Any]:
    """Plotly's binary form; in single precision if that is finer than a pixel of `bounds`."""
    reach = max(map(abs, bounds)) if bounds else 0
    single = bounds and 1e-25 < reach < 1e25 and reach < 500 * abs(bounds[1] - bounds[0])
    kind, largest = ("f4", 1e37) if single else ("f8", 1e300)
    array = np.clip(values, -largest, largest).astype("<" + kind, order="C")
    shape = {"shape": ", ".join(map(str, array.shape))} if array.ndim > 1 else {}
    return {"dtype": kind, "bdata": base64.b64encode(array.tobytes()).decode(), **shape}
