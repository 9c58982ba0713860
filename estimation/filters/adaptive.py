"""The adaptive filter: noise levels that make the residuals most probable, Jazwinski §8.11.

The book's (8.110) finds q from one residual, and its (8.120) from the next N. This filter cannot
look ahead, so it takes one step of Fisher scoring at each measurement, on a likelihood in which old
residuals fade. With no memory (rate 1), its first step is (8.110).
"""

from functools import reduce
from typing import Annotated, NamedTuple

import numpy as np

from ..compiler import Number, maximum, minimum, sqrt, where
from ..linalg import (
    Matrix,
    Vector,
    cholesky,
    divide,
    identity,
    ldl,
    solve_lower,
    solve_spd,
    transformed,
)
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from .gaussian import after_gain, gain


class Options(NamedTuple):
    rate: Annotated[
        float,
        Option("The noise is fitted to about the last 1/rate residuals; 0 is off", 0, 1, log=True),
    ] = 0.05
    adapt_R: Annotated[bool, Option("Fit a factor on R as well as on Q")] = False


class Level(NamedTuple):
    """A factor on one noise covariance, and the filter's derivatives with respect to it."""

    value: Number
    dx: Vector
    dP: Matrix


class Adaptive(NamedTuple):
    x: Vector
    rest: Matrix  # the part of P that no level scales
    levels: tuple[Level, ...]  # q, and ρ if R is adapted
    information: Matrix  # about the levels, in an average residual
    Q: Matrix  # at q = 1
    R: Matrix  # at ρ = 1

    @property
    def P(self) -> Matrix:
        """For the gains that were used, P is exactly linear in the levels."""
        return self.rest + sum(level.dP * level.value for level in self.levels)

    @property
    def rho(self) -> Number:
        return self.levels[1].value if len(self.levels) > 1 else 1.0


def start(model: Model, options: Options) -> Adaptive:
    """The model's Q gives the noise its shape. A zero one has none, and the book's q I is used."""
    n, shaped, count = len(model.x0), model.Q.any(), 1 + options.adapt_R
    levels = tuple(Level(value, np.zeros(n), np.zeros((n, n))) for value in (float(shaped), 1.0))
    # One residual cannot tell Q from R, so ρ starts with a prior, as in (8.120): 1 ± 1.
    information = np.diag([0.0, options.rate][:count])
    Q = model.Q if shaped else identity(len(model.Q))
    return Adaptive(model.x0, model.P0, levels[:count], information, Q, model.R)


def predict(belief: Adaptive, motion: Motion, options: Options) -> Adaptive:
    unit = Motion(motion.model._replace(Q=belief.Q, round_off=0.0), motion.row)
    x, Phi, Q, _ = unit.linearised(belief.x, belief.P + belief.levels[0].dP)
    q, *others = (Level(value, Phi @ dx, transformed(Phi, dP)) for value, dx, dP in belief.levels)
    rest = transformed(Phi, belief.rest) + motion.round_off(x)
    return belief._replace(x=x, rest=rest, levels=(q._replace(dP=q.dP + Q), *others))


def evidence(
    levels: tuple[Level, ...], noises: list[Matrix], H: Matrix, S: Matrix, residual: Vector
) -> tuple[Vector, Matrix]:
    """The gradient of log N(residual; 0, S) in the levels, and its Fisher information.

    A level moves both the residual's variance and the expected measurement. The second is what
    tells Q from R: too small a Q leaves runs of residuals with one sign.
    """
    whiten = solve_lower(cholesky(S), identity(len(S)))
    z = whiten @ residual
    dy = np.array([whiten @ (H @ level.dx) for level in levels])
    dS = np.array(
        [
            transformed(whiten, transformed(H, level.dP) + dR).ravel()
            for level, dR in zip(levels, noises, strict=True)
        ]
    )
    excess = (np.outer(z, z) - identity(len(z))).ravel()
    return dy @ z + dS @ excess / 2, dy @ dy.T + dS @ dS.T / 2


def demanded(belief: Adaptive, H: Matrix, R: Matrix, residual: Vector) -> Number:
    """The q of (8.110) for the measurements that have no noise; 0 if there are none.

    At q = 0 their variance may be zero, and the likelihood then has no slope to climb.
    """
    L, noise = ldl(R)
    H, residual = solve_lower(L, H), solve_lower(L, residual)
    rest, D = (transformed(H, P).diagonal() for P in (belief.rest, belief.levels[0].dP))
    each = [where(noise[i] > 0, 0.0, divide(r * r - rest[i], D[i])) for i, r in enumerate(residual)]
    return reduce(maximum, each, 0.0)


