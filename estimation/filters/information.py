"""The Kalman filter in terms of the information matrix Y = P⁻¹, to which measurements add."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler import Number, require, where
from ..linalg import Matrix, Vector, identity, mahalanobis, solve_spd, symmetric, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from . import gaussian


class Informed(NamedTuple):
    x: Vector
    Y: Matrix

    @property
    def P(self) -> Matrix:
        return inverse(self.Y)


def inverse(A: Matrix) -> Matrix:
    return symmetric(solve_spd(A, identity(len(A))))


def rank(A: Matrix) -> Number:
    return mahalanobis(np.zeros(len(A)), A)[1]


def start(model: Model, options: Any) -> Informed:
    return Informed(model.x0, inverse(model.P0))


def predict(belief: Informed, motion: Motion, options: Any) -> Informed:
    """Noise adds to covariances, so this step goes by way of P."""
    x, P = gaussian.predict(gaussian.Gaussian(belief.x, belief.P), motion, options)
    require(rank(P) == len(x), "the predicted P has no inverse")
    return Informed(x, where(motion.gap > 0, inverse(P), belief.Y))


def update(belief: Informed, sensor: Sensor, options: Any) -> tuple[Informed, Innovation]:
    """Jazwinski (7.11)."""
    x, Y = belief
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    require(rank(R) == sensor.count, "R has no inverse")
    weighted = solve_spd(R, H).T
    Y = Y + symmetric(weighted @ H)
    require(rank(Y) == len(x), "the information matrix has no inverse")
    K = solve_spd(Y, weighted)
    return Informed(x + K @ residual, Y), Innovation(residual, transformed(H, belief.P) + R, K)


def objection(model: Model, options: Any) -> str | None:
    for name, A in (("P0", model.P0), ("R", model.R)):
        if rank(A) < len(A):
            return f"{name} is singular, and exact knowledge is infinite information"
    return None


METHODS = [
    Method(
        "information",
        "Information filter",
        "Information",
        Family.LINEAR,
        Card(
            "The Kalman filter for Y = P⁻¹. Each measurement simply adds its information, in any "
            "order. On a nonlinear model it is the EKF.",
            (
                r"Y^- = (\Phi Y^{-1}\Phi^T + Q_d)^{-1}",
                r"Y = Y^- + H^TR^{-1}H",
                r"\hat x = \hat x^- + Y^{-1}H^TR^{-1}(y - H\hat x^-)",
            ),
            "It cannot hold exact knowledge. It stops when some combination of the states is "
            "known so much better than another that Y or P is singular to round-off.",
            "Jazwinski, (7.11)",
        ),
        start,
        predict,
        update,
        objection=objection,
    )
]
