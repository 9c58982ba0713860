"""The H-infinity filter: it bounds the worst error, whatever the noise is."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from ..compiler import require, sqrt, where
from ..linalg import Matrix, cholesky, identity, ldl, solve_lower, solve_spd, symmetric, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from .gaussian import after_gain, gain
from .suboptimal import Designed, update_with_gain

_INFEASIBLE = "the bound is infeasible to working precision; lower theta"


class Options(NamedTuple):
    theta: Annotated[
        float, Option("1 / the bound on error energy; 0 is the Kalman filter", 0, 1e6, log=True)
    ] = 0.5
    weights: Annotated[
        tuple[float, ...],
        Option("Weight of each state's squared error; by default W = HᵀR⁻¹H", 0),
    ] = ()
    bounds: Annotated[
        Literal["filtered", "predicted"],
        Option("Whose error is bounded: the estimate's after each measurement, or before it"),
    ] = "filtered"


def start(model: Model, options: Options) -> Designed:
    return Designed(model.x0, model.P0, model.P0)


def predict(belief: Designed, motion: Motion, options: Options) -> Designed:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    return Designed(x, transformed(Phi, belief.P) + Q, transformed(Phi, belief.design) + Q)


def inflated(M: Matrix, L: Matrix) -> Matrix:
    """(M⁻¹ − LᵀL)⁻¹, by the inversion lemma so that M may be singular."""
    margin = identity(len(L)) - transformed(L, M)
    for pivot in ldl(margin)[1]:
        require((pivot > 0) | (pivot != pivot), _INFEASIBLE)
    return M + symmetric(M @ L.T @ solve_spd(margin, L @ M))


def update(belief: Designed, sensor: Sensor, options: Options) -> tuple[Designed, Innovation]:
    x, _, M = belief
    H, R = sensor.H(x), sensor.R(x)
    # θW = LᵀL. Errors count where there is a measurement, so an empty row changes nothing.
    if len(options.weights):
        L = np.diag(sqrt(np.asarray(options.weights))) * where(sensor.count > 0, 1.0, 0.0)
    else:
        L = solve_lower(cholesky(R), H)
    L = L * sqrt(options.theta)

    M = inflated(M, L) if options.bounds == "predicted" else M
    K = gain(M, H, R)[1]
    M = after_gain(M, K, H, R)
    M = inflated(M, L) if options.bounds == "filtered" else M
    return update_with_gain(belief._replace(design=M), sensor, lambda H, R: K)


def objection(model: Model, options: Options) -> str | None:
    n = len(model.x0)
    return None if len(options.weights) in (0, n) else f"weights needs one for each of {n} states"


METHODS = [
    Method(
        "hinf",
        "H-infinity filter",
        "H∞",
        Family.SPECIAL,
        Card(
            "Assumes no statistics for the noise. For every disturbance, it keeps the energy of "
            "the weighted error below 1/θ times that of the disturbance, measured by P₀, Q and R. "
            "With the default weights, the filtered error can be so bounded for every θ < 1. To "
            "bound the predicted error, θW is taken off before the gain is computed, which gives "
            "Simon's gain; that needs (M⁻)⁻¹ > θW, which is stricter than the last line. The σ "
            "shown is the true one if the noise is white as stated.",
            (
                r"\textstyle\sum e^TWe < \frac1\theta\,(e_0^TP_0^{-1}e_0"
                r" + \sum w^TQ_d^{-1}w + \sum v^TR^{-1}v)",
                r"M^- = \Phi M\Phi^T + Q_d,\quad K = M^-H^T(HM^-H^T + R)^{-1}",
                r"M^{-1} = (M^-)^{-1} + H^TR^{-1}H - \theta W > 0",
            ),
            "It stops when θ asks for a bound that no filter can keep. With white noise it is "
            "less accurate than the Kalman filter, and on a nonlinear model the bound holds only "
            "for the tangents.",
            "Simon, chapter 11",
        ),
        start,
        predict,
        update,
        Options,
        objection,
    )
]
