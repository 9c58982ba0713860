"""The density of one state, from a Gaussian, a grid or a weighted sample."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..density.grid import Grid
from ..linalg import Vector

_SPIKE = 1e30
_LOST = 1e-9  # the probability that a curve may leave out at each end


class Curve(NamedTuple):
    x: Vector  # rising
    density: Vector


def of_gaussian(mean: float, sigma: float, points: int = 161) -> Curve:
    """With no width it is a spike, as high as a number can well be."""
    z = np.linspace(-5, 5, points)
    if not sigma > 0:
        return Curve(np.full(points, mean), np.pad(np.full(points - 2, _SPIKE), 1))
    return Curve(mean + sigma * z, np.exp(-z * z / 2) / (sigma * np.sqrt(2 * np.pi)))


def quantiles(values: Vector, weights: Vector | None, shares: Vector | list[float]) -> Vector:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def of_grid(grid: Grid, state: int) -> Curve:
    """With two states, the other is integrated out across the part of the grid that matters."""
    low, high = quantiles(grid.points[state], grid.weights, [_LOST, 1 - _LOST])
    fewest = 601 if grid.log.ndim == 1 else 201
    x = np.linspace(low, high, max(fewest, 2 * len(grid.log) + 1))
    if grid.log.ndim == 1:
        return Curve(x, np.exp(np.fmax(grid.at(x[None]).log - grid.log_mass, -np.inf)))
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
        return of_gaussian(low, 0.0, 2 * bins + 2)
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights
    shares, edges = np.histogram(values, bins, (low, high), weights=weights)
    return Curve(np.repeat(edges, 2), np.pad(np.repeat(shares / np.diff(edges), 2), 1))
