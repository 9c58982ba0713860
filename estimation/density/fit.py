"""Finding the grid for a density: it moves, turns, zooms and refines until it resolves it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..compiler import Array, FailedError, require
from ..linalg import Matrix, Vector
from .grid import Density, Grid, Values, interpolation_error, lattice, moments

# By dimension, how far a grid reaches below the log density's peak: 10σ or 8σ, for a Gaussian.
DEPTH = {1: 50.0, 2: 32.0, 3: 32.0}
SIGNIFICANT = 18.0  # within e⁻¹⁸ of the peak, nothing is ever left off
WORST = 1e-3  # a share of the probability in error, beyond which the filter stops
_SIZES = {1: (128, 65536), 2: (48, 384), 3: (32, 96)}  # nodes along an axis: first, and most
_ROUNDS = 60
_MARGIN = 0.06  # of a grid's width, on each side
_FINEST = 1e-12  # spacing, relative to the position


class Box(NamedTuple):
    corner: Vector
    sides: Matrix  # in columns


class Product(NamedTuple):
    """What is known of a prior times a likelihood."""

    size: int  # that resolves the prior
    likelihood: Callable[[Array], Vector]


def normal(x: Vector, L: Matrix) -> Density:
    """N(x, L Lᵀ), for invertible L."""
    inverse, n = np.linalg.inv(L), len(x)
    constant = np.linalg.slogdet(L)[1] + n / 2 * np.log(2 * np.pi)

    def at(points: Array) -> Values:
        square = ((inverse @ (points - x[:, None])) ** 2).sum(axis=0)
        return Values(-square / 2 - constant, np.zeros(len(square)))

    directions = lattice(n, 4) - 1.5
    directions = directions * np.sqrt(2 * DEPTH[n] / (directions**2).sum(axis=0))
    return Density(at, x[:, None] + L @ np.hstack([directions, directions * 1.05]))


def tabulated(grid: Grid) -> Density:
    return Density(grid.at, grid.points[:, support(grid.points, grid.log.ravel(), grid.weights)])


def support(points: Array, log: Vector, weights: Vector, deeper: float = 1.0) -> Array:
    """Which points a grid should cover. `log` may exceed the logarithm of the weights.

    A heavy tail is cut at three times a Gaussian's reach, once it is insignificant.
    """
    (mean, P), depth = moments(points, weights), deeper * DEPTH[len(points)]
    near = ((points - mean[:, None]) ** 2 <= 18 * depth * P.diagonal()[:, None]).all(axis=0)
    return log >= log[weights.argmax()] - np.maximum(near * depth, SIGNIFICANT)


def fit(
    density: Density,
    tolerance: float,
    deeper: float = 1.0,
    noise: Matrix | None = None,
    product: Product | None = None,
) -> Grid:
    """The density on a grid whose estimated error, as a share of the probability, is tolerable.

    If a covariance `noise` is given, it is diagonal along the grid's axes. The density's integral
    must be 1, unless it is a `product`.
    """
    n = len(density.outline)
    size, most = _SIZES[n]
    size = product.size if product and n > 1 else size
    box = _box(density.outline, np.zeros((n, n)), noise, np.sqrt(deeper))
    stride, tightened = 0.5, False
    for _ in range(_ROUNDS):
        grid = tabulate(density, box, size)
        ceiling, error = _inspect(grid.log)
        live = support(grid.points, ceiling, grid.weights, deeper)
        # A far tail that is mere guesswork is not worth following.
        live &= (grid.doubt < 1).ravel() | (grid.log.ravel() > grid.log.max() - SIGNIFICANT)
        if not live.any():
            break
        index, outline = lattice(n, size)[:, live], grid.points[:, live]
        outwards = (index == size - 1) * 1.0 - (index == 0)
        if outwards.any():
            outline = np.hstack([outline, outline + stride * box.sides @ outwards])
            # A tail that comes and goes from one grid to the next is not chased for ever.
            deeper *= 0.8 if tightened else 1.0
            box, stride, tightened = _box(outline, grid.axes, noise), 2 * stride, False
            continue
        if n == 1:
            hidden = (ceiling > grid.log.ravel() + 4) & (ceiling > grid.log.max() - SIGNIFICANT)
            total = 1.0 if size < most and hidden.any() else _shares(grid, ceiling) @ error
        elif product:
            # Thin ridges in a far tail would all pass for hidden peaks. The prior's are known.
            factor = _filled(product.likelihood(grid.points)).reshape(grid.log.shape)
            total = _shares(grid, _inspect(factor)[0] + (grid.log - factor).ravel()) @ error
        else:
            total = grid.weights @ error + max(abs(grid.log_mass) - 10 * tolerance, 0.0)
        tight, stride = _box(outline, grid.axes, noise), 0.5
        filled = abs(np.linalg.det(np.linalg.solve(box.sides, tight.sides)))
        if total <= (tolerance if size < most else WORST) and filled > 0.5**n:
            doubt = np.minimum(grid.doubt + error.reshape(grid.log.shape), 1.0)
            return Grid(grid.origin, grid.axes, grid.log, doubt)
        if filled > 0.7:
            require(size < most, f"the density has detail too fine for {most**n:,} grid points")
            size = min(2 * size, most)
        box, tightened = tight, True
    raise FailedError("the grid could not find the whole density")


def tabulate(density: Density, box: Box, size: int) -> Grid:
    n, axes = len(box.corner), box.sides / (size - 1)
    require(
        np.linalg.slogdet(axes).sign != 0
        and (abs(np.linalg.inv(axes)) @ abs(box.corner)).max() < 1 / _FINEST,
        "the density is too narrow for a grid in double precision",
    )
    log, doubt = density.at(box.corner[:, None] + axes @ lattice(n, size))
    log, doubt = _filled(log), np.where(np.isfinite(log), doubt, 1.0)
    return Grid(box.corner, axes, log.reshape((size,) * n), doubt.reshape((size,) * n))


def _filled(log: Vector) -> Vector:
    """With a finite stand-in, far below the peak, for the logarithm of zero."""
    there = np.isfinite(log)
    if there.all():
        return log
    require(there.any(), "the density is zero all over the grid")
    return np.where(there, log, min(log[there].min(), log[there].max() - 4 * DEPTH[1]))


def _shares(grid: Grid, ceiling: Vector) -> Vector:
    """The weights, with a peak that may hide between nodes counted as high as it could be."""
    return np.exp(np.minimum(ceiling - grid.log.max(), 0.0)) * grid.weights.max()


def _inspect(log: Array) -> tuple[Vector, Vector]:
    """Near each node: how high the log density could be, and the grid's relative error."""
    ceiling, error = log.copy(), interpolation_error(log)
    for axis in range(log.ndim):
        top, wrong = ceiling.swapaxes(0, axis), error.swapaxes(0, axis)
        bend = -np.diff(log.swapaxes(0, axis), 2, axis=0)
        # A peak bends three nodes in a row, and a cliff only one.
        peak = np.maximum(np.minimum(np.minimum(bend[:-2], bend[2:]), bend[1:-1]), 1e-9)
        top[2:-2] += peak / 2
        top[:2] += peak[0] / 2
        top[-2:] += peak[-1] / 2
        # The error of summing a Gaussian of this curvature.
        wrong[2:-2] += 100 * np.exp(-np.minimum(2 * np.pi**2 / peak, 100))
    return ceiling.ravel(), np.minimum(error.ravel(), 1.0)


def _box(outline: Array, cell: Matrix, noise: Matrix | None, scale: float = 1.0) -> Box:
    """A parallelogram along the shape of these points, that holds them and a cell round each."""
    centre, shape = moments(outline, np.full(outline.shape[1], 1 / outline.shape[1]))
    require(np.isfinite(shape).all(), "the density has spread beyond all bounds")
    try:
        axes = np.linalg.cholesky(shape + cell @ cell.T / 4)
    except np.linalg.LinAlgError:
        raise FailedError("the density is too narrow for a grid in double precision") from None
    inverse = np.linalg.inv(axes)
    if noise is not None:
        turn = np.linalg.eigh(inverse @ noise @ inverse.T)[1]
        axes, inverse = axes @ turn, turn.T @ inverse
    along = scale * inverse @ (outline - centre[:, None])
    low, high = along.min(axis=1), along.max(axis=1)
    margin = np.maximum(_MARGIN * (high - low), 1.5 * abs(inverse @ cell).sum(axis=1))
    return Box(centre + axes @ (low - margin), axes * (high - low + 2 * margin))
