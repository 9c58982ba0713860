"""A density as a formula: where it began, and what has been done to it since the last noise.

A grid drops the far tails. Should the measurements lead there, this recomputes them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..compiler import Array
from .grid import Density, Grid, Pullback, Values

_MOST_STEPS = 400


class Past(NamedTuple):
    origin: Callable[[Array], Values]
    steps: tuple[Pullback, ...] = ()

    def at(self, points: Array) -> Values:
        total = np.zeros(points.shape[1])
        for step in reversed(self.steps):
            points, factor = step(points)
            total = total + factor
        log, doubt = self.origin(points)
        return Values(log + total, doubt)

    def then(self, density: Density, grid: Grid) -> "Past":
        """The past of `density`, which was made from the one that this describes."""
        if density.pullback is None:
            return Past(density.at)
        if len(self.steps) >= _MOST_STEPS:
            return Past(grid.at)
        return Past(self.origin, (*self.steps, density.pullback))
