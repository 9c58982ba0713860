"""What there is to draw of a step: its points, its densities, and the measurement's likelihood."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..compiler import Array, Number, map_rows
from ..filters import cubature, unscented
from ..linalg import Matrix, Vector, cholesky, log_normal, mahalanobis, solve_spd
from ..method import Belief
from ..model import Model, Row, Sensor
from .step import Step
from .walk import Walk


class Points(NamedTuple):
    x: Array  # one in each column
    weights: Vector | None = None  # None if they are equal, or are no probabilities


def samples(belief: Belief) -> Points | None:
    """The particles or the members of a belief that has them."""
    if hasattr(belief, "members"):
        return Points(belief.members)
    return Points(belief.points, belief.weights) if hasattr(belief, "points") else None


def sigma_points(walk: Walk, found: Step, through: Literal["f", "h"]) -> Array | None:
    """The points that a sigma-point method sends through the dynamics, or the sensor."""
    belief = found.last if through == "f" else found.prior
    if belief is None:
        return None
    method, options, x = walk.job.method.id, walk.job.options, belief.x
    equations = walk.job.model.equations
    linear = equations.linear_dynamics if through == "f" else equations.linear_measurements
    if method in ("ukf", "urts", "ckf"):
        rule = cubature.CUBATURE if method == "ckf" else options
        points = unscented.sigma_points(x, cholesky(belief.P), rule)
        return points if method == "ckf" else np.column_stack([x, points])
    if method == "ghkf" and not linear:  # it needs no points for a linear function
        nodes = np.polynomial.hermite_e.hermegauss(options.order)[0]
        xi = nodes[np.indices((options.order,) * len(x)).reshape(len(x), -1)]
        return x[:, None] + cholesky(belief.P) @ xi
    return None


def carried(found: Step, points: Array) -> Array:
    """Where the dynamics take these points across the step's gap."""
    return map_rows(_flow, (found.sensor.model, found.sensor.row), points.T).T


def _flow(given: tuple[Model, Row], x: Vector) -> Vector:
    return Sensor(*given).motion.flow(x)


def along(prior: Belief, states: list[int], values: Array) -> tuple[Array, Matrix]:
    """Whole states that have these values in `states` and the prior's conditional mean in the
    rest; and the covariance that is left about them."""
    slope = solve_spd(prior.P[np.ix_(states, states)], prior.P[states]).T
    slope[states] = np.eye(len(states))
    x = prior.x[:, None] + slope @ (values - prior.x[states, None])
    left = np.eye(len(x))
    left[:, states] -= slope
    return x, left @ prior.P @ left.T


def log_likelihood(found: Step, states: list[int], values: Array) -> Array | None:
    """log p(y | these states) at each column of `values`; None if y has no density.

    The other states are averaged over the prior, through the tangent of h. So it is exact if
    there are none, or if h is linear and the prior Gaussian.
    """
    sensor = found.sensor
    x, left = along(found.prior, states, values)
    H = sensor.H(found.prior.x)
    spread = H @ left @ H.T
    if not sensor.count or mahalanobis(found.residual, found.R + spread)[1] < sensor.count:
        return None
    return map_rows(_likelihood, (sensor.model._replace(rng=None), sensor.row, spread), x.T)


def _likelihood(given: tuple[Model, Row, Matrix], x: Vector) -> Number:
    sensor = Sensor(*given[:2])
    return log_normal(sensor.residual(sensor.h(x)), sensor.R(x) + given[2])


def grid_of(belief: Belief) -> Any:
    """The exact filter's grid; None for any other belief, and while that is still Gaussian."""
    shape = getattr(belief, "shape", None)
    return shape.grid if shape else None
