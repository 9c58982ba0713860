"""Process noise spreading a density: the same at every state, or depending on it."""

from functools import cache

import numpy as np

from ..compiler import Array
from ..linalg import Matrix, Vector
from ..model import Motion
from .fit import DEPTH, fit, tabulated
from .grid import Density, Grid, Values, from_fields, interpolated, log_sum, stencil
from .transport import kicked

# The tail of a spread density draws on its source still further out.
DEEPER = 1.6
RESOLVED = 1.2  # the σ, in cells, from which a sum over nodes integrates a Gaussian kernel
_SLIGHT = 0.01  # the σ, in cells, below which three points integrate it
BLOCK = 200_000  # terms summed at a time


@cache
def _hermite(order: int) -> tuple[Vector, Vector]:
    """Nodes and log weights for an expectation over N(0, 1)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, np.log(weights / weights.sum())


def convolved(density: Density, Q: Matrix, tolerance: float) -> Grid:
    """The density of x + w, w ~ N(0, Q), for any Q: on axes where w's parts are independent."""
    grid = fit(density, tolerance, DEEPER, Q)
    inverse = np.linalg.inv(grid.axes)
    variances = (inverse @ Q @ inverse.T).diagonal()
    for axis, variance in enumerate(variances):
        if variance > 1e-15 * max(variances.max(), 1.0):
            grid = _convolved_along(grid, axis, np.sqrt(variance))
    return grid


def _convolved_along(grid: Grid, axis: int, sigma: float) -> Grid:
    """Lengths are in cells here, and each line of nodes along the axis is a column."""
    size, depth = len(grid.log), DEPTH[grid.log.ndim]
    log, doubt = (a.swapaxes(axis, 0).reshape(size, -1) for a in (grid.log, grid.doubt))
    y: Array = np.arange(size)
    height = log.max(axis=1) - log.max() + 1.15 * depth
    y_live, reach = y[height > 0], sigma * np.sqrt(2 * height[height > 0])
    low, high = (y_live - reach).min(), (y_live + reach).max()
    band = min(size, int(2 * sigma * np.sqrt(2 * DEEPER * depth)))

    def by_nodes(z: Vector) -> Values:
        near = np.clip(z.astype(int) - band // 2, 0, size - band) + np.arange(band)[:, None]
        kernel = -(((z - near) / sigma) ** 2) / 2 - np.log(sigma * np.sqrt(2 * np.pi))
        return log_sum(log.take(near, axis=0) + kernel[..., None], doubt.take(near, axis=0))

    def between_nodes(z: Vector) -> Values:
        w, log_weights = _hermite(3 if sigma < _SLIGHT else 8 + int(20 * sigma))
        source = np.clip(z - sigma * w[:, None], 0, size - 1)
        fields = grid.fields.swapaxes(axis + 1, 1).reshape(2, size, -1)
        read = interpolated(fields, *stencil(source.ravel(), size))
        terms, doubts = from_fields(read.reshape(2, *source.shape, -1))
        return log_sum(terms + log_weights[:, None, None], doubts)

    if sigma < RESOLVED:
        spread, low, high = between_nodes, max(low, 0), min(high, size - 1)
    else:
        spread = by_nodes
    # Nothing much finer than the kernel is left, so a line can do with fewer nodes.
    count = size if grid.log.ndim > 1 else min(size, int(8 * (high - low) / sigma))
    z = np.linspace(low, high, count)
    parts = np.array_split(z, min(count, 1 + log.shape[1] * count * max(band, 32) // BLOCK))
    blocks = [spread(part) for part in parts]
    log, doubt = (
        np.vstack(column).reshape(count, *grid.log.shape[1:]).swapaxes(axis, 0).copy()
        for column in zip(*blocks, strict=True)
    )
    doubt[log < log.max() - 1.4 * depth] = 1.0  # here the source's own tails would have counted
    axes: Matrix = grid.axes.copy()
    axes[:, axis] *= z[1] - z[0]
    return Grid(grid.origin + z[0] * grid.axes[:, axis], axes, log, doubt)


def stirred(grid: Grid, motion: Motion, t: float, column: Vector) -> Density:
    """The density after each point has moved along G(x) @ column for a time drawn from N(0, 1)."""
    w, log_weights = _hermite(24)
    sigma = np.sqrt(grid.moments[1].diagonal())

    def at(points: Array) -> Values:
        starts, times = np.tile(points, len(w)), np.repeat(w, points.shape[1])
        x, gain = kicked(motion, t, column, sigma, starts, times)
        log, doubt = grid.at(x)
        terms = np.nan_to_num(log + gain, nan=-np.inf).reshape(len(w), -1) + log_weights[:, None]
        return log_sum(terms, doubt.reshape(terms.shape))

    return Density(at, tabulated(grid).outline)