def remembered(belief: Adaptive, measurements: int) -> Matrix:
    """The information so far, cut to what it can be at the present q: about 1/q² a measurement.

    Gathered near q = 0 with a fine sensor it is far more, and would hold q still for long after.
    """
    excess = belief.information[0, 0] * belief.levels[0].value ** 2 / measurements
    scale = np.array([1 / sqrt(maximum(excess, 1.0)), 1.0][: len(belief.levels)])
    return np.asarray(belief.information * np.outer(scale, scale))


def adapted(belief: Adaptive, gradient: Vector, information: Matrix, least: Number) -> Adaptive:
    """One scoring step, within q ≥ least. ρ at most halves or doubles, which keeps it positive."""
    q, *others = belief.levels
    change = maximum(least - q.value, solve_spd(information, gradient)[0])
    levels = [q._replace(value=q.value + change)]
    for rho in others:
        best = rho.value + divide(gradient[1] - information[1, 0] * change, information[1, 1])
        levels.append(rho._replace(value=maximum(rho.value / 2, minimum(2 * rho.value, best))))
    return belief._replace(levels=tuple(levels), information=information)


def update(belief: Adaptive, sensor: Sensor, options: Options) -> tuple[Adaptive, Innovation]:
    x = belief.x
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    none = np.zeros(R.shape)
    of_rest, *noises = (none, none, R) if options.adapt_R else (R, none)

    # The residual is judged, here and in the NIS, by the S that was predicted before it was seen.
    predicted = transformed(H, belief.P) + R * belief.rho
    gradient, information = evidence(belief.levels, noises, H, predicted, residual)
    rate = where(sensor.count > 0, options.rate, 0.0)
    information = remembered(belief, len(R)) * (1 - rate) + information * rate
    belief = adapted(belief, gradient * rate, information, demanded(belief, H, R, residual) * rate)

    S, K = gain(belief.P, H, R * belief.rho)
    A, weighted = identity(len(x)) - K @ H, solve_spd(S, residual)
    levels = tuple(
        Level(
            value, A @ (dx + dP @ (H.T @ weighted)) - K @ (dR @ weighted), after_gain(dP, K, H, dR)
        )
        for (value, dx, dP), dR in zip(belief.levels, noises, strict=True)
    )
    rest = after_gain(belief.rest, K, H, of_rest)
    posterior = belief._replace(x=x + K @ residual, rest=rest, levels=levels)
    return posterior, Innovation(residual, predicted, K)


def report(belief: Adaptive) -> dict[str, Number]:
    return {
        "Q": belief.Q.diagonal() * belief.levels[0].value,
        "R": belief.R.diagonal() * belief.rho,
    }


def noise_names(model: Model, options: Options) -> list[str]:
    if model.equations.G:
        return [f"w{i + 1}" for i in range(len(model.Q))]
    return list(model.equations.states)


METHODS = [
    Method(
        "adaptive",
        "Adaptive noise filter",
        "Adaptive",
        Family.CURE,
        Card(
            "An EKF that scales its process noise by the factor q that makes the recent residuals "
            "most probable, and optionally R by a factor ρ. Residuals that are too large, or keep "
            "one sign, raise q and reopen the gain. If Q is zero, qI is used. This is a recursive "
            "form of the book's estimator; D is the P that noise with q = 1 would have left. J is "
            "at most 1/q² for each measurement, and q stays above 0 while one with no noise "
            "has a residual that nothing else explains.",
            (
                r"P^- = P^-_{q=0} + qD,\quad \ell = \log N(r;\,0,\,HP^-H^T + \rho R)",
                r"J \leftarrow (1 - w)J + w\,E[(\partial\ell/\partial q)^2],\quad w = \text{rate}",
                r"q \leftarrow \max(0,\ q + wJ^{-1}\,\partial\ell/\partial q)",
            ),
            "It acts only once the residuals show the error, and takes an outlier for a change of "
            "state. Few residuals give a noisy q, and telling Q from R takes hundreds. The "
            "proportions within Q and within R stay as given.",
            "Jazwinski, §8.11",
        ),
        start,
        predict,
        update,
        Options,
        report=report,
        extras={
            "Q": Extra("Adapted Q", noise_names),
            "R": Extra("R in use", lambda model, _: list(model.equations.measurements)),
        },
    )
]
