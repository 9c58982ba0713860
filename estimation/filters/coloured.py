"""The Kalman filter for coloured measurement noise, which it estimates along with the state.

This is the augmented form of Jazwinski's Example 7.7. The example's other form differences
successive measurements, and so needs every component in every row.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler import Number, where
from ..linalg import Matrix, Vector, transformed
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..model.noise import colour, deviations
from ..model.sensor import correlations
from .gaussian import Gaussian, joseph


class Augmented(NamedTuple):
    joint: Gaussian  # of the state and the unit noise e = v / σ
    known: Vector  # 1 for a component whose present noise has been measured already

    @property
    def x(self) -> Vector:
        return self.joint.x[: -len(self.known)]

    @property
    def P(self) -> Matrix:
        return self.joint.P[: -len(self.known), : -len(self.known)]


def _beside(A: Matrix, B: Matrix) -> Matrix:
    corner = np.zeros((len(A), len(B)))
    return np.block([[A, corner], [corner.T, B]])


def start(model: Model, options: Any) -> Augmented:
    none = np.zeros(len(model.R))
    joint = Gaussian(np.append(model.x0, none), _beside(model.P0, correlations(model.R)))
    return Augmented(joint, none)


def predict(belief: Augmented, motion: Motion, options: Any) -> Augmented:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    psi, U = colour(motion.model, motion.gap)
    mean = np.append(x, psi * belief.joint.x[len(x) :])
    P = transformed(_beside(Phi, np.diag(psi)), belief.joint.P) + _beside(Q, U)
    known = [where(p < 1, 0.0, was) for p, was in zip(psi, belief.known, strict=True)]
    return Augmented(Gaussian(mean, P), np.array(known))


def update(belief: Augmented, sensor: Sensor, options: Any) -> tuple[Augmented, Innovation]:
    """y = h(x) + σ e is an exact measurement of the joint state, Jazwinski (7.72)."""
    x, n, m = belief.x, len(belief.x), len(belief.known)
    known = where(sensor.seen, np.ones(m), belief.known)
    # A second reading at one instant has the same noise. Its S is zero but for round-off.
    y = [where(was > 0, np.nan, y) for was, y in zip(belief.known, sensor.row.y, strict=True)]
    sensor = Sensor(sensor.model, sensor.row._replace(y=np.array(y)))
    sigma = deviations(sensor, x)
    residual = sensor.residual(sensor.h(x) + sigma * belief.joint.x[n:])
    H = np.hstack([sensor.H(x), np.diag(sigma)])
    joint, innovation = joseph(belief.joint, H, np.zeros((m, m)), residual)
    return Augmented(joint, known), innovation._replace(K=innovation.K[:n])


def report(belief: Augmented) -> dict[str, Number]:
    return {"noise": belief.joint.x[len(belief.x) :]}


METHODS = [
    Method(
        "coloured",
        "Kalman filter for coloured measurement noise",
        "Coloured",
        Family.SPECIAL,
        Card(
            "Noise that changes slowly does not average out. This filter adds it to the state, "
            r"with each sensor's `correlation_time` $\tau$; without one it is the EKF.",
            (
                r"v_k = \Psi v_{k-1} + u_k,\quad \Psi = \operatorname{diag}(e^{-\Delta t/\tau}),"
                r"\quad u_k \sim N(0,\ R - \Psi R\Psi)",
                r"x^a = \begin{pmatrix}x\\ v\end{pmatrix},\quad"
                r"\Phi^a = \begin{pmatrix}\Phi & 0\\ 0 & \Psi\end{pmatrix},\quad"
                r"H^a = \begin{pmatrix}H & I\end{pmatrix},\quad R^a = 0",
            ),
            "When the sensor also has white noise. It trusts the change between two close "
            "readings almost fully, and takes that noise for motion.",
            "Jazwinski, Example 7.7",
        ),
        start,
        predict,
        update,
        coloured=True,
        report=report,
        extras={
            "noise": Extra(
                "Estimated measurement noise, in σ",
                lambda model, options: list(model.equations.measurements),
            )
        },
    )
]
