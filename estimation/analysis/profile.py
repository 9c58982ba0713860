"""Profile-likelihood intervals: how far a variance can move if the others are fitted again.

Each try costs a whole climb. So the quadratic that the last climb left behind says where to try
next, and where the other variances will be there. A bracket keeps those guesses in check.
"""

from functools import cached_property

import numpy as np

from ..compiler import Array, portion
from ..linalg import Vector
from .ascent import Function, Peak, Quadratic, climb, newton_step

Z_95 = 1.959963984540054
_DROP = Z_95**2 / 2  # of the log-likelihood, at the ends of a 95% interval
_TOLERANCE, _CLOSE = 1e-3, 0.05  # of a climb, and of a try that the quadratic can finish
_FINE, _STRIDE, _REACH = 1e-3, 1.0, 30.0  # in θ: a closed bracket, the first stride, infinity
_RUNG = 1.5  # in θ, between the points of a survey
_TRIES, _SWEEPS = 40, 2


class Profile:
    """`known` holds the tops of lower hills, which the intervals may have to span."""

    def __init__(self, likelihood: Function, peak: Peak, h: float, known: list[Vector]) -> None:
        self.likelihood, self.peak, self.h, self._known = likelihood, peak, h, known
        self._met = [peak]
        self._scaled = np.flatnonzero(~np.isnan(peak.scales))
        self._level = peak.value - _DROP

    @property
    def highest(self) -> Peak:
        """A profile may come upon a higher hill."""
        return max(self._met, key=lambda point: point.value)

    def intervals(self) -> Array:
        """The two ends for each variance."""
        count = len(self.peak.variances)
        ends = np.tile([0.0, np.inf], (count, 1))
        wanted = [(axis, side) for axis in range(len(self._scaled)) for side in (-1, 1)]
        with portion(0, 0):
            self._survey()
        for k, (axis, side) in enumerate(wanted):
            with portion(k / len(wanted), k / len(wanted)):
                ends[self._scaled[axis], int(side > 0)] = self._end(axis, side, self._top)
        # A rough likelihood may dip below the level and rise again. The interval spans such dips.
        for axis, side in _SWEEPS * wanted:
            i, which = self._scaled[axis], int(side > 0)
            inside = [point for point in self._met if point.value > self._level + _CLOSE]
            outermost = max(inside, key=lambda point: side * point.variances[i])
            if side * outermost.variances[i] > side * ends[i, which]:
                with portion(1, 1):
                    ends[i, which] = self._end(axis, side, outermost)
        return ends

    def _survey(self) -> None:
        """Look along each axis from zero to infinity, since a search stops at the first dip."""
        points = [self.peak.variances, *self._known]
        for i, theta in zip(self._scaled, self._thetas(self.peak), strict=True):
            values = self.peak.scales[i] * np.sinh(np.arange(0, theta + _REACH, _RUNG))
            points += list(np.where(np.arange(len(points[0])) == i, values[:, None], points[0]))
        for variances, value in zip(points, self.likelihood(np.array(points)), strict=True):
            if value > self._level:
                self._met.append(Peak(variances, float(value), self.peak.scales, False))

    def _end(self, axis: int, side: int, start: Peak) -> float:
        """Where an interval ends, below (−1) or above (1) a point inside it."""
        theta, scale = self._search(axis, side, start), self.peak.scales[self._scaled[axis]]
        # A method may object to zero itself, and yet fit all the way down to it.
        return 0.0 if side < 0 and theta < 2 * _FINE else float(scale * np.sinh(theta))

    def _search(self, axis: int, side: int, start: Peak) -> float:
        """The end lies between `inner` and `outer`, once a try has `closed` that bracket."""
        near = inside = start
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
        self._met.append(found)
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
