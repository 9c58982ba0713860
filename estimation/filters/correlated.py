"""The Kalman filter for process noise that is correlated with the measurement noise.

Jazwinski's Example 7.5 has the noise that comes before the measurement, and 7.6 the noise after it.
Both are written with M, the covariance of that noise with the unit measurement noise e = v / σ.
"""

from typing import Any, NamedTuple

import numpy as np

from ..linalg import Matrix, Vector, identity, solve_spd, symmetric, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..model.noise import cross_covariance, deviations
from .gaussian import after_gain


class Correlated(NamedTuple):
    x: Vector
    P: Matrix
    M: Matrix  # the covariance of this state's error with the coming e
    # What the last residual says of the coming noise, once each is multiplied by that noise's M:
    mean: Vector  # σ S⁻¹ residual: its mean
    explained: Matrix  # σ S⁻¹ σ: the part of its covariance that is no longer unknown
    carried: Matrix  # K σ: less its covariance with the estimate's error


def start(model: Model, options: Any) -> Correlated:
    n, m = len(model.x0), len(model.R)
    none = np.zeros((n, m))
    return Correlated(model.x0, model.P0, none, np.zeros(m), np.zeros((m, m)), none)


def predict(belief: Correlated, motion: Motion, options: Any) -> Correlated:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    P, M = transformed(Phi, belief.P) + Q, cross_covariance(motion, belief.x, Q)
    if motion.model.correlated_step == "before":
        return belief._replace(x=x, P=P, M=M)
    # Jazwinski (7.70)
    cross = Phi @ belief.carried @ M.T
    P = P - transformed(M, belief.explained) - symmetric(cross + cross.T)
    return belief._replace(x=x + M @ belief.mean, P=P)


def update(belief: Correlated, sensor: Sensor, options: Any) -> tuple[Correlated, Innovation]:
    """Jazwinski (7.61), and (7.62) in Joseph's form."""
    x, P = belief.x, belief.P
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    sigma = deviations(sensor, x)
    C = belief.M * sigma
    S = transformed(H, P) + symmetric(H @ C + (H @ C).T) + R
    K = solve_spd(S, H @ P + C.T).T
    cross = (identity(len(x)) - K @ H) @ C @ K.T
    P = after_gain(P, K, H, R) - symmetric(cross + cross.T)
    posterior = belief._replace(x=x + K @ residual, P=P)
    if sensor.model.correlated_step == "after":
        weights = solve_spd(S, np.diag(sigma)).T
        posterior = posterior._replace(
            mean=weights @ residual, explained=weights * sigma, carried=K * sigma
        )
    return posterior, Innovation(residual, S, K)


METHODS = [
    Method(
        "correlated",
        "Kalman filter for correlated noise",
        "Correlated",
        Family.SPECIAL,
        Card(
            "When one disturbance both moves the state and upsets the sensor, the residual also "
            "tells of the process noise. $C$ is the covariance of the two noises, from each "
            "sensor's `correlation`; without one this is the EKF. If the noise comes after the "
            "measurement, the update is the usual one and the last line corrects the prediction.",
            (
                r"S = HP^-H^T + HC + C^TH^T + R",
                r"K = (P^-H^T + C)S^{-1},\quad \hat x = \hat x^- + K\nu",
                r"P = P^- - K(HP^- + C^T)",
                r"\hat x^- = \Phi\hat x + CS^{-1}\nu,\quad P^- = \Phi P\Phi^T + Q - CS^{-1}C^T"
                r" - \Phi KC^T - CK^T\Phi^T",
            ),
            "When the correlation is overstated: it then cancels noise that is not shared, and σ "
            "is too small.",
            "Jazwinski, Examples 7.5 and 7.6",
        ),
        start,
        predict,
        update,
        correlated=True,
    )
]
