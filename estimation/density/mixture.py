"""A discrete step as a sum of Gaussian kernels, for dynamics that need not be one-to-one."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..compiler import Array, require
from ..model import Motion
from .fit import DEPTH, SIGNIFICANT, WORST, Box, fit, tabulate, tabulated
from .grid import Density, Grid, Values, interpolation_error, lattice, log_sum, moments
from .noise import BLOCK, DEEPER, RESOLVED
from .transport import determinant, surviving

MOST_KERNELS = {1: 65_536, 2: 20_000}
# Kernels times points: above the first, a table of the sum is read; the second bounds the time.
_FEW_TERMS, _MOST_TERMS = 4e6, 3e8
_TOO_FINE = (
    "the dynamics fold the density or scale its noise, with too little noise for a grid "
    "to resolve the result"
)


def _kernels(grid: Grid, motion: Motion) -> tuple[Array, Array]:
    """Each node's next mean, and the covariance about it, with the nodes on the last axis."""
    model, t, G = motion.model, motion.row.since, motion.model.equations.G
    means = motion.f(grid.points, t)
    if not G:
        return means, np.repeat(model.Q[..., None], grid.log.size, axis=-1)
    gain = model.evaluate(G, grid.points, t, motion.row.held)
    return means, np.einsum("iap,ab,jbp->ijp", gain, model.Q, gain)


def _inverses(Q: Array) -> Array:
    """NaN for a singular one."""
    adjugate = np.ones_like(Q) if len(Q) == 1 else np.eye(2)[..., None] * Q.trace() - Q
    size = determinant(Q)
    return adjugate / np.where(size > 1e-14 * Q.diagonal().prod(axis=-1), size, np.nan)


def kernels_needed(grid: Grid, motion: Motion, depth: float) -> float:
    """How many nodes it takes for the kernels of neighbours to overlap, down to this depth."""
    means, Q = _kernels(grid, motion)
    n, inverses = len(means), _inverses(Q)
    live = grid.log.ravel() > grid.log.max() - depth
    apart = np.zeros(grid.log.size)
    for axis in range(n):
        step = np.gradient(means.reshape(n, *grid.log.shape), axis=axis + 1).reshape(n, -1)
        widening = np.gradient(np.log(determinant(Q)).reshape(grid.log.shape), axis=axis).ravel()
        apart = np.maximum(apart, np.einsum("ip,ijp,jp->p", step, inverses, step) + widening**2)
    finer = RESOLVED * np.sqrt(np.nan_to_num(apart[live], nan=np.inf).max())
    return float(grid.log.size * max(finer, 1.0) ** n)


def _roughness(grid: Grid, motion: Motion) -> float:
    """The share of the probability that summing across kinks and jumps in f or G may misplace."""
    means, Q = _kernels(grid, motion)
    sigma = np.sqrt(Q.diagonal().T)
    scale = np.sqrt(np.nan_to_num(sigma**2) @ grid.weights)
    parts = np.vstack([means / scale[:, None], np.log(sigma)])
    error = sum(interpolation_error(part.reshape(grid.log.shape)) for part in parts)
    return float(grid.weights @ np.fmin(error, 1.0).ravel())


def _source(grid: Grid, motion: Motion, tolerance: float) -> Grid:
    """The same density, on a grid fine enough for a sum over its nodes to be the integral."""
    n, before = grid.log.ndim, tabulated(grid)
    grid = fit(before, tolerance, DEEPER)
    require(kernels_needed(grid, motion, SIGNIFICANT) <= MOST_KERNELS[n], _TOO_FINE)
    box = Box(grid.origin, grid.axes * (len(grid.log) - 1))

    def refined(count: float) -> Grid:
        return tabulate(before, box, int(np.ceil(min(count, MOST_KERNELS[n]) ** (1 / n))))

    if (wanted := kernels_needed(grid, motion, DEPTH[n])) > grid.log.size:
        grid = refined(wanted)
    while (error := _roughness(grid, motion)) > tolerance and grid.log.size < MOST_KERNELS[n]:
        grid = refined(4 * grid.log.size)
    require(error < WORST, "the dynamics are too rough for a grid to resolve")
    return grid


def mixed(grid: Grid, motion: Motion, tolerance: float) -> Density:
    """The Chapman-Kolmogorov integral, with one kernel for each node."""
    n, grid = grid.log.ndim, _source(grid, motion, tolerance)
    means, Q = _kernels(grid, motion)
    inverses = _inverses(Q)
    kept = surviving(np.vstack([means, inverses.trace()]), grid.weights)
    kept &= grid.log.ravel() > grid.log.max() - DEEPER * DEPTH[n]
    means, Q, inverses = means[:, kept], Q[..., kept], inverses[..., kept]
    # Where the outermost kernels prevail, those left out would have counted too.
    around = sliding_window_view(np.pad(kept.reshape(grid.log.shape), 1), (3,) * n)
    inner = around.reshape(len(kept), -1).all(axis=1)
    weights, doubt = grid.weights[kept], np.where(inner, grid.doubt.ravel(), 1.0)[kept]
    centre = moments(means, weights)[0][:, None]

    # Each exponent is a quadratic in z, so all of them at all points are one matrix product.
    pull = np.einsum("ijp,jp->ip", inverses, means - centre)
    level = (pull * (means - centre)).sum(axis=0) + np.log((2 * np.pi) ** n * determinant(Q))
    coefficients = np.vstack([np.log(weights) - level / 2, pull, -inverses.reshape(n * n, -1) / 2])

    def summed(points: Array) -> Values:
        require(points.shape[1] * len(weights) <= _MOST_TERMS, _TOO_FINE)
        z = points - centre
        powers = np.vstack([np.ones(z.shape[1]), z, (z[:, None] * z).reshape(n * n, -1)]).T
        parts = np.array_split(powers, 1 + len(powers) * len(weights) // BLOCK)
        return Values(*np.hstack([log_sum((part @ coefficients).T, doubt) for part in parts]))

    reach = np.sqrt(2 * np.maximum(np.log(weights / weights.max()) + DEPTH[n], 0))
    roots = np.linalg.cholesky(Q.T[reach > 0]) * reach[reach > 0, None, None]
    directions = lattice(n, 2) * 2 - 1
    directions = np.hstack([directions / np.sqrt(n), np.eye(n), -np.eye(n)])
    outline = means.T[reach > 0, :, None] + roots @ directions
    exact = Density(summed, outline.transpose(1, 0, 2).reshape(n, -1))
    table = cache(lambda: fit(exact, tolerance))

    def at(points: Array) -> Values:
        return (summed if points.shape[1] * len(weights) <= _FEW_TERMS else table().at)(points)

    return Density(at, exact.outline)
