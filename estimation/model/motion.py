"""The dynamics across one gap, the same to an estimator whether time is continuous or discrete."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..compiler import (
    Array,
    Number,
    by_columns,
    finfo,
    finite,
    maximum,
    product,
    require,
    when,
    where,
)
from ..linalg import Matrix, Vector, identity, symmetric, transformed, wrapped
from .exponential import exponential
from .integrate import TOLERANCE, Parts, T, integrate, relative_square, runge_kutta, tolerance
from .model import Model, Row

# A value that has decayed to this share of what it was at the start of the gap no longer needs
# to be followed to its own relative precision.
_NEGLIGIBLE = 1e-6
_NOT_FINITE = "the prediction is not finite"


class Transition(NamedTuple):
    """x′ ≈ x + Φ δx + w, with w ~ N(0, Q): Jazwinski (8.18)."""

    x: Vector
    Phi: Matrix
    Q: Matrix
    points: Array  # any further points, one in each column, moved by the full dynamics


class _SoFar(NamedTuple):
    transition: Transition  # from the start of the gap
    variances: Vector
    begun: Number  # 0 before the first step, which has nothing to be composed with


def _composed(both: tuple[Parts, Parts]) -> tuple[Matrix, Matrix]:
    """Φ and Q across two steps, from those of each."""
    (Phi_1, Q_1), (Phi_2, Q_2) = both
    return product(Phi_2, Phi_1), transformed(Phi_2, Q_1) + Q_2


class Motion:
    def __init__(self, model: Model, row: Row, before: Number = 0.0) -> None:
        """A row that is part of a gap counts its integration steps on from those `before`."""
        self.model, self.row, self._before = model, row, before
        self.tried = before  # by the end of the latest crossing
        self.continuous, self.gap = model.equations.continuous, row.gap

    @property
    def length(self) -> Number:
        """The gap in steps of dt, at least 1: a hole in the data may take that much more work."""
        return maximum(self.gap / self.model.dt, 1.0)

    def f(self, x: Array, t: Number) -> Array:
        return self.model.value(self.model.equations.f, x, t, self.row.held)

    def F(self, x: Vector, t: Number) -> Matrix:
        return self.model.slope(self.model.equations.f, x, t, self.row.held)

    def hessians(self, x: Vector, t: Number) -> Array:
        """[i, j, k] is ∂²fᵢ/∂xⱼ∂xₖ."""
        formulas = self.model.equations.f.derivative.derivative
        return self.model.evaluate(formulas, x, t, self.row.held)

    def noise(self, x: Vector, t: Number) -> Matrix:
        """G Q Gᵀ: a spectral density if time is continuous, else a covariance."""
        return self.model.process_noise(x, t, self.row.held)

    def landmarks(self, t: Number) -> Vector:
        """The times from t to where the dynamics may do something sudden, whatever the state."""
        return self.model.evaluate(self.model.equations.landmarks, self.model.x0, t, self.row.held)

    def tangent_errors(self, x: Vector, t: Number, kicks: Matrix) -> tuple[Vector, Vector]:
        """How far f leaves its tangent, and the noise its variances, summed over rows of kicks."""
        f, F, noise = self.f(x, t), self.F(x, t), self.noise(x, t)
        bend = np.sum([abs(self.f(x + w, t) - f - F @ w) for w in kicks], axis=0)
        swell = np.sum([abs(self.noise(x + w, t) - noise).diagonal() for w in kicks], axis=0)
        return bend, swell

    def difference(self, a: Array, b: Array) -> Array:
        """a − b, for states that the dynamics may have put on two sides of an angle's cut."""
        return wrapped(a - b, self.model.equations.state_cuts)

    def flow(self, x: Vector) -> Vector:
        """Where the noise-free dynamics take x."""
        if not self.continuous:
            return where(self.gap > 0, self.f(x, self.row.since), x)

        if self.model.time_invariant_linear:
            return self.linearised(x, np.zeros((len(x), len(x)))).x

        def attempt(old: Vector, t: Number, h: Number) -> tuple[Vector, Number]:
            (new,), (error,) = runge_kutta(lambda y, t: (self.f(y[0], t),), (old,), t, h)
            require(finite(old), _NOT_FINITE)
            return new, relative_square(error, self._size(x, old, new, t, h))

        return self._across(attempt, x)

    def linearised(self, x: Vector, P: Matrix, points: Array | None = None) -> Transition:
        """The dynamics about the path from x. P only says which errors in Φ matter.

        `points` take the same integration steps as x, so their differences stay accurate.
        """
        step = self._transition(x, P, points)
        return step._replace(Q=step.Q + self.round_off(step.x))

    def round_off(self, x: Vector) -> Matrix:
        """The fictitious noise that stands for round-off in predicting x, Jazwinski (8.91)."""
        return np.diag((x * where(self.gap > 0, self.model.round_off, 0.0)) ** 2)

    def _transition(self, x: Vector, P: Matrix, points: Array | None) -> Transition:
        n, t0 = len(x), self.row.since
        still = Transition(x, identity(n), np.zeros((n, n)), x[:0] if points is None else points)

        if not self.continuous:
            moved = self._moved(still.points, t0)
            step = Transition(self.f(x, t0), self.F(x, t0), self.noise(x, t0), moved)
            return where(self.gap > 0, step, still)

        if self.model.time_invariant_linear:
            shift, E, Q = exponential(self.f(x, t0), self.F(x, t0), self.noise(x, t0), self.gap)
            if points is not None:
                still = still._replace(points=points + shift[:, None] + E @ (points - x[:, None]))
            return Transition(x + shift, still.Phi + E, Q, still.points)

        return self._integrated(still, abs(P.diagonal()))

    def _integrated(self, still: Transition, variances: Vector) -> Transition:
        """The transition by Runge-Kutta steps, from that of no time at all."""
        least = _NEGLIGIBLE**2 * variances + float(finfo().tiny)

        def attempt(carry: _SoFar, t: Number, h: Number) -> tuple[_SoFar, Number]:
            old, before, begun = carry
            extents = by_columns(lambda points: abs(points).sum(axis=0), old.points)
            require(finite(old.x, before, extents), _NOT_FINITE)
            step, error = self._one_step(old.x, old.points, t, h)
            earlier, later = ((part.Phi, part.Q) for part in (self._sparse(old), step))
            Phi, Q = when(begun > 0, _composed, (earlier, later), later)
            new = self._sparse(step._replace(Phi=Phi, Q=Q))
            # The variances that would result if no terms cancelled: a scale, in the states' units.
            after = (new.Phi * new.Phi) @ variances + abs(new.Q.diagonal()) + least
            size = self._size(still.x, old.x, new.x, t, h)
            square = relative_square(error.x, size) + relative_square(error.Q.diagonal(), after)
            square += ((error.Phi * error.Phi) @ before / after).sum()
            if old.points.size:
                square += by_columns(
                    lambda error, points: relative_square(error, size[:, None] + abs(points)),
                    *(error.points, new.points),
                ).sum()
            return _SoFar(new, after, 1.0), square

        begin = _SoFar(still, variances, 0.0)
        return self._sparse(self._across(attempt, begin)[0])

    def _sparse(self, step: Transition, diagonal: float = 1.0) -> Transition:
        """The same, with what the equations fix made constant, for compiled code to leave out."""
        Phi = np.where(self.model.equations.f.reach, step.Phi, diagonal * identity(len(step.x)))
        return step._replace(Phi=Phi, Q=symmetric(step.Q))

    def _one_step(
        self, x: Vector, points: Array, t: Number, h: Number
    ) -> tuple[Transition, Transition]:
        """The transition across one Runge-Kutta step, and its error."""
        n, stages = len(x), []  # F and the noise at each stage, which Q's equation uses again

        def rate(y: Parts, t: Number) -> Parts:
            x, Phi, points = y
            stages.append((self.F(x, t), self.noise(x, t)))
            return self.f(x, t), product(stages[-1][0], Phi), self._moved(points, t)

        def noise_rate(y: Parts, t: Number) -> Parts:
            F, noise = stages.pop(0)
            FQ = product(F, y[0])
            return (by_columns(lambda a, b, c: a + b + c, FQ, FQ.T, noise),)

        new, error = runge_kutta(rate, (x, identity(n), points), t, h)
        none: Parts = (np.zeros((n, n)),)
        (Q,), (Q_error,) = when(
            abs(self.model.Q).sum() > 0,
            lambda h: runge_kutta(noise_rate, none, t, h),
            h,
            (none, none),
        )
        step = self._sparse(Transition(new[0], new[1], Q, new[2]))
        return step, self._sparse(Transition(error[0], error[1], Q_error, error[2]), diagonal=0.0)

    def _moved(self, points: Array, t: Number) -> Array:
        return self.f(points, t) if points.size else points

    def moments(
        self, rate: Callable[[Vector, Matrix, Number], tuple[Vector, Matrix]], x: Vector, P: Matrix
    ) -> tuple[Vector, Matrix]:
        """Integrate (dx/dt, dP/dt) = rate(x, P, t) across the gap."""

        def attempt(old: Parts, t: Number, h: Number) -> tuple[Parts, Number]:
            require(finite(old[0], old[1].diagonal()), _NOT_FINITE)
            new, error = runge_kutta(lambda y, t: rate(y[0], y[1], t), old, t, h)
            variances = abs(old[1].diagonal()) + abs(new[1].diagonal())
            variances += _NEGLIGIBLE**2 * abs(P.diagonal())
            square = relative_square(error[0], self._size(x, old[0], new[0], t, h))
            return new, square + relative_square(error[1].diagonal(), variances)

        start: Parts = (x, P)
        x_new, P_new = self._across(attempt, start)
        return x_new, P_new

    def _across(self, attempt: Callable[[T, Number, Number], tuple[T, Number]], value: T) -> T:
        since, before = self.row.since, self._before
        value, self.tried = integrate(attempt, value, since, self.gap, self.landmarks, before)
        return value

    def _size(self, start: Vector, old: Vector, new: Vector, t: Number, h: Number) -> Vector:
        """The magnitude of each state, against which its integration error is measured."""
        # Near an equilibrium f is a difference of larger terms, and round-off in them must not
        # pass for an error that shorter steps could cure.
        terms = [where(term < np.inf, term, 0.0) for term in abs(self.F(old, t)) @ abs(old)]
        noise = np.array(terms) * (h * 4 * float(finfo().eps) / tolerance())
        size = 0.5 * (abs(old) + abs(new)) + _NEGLIGIBLE * abs(start)
        return np.asarray(size * (self.model.tolerance / TOLERANCE) + noise)
