"""Second-order filters, which keep the curvature of f and h: Jazwinski §9.4 and Appendix 9B."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from ..compiler import Array, Number, where
from ..linalg import Matrix, Vector, divide, symmetric, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from .gaussian import Gaussian, joseph, start
from .gaussian import predict as predict_first_order

Variant = Literal["modified-gaussian", "modified-truncated", "gaussian", "truncated"]


class Options(NamedTuple):
    variant: Annotated[
        Variant,
        Option("Fourth moments are a Gaussian's, or dropped. Modified: y does not drive P"),
    ] = "modified-gaussian"


def bias(hessians: Array, P: Matrix) -> Vector:
    """The mean of a function's second-order term: ½ tr(fᵢ″ P), Jazwinski (9A.1)."""
    return np.asarray(0.5 * (hessians * P).sum(axis=(1, 2)))


def spread(hessians: Array, P: Matrix, gaussian: bool) -> Matrix:
    """The covariance of that term, Jazwinski (9B.10) and (9B.11)."""
    if not gaussian:
        return -np.outer(bias(hessians, P), bias(hessians, P))
    products = hessians @ P
    flat, flipped = (a.reshape(len(a), -1) for a in (products, products.transpose(0, 2, 1)))
    return symmetric(0.5 * flat @ flipped.T)


def mean_noise(motion: Motion, x: Vector, P: Matrix, t: Number, gaussian: bool) -> Matrix:
    """The expectation of G Q Gᵀ when G depends on the state, Jazwinski (9.8) and (9.9)."""
    model, formulas = motion.model, motion.model.equations.G
    if not (formulas and formulas.depends_on_state):
        return motion.noise(x, t)
    G, slopes, curvatures = (
        model.evaluate(part, x, t, motion.row.held)
        for part in (formulas, formulas.derivative, formulas.derivative.derivative)
    )
    n, q = G.shape
    slopes, curvatures = slopes.reshape(n * q, n), curvatures.reshape(n * q, n, n)
    mean = G + bias(curvatures, P).reshape(n, q)
    covariance = (transformed(slopes, P) + spread(curvatures, P, gaussian)).reshape(n, q, n, q)
    return transformed(mean, model.Q) + symmetric((covariance * model.Q[:, None]).sum(axis=(1, 3)))


def drift(motion: Motion, x: Vector, P: Matrix, t: Number, gaussian: bool) -> Gaussian:
    """The rates of the mean and the covariance between measurements, Jazwinski (9B.1)."""
    FP = motion.F(x, t) @ P
    rate = motion.f(x, t) + bias(motion.hessians(x, t), P)
    return Gaussian(rate, FP + FP.T + mean_noise(motion, x, P, t, gaussian))


def predict(belief: Gaussian, motion: Motion, options: Options) -> Gaussian:
    gaussian = options.variant.endswith("gaussian")
    x, P = belief
    if motion.model.equations.linear_dynamics:
        return predict_first_order(belief, motion, options)
    if motion.continuous:
        x, P = motion.moments(lambda x, P, t: drift(motion, x, P, t, gaussian), x, P)
    else:
        t = motion.row.since
        hessians = motion.hessians(x, t)
        noise = spread(hessians, P, gaussian) + mean_noise(motion, x, P, t, gaussian)
        moved = Gaussian(motion.f(x, t) + bias(hessians, P), transformed(motion.F(x, t), P) + noise)
        x, P = where(motion.gap > 0, moved, belief)
    return Gaussian(x, P + motion.round_off(x))


def update(belief: Gaussian, sensor: Sensor, options: Options) -> tuple[Gaussian, Innovation]:
    """Jazwinski (9B.15) and (9B.16): the second-order term acts as a bias and as further noise."""
    gaussian = options.variant.endswith("gaussian")
    x, P = belief
    H, hessians = sensor.H(x), sensor.hessians(x)
    residual = sensor.residual(sensor.h(x) + bias(hessians, P))
    posterior, innovation = joseph(belief, H, sensor.R(x) + spread(hessians, P, gaussian), residual)
    if not gaussian:  # the spread is then negative, and so can S be, even for an exact measurement
        sensor.require_variances(innovation.S, [abs(each).sum() == 0 for each in hessians])
    if options.variant.startswith("modified"):
        return posterior, innovation
    D = _forcing(P[0, 0], H[0, 0], hessians[0, 0, 0], innovation.S[0, 0], gaussian)
    return Gaussian(posterior.x, posterior.P + D * residual[0]), innovation


def _forcing(P: Number, h_x: Number, h_xx: Number, Y: Number, gaussian: bool) -> Number:
    """D of Jazwinski (9.34): the regression of the squared error on the residual."""
    a, b = divide(P * h_x**2, Y), divide((P * h_xx) ** 2, Y)
    leading = divide(P**2 * h_xx, Y)
    if gaussian:
        return leading * (1 - 4 * a + 3 * a**2 + a * b)
    return -0.5 * leading * (1 - 4 * a + 3 * a**2 - 0.5 * a * b)


def objection(model: Model, options: Options) -> str | None:
    if not options.variant.startswith("modified") and (len(model.x0), len(model.R)) != (1, 1):
        return "the unmodified variants are defined for one state and one measurement"
    return None


METHODS = [
    Method(
        "second-order",
        "Second-order filter",
        "2nd order",
        Family.LINEARISING,
        Card(
            "Keeps the second derivatives of f and h. They remove the bias of the EKF's "
            "prediction, and widen S where h curves within P.",
            (
                r"\dot{\hat x}_i = f_i + \tfrac12\operatorname{tr}(f_i''P),\quad"
                r"\dot P = FP + PF^T + Q",
                r"S_{ij} = (HPH^T + R)_{ij} + \tfrac12\operatorname{tr}(h_i''P\,h_j''P)",
                r"\hat x = \hat x^- + PH^TS^{-1}\,[\,y - h - \tfrac12\operatorname{tr}(h''P)\,]",
            ),
            "When P is so large that higher terms matter too. Every variant but the modified "
            "Gaussian can drive a variance negative.",
            "Jazwinski, §9.4 and Appendix 9B",
        ),
        start,
        predict,
        update,
        Options,
        objection,
    )
]
