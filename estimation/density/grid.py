"""A density tabulated on a lattice, and its values between and beyond the nodes.

The logarithm is what is stored and interpolated. A Gaussian is then exact on any grid, and a tail
keeps its relative precision for the day that a measurement lands in it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..linalg import Matrix, Vector, wrapped

STENCIL = 6  # nodes along each axis that one interpolated value reads
_CERTAIN = 1e-12  # keeps the logarithm of no doubt finite
_LAGRANGE = np.linalg.inv(np.vander(np.arange(STENCIL) - 2.5, increasing=True))
_BACK = 0.125  # spacing of the samples that are extrapolated, as a share of centre to edge


class Values(NamedTuple):
    log: Array  # of the density; NaN or −∞ where it is zero
    doubt: Array  # the estimated error of that logarithm, up to 1


# For a step without noise: where points came from, and the log of the factor on their density.
Pullback = Callable[[Array], tuple[Array, Array]]


class Density(NamedTuple):
    """A density that can be asked for anywhere. Points are always columns."""

    at: Callable[[Array], Values]
    outline: Array  # points that cover most of where it is thought to be
    pullback: Pullback | None = None  # to the density that it was made from


def pulled(source: Callable[[Array], Values], pullback: Pullback, outline: Array) -> Density:
    def at(points: Array) -> Values:
        before, factor = pullback(points)
        log, doubt = source(before)
        return Values(log + factor, doubt)

    return Density(at, outline, pullback)


@cache
def lattice(n: int, size: int) -> Array:
    """Every node's index, one in each column."""
    return np.indices((size,) * n).reshape(n, -1).astype(float)


def moments(points: Array, weights: Vector) -> tuple[Vector, Matrix]:
    mean = points @ weights
    offsets = points - mean[:, None]
    covariance = (offsets * weights) @ offsets.T
    return mean, (covariance + covariance.T) / 2


def circular_moments(
    points: Array, weights: Vector, angles: tuple[int, ...]
) -> tuple[Vector, Matrix]:
    """An angle lives on the line, and its moments are taken within ±π of its mean direction."""
    x = points @ weights
    centre = x + np.angle(np.exp(1j * (points - x[:, None])) @ weights)
    shift, P = moments(wrapped(points - centre[:, None], angles), weights)
    return centre + shift, P


def stencil(index: Array, size: int) -> tuple[Array, Array]:
    """For each fractional index, in a column: the nodes that it reads, and their weights."""
    first = np.minimum(np.maximum(index.astype(int) - 2, 0), size - STENCIL)
    offset = index - first - 2.5
    powers = np.ones((STENCIL, len(index)))
    for k in range(1, STENCIL):
        powers[k] = powers[k - 1] * offset
    return first + np.arange(STENCIL)[:, None], _LAGRANGE.T @ powers


def interpolation_error(values: Array) -> Array:
    """Midway to the next node, from the first difference that the stencil leaves out."""
    error = np.zeros(values.shape)
    for axis in range(values.ndim):
        sixth = np.diff(values.swapaxes(0, axis), STENCIL, axis=0)
        error.swapaxes(0, axis)[3:-3] += 5 / 1024 * abs(sixth)
    return error


def log_sum(terms: Array, doubt: Array) -> Values:
    """The sum over the first axis of densities given as logarithms. `terms` is overwritten."""
    top = terms.max(axis=0)
    terms -= top
    # exp is slow where it underflows, and such terms add nothing.
    shares = np.exp(np.maximum(terms, -100.0, out=terms), out=terms)
    total = shares.sum(axis=0)
    return Values(top + np.log(total), np.einsum("k...,k...", shares, doubt) / total)


