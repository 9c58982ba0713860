"""The Kalman filter applied to a nonlinear model's tangents: about a reference, or the estimate."""

from typing import Any, NamedTuple

from ..linalg import Matrix, Vector, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from . import gaussian
from .gaussian import Gaussian


class Referenced(NamedTuple):
    x: Vector
    P: Matrix
    reference: Vector  # the noise-free path from the prior mean; no measurement moves it


def start(model: Model, options: Any) -> Referenced:
    return Referenced(model.x0, model.P0, model.x0)


def predict(belief: Referenced, motion: Motion, options: Any) -> Referenced:
    """The deviation from the reference follows the linearised dynamics, Jazwinski (8.18)."""
    reference, Phi, Q, _ = motion.linearised(belief.reference, belief.P)
    x = reference + Phi @ (belief.x - belief.reference)
    return Referenced(x, transformed(Phi, belief.P) + Q, reference)


def update(belief: Referenced, sensor: Sensor, options: Any) -> tuple[Referenced, Innovation]:
    x, P, reference = belief
    (x, P), innovation = gaussian.update_about(reference, Gaussian(x, P), sensor)
    return Referenced(x, P, reference), innovation


METHODS = [
    Method(
        "lkf",
        "Linearised Kalman filter",
        "LKF",
        Family.LINEARISING,
        Card(
            "A Kalman filter for the deviation from a reference: the noise-free path from the "
            "prior mean. Its gains and covariances can be computed before any data arrive.",
            (
                r"\dot{\bar x} = f(\bar x),\quad \Phi, H \text{ along } \bar x",
                r"\hat x^- = \bar x + \Phi\,\delta\hat x",
                r"\hat x = \hat x^- + K\,[\,y - h(\bar x) - H(\hat x^- - \bar x)\,]",
            ),
            "When the truth drifts from the reference. P does not notice, so σ stays small while "
            "the error grows.",
            "Jazwinski, §8.3",
        ),
        start,
        predict,
        update,
    ),
    Method(
        "ekf",
        "Extended Kalman filter",
        "EKF",
        Family.LINEARISING,
        Card(
            "Linearises afresh about each new estimate, so the reference improves with the data.",
            (
                r"\dot{\hat x} = f(\hat x),\quad P^- = \Phi P\Phi^T + Q_d",
                r"K = P^-H^T(HP^-H^T + R)^{-1},"
                r"\quad H = \partial h/\partial x \text{ at } \hat x^-",
                r"\hat x = \hat x^- + K\,[\,y - h(\hat x^-)\,]",
                r"P = (I - KH)P^-(I - KH)^T + KRK^T",
            ),
            "When f or h curves within the spread of P and the noise is too small to cover it. "
            "The estimate is then biased and σ too small.",
            "Jazwinski, Theorem 8.1",
        ),
        gaussian.start,
        gaussian.predict,
        gaussian.update,
    ),
]
