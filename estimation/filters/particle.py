"""The bootstrap particle filter: weighted samples that tend to the conditional density itself."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from ..compiler import Array, Number, require
from ..linalg import Matrix, Vector, log_normal, symmetric
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Row, Sensor
from ..options import Option
from . import cloud

_WEAK = 0.01  # process noise is weak if one gap of it is under this share of the variance
_NO_DENSITY = "R is singular, so no particle can match a measurement"


class Options(NamedTuple):
    particles: Annotated[int, Option("Number of particles", 2, 1_000_000, log=True)] = 1000
    threshold: Annotated[
        float, Option("Resample when the effective share of the particles is below this", 0, 1)
    ] = 0.5
    regularise: Annotated[
        Literal["auto", "always", "never"],
        Option("Spread the copies after resampling; auto does where process noise is too weak to"),
    ] = "auto"
    bandwidth: Annotated[
        float, Option("Width of that spreading, as a multiple of the best for a Gaussian", 0, 10)
    ] = 1.0


class Particles(NamedTuple):
    x: Vector
    P: Matrix
    points: Array  # one in each column
    log_weights: Vector  # of weights that sum to 1, or to less if particles have just been lost
    weights: Vector  # these do sum to 1
    offsets: Array  # of the points from x

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))


def weighted(points: Array, log_weights: Vector, model: Model) -> Particles:
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    x, offsets = cloud.centred(points, weights, model.equations.state_angles)
    P = symmetric((offsets * weights) @ offsets.T)
    return Particles(x, P, points, log_weights, weights, offsets)


def _equal(count: int) -> Vector:
    return np.full(count, -np.log(count))


def start(model: Model, options: Options) -> Particles:
    N = int(options.particles)
    return weighted(model.x0[:, None] + cloud.drawn(model, model.P0, N), _equal(N), model)


def systematic(weights: Vector, offset: float) -> Array:
    """The particle at each of N evenly spaced marks along the summed weights; offset in [0, 1)."""
    N, summed = len(weights), weights.cumsum()
    marks_passed = np.ceil(summed / summed[-1] * N - offset).astype(int)
    marks_passed[summed == summed[-1]] = N  # N − offset can round to N − 1
    return np.bincount(marks_passed)[:N].cumsum()


def resampled(belief: Particles, motion: Motion, options: Options) -> tuple[Array, Vector]:
    """Equally weighted points, and their log weights."""
    model, (n, N), mode = motion.model, belief.points.shape, options.regularise
    chosen = systematic(belief.weights, cloud.generator(model).random())
    points = belief.points.take(chosen, axis=1)
    if mode == "always" or (mode == "auto" and _undriven(belief, motion)):
        # A Gaussian kernel. Drawing the points in towards the mean first keeps P as it was.
        h = min(1.0, options.bandwidth * (4 / (N * (n + 2))) ** (1 / (n + 4)))
        inward = (1 - np.sqrt(1 - h * h)) * belief.offsets.take(chosen, axis=1)
        points = points - inward + h * cloud.drawn(model, belief.P, N)
    return points, _equal(N)


def _undriven(belief: Particles, motion: Motion) -> bool:
    """Whether the process noise is too weak to spread the copies in some state."""
    equations, variances = motion.model.equations, belief.P.diagonal()
    noise = motion.noise(belief.x, motion.row.since).diagonal()
    driven = noise * (motion.gap if motion.continuous else 1.0) > _WEAK * variances
    if not driven.all():  # noise also reaches a state through those that its dynamics use
        uses = equations.f.derivative.expressions.astype(bool)
        for _ in equations.states:
            driven = driven | uses @ driven
    return not driven[variances > 0].all()


def _without_lost(values: Array, log_weights: Vector, reason: str) -> tuple[Array, Vector]:
    """A particle that has left the model's domain explains no measurement, so it has no weight.

    It takes another's values, to keep NaN out of the sums.
    """
    kept = np.isfinite(values).all(axis=0) & (log_weights > -np.inf)
    if kept.all():
        return values, log_weights
    require(kept.any(), reason)
    return np.where(kept, values, values[:, [kept.argmax()]]), np.where(kept, log_weights, -np.inf)


def predict(belief: Particles, motion: Motion, options: Options) -> Particles:
    """Resampling waits until here, so that its noise is not in the estimate that is reported."""
    if motion.gap == 0:
        return belief
    points, log_weights = belief.points, belief.log_weights
    if belief.effective_size < options.threshold * len(log_weights):
        points, log_weights = resampled(belief, motion, options)
    points = cloud.moved(points, belief.P, motion)
    lost = "no particle's prediction is finite"
    return weighted(*_without_lost(points, log_weights, lost), motion.model)


def update(belief: Particles, sensor: Sensor, options: Options) -> tuple[Particles, Innovation]:
    """Bayes' rule on the weights. S and K describe the cloud, and play no part in the update."""
    model, lost = sensor.model, "no particle can explain the measurement"
    expected, log_weights = _without_lost(sensor.h(belief.points), belief.log_weights, lost)
    if log_weights is not belief.log_weights:
        belief = weighted(belief.points, log_weights, model)
    if model.equations.noise.depends_on_state:
        log_likelihoods, each_R = cloud.for_each(_own_noise, model, sensor.row, belief.points)
        R = np.tensordot(belief.weights, np.nan_to_num(each_R), 1)
    else:
        R = sensor.R(belief.x)
        require(R.diagonal()[sensor.seen].all(), _NO_DENSITY)
        log_likelihoods = log_normal(sensor.residual(expected), R)

    log_weights = np.fmax(log_weights + log_likelihoods, -np.inf)
    peak = log_weights.max()
    require(np.isfinite(peak), lost)
    evidence = peak + np.log(np.exp(log_weights - peak).sum())

    mean, dy = cloud.centred(expected, belief.weights, model.equations.measurement_angles)
    innovation = cloud.linear_fit(sensor, mean, belief.offsets, dy, belief.weights, R)
    posterior = weighted(belief.points, log_weights - evidence, model)
    return posterior, innovation._replace(log_likelihood=evidence)