@dataclass(frozen=True, eq=False)
class Grid:
    """Node i lies at origin + axes @ i. `log` and `doubt` have one axis for each state."""

    origin: Vector
    axes: Matrix
    log: Array
    doubt: Array

    @cached_property
    def points(self) -> Array:
        return self.origin[:, None] + self.axes @ lattice(self.log.ndim, len(self.log))

    @cached_property
    def _sum(self) -> float:
        top = self.log.max()
        return float(top + np.log(np.exp(self.log - top).sum()))

    @property
    def log_mass(self) -> float:
        """The logarithm of the integral."""
        return self._sum + float(np.linalg.slogdet(self.axes)[1])

    @cached_property
    def weights(self) -> Vector:
        """Each node's share of the probability."""
        return np.exp(self.log.ravel() - self._sum)

    @cached_property
    def moments(self) -> tuple[Vector, Matrix]:
        return moments(self.points, self.weights)

    def normalised(self) -> "Grid":
        # Much of an error common to all nodes goes with the constant, if it is small.
        doubt = np.where(self.doubt < 1, self.doubt - self.doubt.min() / 2, 1.0)
        return Grid(self.origin, self.axes, self.log - self.log_mass, doubt)

    def at(self, points: Array) -> Values:
        centre = (len(self.log) - 1) / 2
        offsets = np.linalg.inv(self.axes) @ (points - self.origin[:, None]) - centre
        lost = ~np.isfinite(offsets).all(axis=0)
        offsets[:, lost] = 0
        reach = np.maximum(abs(offsets).max(axis=0) / centre, 1.0)
        offsets /= reach
        log, doubt = from_fields(self._interpolated(centre + offsets, self.fields))
        if (outside := reach > 1).any():
            rays = offsets[:, None, outside] * (1 - _BACK * np.arange(1, 4))[:, None]
            (inner,) = self._interpolated(centre + rays.reshape(len(rays), -1), self.fields[:1])
            samples = np.vstack([log[outside], inner.reshape(3, -1)])
            beyond = _extrapolated(samples, (reach[outside] - 1) / _BACK, self.log.max())
            log[outside], doubt[outside] = beyond.log, np.minimum(doubt[outside] + beyond.doubt, 1)
        log[lost] = -np.inf
        return Values(log, doubt)

    @cached_property
    def fields(self) -> Array:
        """What is interpolated, along a first axis. Any cruder rule would smear doubt inwards."""
        return np.stack([self.log, np.log(self.doubt + _CERTAIN)])

    def _interpolated(self, index: Array, fields: Array) -> Array:
        """With the points on the last axis, so that NumPy's inner loops are long."""
        size = len(self.log)
        nodes, weights = stencil(index[0], size)
        for row in index[1:]:
            along, shares = stencil(row, size)
            nodes = (size * nodes[:, None] + along).reshape(-1, len(row))
            weights = (weights[:, None] * shares).reshape(-1, len(row))
        return interpolated(fields.reshape(len(fields), -1), nodes, weights)


def interpolated(fields: Array, nodes: Array, weights: Array) -> Array:
    """Fields with axes (field, node, ...) at points that each read a column of nodes."""
    read = fields.take(nodes, axis=1)
    values: Array = np.einsum("fkp...,kp->fp...", read, weights)
    # No resolved peak rises far above its nodes; a polynomial through a cliff would.
    values[0] = np.minimum(values[0], read[0].max(axis=0) + 0.25)
    return values


def from_fields(fields: Array) -> Values:
    return Values(fields[0], np.exp(np.minimum(fields[1], 0.0)))


def _extrapolated(samples: Array, s: Array, peak: float) -> Values:
    """A falling parabola through samples from the edge inwards, at s spacings past the edge.

    The cubic through all four samples says how far that can be trusted.
    """
    edge, a, b, c = samples
    second, third = edge - 2 * a + b, edge - 3 * a + 3 * b - c
    slope = edge - a + second / 2
    cubic = edge + s * (slope + s * second / 2) + third * s * (s + 1) * (s + 2) / 6
    # A tail that stayed level would draw the next grid after it without end.
    slope = np.minimum(slope, (edge - peak) * _BACK / 4)
    log = edge + s * (slope + s * np.minimum(second, 0) / 2)
    return Values(log, abs(cubic - log))
