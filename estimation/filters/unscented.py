"""Filters that send a few chosen points through f and h in place of taking derivatives."""

from typing import Annotated, NamedTuple

import numpy as np

from ..compiler import Array, Number, product, sqrt
from ..linalg import Matrix, Vector, cholesky, gram, solve_spd, symmetric, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from .gaussian import Gaussian, start


class Options(NamedTuple):
    alpha: Annotated[float, Option("Spread of the sigma points", 1e-4, 10, log=True)] = 1.0
    beta: Annotated[float, Option("Extra weight of the centre in P; 2 suits a Gaussian", 0, 10)] = (
        2.0
    )
    kappa: Annotated[float, Option("Added to the number of states in the spread", -63, 20)] = 0.0


class Regression(NamedTuple):
    """A function of x = x̂ + L ξ, with ξ ~ N(0, I), fitted as mean + slope ξ + noise."""

    mean: Vector
    slope: Matrix
    noise: Matrix  # the covariance of what the line leaves unexplained

    @property
    def covariance(self) -> Matrix:
        return gram(self.slope) + self.noise


def _radius(n: int, options: Options) -> Number:
    return options.alpha * sqrt(n + options.kappa)


def sigma_points(x: Vector, L: Matrix, options: Options) -> Array:
    """The 2n points round x, one in each column."""
    offsets = L * _radius(len(x), options)
    return np.hstack([x[:, None] + offsets, x[:, None] - offsets])


def regression(centre: Vector, offsets: Array, options: Options) -> Regression:
    """The unscented transform, from each point's image less the centre's.

    Each pair of points splits into an odd part, the slope, and an even part, the curvature. This
    gives the usual weighted sums without their cancellation when alpha is small.
    """
    n = offsets.shape[1] // 2
    radius = _radius(n, options)
    plus, minus = offsets[:, :n], offsets[:, n:]
    slope, even = (plus - minus) * (0.5 / radius), (plus + minus) * (0.5 / radius)
    shift = even.sum(axis=1) * (1 / radius)
    noise = gram(even) + np.outer(shift * (options.beta - options.alpha**2), shift)
    return Regression(centre + shift, slope, symmetric(noise))


def through_motion(x: Vector, L: Matrix, motion: Motion, options: Options) -> Regression:
    """The next state, with the process noise gathered along the centre's path."""
    centre, _, Q, points = motion.linearised(x, L @ L.T, sigma_points(x, L, options))
    fit = regression(centre, motion.difference(points, centre[:, None]), options)
    return fit._replace(noise=fit.noise + Q)


def through_sensor(x: Vector, L: Matrix, sensor: Sensor, options: Options) -> Regression:
    """The measurement, with its noise."""
    centre, points = sensor.h(x), sensor.h(sigma_points(x, L, options))
    fit = regression(centre, sensor.difference(points, centre[:, None]), options)
    return fit._replace(noise=fit.noise + sensor.R(x))


def condition(x: Vector, L: Matrix, fit: Regression, sensor: Sensor) -> tuple[Gaussian, Innovation]:
    """The linear update for a fitted measurement. P − K S Kᵀ is taken in Joseph's form."""
    residual, S = sensor.residual(fit.mean), fit.covariance
    K = solve_spd(S, product(fit.slope, L.T)).T
    A = L - product(K, fit.slope)
    P = gram(A) + transformed(K, fit.noise)
    return Gaussian(x + K @ residual, P), Innovation(residual, S, K)


def predict(belief: Gaussian, motion: Motion, options: Options) -> Gaussian:
    fit = through_motion(belief.x, cholesky(belief.P), motion, options)
    return Gaussian(fit.mean, fit.covariance)


def update(belief: Gaussian, sensor: Sensor, options: Options) -> tuple[Gaussian, Innovation]:
    """The points are drawn again here, so that they include the process noise."""
    L = cholesky(belief.P)
    fit = through_sensor(belief.x, L, sensor, options)
    # With a negative centre weight, S can be truly negative even for an exact measurement.
    sensor.require_variances(fit.covariance)
    return condition(belief.x, L, fit, sensor)


def objection(model: Model, options: Options) -> str | None:
    n = len(model.x0)
    return None if n + options.kappa > 0 else f"kappa must be above −{n}, the number of states"


METHODS = [
    Method(
        "ukf",
        "Unscented Kalman filter",
        "UKF",
        Family.SIGMA_POINT,
        Card(
            "Sends 2n + 1 points that have the belief's mean and covariance through the full f and "
            "h, and reads the new moments from where they land.",
            (
                r"\chi_0 = \hat x,\quad \chi_{\pm j} = \hat x \pm \alpha\sqrt{n + \kappa}\,L_j,"
                r"\quad P = LL^T",
                r"\hat y = \textstyle\sum w_j h(\chi_j),\quad K = P_{xy}S^{-1}",
                r"\hat x = \hat x^- + K(y - \hat y),\quad P = P^- - KSK^T",
            ),
            "When a point lands where the model makes no sense, or the posterior is far from "
            "Gaussian. A negative centre weight can make a variance negative.",
            "Julier and Uhlmann; the scaled form of Wan and van der Merwe",
        ),
        start,
        predict,
        update,
        Options,
        objection,
    )
]
