"""The ensemble Kalman filter: a sample stands for the belief, and a linear update moves it."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from ..compiler import Array, finite, require
from ..linalg import Matrix, Vector, cholesky, gram, solve_lower
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from . import cloud


class Options(NamedTuple):
    members: Annotated[int, Option("Size of the ensemble", 2, 1_000_000, log=True)] = 100
    form: Annotated[
        Literal["perturbed", "square-root"],
        Option("Give each member its own noisy copy of y, or shrink the ensemble without chance"),
    ] = "perturbed"
    inflation: Annotated[float, Option("Factor on the spread after each update", 1, 3)] = 1.0


class Ensemble(NamedTuple):
    x: Vector
    P: Matrix
    offsets: Array  # of each member from x, one in each column

    @property
    def members(self) -> Array:
        return self.x[:, None] + self.offsets


def _about(x: Vector, offsets: Array) -> Ensemble:
    return Ensemble(x, gram(offsets) / (offsets.shape[1] - 1), offsets)


def _centred(points: Array, cuts: tuple[int, ...] = ()) -> tuple[Vector, Array]:
    return cloud.centred(points, np.full(points.shape[1], 1 / points.shape[1]), cuts)


def start(model: Model, options: Options) -> Ensemble:
    shift, offsets = _centred(cloud.drawn(model, model.P0, int(options.members)))
    return _about(model.x0 + shift, offsets)


def predict(belief: Ensemble, motion: Motion, options: Options) -> Ensemble:
    members = cloud.moved(belief.members, belief.P, motion)
    require(finite(members), "a member's prediction is not finite")
    return _about(*_centred(members, motion.model.equations.state_cuts))


def update(belief: Ensemble, sensor: Sensor, options: Options) -> tuple[Ensemble, Innovation]:
    (x, _, dx), N = belief, belief.offsets.shape[1]
    expected, dy = _centred(sensor.h(belief.members), sensor.model.equations.measurement_cuts)
    R = sensor.R(x)
    residual, S, K, *_ = innovation = cloud.linear_fit(sensor, expected, dx, dy, 1 / (N - 1), R)
    require(finite(S), "a member's measurement is not finite")
    if options.form == "perturbed":
        # Centred, so that chance disturbs only the spread and not the mean.
        dx = dx - K @ (dy - _centred(cloud.drawn(sensor.model, R, N))[1])
    else:
        dx = _shrunk(dx, dy, S, R)
    inflation = options.inflation if sensor.seen.any() else 1.0
    return _about(x + K @ residual, inflation * dx), innovation


def _shrunk(dx: Array, dy: Array, S: Matrix, R: Matrix) -> Array:
    """dx (I − WᵀW)^½, with W the whitened dy: the symmetric root, which keeps the mean.

    W Wᵀ + B Bᵀ = I for the whitened noise B, so with B = U diag(c) Vᵀ the root is
    I − Wᵀ U diag(1/(1 + c)) Uᵀ W. That needs no N × N matrix and no inverse of R.
    """
    root = cholesky(S)
    U, c, _ = np.linalg.svd(solve_lower(root, cholesky(R)))
    W = U.T @ solve_lower(root, dy) / np.sqrt(dx.shape[1] - 1)
    return dx - (dx @ W.T / (1 + c)) @ W


METHODS = [
    Method(
        "enkf",
        "Ensemble Kalman filter",
        "EnKF",
        Family.DENSITY,
        Card(
            "Runs N copies of the full model, each with its own noise, and takes the Kalman gain "
            "from their sample covariance. The perturbed form updates each member with its own "
            "noisy copy of y; the square-root form shrinks the ensemble to exactly P⁻ − KSKᵀ.",
            (
                r"x_i^- = f(x_i) + w_i,\quad K = P_{xy}(P_{yy} + R)^{-1}",
                r"x_i = x_i^- + K\,[\,y + v_i - h(x_i^-)\,],\quad v_i \sim N(0, R)",
                r"x_i \leftarrow \bar x + \lambda\,(x_i - \bar x)",
            ),
            "A small ensemble underrates its own spread, and then ignores the data; inflation λ "
            "offsets that. The update is linear, so no size makes it exact for a skewed or "
            "two-peaked belief.",
            "Burgers, van Leeuwen and Evensen",
        ),
        start,
        predict,
        update,
        Options,
        lambda model, options: cloud.too_large(model, options.members),
        traced=False,
        random=True,
    )
]
