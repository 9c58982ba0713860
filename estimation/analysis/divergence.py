"""Jazwinski's test of divergence, §8.12: the errors so far, against the filter's present σ."""

from collections.abc import Sequence

import numpy as np

from ..compiler import Array
from .errors import Series


def rss_over_rms(series: Sequence[Series], y: Array) -> Array:
    """The ratio for these quantities together, with axes (run, row).

    RSS averages over the rows with a measurement and a truth, so a long prediction does not weigh
    on it ever after. It is NaN before the first such row.
    """
    square = np.sum([one.error**2 for one in series], axis=0)
    variance = np.sum([one.sigma**2 for one in series], axis=0)
    counts = ~np.isnan(y).all(axis=-1) & ~np.isnan(square)
    with np.errstate(all="ignore"):
        mean = np.where(counts, square, 0).cumsum(axis=1) / counts.cumsum(axis=1)
        return np.sqrt(mean / variance)
