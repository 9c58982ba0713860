"""Two ways to weight recent data above old data, Jazwinski §8.10."""

from typing import Annotated, NamedTuple

from ..compiler import exp
from ..linalg import Matrix, cholesky, identity, solve_lower, solve_spd, triangular
from ..method import Card, Family, Innovation, Method
from ..model import Motion, Sensor
from ..options import Option
from . import gaussian
from .gaussian import Gaussian, gain
from .suboptimal import update_with_gain


class Fading(NamedTuple):
    rate: Annotated[
        float,
        Option("dt/τ: data lose a factor e of their weight in 1/rate steps", 0, 2, log=True),
    ] = 0.02


class Overweight(NamedTuple):
    c: Annotated[
        float, Option("0 is the Kalman filter; 1 believes the newest measurement fully", 0, 1)
    ] = 0.1


def predict_fading(belief: Gaussian, motion: Motion, options: Fading) -> Gaussian:
    """Jazwinski (8.92) and (8.93) are the ordinary update, applied to this inflated P."""
    x, P = gaussian.predict(belief, motion, options)
    return Gaussian(x, P * exp(options.rate * motion.gap / motion.model.dt))


def gain_alone(H: Matrix, S: Matrix) -> Matrix:
    """The gain of the shortest step that fits this measurement best, Jazwinski (8.101).

    Weighting the fit by S = H P Hᵀ + R gives the same step as R, and allows a singular R.
    """
    T = triangular(H)
    directions = solve_lower(T, H)  # orthonormal rows, or zero, with H = T directions
    whiten = solve_lower(cholesky(S), identity(len(S)))
    B = whiten @ T
    return directions.T @ solve_spd(B.T @ B, B.T @ whiten)


def update_overweight(
    belief: Gaussian, sensor: Sensor, options: Overweight
) -> tuple[Gaussian, Innovation]:
    """For a scalar measurement this is Jazwinski (8.103) and (8.104)."""

    def raised(H: Matrix, R: Matrix) -> Matrix:
        S, K = gain(belief.P, H, R)
        return K + options.c * gain_alone(H, S) @ (identity(len(R)) - H @ K)

    return update_with_gain(belief, sensor, raised)


METHODS = [
    Method(
        "fading",
        "Fading-memory filter",
        "Fading",
        Family.CURE,
        Card(
            "An EKF in which the weight of all that it has learnt, the prior included, falls "
            "exponentially with age. The gain then never dies away.",
            (
                r"P^- = e^{\Delta t/\tau}\,(\Phi P\Phi^T + Q_d),\quad \tau = dt/\text{rate}",
                r"K = P^-H^T(HP^-H^T + R)^{-1},\quad \hat x = \hat x^- + K\,[\,y - h(\hat x^-)\,]",
            ),
            "It forgets every state at the same rate, so the σ of one that the data hardly show "
            "grows exponentially, as do all in a gap. τ must be found by trial.",
            "Jazwinski, §8.10, after Fagin",
        ),
        gaussian.start,
        predict_fading,
        gaussian.update,
        Fading,
    ),
    Method(
        "overweight",
        "Schmidt's overweighting of the newest data",
        "Overweight",
        Family.CURE,
        Card(
            "Goes a share c of the way from the EKF's estimate to the nearest state that fits the "
            "newest measurement alone. P is the covariance that this larger gain gives. The "
            "components of a measurement are taken together; $H^+$ is the pseudo-inverse, with "
            "redundant components weighted by their noise.",
            (
                r"K = (P^-H^T + c\,H^+R)\,(HP^-H^T + R)^{-1}",
                r"\hat x = \hat x^- + K\,[\,y - h(\hat x^-)\,]",
                r"P = (I - KH)P^-(I - KH)^T + KRK^T",
            ),
            "The extra step is along Hᵀ: it reaches only the states that are measured, depends on "
            "their units, and is huge where H is nearly zero. c must be found by trial.",
            "Jazwinski, §8.10, after Schmidt",
        ),
        gaussian.start,
        gaussian.predict,
        update_overweight,
        Overweight,
    ),
]
