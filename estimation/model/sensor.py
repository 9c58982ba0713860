"""The measurement at one time, as an estimator sees it.

A missing component has zero residual, zero rows in H and zero noise. That makes S singular in just
that direction, which the algebra already treats as no information, so no estimator has to care.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..compiler import Array, Number, number_type, require, sqrt, where
from ..linalg import Matrix, Vector, divide, ldl, log_normal, symmetric, wrapped
from .model import Model, Row
from .motion import Motion


class Sensor:
    def __init__(self, model: Model, row: Row) -> None:
        self.model, self.row = model, row
        self.motion = Motion(model, row)  # the gap that led up to this measurement
        self.seen = _present(row.y)

    @property
    def count(self) -> Number:
        """How many components are present."""
        return self._masked(np.ones(len(self.seen))).sum()

    def h(self, x: Array) -> Array:
        """The measurement expected at x, or at each column of x."""
        return self._masked(self.model.value(self.model.equations.h, x, self.row.t, self.row.u))

    def H(self, x: Vector) -> Matrix:
        return self._masked(self.model.slope(self.model.equations.h, x, self.row.t, self.row.u))

    def hessians(self, x: Vector) -> Array:
        """[i, j, k] is ∂²hᵢ/∂xⱼ∂xₖ."""
        formulas = self.model.equations.h.derivative.derivative
        return self._masked(self.model.evaluate(formulas, x, self.row.t, self.row.u))

    def R(self, x: Vector) -> Matrix:
        """The noise covariance of this measurement; x matters only if the noise depends on it."""
        model, row = self.model, self.row
        factors = model.evaluate(model.equations.noise, x, row.t, row.u)
        R = model.R * np.outer(factors, factors)
        if model.equations.text.continuous_measurements:
            R = R / where(row.gap > 0, row.gap, model.dt)
        if row.sigma is not None:
            R = _with_deviations(R, row.sigma)
        return symmetric(self._masked(self._masked(R).T))

    def residual(self, expected: Array) -> Array:
        """y − expected, the short way round for angles; `expected` may have a column per point."""
        difference = self._masked((self.row.y - expected.T).T)
        return wrapped(difference, self.model.equations.measurement_angles)

    def difference(self, a: Array, b: Array) -> Array:
        """a − b, for expected measurements that may lie on two sides of an angle's cut."""
        return wrapped(a - b, self.model.equations.measurement_cuts)

    def log_likelihood(self, x: Vector) -> Number:
        """log p(y | x)."""
        R = self.R(x)
        self.require_noise(R)
        return log_normal(self.residual(self.h(x)), R)

    def require_noise(self, R: Matrix, reason: str = "a measurement has no noise") -> None:
        """Stop a method that needs the inverse of R, if the components present give it none."""
        rank = sum(where(pivot > 0, 1.0, 0.0) for pivot in ldl(R)[1])
        require(rank == self.count, reason)

    def require_variances(self, S: Matrix, excused: Sequence[Any] | None = None) -> None:
        """Stop if a residual's variance is negative, except where that can only be round-off."""
        for i, name in enumerate(self.model.equations.measurements):
            sound = (S[i, i] >= 0) | (S[i, i] != S[i, i])  # NaN has a message of its own
            reason = f"the variance of the residual of {name} is negative"
            require(sound if excused is None else sound | excused[i], reason)

    def _masked(self, values: Array) -> Array:
        return where(self.seen, values.T, 0.0).T


def _present(values: Vector) -> Array:
    return np.array(
        [value == value for value in values], object if number_type().hasobject else bool
    )


def correlations(R: Matrix) -> Matrix:
    """R scaled to a unit diagonal. A component with no variance is correlated with no other."""
    sigma = sqrt(R.diagonal())  # the product of two of their inverses could overflow
    scaled = [[divide(R[i, j], a * b) for j, b in enumerate(sigma)] for i, a in enumerate(sigma)]
    return np.where(np.eye(len(R), dtype=bool), 1.0, np.array(scaled))


def _with_deviations(R: Matrix, sigma: Vector) -> Matrix:
    """R with the given σ where there is one, and its correlations as they were."""
    sigma = where(_present(sigma), sigma, sqrt(R.diagonal()))
    return np.asarray(correlations(R) * np.outer(sigma, sigma))
