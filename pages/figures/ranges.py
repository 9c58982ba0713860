"""Which part of the y axis to show."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from estimation.compiler import Array


def extent(arrays: Iterable[Array]) -> list[float] | None:
    """The lowest and highest finite value."""
    parts = [finite for a in arrays if len(finite := a[np.isfinite(a)])]
    if not parts:
        return None
    return [
        max(float(min(p.min() for p in parts)), -1e299),
        min(float(max(p.max() for p in parts)), 1e299),
    ]


def padded(bounds: list[float] | None, share: float = 0.06) -> list[float]:
    low, high = bounds or (-1, 1)
    margin = share * (high - low) if high - low > 1e-12 * abs(high) else 0.1 * abs(high) or 1.0
    return [low - margin, high + margin]


def settled(values: Array, share: float) -> float:
    """The size that this share of the values stay within, after the first quarter."""
    sizes = abs(values[np.isfinite(values)])
    sizes = sizes[len(sizes) // 4 :: 1 + len(sizes) // 400]
    return float(np.sort(sizes)[int(share * (len(sizes) - 1) + 0.5)]) if len(sizes) else np.nan


def converged(errors: Sequence[Array], bands: Sequence[Array]) -> float | None:
    """Half the height of a range that shows the settled errors and bands.

    Neither a large P0 nor one filter that has diverged may flatten the rest.
    """
    widths = [w for band in bands if (w := settled(band, 0.9)) > 0]
    sizes = [s for error in errors if (s := settled(error, 0.98)) > 0]
    if not widths and not sizes:
        return None
    reach = max([min(width, 30 * min(widths)) for width in widths] + [min(sizes, default=0.0)])
    reach = 1.3 * max([reach] + [size for size in sizes if size < 3 * reach])
    # A steady bias of a few bands is what the plot is there to show.
    usual = [settled(error, 0.5) for error in errors]
    reach = max([reach] + [1.3 * size for size in usual if size < 3 * reach])
    # What nearly fits is shown whole.
    peaks = [np.fmax.reduce(abs(curve), initial=0.0) for curve in (*errors, *bands)]
    return min(max([reach] + [1.05 * float(p) for p in peaks if p < 1.6 * reach]), 1e299)


def near(reference: Sequence[Array], curves: Sequence[Array]) -> list[float] | None:
    """The reference's extent, widened for the curves that stay near it."""
    bounds = extent(reference)
    if bounds is None or bounds[1] - bounds[0] <= 1e-9 * abs(bounds[1]):
        centre = sum(bounds) / 2 if bounds else None
        if centre is None:
            return extent(curves)
        reach = converged([curve - centre for curve in curves], []) or 0.0
        return [centre - reach, centre + reach]
    span = bounds[1] - bounds[0]
    close = [c[(c > bounds[0] - span) & (c < bounds[1] + span)] for c in curves]
    return extent([*reference, *close])


def symlog_ticks(knee: float, bounds: list[float]) -> list[float]:
    """Powers of ten, for an axis that shows asinh(y / knee) over `bounds`."""
    with np.errstate(over="ignore"):
        low, high = (float(end) for end in np.clip(knee * np.sinh(sorted(bounds)), -1e299, 1e299))
    if abs(bounds[1] - bounds[0]) < 4 and high - low > 1e-299:  # too few powers of ten: even steps
        decade = 10.0 ** math.floor(math.log10(high - low) - 0.4)
        step = next(s * decade for s in (1, 2, 5) if (high - low) / (s * decade) < 8)
        return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    first = int(np.ceil(np.log10(knee) + 0.5))
    last = int(np.log10(knee / 2) + max(map(abs, bounds)) / np.log(10) // 1 + 1)
    exponents = range(first, min(last, 300) + 1, max(1, (last - first + 3) // 3))
    return [0.0, *[sign * 10.0**exponent for exponent in exponents for sign in (-1, 1)]]
