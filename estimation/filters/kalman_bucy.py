"""The Kalman-Bucy filter: prediction and update as one differential equation.

A row stands for the signal over the gap before it, with noise density R × gap. The prediction
without it is made first. That gives a residual to test, and a point to expand h about that the
row's noise has not moved: the equations are Itô's, so the gain must not follow that noise.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from ..compiler import Number, require, sqrt, where
from ..linalg import Matrix, Vector, divide, solve_spd, symmetric
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..model.integrate import tolerance
from ..model.noise import coupling, deviations
from ..options import Option
from . import gaussian, second_order
from .gaussian import Gaussian
from .kalman import linearised_once

_MODIFIED = second_order.Options("modified-gaussian")


class Options(NamedTuple):
    variant: Annotated[
        Literal["extended", "linear", "second-order"],
        Option("Tangents at the estimate, tangents at x0, or curvature too"),
    ] = "extended"


class Continuous(NamedTuple):
    x: Vector
    P: Matrix
    before: Gaussian  # at the start of the gap
    gain: Matrix


def start(model: Model, options: Options) -> Continuous:
    prior = gaussian.start(model, options)
    return Continuous(*prior, prior, np.zeros((len(model.x0), len(model.R))))


def predict(belief: Continuous, motion: Motion, options: Options) -> Continuous:
    before = Gaussian(belief.x, belief.P)
    step = second_order.predict if options.variant == "second-order" else gaussian.predict
    return Continuous(*step(before, motion, _MODIFIED), before, belief.gain)


def drift(motion: Motion, x: Vector, P: Matrix, t: Number, options: Options) -> Gaussian:
    """The rates without measurements, Jazwinski (9.12) and (9.17)."""
    if options.variant == "second-order":
        return second_order.drift(motion, x, P, t, gaussian=True)
    FP = motion.F(x, t) @ P
    return Gaussian(motion.f(x, t), FP + FP.T + motion.noise(x, t))


def update(belief: Continuous, sensor: Sensor, options: Options) -> tuple[Continuous, Innovation]:
    """Jazwinski (9.14) and (9.15) across the gap; with correlated noise, (7.140)."""
    motion, prior = sensor.motion, Gaussian(belief.x, belief.P)
    curved = options.variant == "second-order"
    step = second_order.update if curved else gaussian.update
    at_once, innovation = step(prior, sensor, _MODIFIED)

    H, R = sensor.H(prior.x), sensor.R(prior.x)
    sensor.require_noise(R)
    # P falls by this factor, at first faster than the integrator's shortest step could follow.
    fall = where(motion.gap > 0, solve_spd(R, innovation.S).trace(), 0.0)
    require(fall * tolerance() < 0.1, "P is too large beside R to integrate; use kf or ekf")
    inverse = divide(symmetric(solve_spd(R, np.eye(len(R)))), motion.gap)  # of the density
    sigma = deviations(sensor, prior.x) * sqrt(motion.gap)
    residual = sensor.residual(sensor.h(prior.x))
    velocity = divide(prior.x - belief.before.x, motion.gap)

    def gain(x: Vector, P: Matrix, t: Number) -> tuple[Matrix, Matrix]:
        cross = P @ H.T + coupling(motion, x, t) * sigma
        return cross @ inverse, cross

    def rate(x: Vector, P: Matrix, t: Number) -> tuple[Vector, Matrix]:
        # y is a sample at the gap's end. Held as it is, it would run half a gap ahead of the state.
        left = residual - H @ (x + (sensor.row.t - t) * velocity - prior.x)
        if curved:
            left = left - second_order.bias(sensor.hessians(prior.x), P)
        (dx, dP), (K, cross) = drift(motion, x, P, t, options), gain(x, P, t)
        return dx + K @ left, symmetric(dP - K @ cross.T)

    x, P = motion.moments(rate, *belief.before)
    # With no time to spread it over, a measurement acts at once.
    x, P = where(motion.gap > 0, Gaussian(x, P + motion.round_off(x)), at_once)
    K = where(motion.gap > 0, gain(x, P, sensor.row.t)[0], belief.gain)
    return Continuous(x, P, belief.before, K), innovation


def prepare(model: Model, options: Options) -> Model:
    return linearised_once(model, options) if options.variant == "linear" else model


def objection(model: Model, options: Options) -> str | None:
    if not model.equations.continuous:
        return "it needs dynamics in continuous time"
    if model.singular_R:
        return "its gain needs the inverse of R, which is singular"
    return None


def _gain_names(model: Model, options: Options) -> list[str]:
    return [f"{x} from {y}" for x in model.equations.states for y in model.equations.measurements]


METHODS = [
    Method(
        "kalman-bucy",
        "Kalman-Bucy filter",
        "Kalman-Bucy",
        Family.LINEAR,
        Card(
            "The limit of the Kalman filter as measurements come continuously; $R$ is then a "
            "spectral density. Each sample is spread over the gap before it, and $h$ is expanded "
            "once for each gap. The second-order variant adds the terms in $f''$ and $h''$.",
            (
                r"K = PH^TR^{-1}",
                r"d\hat x = [\,f + \tfrac12\operatorname{tr}(f''P)\,]\,dt"
                r" + K\,[\,y - h - \tfrac12\operatorname{tr}(h''P)\,]\,dt",
                r"\dot P = FP + PF^T + Q - KRK^T",
            ),
            "When samples are far apart beside the system's time constants, or R is near zero. "
            "Under a large P, the second-order terms can carry the estimate away.",
            "Jazwinski, Theorem 7.3, (9.14) and (9.15)",
        ),
        start,
        predict,
        update,
        Options,
        objection,
        prepare,
        lambda belief: {"gain": belief.gain.ravel()},
        {"gain": Extra("Continuous gain", _gain_names)},
    )
]
