"""Percentiles in fixed memory: counts in bins that every block of runs shares.

Bins are even in asinh((value − centre) / scale), so they are fine near the centre and still reach
outliers. The first values to arrive fix the centre and the scale.
"""

from typing import NamedTuple, Self

import numpy as np

from ..compiler import Array

_BINS, _WIDTH = 240, 0.1  # the first and last bins take everything beyond 70,000 scales


class Histogram(NamedTuple):
    centre: Array
    scale: Array
    counts: Array  # one more axis, of bins

    @classmethod
    def empty(cls, *shape: int) -> Self:
        return cls(np.zeros(shape), np.ones(shape), np.zeros((*shape, _BINS)))

    def plus(self, values: Array, guess: Array) -> "Histogram":
        """Add values along their first axis. `guess` is the scale for values that do not vary."""
        if not len(values):
            return self
        centre, scale, counts = self
        with np.errstate(all="ignore"):
            if not counts.any():
                centre = np.median(values, axis=0)
                scale = np.median(abs(values - centre), axis=0)
                scale = np.where(scale > 0, scale, np.where(guess > 0, guess, 1e-100))
            position = np.arcsinh((values - centre) / scale) / _WIDTH + _BINS / 2
        offsets = _BINS * np.arange(centre.size).reshape(centre.shape)
        bins = (position.clip(0, _BINS - 1) + offsets)[~np.isnan(position)].astype(int)
        more = np.bincount(bins, minlength=counts.size).reshape(counts.shape)
        return Histogram(centre, scale, counts + more)

    def percentile(self, percent: float) -> Array:
        """NaN where there are no values, or where it lies beyond the bins."""
        running = self.counts.cumsum(axis=-1)
        wanted = running[..., -1:] * percent / 100
        index = ((running >= wanted) & (running > 0)).argmax(axis=-1, keepdims=True)
        inside, through = (np.take_along_axis(a, index, -1) for a in (self.counts, running))
        with np.errstate(all="ignore"):
            position = index + 1 - (through - wanted) / inside
            position = np.where((index > 0) & (index < _BINS - 1), position, np.nan)[..., 0]
            return self.centre + self.scale * np.sinh((position - _BINS / 2) * _WIDTH)
