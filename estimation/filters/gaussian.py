"""The Gaussian belief, and the steps that most filters share."""

from typing import Any, NamedTuple

from ..compiler import product
from ..linalg import Matrix, Vector, identity, solve_spd, transformed
from ..method import Innovation
from ..model import Model, Motion, Sensor


class Gaussian(NamedTuple):
    x: Vector
    P: Matrix


def start(model: Model, options: Any) -> Gaussian:
    return Gaussian(model.x0, model.P0)


def predict(belief: Gaussian, motion: Motion, options: Any) -> Gaussian:
    """First-order prediction along the estimate's own path, Jazwinski (8.30) and (8.31)."""
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    return Gaussian(x, transformed(Phi, belief.P) + Q)


def update(belief: Gaussian, sensor: Sensor, options: Any) -> tuple[Gaussian, Innovation]:
    """First-order update about the predicted estimate, Jazwinski (8.32) to (8.34)."""
    return update_about(belief.x, belief, sensor)


def update_about(point: Vector, belief: Gaussian, sensor: Sensor) -> tuple[Gaussian, Innovation]:
    """The update with h replaced by its tangent at `point`, Jazwinski (8.35)."""
    H = sensor.H(point)
    expected = sensor.h(point) if point is belief.x else sensor.h(point) + H @ (belief.x - point)
    return joseph(belief, H, sensor.R(point), sensor.residual(expected))


def gain(P: Matrix, H: Matrix, R: Matrix) -> tuple[Matrix, Matrix]:
    """The residual's covariance S and the Kalman gain K, Jazwinski (8.4)."""
    S = transformed(H, P) + R
    return S, solve_spd(S, product(H, P)).T


def after_gain(P: Matrix, K: Matrix, H: Matrix, R: Matrix) -> Matrix:
    """The covariance after an update with any gain: Joseph's form, Jazwinski (8.7)."""
    return transformed(identity(len(P)) - product(K, H), P) + transformed(K, R)


def joseph(belief: Gaussian, H: Matrix, R: Matrix, residual: Vector) -> tuple[Gaussian, Innovation]:
    """The Kalman update in Joseph's form, Jazwinski (8.4), (8.5) and (8.7)."""
    x, P = belief
    S, K = gain(P, H, R)
    return Gaussian(x + K @ residual, after_gain(P, K, H, R)), Innovation(residual, S, K)
