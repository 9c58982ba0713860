"""Maximising a log-likelihood over variances, when many points cost little more than one.

A search over decades finds the hill. Newton's method then climbs it in θ = asinh(variance / scale),
which is a logarithm for a variance that matters and linear near zero. So zero is an ordinary bound,
and there is no plateau at a tiny variance to get lost on.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..linalg import Vector

Function = Callable[[Array], Vector]  # of a point in each row

NEGLIGIBLE = 1e-7  # a change in the log-likelihood
_NEAR = 10.0 ** np.array([0, -2, -1, -0.5, 0.5, 1, 2])  # times the present value
_FAR = np.append(0.0, 10.0 ** np.arange(-22, 10, 2))  # times the typical value
_STRIDES = np.array([1, 0.5, 2, 0.2, 4, 0.05, 0.01, 0.001])
_LONGEST_STEP, _LARGEST_THETA, _LEAST_CURVATURE = 4.0, 100.0, 1e-3
_LEAST_SCALE = 1e-300  # so that none underflows to zero
_ROUNDS, _NEWTON_STEPS, _COARSE = 12, 40, 2.0


class Quadratic(NamedTuple):
    """The log-likelihood near a point, in θ of the variances that have a scale."""

    theta: Vector
    value: float
    slope: Vector
    curvature: Array

    def about(self, theta: Vector) -> "Quadratic":
        step = theta - self.theta
        bent = self.curvature @ step
        value = self.value + float((self.slope + bent / 2) @ step)
        return Quadratic(theta, value, self.slope + bent, self.curvature)


class Peak(NamedTuple):
    variances: Vector
    value: float
    scales: Vector  # the least change in each variance that matters; NaN if none does
    converged: bool
    shape: Quadratic | None = None  # the last that a climb found


def maximise(function: Function, start: Vector, typical: Vector, h: float) -> Peak:
    """`h` is the step in θ of the finite differences."""
    best = _search(function, start, typical)
    if best.value == -np.inf:  # no single variance mends the start, so move them together
        points = np.outer(_FAR[1:], typical)
        best = _search(function, points[function(points).argmax()], typical)
    for _ in range(_ROUNDS):
        if best.value == -np.inf:
            break
        climbed = climb(function, best.variances, best.scales, h, NEGLIGIBLE)
        best = _search(function, climbed.variances, typical, settled=True)
        # A scale taken far from the top may have made the differences too coarse to find it.
        coarse = climbed.scales > _COARSE * np.hypot(best.scales, best.variances)
        if climbed.converged and not coarse.any() and best.value < climbed.value + 10 * NEGLIGIBLE:
            return best._replace(converged=True)
    return best


def _search(function: Function, start: Vector, typical: Vector, *, settled: bool = False) -> Peak:
    """Move each variance in turn to the best rung of a ladder of decades.

    If none is expected to move, all the ladders are tried in one call.
    """
    p = len(start)
    variances, scales, top = start.copy(), np.full(p, np.nan), -np.inf
    ladders = np.hstack([start[:, None] * _NEAR, typical[:, None] * _FAR])

    def points(i: int) -> Array:
        found = np.repeat(variances[None], ladders.shape[1], axis=0)
        found[:, i] = ladders[i]
        return found

    ahead = function(np.concatenate([*map(points, range(p))])).reshape(p, -1) if settled else None
    for i in reversed(range(p)):  # R first: its size is the easier to see
        rungs, values = ladders[i], function(points(i)) if ahead is None else ahead[i]
        best = int(values.argmax())
        best = best if values[best] > values[0] + NEGLIGIBLE else 0
        top, lowest = float(values[best]), float(values.min())
        if top == -np.inf or top - lowest < NEGLIGIBLE:
            continue
        if values[zero := len(_NEAR)] >= top - 1e-3 * NEGLIGIBLE:
            best = zero
        if rungs[best] != start[i]:
            ahead = None
        variances[i], top = rungs[best], float(values[best])
        # The nearest rung that is clearly worse, drawn in to where the loss would be one half.
        loss, distance = top - values, abs(rungs - rungs[best])
        (worse,) = ((loss >= min(0.5, top - lowest)) & (distance > 0)).nonzero()
        if len(worse):
            nearest = worse[distance[worse].argmin()]
            share = max(0.5 / max(loss[nearest], 0.5), 0.01)
            scales[i] = max(distance[nearest] * share, _LEAST_SCALE)
    return Peak(variances, top, scales, False)


def climb(
    function: Function, start: Vector, scales: Vector, h: float, tolerance: float, held: int = -1
) -> Peak:
    """Newton's method in the variances that have a scale, until it gains less than `tolerance`.

    The one that is `held`, counted among those, stays as it is.
    """
    scaled = np.flatnonzero(~np.isnan(scales))
    units, free, offsets = scales[scaled], np.arange(len(scaled)) != held, h * _stencil(len(scaled))

    def variances(thetas: Array) -> Array:
        points = np.repeat(start[None], len(thetas), axis=0)
        points[:, scaled] = units * np.sinh(thetas)
        return points

    def centred(theta: Vector) -> Vector:
        return np.maximum(theta, 1.5 * h)  # the differences must not reach below zero

    def tried(trials: Array) -> tuple[Vector, Vector]:
        """The values at these points and, in the same call, those about the first of them."""
        values = function(variances(np.concatenate([trials, centred(trials[0]) + offsets])))
        return values[: len(trials)], values[len(trials) :]

    theta = np.arcsinh(start[scaled] / units)
    (first,), around = tried(theta[None])
    value, shape, converged = float(first), None, False
    for _ in range(_NEWTON_STEPS):
        if not np.isfinite(around).all():
            break
        shape = _quadratic(centred(theta), around, h).about(theta)
        step, promised = newton_step(shape, free)
        if converged := promised < tolerance:
            if abs(step).max(initial=0) < h:  # within the differences, the quadratic needs no check
                theta, value = np.maximum(theta + step, 0), value + promised
            break
        trials = (theta + _STRIDES[:, None] * step).clip(0, _LARGEST_THETA)
        values, around = tried(trials)  # the full step is the first, and is usually taken
        gains = values - max(value, -1e300)
        k = 0 if gains[0] >= 0.8 * gains.max() > 0 else int(gains.argmax())
        if gains[k] > 0:
            theta, value = trials[k], float(values[k])
        if converged := gains[k] < tolerance:
            break
        if k:
            around = function(variances(centred(theta) + offsets))
    moved = variances(theta[None])[0] if value > first else start
    return Peak(moved, value, scales, bool(converged), shape)


@cache
def _pairs(p: int) -> tuple[Array, ...]:
    return np.triu_indices(p, 1)


@cache
def _stencil(p: int) -> Array:
    """The centre, a step up and down each axis, and a step up and down each pair of axes."""
    axes, (i, j) = np.eye(p), _pairs(p)
    return np.concatenate([np.zeros((1, p)), axes, -axes, axes[i] + axes[j], -axes[i] - axes[j]])


def _quadratic(centre: Vector, values: Vector, h: float) -> Quadratic:
    p, change = len(centre), values[1:] - values[0]
    up, down, pairs = change[:p], change[p : 2 * p], change[2 * p :]
    bend, (i, j) = up + down, _pairs(p)
    curvature = np.diag(bend)
    curvature[i, j] = curvature[j, i] = (pairs[: len(i)] + pairs[len(i) :] - bend[i] - bend[j]) / 2
    return Quadratic(centre, float(values[0]), (up - down) / (2 * h), curvature / h**2)


def newton_step(shape: Quadratic, free: Array) -> tuple[Vector, float]:
    """The step in the `free` axes to the top of the quadratic within θ ≥ 0, and what it gains."""
    theta, _, slope, curvature = shape
    step, moving = np.zeros(len(theta)), free & ((theta > 0) | (slope > 0))
    if not moving.any():
        return step, 0.0
    bends, directions = np.linalg.eigh(curvature[moving][:, moving])
    roots = np.sqrt(np.maximum(abs(bends), _LEAST_CURVATURE))  # uphill, even in a hollow
    root = roots[:, None] * directions.T
    pull = slope[moving] @ directions / roots
    step[moving] = directions @ (pull / roots)
    if (theta + step).min() < 0:
        from scipy.optimize import nnls

        target = root @ theta[moving] + pull
        step[moving] = nnls(root, target, maxiter=100 * len(theta))[0] - theta[moving]
    bent = root @ step[moving]
    promised = slope @ step - bent @ bent / 2
    return step / max(1.0, abs(step).max() / _LONGEST_STEP), float(promised)
