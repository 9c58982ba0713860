"""Three ways for process noise to spread a density."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..compiler import Array, require
from ..linalg import Matrix, Vector
from ..model import Motion
from .fit import DEPTH, SIGNIFICANT, Box, fit, tabulate, tabulated
from .grid import STENCIL, Density, Grid, Values, interpolated, lattice, log_sum, moments, stencil
from .transport import determinant, kicked, surviving

# The tail of a spread density draws on its source still further out.
_DEEPER = 1.6
_RESOLVED = 1.2  # the σ, in cells, from which a sum over nodes integrates a Gaussian kernel
_BLOCK = 200_000  # terms summed at a time
_MOST_KERNELS = 20_000


@cache
def _hermite(order: int) -> tuple[Vector, Vector]:
    """Nodes and log weights for an expectation over N(0, 1)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, np.log(weights / weights.sum())


def convolved(density: Density, Q: Matrix, tolerance: float) -> Grid:
    """The density of x + w, w ~ N(0, Q), for any Q: on axes where w's parts are independent."""
    grid = fit(density, tolerance, _DEEPER, Q)
    inverse = np.linalg.inv(grid.axes)
    variances = (inverse @ Q @ inverse.T).diagonal()
    for axis, variance in enumerate(variances):
        if variance > 1e-15 * max(variances.max(), 1.0):
            grid = _convolved_along(grid, axis, np.sqrt(variance))
    return grid


def _convolved_along(grid: Grid, axis: int, sigma: float) -> Grid:
    """Lengths are in cells here."""
    size, depth = len(grid.log), DEPTH[grid.log.ndim]
    log, doubt = (a.swapaxes(axis, -1).reshape(-1, size) for a in (grid.log, grid.doubt))
    fields = grid.fields.swapaxes(axis, -2).reshape(-1, size, 2)
    y: Array = np.arange(size)
    height = log.max(axis=0) - log.max() + 1.15 * depth
    y_live, reach = y[height > 0], sigma * np.sqrt(2 * height[height > 0])
    low, high = (y_live - reach).min(), (y_live + reach).max()
    band = min(size, int(2 * sigma * np.sqrt(2 * _DEEPER * depth)))

    def by_nodes(z: Vector) -> Values:
        near = np.clip(z.astype(int) - band // 2, 0, size - band)[:, None] + np.arange(band)
        kernel = -(((z[:, None] - near) / sigma) ** 2) / 2 - np.log(sigma * np.sqrt(2 * np.pi))
        return log_sum(log[:, near] + kernel, doubt[:, near])

    def between_nodes(z: Vector) -> Values:
        w, log_weights = _hermite(8 + int(20 * sigma))
        source = np.clip(z[:, None] - sigma * w, 0, size - 1)
        first, weights = stencil(source.ravel(), size)
        read = fields.take(first[:, None] + np.arange(STENCIL), axis=1)
        terms, doubts = (a.reshape(-1, *source.shape) for a in interpolated(weights[:, None], read))
        return log_sum(terms + log_weights, doubts)

    if sigma < _RESOLVED:
        spread, low, high = between_nodes, max(low, 0), min(high, size - 1)
    else:
        spread = by_nodes
    # Nothing much finer than the kernel is left, so a line can do with fewer nodes.
    count = size if grid.log.ndim > 1 else min(size, int(8 * (high - low) / sigma))
    z = np.linspace(low, high, count)
    parts = np.array_split(z, min(count, 1 + len(log) * count * max(band, 32) // _BLOCK))
    blocks = [spread(part) for part in parts]
    log, doubt = (
        np.hstack(column).reshape(*grid.log.shape[1:], count).swapaxes(axis, -1).copy()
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
        starts, times = np.repeat(points, len(w), axis=1), np.tile(w, points.shape[1])
        x, gain = kicked(motion, t, column, sigma, starts, times)
        log, doubt = grid.at(x)
        terms = np.nan_to_num(log + gain, nan=-np.inf).reshape(-1, len(w)) + log_weights
        return log_sum(terms, doubt.reshape(terms.shape))

    return Density(at, tabulated(grid).outline)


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
    finer = _RESOLVED * np.sqrt(np.nan_to_num(apart[live], nan=np.inf).max())
    return float(grid.log.size * max(finer, 1.0) ** n)


def mixed(grid: Grid, motion: Motion, tolerance: float) -> Density:
    """The Chapman-Kolmogorov integral as a sum of Gaussians, one for each node, for any f and G."""
    n, before = grid.log.ndim, tabulated(grid)
    grid = fit(before, tolerance, _DEEPER)
    require(
        kernels_needed(grid, motion, SIGNIFICANT) <= _MOST_KERNELS,
        "the dynamics fold the density or scale its noise, with too little noise for a grid "
        "to resolve the result",
    )
    wanted = min(kernels_needed(grid, motion, DEPTH[n]), _MOST_KERNELS)
    if wanted > grid.log.size:
        box = Box(grid.origin, grid.axes * (len(grid.log) - 1))
        grid = tabulate(before, box, int(np.ceil(wanted ** (1 / n))))

    means, Q = _kernels(grid, motion)
    inverses = _inverses(Q)
    kept = surviving(np.vstack([means, inverses.trace()]), grid.weights)
    kept &= grid.log.ravel() > grid.log.max() - _DEEPER * DEPTH[n]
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

    def at(points: Array) -> Values:
        z = points - centre
        powers = np.vstack([np.ones(z.shape[1]), z, (z[:, None] * z).reshape(n * n, -1)]).T
        parts = np.array_split(powers, 1 + len(powers) * len(weights) // _BLOCK)
        return Values(*np.hstack([log_sum(part @ coefficients, doubt) for part in parts]))

    reach = np.sqrt(2 * np.maximum(np.log(weights / weights.max()) + DEPTH[n], 0))
    roots = np.linalg.cholesky(Q.T[reach > 0]) * reach[reach > 0, None, None]
    directions = lattice(n, 2) * 2 - 1
    directions = np.hstack([directions / np.sqrt(n), np.eye(n), -np.eye(n)])
    outline = means.T[reach > 0, :, None] + roots @ directions
    return Density(at, outline.transpose(1, 0, 2).reshape(n, -1))
