"""Gaussian filters whose points come from a rule of integration: cubature and Gauss-Hermite."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from .. import limits
from ..compiler import Array, Number, floor, where, while_loop
from ..linalg import Matrix, Vector, cholesky, symmetric
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from . import gaussian, unscented
from .gaussian import Gaussian
from .unscented import Regression

# With these the unscented transform's centre has no weight, which leaves the cubature rule.
CUBATURE = unscented.Options(alpha=1.0, beta=0.0, kappa=0.0)

Terms = tuple[Array, ...]


class Options(NamedTuple):
    order: Annotated[int, Option("Points along each state's axis", 2, 40, reshapes=True)] = 3


def expectation(terms: Callable[[Vector], Terms], zeros: Terms, n: int, order: int) -> Terms:
    """E terms(ξ) for ξ ~ N(0, I), by the product of n Gauss-Hermite rules.

    The points are counted off in a loop, so compiled code is no longer for having many.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    weights = weights / weights.sum()

    def add_point(carry: tuple[Terms, Number]) -> tuple[Terms, Number]:
        sums, count = carry
        xi, weight, rest = [], 1.0, count
        for _ in range(n):  # each digit of the count, in base `order`, picks one axis's node
            higher = floor((rest + 0.5) / order)
            digit, rest = rest - order * higher, higher
            xi.append(_entry(nodes, digit))
            weight = weight * _entry(weights, digit)
        added = zip(sums, terms(np.array(xi)), strict=True)
        return tuple(total + term * weight for total, term in added), count + 1.0

    return while_loop(lambda carry: carry[1] < order**n, add_point, (zeros, 0.0))[0]


def _entry(table: Vector, index: Number) -> Number:
    """table[index], for an index that is known only at run time."""
    return sum(where(index == i, float(value), 0.0) for i, value in enumerate(table))


def predict(belief: Gaussian, motion: Motion, options: Options) -> Gaussian:
    if motion.model.equations.linear_dynamics:  # every rule gives this, so skip its points
        return gaussian.predict(belief, motion, options)
    (x, P), n = belief, len(belief.x)
    L, centre = cholesky(P), motion.linearised(x, P)

    def moments(xi: Vector) -> Terms:
        if motion.continuous:  # the noise is gathered along the centre's path
            point, Q = motion.flow(x + L @ xi), centre.Q
        else:
            point, _, Q, _ = motion.linearised(x + L @ xi, P)
        offset = motion.difference(point, centre.x)
        return offset, symmetric(np.outer(offset, offset) + Q)

    shift, square = expectation(moments, (np.zeros(n), np.zeros((n, n))), n, options.order)
    return Gaussian(centre.x + shift, symmetric(square - np.outer(shift, shift)))


def through_sensor(x: Vector, L: Matrix, sensor: Sensor, order: int) -> Regression:
    """Two passes, because S less the slope's part would lose a small R beside a large P."""
    centre = sensor.h(x)
    if sensor.model.equations.linear_measurements:
        return Regression(centre, sensor.H(x) @ L, sensor.R(x))
    m, n = len(centre), len(x)

    def line(xi: Vector) -> Terms:
        offset = sensor.difference(sensor.h(x + L @ xi), centre)
        return offset, np.outer(offset, xi)

    shift, slope = expectation(line, (np.zeros(m), np.zeros((m, n))), n, order)

    def scatter(xi: Vector) -> Terms:
        rest = line(xi)[0] - shift - slope @ xi
        return (symmetric(np.outer(rest, rest) + sensor.R(x + L @ xi)),)

    (noise,) = expectation(scatter, (np.zeros((m, m)),), n, order)
    return Regression(centre + shift, slope, symmetric(noise))


def update(belief: Gaussian, sensor: Sensor, options: Options) -> tuple[Gaussian, Innovation]:
    L = cholesky(belief.P)
    fit = through_sensor(belief.x, L, sensor, options.order)
    return unscented.condition(belief.x, L, fit, sensor)


def objection(model: Model, options: Options) -> str | None:
    n = len(model.x0)
    if options.order**n <= limits.QUADRATURE_POINTS or model.equations.linear:
        return None
    allowed = f"the {limits.QUADRATURE_POINTS:,} points allowed"
    return f"order {options.order} in {n} states needs more than {allowed}"


def cubature_predict(belief: Gaussian, motion: Motion, options: Any) -> Gaussian:
    return unscented.predict(belief, motion, CUBATURE)


def cubature_update(belief: Gaussian, sensor: Sensor, options: Any) -> tuple[Gaussian, Innovation]:
    return unscented.update(belief, sensor, CUBATURE)


METHODS = [
    Method(
        "ckf",
        "Cubature Kalman filter",
        "CKF",
        Family.SIGMA_POINT,
        Card(
            "Averages f and h over 2n equally weighted points on a sphere, which is exact for "
            "polynomials up to degree three. It is the UKF with α = 1, β = 0 and κ = 0: there is "
            "nothing to tune, and no weight is negative.",
            (
                r"\chi_{\pm j} = \hat x \pm \sqrt n\,L_j,\quad P = LL^T",
                r"E\,g(x) \approx \tfrac{1}{2n}\textstyle\sum g(\chi_j)",
                r"K = P_{xy}S^{-1},\quad \hat x = \hat x^- + K(y - \hat y)",
            ),
            "The variance of a quadratic is of degree four, so the rule gets it wrong: for one "
            "state it sees none at all. With many states the points lie far out, at √n σ.",
            "Arasaratnam and Haykin",
        ),
        gaussian.start,
        cubature_predict,
        cubature_update,
    ),
    Method(
        "ghkf",
        "Gauss-Hermite Kalman filter",
        "GHKF",
        Family.SIGMA_POINT,
        Card(
            "Averages f and h over a grid with p points along each axis of the belief, which is "
            "exact up to degree 2p − 1 in each state. As the order p grows, the only approximation "
            "left in an update is that it is linear in y and its result Gaussian.",
            (
                r"He_p(\xi_i) = 0,\quad w_i = \frac{p!}{p^2 He_{p-1}(\xi_i)^2}",
                r"E\,g(x) \approx \textstyle\sum w_{i_1}\cdots w_{i_n}\,"
                r"g(\hat x + L\,\xi_{i_1\dots i_n})",
                r"K = P_{xy}S^{-1},\quad \hat x = \hat x^- + K(y - \hat y)",
            ),
            "It needs pⁿ points: 729 for six states at order 3. No order helps when the posterior "
            "is far from Gaussian.",
            "Ito and Xiong",
        ),
        gaussian.start,
        predict,
        update,
        Options,
        objection,
    ),
]
