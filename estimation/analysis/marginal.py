"""The density of one state, from a Gaussian, a grid or a weighted sample."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..density.grid import Grid
from ..linalg import Vector

_LOST = 1e-9  # the probability that a curve may leave out at each end


class Curve(NamedTuple):
    x: Vector  # rising
    density: Vector


def of_gaussian(mean: float, sigma: float, points: int = 121) -> Curve:
    z = np.linspace(-5, 5, points)
    return Curve(mean + sigma * z, np.exp(-z * z / 2) / (sigma * np.sqrt(2 * np.pi)))


def quantiles(values: Vector, weights: Vector | None, shares: list[float]) -> Vector:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def of_grid(grid: Grid, state: int, points: int = 601) -> Curve:
    """With two states, the other is integrated out across the part of the grid that matters."""
    low, high = quantiles(grid.points[state], grid.weights, [_LOST, 1 - _LOST])
    x = np.linspace(low, high, points)
    if grid.log.ndim == 1:
        return Curve(x, np.exp(np.fmax(grid.at(x[None]).log - grid.log_mass, -np.inf)))
    x = x[::3]
    # Sheared along the regression, so that a narrow ridge lies along the lines of the sum.
    (mean, P), other = grid.moments, 1 - state
    slope = P[other, state] / P[state, state]
    rest = grid.points[other] - slope * (grid.points[state] - mean[state])
    low, high = quantiles(rest, grid.weights, [_LOST, 1 - _LOST])
    across = np.linspace(low, high, len(grid.log))
    both = np.empty((2, len(x), len(across)))
    both[state], both[other] = x[:, None], across + slope * (x[:, None] - mean[state])
    log = np.fmax(grid.at(both.reshape(2, -1)).log - grid.log_mass, -np.inf)
    return Curve(x, np.trapezoid(np.exp(log).reshape(len(x), -1), across))


def of_sample(values: Array, weights: Vector | None, bins: int = 40) -> Curve:
    """A histogram of all but the outermost 0.1%, as the outline of its bars."""
    low, high = quantiles(values, weights, [5e-4, 1 - 5e-4])
    if high - low <= 1e-12 * abs(high):
        return Curve(np.full(2, low), np.array([0.0, np.inf]))
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights
    shares, edges = np.histogram(values, bins, (low, high), weights=weights)
    return Curve(np.repeat(edges, 2), np.pad(np.repeat(shares / np.diff(edges), 2), 1))
