"""The steps of filters whose gain is not Kalman's. Their P is still the error's covariance."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..linalg import Matrix, Vector, transformed
from ..method import Belief, Innovation
from ..model import Motion, Sensor
from . import gaussian


class Designed(NamedTuple):
    x: Vector
    P: Matrix
    design: Matrix  # stands in for P when the gain is computed


def predict(belief: Belief, motion: Motion, options: Any) -> Belief:
    """The first-order prediction of x and P. Whatever else the belief holds stays as it is."""
    x, P = gaussian.predict(belief, motion, options)
    return belief._replace(x=x, P=P)


def update_with_gain(
    belief: Belief, sensor: Sensor, choose: Callable[[Matrix, Matrix], Matrix]
) -> tuple[Belief, Innovation]:
    """The first-order update with the gain `choose(H, R)`, Jazwinski (8.95) and (8.96)."""
    x, P = belief.x, belief.P
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    K = choose(H, R)
    posterior = belief._replace(x=x + K @ residual, P=gaussian.after_gain(P, K, H, R))
    return posterior, Innovation(residual, transformed(H, P) + R, K)
