"""Profile-likelihood intervals: how far a variance can move if the others are fitted again.

Each try costs a whole climb. So the quadratic that the last climb left behind says where to try
next, and where the other variances will be there. A bracket keeps those guesses in check.
"""

from functools import cached_property

import numpy as np

from ..linalg import Vector
from .ascent import Function, Peak, Quadratic, climb, newton_step

Z_95 = 1.959963984540054
_DROP = Z_95**2 / 2  # of the log-likelihood, at the ends of a 95% interval
_TOLERANCE, _CLOSE = 1e-3, 0.05  # of a climb, and of a try that the quadratic can finish
_FINE, _STRIDE, _REACH = 1e-3, 1.0, 30.0  # in θ: a closed bracket, the first stride, infinity
_TRIES = 40


class Profile:
    def __init__(self, likelihood: Function, peak: Peak, h: float) -> None:
        self.likelihood, self.peak, self.h = likelihood, peak, h
        self.highest = peak  # a profile may come upon a higher hill
        self._scaled = np.flatnonzero(~np.isnan(peak.scales))
        self._level = peak.value - _DROP

    def end(self, i: int, side: int) -> float:
        """Where the interval of variance i ends, below (−1) or above (1) the peak."""
        scale = self.peak.scales[i]
        if np.isnan(scale):
            return 0.0 if side < 0 else np.inf
        theta = self._search(int(self._scaled.searchsorted(i)), side)
        # A method may object to zero itself, and yet fit all the way down to it.
        return 0.0 if side < 0 and theta < 2 * _FINE else float(scale * np.sinh(theta))

    def _search(self, axis: int, side: int) -> float:
        """The end lies between `inner` and `outer`, once a try has `closed` that bracket."""
        near = inside = self._top
        inner = float(self._thetas(near)[axis])
        outer, closed, stride = 0.0 if side < 0 else inner + _REACH, False, _STRIDE
        guess = self._crossing(near, axis, side)
        for count in range(_TRIES):
            if not closed:
                if inner == outer:
                    return 0.0 if side < 0 else np.inf
                furthest = outer if abs(outer - inner) < stride else inner + side * stride
                theta, stride = guess if _between(guess, inner, furthest) else furthest, 2 * stride
            elif abs(outer - inner) < _FINE:
                break
            else:  # halving now and then, since a rough likelihood misleads the guesses
                trusted = _between(guess, inner, outer) and (count < 4 or count % 2)
                theta = guess if trusted else (inner + outer) / 2
            found = self._at(axis, theta, near)
            if found.value > self._level:
                inner, inside = theta, found
            else:
                outer, closed = theta, True
            # Far down, the others may have left the ridge that leads to the peak.
            near = found if found.value > self._level - 4 * _DROP else inside
            guess = self._crossing(near, axis, side)
            if abs(found.value - self._level) < _CLOSE and abs(guess - theta) < _CLOSE:
                return guess
        return (inner + outer) / 2

    @cached_property
    def _top(self) -> Peak:
        shape = climb(self.likelihood, self.peak.variances, self.peak.scales, self.h, np.inf).shape
        return self.peak._replace(shape=shape)

    def _thetas(self, point: Peak) -> Vector:
        return np.arcsinh(point.variances / point.scales)[self._scaled]

    def _at(self, axis: int, theta: float, near: Peak) -> Peak:
        """The best of the others with this θ on one axis, from a start that `near` suggests."""
        thetas = _on_ridge(near.shape, axis, theta).theta if near.shape else self._thetas(near)
        thetas[axis], start = theta, near.variances.copy()
        start[self._scaled] = near.scales[self._scaled] * np.sinh(thetas)
        found = climb(self.likelihood, start, near.scales, self.h, _TOLERANCE, axis)
        self.highest = max(self.highest, found, key=lambda peak: peak.value)
        return found

    @np.errstate(all="ignore")
    def _crossing(self, near: Peak, axis: int, side: int) -> float:
        """Where the ridge through `near`, as a parabola, meets the level; NaN if it does not."""
        if near.shape is None:
            return np.nan
        theta = self._thetas(near)[axis]
        here, further = (_on_ridge(near.shape, axis, theta + side * by) for by in (0, self.h))
        height, slope = here.value - self._level, side * here.slope[axis]
        bend = (side * further.slope[axis] - slope) / self.h
        return float(theta + side * 2 * height / (np.sqrt(slope**2 - 2 * bend * height) - slope))


def _between(value: float, one: float, other: float) -> bool:
    return min(one, other) < value < max(one, other)


def _on_ridge(shape: Quadratic, axis: int, theta: float) -> Quadratic:
    """The quadratic about its highest point that has this θ on one axis."""
    free = np.arange(len(shape.theta)) != axis
    moved = shape.about(np.where(free, shape.theta, theta))
    step = newton_step(moved, free)[0]
    return moved.about(np.where(free, np.maximum(moved.theta + step, 0), theta))
