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
_ROUNDS, _NEWTON_STEPS, _COARSE = 12, 40, 2.0


class Peak(NamedTuple):
    variances: Vector
    value: float
    scales: Vector  # the least change in each variance that matters; NaN if none does
    converged: bool


def maximise(function: Function, start: Vector, typical: Vector, h: float) -> Peak:
    """`h` is the step in θ of the finite differences."""
    best = _search(function, start, typical)
    if best.value == -np.inf:  # no single variance mends the start, so move them together
        points = np.outer(_FAR[1:], typical)
        best = _search(function, points[function(points).argmax()], typical)
    for _ in range(_ROUNDS):
        if best.value == -np.inf:
            break
        climbed = climb(function, best, ~np.isnan(best.scales), h, NEGLIGIBLE)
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
        return np.where(np.arange(p) == i, ladders[i][:, None], variances)

    ahead = function(np.concatenate([*map(points, range(p))])).reshape(p, -1) if settled else None
    for i in reversed(range(p)):  # R first: its size is the easier to see
        rungs = ladders[i]
        values = (
            ahead[i] if ahead is not None and (variances == start).all() else function(points(i))
        )
        best = int(values.argmax()) if values.max() > values[0] + NEGLIGIBLE else 0
        top = float(values[best])
        if top == -np.inf or top - values.min() < NEGLIGIBLE:
            continue
        if values[zero := len(_NEAR)] >= top - 1e-3 * NEGLIGIBLE:
            best = zero
        variances[i], top = rungs[best], float(values[best])
        # The nearest rung that is clearly worse, drawn in to where the loss would be one half.
        loss, distance = top - values, abs(rungs - rungs[best])
        worse = np.flatnonzero((loss >= min(0.5, loss.max())) & (distance > 0))
        if len(worse):
            nearest = worse[distance[worse].argmin()]
            scales[i] = distance[nearest] * np.clip(0.5 / max(loss[nearest], NEGLIGIBLE), 0.01, 1)
    return Peak(variances, top, scales, False)


def climb(function: Function, start: Peak, free: Array, h: float, tolerance: float) -> Peak:
    """Newton's method in the `free` variances, until it gains less than `tolerance`."""
    scales = start.scales[free]
    if not len(scales):
        return start._replace(converged=True)

    def variances(thetas: Array) -> Array:
        points = np.repeat(start.variances[None], len(thetas), axis=0)
        points[:, free] = scales * np.sinh(thetas)
        return points

    def centred(theta: Vector) -> Vector:
        return np.maximum(theta, 1.5 * h)  # the differences must not reach below zero

    theta, value = np.arcsinh(start.variances[free] / scales), start.value
    offsets, around, converged = h * _stencil(len(theta)), None, False
    for _ in range(_NEWTON_STEPS):
        around = function(variances(centred(theta) + offsets)) if around is None else around
        if not np.isfinite(around).all():
            break
        slope, curvature = _derivatives(around, len(theta), h)
        step, promised = _newton_step(
            theta, slope + curvature @ (theta - centred(theta)), curvature
        )
        if converged := promised < tolerance:
            if abs(step).max() < h:  # within the differences, the quadratic needs no check
                theta, value = np.maximum(theta + step, 0), value + promised
            break
        # The full step is usually taken, so the differences about it go in the same call.
        trials = (theta + _STRIDES[:, None] * step).clip(0, _LARGEST_THETA)
        values = function(variances(np.concatenate([trials, centred(trials[0]) + offsets])))
        gains = values[: len(trials)] - max(value, -1e300)
        k = 0 if gains[0] >= 0.8 * gains.max() > 0 else int(gains.argmax())
        if gains[k] > 0:
            theta, value = trials[k], float(values[k])
        around = None if k else values[len(trials) :]
        if converged := gains[k] < tolerance:
            break
    moved = variances(theta[None])[0] if value > start.value else start.variances
    return Peak(moved, value, start.scales, bool(converged))


@cache
def _pairs(p: int) -> tuple[Array, ...]:
    return np.triu_indices(p, 1)


@cache
def _stencil(p: int) -> Array:
    """The centre, a step up and down each axis, and a step up and down each pair of axes."""
    axes, (i, j) = np.eye(p), _pairs(p)
    return np.concatenate([np.zeros((1, p)), axes, -axes, axes[i] + axes[j], -axes[i] - axes[j]])


def _derivatives(values: Vector, p: int, h: float) -> tuple[Vector, Array]:
    change = values[1:] - values[0]
    up, down, pairs = change[:p], change[p : 2 * p], change[2 * p :].reshape(2, -1).sum(axis=0)
    bend, (i, j) = up + down, _pairs(p)
    curvature = np.diag(bend)
    curvature[i, j] = curvature[j, i] = (pairs - bend[i] - bend[j]) / 2
    return (up - down) / (2 * h), curvature / h**2


def _newton_step(theta: Vector, slope: Vector, curvature: Array) -> tuple[Vector, float]:
    """The step to the top of the quadratic within θ ≥ 0, and the gain that it promises."""
    step, moving = np.zeros(len(theta)), (theta > 0) | (slope > 0)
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
