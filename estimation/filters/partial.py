"""Filters that estimate only some of the states, and know what that costs."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ..errors import unknown
from ..linalg import Matrix, Vector, identity, symmetric, transformed
from ..method import Belief, Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from .gaussian import gain
from .suboptimal import predict, update_with_gain


class SchmidtOptions(NamedTuple):
    considered: Annotated[
        tuple[str, ...],
        Option("States and estimated parameters to leave uncorrected; by default the constants"),
    ] = ()


class ReducedOptions(NamedTuple):
    kept: Annotated[tuple[str, ...], Option("The states to estimate; by default all")] = ()


class Considering(NamedTuple):
    x: Vector
    P: Matrix
    estimated: Vector  # 1 for a state that measurements correct, else 0


class Reduced(NamedTuple):
    """With e = x − x̂ and d = x̂ − reference: P, C and D are E[e eᵀ], E[e dᵀ] and E[d dᵀ]."""

    x: Vector
    P: Matrix
    C: Matrix
    D: Matrix
    reference: Vector  # the noise-free path from the prior mean, which dropped states follow


def _among(names: tuple[str, ...], model: Model) -> Vector:
    return np.array([float(name in names) for name in model.equations.states])


def _constants(model: Model) -> Vector:
    """1 for each state that neither the dynamics nor the noise can change."""
    equations = model.equations
    if equations.G:
        noisy = (equations.G.expressions != 0) @ (model.Q.diagonal() > 0)
    else:
        noisy = model.Q.diagonal() > 0
    unchanged = [0] * len(noisy) if equations.continuous else equations.scope.states
    return np.asarray((equations.f.expressions == unchanged) & ~noisy, dtype=float)


def update_some(belief: Belief, sensor: Sensor, estimated: Vector) -> tuple[Belief, Innovation]:
    """Each row of K affects one state's variance alone, so the rows that remain are Kalman's."""
    return update_with_gain(
        belief, sensor, lambda H, R: estimated[:, None] * gain(belief.P, H, R)[1]
    )


def start_schmidt(model: Model, options: SchmidtOptions) -> Considering:
    if options.considered:
        return Considering(model.x0, model.P0, 1 - _among(options.considered, model))
    changing = 1 - _constants(model)
    # In a model of constants alone, they are the very thing to estimate.
    return Considering(model.x0, model.P0, changing if changing.any() else 1 - changing)


def update_schmidt(belief: Considering, sensor: Sensor, options: Any) -> tuple[Belief, Innovation]:
    return update_some(belief, sensor, belief.estimated)


def _kept(model: Model, options: ReducedOptions) -> Vector:
    return _among(options.kept or model.equations.states, model)


def start_reduced(model: Model, options: ReducedOptions) -> Reduced:
    return Reduced(model.x0, model.P0, 0 * model.P0, 0 * model.P0, model.x0)


def predict_reduced(belief: Reduced, motion: Motion, options: ReducedOptions) -> Reduced:
    """d′ = M Φ d, where M picks the kept states. The rest of Φ d is lost, and joins the error."""
    kept = _kept(motion.model, options)
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    if kept.all():
        return belief._replace(x=x, P=transformed(Phi, belief.P) + Q)
    reference = motion.flow(belief.reference)
    stays, lost = Phi * np.outer(kept, kept), Phi * np.outer(1 - kept, kept)
    _, P, C, D, _ = belief
    P_new = transformed(np.hstack([Phi, lost]), np.block([[P, C], [C.T, D]])) + Q
    C_new = (Phi @ C + lost @ D) @ stays.T
    return Reduced(np.where(kept, x, reference), P_new, C_new, transformed(stays, D), reference)


def update_reduced(
    belief: Reduced, sensor: Sensor, options: ReducedOptions
) -> tuple[Reduced, Innovation]:
    """K times the residual leaves e and joins d."""
    kept = _kept(sensor.model, options)
    posterior, innovation = update_some(belief, sensor, kept)
    if kept.all():
        return posterior, innovation
    (_, P, C, D, _), (_, S, K, *_), H = belief, innovation, sensor.H(belief.x)
    moved = K @ H @ C
    C_new = (identity(len(P)) - K @ H) @ C + (P @ H.T - K @ S) @ K.T
    D_new = symmetric(D + moved + moved.T) + transformed(K, S)
    return posterior._replace(C=C_new, D=D_new), innovation


def _not_states(model: Model, options: SchmidtOptions | ReducedOptions) -> str | None:
    for name in options[0]:
        if name in model.equations.text.parameters:
            return f"the parameter {name} has no variance; give it one under estimate"
        if name not in model.equations.states:
            return unknown("state", name, model.equations.states)
    return None


METHODS = [
    Method(
        "schmidt",
        "Schmidt-Kalman (consider) filter",
        "Schmidt",
        Family.SPECIAL,
        Card(
            "Carries the uncertainty of some states or parameters, and their correlation with the "
            "rest, but never corrects them. By default it considers the constants, unless every "
            "state is one; with nothing to consider it is the EKF.",
            (
                r"S = HP^-H^T + R,\quad K = MP^-H^TS^{-1}",
                r"M = \operatorname{diag}(1 \text{ if estimated},\ 0 \text{ if considered})",
                r"P = (I - KH)P^-(I - KH)^T + KRK^T",
            ),
            "It never learns what it considers, so it stays less accurate than the full filter, "
            "and its residuals are not white.",
            "Jazwinski, §8.4; Simon, chapter 10",
        ),
        start_schmidt,
        predict,
        update_schmidt,
        SchmidtOptions,
        _not_states,
    ),
    Method(
        "reduced",
        "Reduced-order filter (Anderson)",
        "Reduced",
        Family.SPECIAL,
        Card(
            "Estimates the kept states as if the others stayed on their prior path. The gain, "
            "which needs no data in a linear model, minimises each step's true error variance, "
            "and P is that error's covariance. With every state kept it is the EKF.",
            (
                r"\hat x_1^- = \Phi_{11}\hat x_1,\quad \hat x_1 = \hat x_1^- + K(y - H_1\hat x_1^-)"
                r"\quad\text{(from the prior path)}",
                r"e_1^- = \Phi_{11}e_1 + \Phi_{12}x_2 + w_1,\quad r = H_1e_1^- + H_2x_2 + v",
                r"K = E[e_1^-r^T]\,E[rr^T]^{-1}",
            ),
            "When a dropped state wanders far or drives a kept one strongly. The best gain for "
            "each step need not be the best in the long run.",
            "Simon, chapter 10",
        ),
        start_reduced,
        predict_reduced,
        update_reduced,
        ReducedOptions,
        _not_states,
    ),
]
