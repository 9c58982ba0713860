"""A model with its numbers, and one row of a run."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler import Array, Number
from ..linalg import Matrix, Vector, ldl, symmetric, transformed
from .equations import Equations
from .formulas import Formulas
from .integrate import TOLERANCE


class Row(NamedTuple):
    """One prediction, from `since` to `t`, and the update that follows it."""

    since: Number
    gap: Number  # t − since, without the round-off of a subtraction
    t: Number
    held: Vector  # the inputs during the gap
    u: Vector  # the inputs at t
    y: Vector  # NaN where a component is missing
    sigma: Vector | None = None  # replaces R's own σ where it is not NaN
    lag: Vector | None = None  # how many rows later each component arrives, for a `dated` method
    guide: Any = None  # what a method of several passes hands to its own steps


class Model(NamedTuple):
    """Every number here is a run-time argument of compiled code, so tuning never compiles."""

    equations: Equations
    parameters: Vector
    x0: Vector
    P0: Matrix
    Q: Matrix
    R: Matrix
    dt: Number  # the nominal time between measurements
    round_off: Number = 0.0  # the relative error that each prediction is assumed to make
    anchor: Vector | None = None  # if set, f and h are replaced by their tangents here
    rng: np.random.Generator | None = None  # for estimators that draw samples; one for each run
    correlation: Matrix | None = None  # of each component of w with each measurement's noise
    correlated_step: str = "before"  # whether that w comes before the measurement, or "after"
    correlation_time: Vector | None = None  # of each measurement's noise; 0 if it is white
    tolerance: Number = TOLERANCE  # the relative error in the state, per integration step
    gate: Vector | None = None  # the largest NIS that is believed, by degrees of freedom

    @property
    def time_invariant_linear(self) -> bool:
        """Whether the dynamics are linear, and constant while the inputs are."""
        linear = self.anchor is not None or self.equations.linear_dynamics
        return linear and self.equations.autonomous

    @property
    def singular_R(self) -> bool:
        """Whether some measurement, or combination of them, has no noise."""
        return not ldl(self.R)[1].all()

    def evaluate(self, formulas: Formulas, x: Array, t: Number, u: Vector) -> Array:
        return formulas(x, [*self.parameters, *u, t])

    def value(self, formulas: Formulas, x: Array, t: Number, u: Vector) -> Array:
        """f or h at x, or at each column of x."""
        if self.anchor is None:
            return self.evaluate(formulas, x, t, u)
        at_anchor = self.evaluate(formulas, self.anchor, t, u)
        return np.asarray((at_anchor + (x.T - self.anchor) @ self.slope(formulas, x, t, u).T).T)

    def slope(self, formulas: Formulas, x: Vector, t: Number, u: Vector) -> Matrix:
        """The Jacobian of f or h at x."""
        return self.evaluate(formulas.derivative, x if self.anchor is None else self.anchor, t, u)

    def process_noise(self, x: Vector, t: Number, u: Vector) -> Matrix:
        """G Q Gᵀ."""
        if not self.equations.G:
            return symmetric(self.Q)
        G = self.evaluate(self.equations.G, x if self.anchor is None else self.anchor, t, u)
        return transformed(G, self.Q)
