"""The measurement at one time, as an estimator sees it.

A missing component has zero residual, zero rows in H and zero noise. That makes S singular in just
that direction, which the algebra already treats as no information, so no estimator has to care.
"""

import numpy as np

from ..compiler import Array, Number, number_type, sqrt, where
from ..linalg import Matrix, Vector, divide, symmetric, wrapped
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
