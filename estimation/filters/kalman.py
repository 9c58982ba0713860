"""The Kalman filter, in three forms that agree in exact arithmetic."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from ..linalg import Matrix, Vector, identity, ldl, solve_lower
from ..method import Card, Family, Innovation, Method
from ..model import Model, Sensor
from ..options import Option
from .gaussian import Gaussian, gain, joseph, predict, start


class Options(NamedTuple):
    form: Annotated[
        Literal["joseph", "short", "sequential"],
        Option("The covariance update: Joseph's, (I − KH)P, or one component at a time"),
    ] = "joseph"


def linearised_once(model: Model, options: Any) -> Model:
    return model if model.equations.linear else model._replace(anchor=model.x0)


def short(belief: Gaussian, H: Matrix, R: Matrix, residual: Vector) -> tuple[Gaussian, Innovation]:
    """Jazwinski (8.6). Round-off can make this P asymmetric or negative, and is left to do so."""
    x, P = belief
    S, K = gain(P, H, R)
    return Gaussian(x + K @ residual, (identity(len(x)) - K @ H) @ P), Innovation(residual, S, K)


def sequential(
    belief: Gaussian, H: Matrix, R: Matrix, residual: Vector
) -> tuple[Gaussian, Innovation]:
    """Scalar updates only. With R = L D Lᵀ, the components of L⁻¹y have independent noise."""
    L, variances = ldl(R)
    rows, independent = solve_lower(L, H), solve_lower(L, residual)
    posterior = belief
    for i in range(len(R)):
        row = rows[i : i + 1]
        left = independent[i] - row @ (posterior.x - belief.x)
        posterior, _ = joseph(posterior, row, np.array([[variances[i]]]), left)
    return posterior, Innovation(residual, *gain(belief.P, H, R))


def update(belief: Gaussian, sensor: Sensor, options: Options) -> tuple[Gaussian, Innovation]:
    form = {"joseph": joseph, "short": short, "sequential": sequential}[options.form]
    x = belief.x
    return form(belief, sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x)))


METHODS = [
    Method(
        "kf",
        "Kalman filter",
        "KF",
        Family.LINEAR,
        Card(
            "The exact conditional mean and covariance for a linear model with Gaussian noise. "
            "A nonlinear model is replaced by its tangent at the prior mean, once and for all.",
            (
                r"\hat x^- = \Phi\hat x,\quad P^- = \Phi P\Phi^T + Q_d",
                r"S = HP^-H^T + R,\quad K = P^-H^TS^{-1}",
                r"\hat x = \hat x^- + K(y - H\hat x^-)",
                r"P = (I - KH)P^-(I - KH)^T + KRK^T",
            ),
            "As soon as the state leaves the region where that one tangent holds. The short form "
            "can also lose P to round-off.",
            "Jazwinski, Theorems 7.1 and 7.2, §8.2",
        ),
        start,
        predict,
        update,
        Options,
        prepare=linearised_once,
    )
]