def _own_noise(given: tuple[Model, Row], item: tuple[Vector]) -> tuple[Number, Matrix]:
    """One particle's log-likelihood and R, where the noise depends on the state."""
    sensor, (x,) = Sensor(*given), item
    return sensor.log_likelihood(x), sensor.R(x)


def objection(model: Model, options: Options) -> str | None:
    return _NO_DENSITY if model.singular_R else cloud.too_large(model, options.particles)


METHODS = [
    Method(
        "pf",
        "Particle filter",
        "PF",
        Family.DENSITY,
        Card(
            "Moves N samples through the full model and weights each by how well it explains the "
            "measurement. When few carry the weight, it copies those and drops the rest. It "
            "assumes no shape for the belief, and becomes exact as N grows.",
            (
                r"x_i \leftarrow f(x_i) + w_i,\quad W_i \propto W_i\,p(y \mid x_i)",
                r"\hat x = \textstyle\sum W_ix_i,\quad N_{\text{eff}} = 1/\sum W_i^2",
                r"\text{regularised: } x_i \leftarrow \hat x + \sqrt{1 - h^2}\,(x_i - \hat x)"
                r" + h\,\epsilon_i,\quad \epsilon_i \sim N(0, P)",
            ),
            "When the measurement is much sharper than the prior, or the states are many, one "
            "particle takes all the weight: the effective sample size falls to 1 and σ collapses. "
            "Resampling restores that size at once, though all the particles are then copies of "
            "one. A particle that runs away or leaves the model's domain gets no weight.",
            "Gordon, Salmond and Smith",
        ),
        start,
        predict,
        update,
        Options,
        objection,
        report=lambda belief: {"effective_size": belief.effective_size},
        extras={"effective_size": Extra("Effective sample size", log=True)},
        traced=False,
        random=True,
    )
]
