"""A bank of Kalman filters, each with its own model, weighed by how well it explains the data."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from .. import limits
from ..compiler import Array, Number, exp, log, maximum, power, require, where
from ..errors import unknown
from ..linalg import Matrix, Vector, identity, log_normal, mahalanobis, symmetric, wrapped
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from . import gaussian
from .gaussian import Gaussian

_NOISE_FACTORS, _PARAMETER_FACTORS = (0.1, 1.0, 10.0), (0.5, 1.0, 2.0)

Parameters = Annotated[
    tuple[str, ...], Option("The parameters in which the members differ; if none, the noise does")
]
Noise = Annotated[
    Literal["auto", "Q", "R"],
    Option("Which noise the values scale, if no parameter is named; auto is Q unless Q = 0"),
]
Values = Annotated[
    tuple[float, ...],
    Option(
        "Each member's parameters in turn, or its factor on the noise; by default ½, 1 and 2 "
        "times the parameters, or 0.1, 1 and 10"
    ),
]
Priors = Annotated[
    tuple[float, ...], Option("Each member's weight at the start; by default equal", 0)
]


class StaticOptions(NamedTuple):
    parameters: Parameters = ()
    noise: Noise = "auto"
    values: Values = ()
    priors: Priors = ()


class InteractingOptions(NamedTuple):
    parameters: Parameters = ()
    noise: Noise = "auto"
    values: Values = ()
    priors: Priors = ()
    stay: Annotated[float, Option("Chance of the same model a step of dt later", 0.5, 1)] = 0.95


Options = StaticOptions | InteractingOptions


class Bank(NamedTuple):
    x: Vector
    P: Matrix
    members: tuple[Gaussian, ...]
    log_probabilities: Vector


def _named(model: Model, options: Options) -> list[int]:
    return [model.equations.text.parameters.index(name) for name in options.parameters]


def member_values(model: Model, options: Options) -> Array:
    """A row for each member."""
    if len(options.values):
        return np.reshape(options.values, (-1, len(options.parameters) or 1))
    if options.parameters:
        return np.outer(_PARAMETER_FACTORS, model.parameters[_named(model, options)])
    return np.array(_NOISE_FACTORS)[:, None]


def _scales_Q(model: Model, options: Options) -> Any:
    return model.Q.trace() > 0 if options.noise == "auto" else options.noise == "Q"


def member_models(model: Model, options: Options) -> list[Model]:
    def member(values: Vector) -> Model:
        if options.parameters:
            parameters = model.parameters.copy()
            parameters[_named(model, options)] = values
            return model._replace(parameters=parameters)
        on_Q, on_R = where(_scales_Q(model, options), (values[0], 1.0), (1.0, values[0]))
        return model._replace(Q=model.Q * on_Q, R=model.R * on_R)

    return [member(values) for values in member_values(model, options)]


def member_names(model: Model, options: Options) -> list[str]:
    prefixes = [f"{name} =" for name in options.parameters]
    prefixes = prefixes or ["Q ×" if _scales_Q(model, options) else "R ×"]
    return [
        ", ".join(f"{prefix} {value:g}" for prefix, value in zip(prefixes, values, strict=True))
        for values in member_values(model, options)
    ]


def normalised(log_weights: Vector) -> tuple[Vector, Number]:
    """Log probabilities, and the log of the weights' sum. Neither underflows."""
    top = log_weights[0]
    for log_weight in log_weights[1:]:
        top = maximum(log_weight, top)
    rest = log(exp(log_weights - top).sum())
    return log_weights - top - rest, top + rest


def mixture(parts: tuple[Gaussian, ...], log_weights: Vector, angles: tuple[int, ...]) -> Gaussian:
    """The mean and covariance of a sum of Gaussians. Angles are measured from the likeliest."""
    centre, top = parts[0].x, log_weights[0]
    for part, log_weight in zip(parts[1:], log_weights[1:], strict=True):
        centre, top = where(log_weight > top, (part.x, log_weight), (centre, top))
    weights = exp(log_weights)
    offsets = wrapped(np.array([part.x - centre for part in parts]).T, angles)
    shift = offsets @ weights
    spread = offsets - shift[:, None]
    within = np.stack([part.P for part in parts], axis=-1) @ weights
    return Gaussian(centre + shift, symmetric(within + spread * weights @ spread.T))


def combined(members: tuple[Gaussian, ...], log_probabilities: Vector, model: Model) -> Bank:
    x, P = mixture(members, log_probabilities, model.equations.state_angles)
    return Bank(x, P, members, log_probabilities)


def start(model: Model, options: Options) -> Bank:
    size = len(member_values(model, options))
    log_priors = np.log(options.priors) if len(options.priors) else np.zeros(size)
    members = (gaussian.start(model, options),) * size
    return Bank(model.x0, model.P0, members, normalised(log_priors)[0])


def predict(bank: Bank, motion: Motion, options: Options) -> Bank:
    members = tuple(
        gaussian.predict(member, Motion(model, motion.row), options)
        for member, model in zip(bank.members, member_models(motion.model, options), strict=True)
    )
    return combined(members, bank.log_probabilities, motion.model)


