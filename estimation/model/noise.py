"""Measurement noise that is coloured, or correlated with the process noise.

Both are stated for the *unit noise* e, where v = σ e. So they keep their meaning when R is tuned,
when σ varies from row to row, and when a component is missing, which only makes its σ zero.
"""

import numpy as np

from ..compiler import Number, exp, sqrt, where
from ..linalg import Matrix, Vector, divide, symmetric
from .exponential import exponential
from .model import Model
from .motion import Motion
from .sensor import Sensor, correlations


def deviations(sensor: Sensor, x: Vector) -> Vector:
    """σ in v = σ e. It has the sign of the sensor's `noise` factor."""
    model, row, sigma = sensor.model, sensor.row, sqrt(sensor.R(x).diagonal())
    factors = model.evaluate(model.equations.noise, x, row.t, row.u)
    return np.array([where(f < 0, -s, s) for f, s in zip(factors, sigma, strict=True)])


def colour(model: Model, gap: Number) -> tuple[Vector, Matrix]:
    """ψ and U in e′ = ψ e + u, u ~ N(0, U), which keep e's covariance: Jazwinski (7.71)."""
    times = np.zeros(len(model.R)) if model.correlation_time is None else model.correlation_time
    psi = np.array([where(tau > 0, exp(-divide(gap, tau)), 0.0) for tau in times])
    return psi, symmetric(correlations(model.R) * (1 - np.outer(psi, psi)))


def coupling(motion: Motion, x: Vector, t: Number) -> Matrix:
    """The covariance of G w with e, for one step or for a gap of unit length."""
    model = motion.model
    if model.correlation is None:
        return np.zeros((len(x), len(model.R)))
    of_w = np.asarray(sqrt(model.Q.diagonal())[:, None] * model.correlation)
    if not model.equations.G:
        return of_w
    at = x if model.anchor is None else model.anchor
    return np.asarray(model.evaluate(model.equations.G, at, t, motion.row.held) @ of_w)


def cross_covariance(motion: Motion, x: Vector, P: Matrix) -> Matrix:
    """The covariance with e of the noise that the gap adds to a state that starts at x.

    In continuous time it is ∫ Φ × coupling dt / √gap. P only sets the integration's scale.
    """
    model, since = motion.model, motion.row.since
    if model.correlation is None or not motion.continuous:
        return where(motion.gap > 0, coupling(motion, x, since), np.zeros((len(x), len(model.R))))
    n, m = len(x), len(model.R)

    def joint(x: Vector, t: Number) -> tuple[Matrix, Matrix]:
        """F and the noise density of the state together with the integral of e's own source."""
        C = coupling(motion, x, t)
        N = np.block([[motion.noise(x, t), C], [C.T, correlations(model.R)]])
        return np.pad(motion.F(x, t), (0, m)), N

    def rate(x: Vector, J: Matrix, t: Number) -> tuple[Vector, Matrix]:
        F, N = joint(x, t)
        FJ = F @ J
        return motion.f(x, t), FJ + FJ.T + N

    if model.time_invariant_linear:
        J = exponential(np.zeros(n + m), *joint(x, since), motion.gap).Q
    else:
        _, J = motion.moments(rate, x, np.pad(P, (0, m)))
    return np.asarray(divide(J[:n, n:], sqrt(motion.gap)))
