"""Adaptive Runge-Kutta integration, so that nobody has to pick an integration step."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from .. import limits
from ..compiler import (
    Array,
    Number,
    by_columns,
    finfo,
    maximum,
    minimum,
    require,
    sqrt,
    when,
    where,
    while_loop,
)

T = TypeVar("T")
Parts = tuple[Array, ...]

TOLERANCE = 1e-9  # unless a model asks for less
# After this many attempts, the pace so far must not point to more than this many in all.
_GRACE, _HOPELESS = 2_000.0, 100.0 * limits.INTEGRATOR_STEPS

# Cash and Karp's pair of orders 5 and 4: six stages, where Dormand and Prince's estimate needs 7.
_NODES = (1 / 5, 3 / 10, 3 / 5, 1.0, 7 / 8)
_STAGES = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (3 / 10, -9 / 10, 6 / 5),
    (-11 / 54, 5 / 2, -70 / 27, 35 / 27),
    (1631 / 55296, 175 / 512, 575 / 13824, 44275 / 110592, 253 / 4096),
)
_FIFTH = (37 / 378, 0.0, 250 / 621, 125 / 594, 0.0, 512 / 1771)
_FOURTH = (2825 / 27648, 0.0, 18575 / 48384, 13525 / 55296, 277 / 14336, 1 / 4)
_ERROR = tuple(fifth - fourth for fifth, fourth in zip(_FIFTH, _FOURTH, strict=True))


def tolerance() -> float:
    """The relative error allowed in one step."""
    return max(TOLERANCE, 100 * float(finfo().eps))


def runge_kutta(
    rate: Callable[[Parts, Number], Parts], y: Parts, t: Number, h: Number
) -> tuple[Parts, Parts]:
    """One step of dy/dt = rate(y, t) for a tuple of arrays: the new y, and its estimated error."""
    slopes = [rate(y, t)]

    def advance(start: Sequence[Number], weights: Sequence[float]) -> Parts:
        def combined(part: Array, *ks: Array) -> Array:
            return part + sum(k * (h * w) for w, k in zip(weights, ks, strict=True) if w)

        return tuple(
            by_columns(combined, *parts) if np.ndim(parts[0]) == 2 else combined(*parts)
            for parts in zip(start, *slopes, strict=True)
        )

    for node, weights in zip(_NODES, _STAGES, strict=True):
        slopes.append(rate(advance(y, weights), t + node * h))
    return advance(y, _FIFTH), advance([np.zeros(np.shape(part)) for part in y], _ERROR)


class _Progress(NamedTuple):
    left: Number  # of the gap
    h: Number
    attempts: Number


def integrate(
    attempt: Callable[[T, Number, Number], tuple[T, Number]],
    value: T,
    start: Number,
    gap: Number,
    landmarks: Callable[[Number], Iterable[Number]] = lambda t: (),
    before: Number = 0.0,
) -> tuple[T, Number]:
    """`value` across the gap, which is first tried in one step; and the count of steps tried.

    `attempt(value, t, h)` returns the value a step h later and its squared relative error.
    No step from t passes over any of the times that `landmarks(t)` puts ahead of it.
    The count goes on from the steps tried `before`, since the last measurement.
    """
    allowed = tolerance()

    def step(carry: tuple[T, _Progress]) -> tuple[T, _Progress]:
        value, (left, h, attempts) = carry
        # A cloud pays this for each point, so a hopeless pace is not followed to the limit.
        hopeful = (attempts - _GRACE) * gap <= _HOPELESS * (gap - left)
        require(
            (before + attempts < limits.INTEGRATOR_STEPS) & hopeful,
            f"prediction would need over {limits.INTEGRATOR_STEPS:,} integration steps: "
            "the state is running away, or the model is too stiff for this gap",
        )
        # At a jump in f, or where a value starts from zero, no step has a small *relative* error.
        # One this short is within the tolerance of the whole gap whatever happens in it.
        shortest = allowed * gap
        t, wanted = start + (gap - left), h
        for ahead in landmarks(t):
            least = maximum(shortest, 2 * float(finfo().eps) * abs(t))
            h = where(ahead >= 0, minimum(h, maximum(ahead, least)), h)
        proposal, square = attempt(value, t, h)
        accepted = (square <= allowed**2) | (h <= shortest)
        left = where(accepted, left - h, left)

        def resized(square: Number) -> Number:
            factor = 0.8 / sqrt(sqrt(sqrt(square / allowed**2)))
            factor = minimum(where(factor > 0.2, factor, 0.2), 5.0)
            size = h * factor if h is wanted else where(accepted & (h < wanted), wanted, h * factor)
            return minimum(maximum(size, shortest), left)

        following = when(left > 0, resized, square, h)
        return where(accepted, proposal, value), _Progress(left, following, attempts + 1.0)

    value, done = while_loop(lambda c: c[1].left > 0, step, (value, _Progress(gap, gap, 0.0)))
    return value, before + done.attempts


def relative_square(error: Array, scale: Array) -> Number:
    """Σ (error / scale)², down each column; a zero scale allows no error."""
    ratio = error / (scale + float(finfo().tiny))
    return (ratio * ratio).sum(axis=0)