def switching(size: int, stay: Number, steps: Number) -> Matrix:
    """The Markov chain's transition matrix to the power `steps`, which need not be whole."""
    memory = power((size * stay - 1) / (size - 1), steps) if size > 1 else 1.0
    return identity(size) * memory + (1 - memory) / size


def mix_and_predict(bank: Bank, motion: Motion, options: InteractingOptions) -> Bank:
    """Each member starts from the belief given that its model holds across this gap."""
    chain = switching(len(bank.members), options.stay, motion.gap / motion.model.dt)
    origins, totals = zip(*map(normalised, log(chain) + bank.log_probabilities), strict=True)
    angles = motion.model.equations.state_angles
    members = tuple(mixture(bank.members, origin, angles) for origin in origins)
    mixed = bank._replace(members=members, log_probabilities=np.array(totals))
    return predict(mixed, motion, options)


def update(bank: Bank, sensor: Sensor, options: Options) -> tuple[Bank, Innovation]:
    """Bayes' rule over the members. No one gain moves the mean; K is the members' average."""
    updates = [
        gaussian.update(member, Sensor(model, sensor.row), options)
        for member, model in zip(bank.members, member_models(sensor.model, options), strict=True)
    ]
    members, innovations = zip(*updates, strict=True)
    residuals = tuple(Gaussian(seen.residual, seen.S) for seen in innovations)
    first, *others = (mahalanobis(*residual)[1] for residual in residuals)
    for rank in others:
        require(rank == first, "only some members have a singular S, so they cannot be compared")

    log_likelihoods = np.array([log_normal(*residual) for residual in residuals])
    log_probabilities, log_likelihood = normalised(bank.log_probabilities + log_likelihoods)
    angles = sensor.model.equations.measurement_angles
    residual, S = mixture(residuals, bank.log_probabilities, angles)
    K = np.stack([seen.K for seen in innovations], axis=-1) @ exp(log_probabilities)
    innovation = Innovation(wrapped(residual, angles), S, K, log_likelihood)
    return combined(members, log_probabilities, sensor.model), innovation


def report(bank: Bank) -> dict[str, Number]:
    return {"probabilities": exp(bank.log_probabilities)}


def objection(model: Model, options: Options) -> str | None:
    names, known = options.parameters, model.equations.text.parameters
    for name in names:
        if name not in known:
            return unknown("fixed parameter", name, known)
    if len(set(names)) < len(names):
        return "a parameter is named twice"
    if names and len(options.values) % len(names):
        return f"values needs {len(names)} numbers for each member"
    values = member_values(model, options)
    if len(values) > limits.BANK_MEMBERS:
        return f"a bank may have {limits.BANK_MEMBERS} members at most"
    if not names and values.min() < 0:
        return "a factor on the noise cannot be negative"
    if len(options.priors) not in (0, len(values)) or not all(options.priors):
        return f"priors needs a positive weight for each of {len(values)} members"
    return None


_EXTRAS = {"probabilities": Extra("Model probability", member_names)}
_WEIGH_AND_COMBINE = (
    r"\mu_j \propto \mu_j^-\,N(r_j;\,0,\,S_j),\quad \hat x = \textstyle\sum \mu_j\hat x_j",
    r"P = \textstyle\sum \mu_j\,[\,P_j + (\hat x_j - \hat x)(\hat x_j - \hat x)^T\,]",
)

METHODS = [
    Method(
        "mmae",
        "Multiple-model adaptive estimator",
        "MMAE",
        Family.SPECIAL,
        Card(
            "Runs an EKF for each candidate model, and weighs them by the likelihood of their "
            "residuals. P includes the spread of their estimates. The gain shown is their average.",
            _WEIGH_AND_COMBINE,
            "It assumes that one member is right for all time. It grows sure of the best one even "
            "if none is right, and is slow to change its mind when the truth switches.",
            "Simon, chapter 10",
        ),
        start,
        predict,
        update,
        StaticOptions,
        objection,
        report=report,
        extras=_EXTRAS,
        several_models=True,
    ),
    Method(
        "imm",
        "Interacting multiple-model filter",
        "IMM",
        Family.SPECIAL,
        Card(
            "A bank of EKFs for a truth that switches between models, to each other one with the "
            "same chance. Before each prediction the members are mixed, so an idle one stays near "
            "the truth and can take over at once. The gain shown is their average.",
            (
                r"\mu_j^- = \textstyle\sum_i \pi_{ij}\mu_i,\quad"
                r" \text{member } j \text{ restarts from the mixture with weights }"
                r" \pi_{ij}\mu_i/\mu_j^-",
                *_WEIGH_AND_COMBINE,
            ),
            "When no member is near the truth, or the noise hides the difference between them. On "
            "a steady stretch it is less accurate than the right model alone.",
            "Simon, chapter 10, for the bank without its mixing",
        ),
        start,
        mix_and_predict,
        update,
        InteractingOptions,
        objection,
        report=report,
        extras=_EXTRAS,
        several_models=True,
    ),
]
