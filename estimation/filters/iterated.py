"""Local iteration: linearise again about the improved estimate, and repeat the same update."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from ..compiler import Number, finfo, while_loop
from ..linalg import Matrix, Vector, solve_spd, transformed
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..model.integrate import tolerance
from ..options import Option
from . import gaussian
from .gaussian import Gaussian, update_about

Iterate = TypeVar("Iterate", bound=tuple[Any, ...])


class Options(NamedTuple):
    iterations: Annotated[
        int, Option("Most passes for one measurement; 1 is the EKF. Stops once converged", 1, 200)
    ] = 20


class Iterated(NamedTuple):
    x: Vector
    P: Matrix
    passes: Number  # that the last update took
    last: Gaussian  # the belief after the previous update


def start(model: Model, options: Options) -> Iterated:
    return Iterated(model.x0, model.P0, 0.0, gaussian.start(model, options))


def predict(belief: Iterated, motion: Motion, options: Options) -> Iterated:
    last = Gaussian(belief.x, belief.P)
    return Iterated(*gaussian.predict(last, motion, options), belief.passes, last)


def _converge(
    again: Callable[[Iterate], Iterate], first: Iterate, prior: Gaussian, options: Options
) -> tuple[Iterate, Number]:
    """Repeat until the posterior, an iterate's first item, moves by a negligible part of σ."""

    def moved(new: Gaussian, old: Gaussian) -> Number:
        negligible = (
            tolerance() ** 2 * abs(new.P.diagonal()) + (4 * float(finfo().eps) * new.x) ** 2
        )
        excess = (new.x - old.x) ** 2 - negligible
        return (excess + abs(excess)).sum()

    def step(carry: tuple[Iterate, Number, Number]) -> tuple[Iterate, Number, Number]:
        old, passes, _ = carry
        new = again(old)
        return new, passes + 1.0, moved(new[0], old[0])

    last, passes, _ = while_loop(
        lambda carry: (carry[1] < options.iterations) & (carry[2] > 0),
        step,
        (first, 1.0, moved(first[0], prior)),
    )
    return last, passes


def update(belief: Iterated, sensor: Sensor, options: Options) -> tuple[Iterated, Innovation]:
    """Jazwinski (8.36). Every pass starts from the prior; only the tangent's point moves."""
    prior = Gaussian(belief.x, belief.P)
    (posterior, innovation), passes = _converge(
        lambda iterate: update_about(iterate[0].x, prior, sensor),
        update_about(prior.x, prior, sensor),
        prior,
        options,
    )
    return Iterated(*posterior, passes, belief.last), innovation


def update_and_smooth(
    belief: Iterated, sensor: Sensor, options: Options
) -> tuple[Iterated, Innovation]:
    """Jazwinski (8.42) to (8.50), with η the estimate now and ξ the smoothed one a step back."""
    (x, P), motion = belief.last, sensor.motion

    def one_pass(eta: Vector, xi: Vector) -> tuple[Gaussian, Innovation, Vector]:
        reference, Phi, Q, _ = motion.linearised(xi, P)
        # From a new ξ, the dynamics may put an angle on the other side of its cut from η.
        reference = reference + (motion.difference(reference, eta) - (reference - eta))
        prior = Gaussian(reference + Phi @ (x - xi), transformed(Phi, P) + Q)
        posterior, (residual, S, K, *_) = update_about(eta, prior, sensor)
        # (8.43), rewritten with the residual so that the predicted P need not be inverted.
        xi = x + P @ (Phi.T @ (sensor.H(eta).T @ solve_spd(S, residual)))
        return posterior, Innovation(residual, S, K), xi

    (posterior, innovation, _), passes = _converge(
        lambda iterate: one_pass(iterate[0].x, iterate[2]),
        one_pass(belief.x, x),
        Gaussian(belief.x, belief.P),
        options,
    )
    return Iterated(*posterior, passes, belief.last), innovation


_PASSES: dict[str, Any] = {
    "options": Options,
    "report": lambda belief: {"passes": belief.passes},
    "extras": {"passes": Extra("Passes for each measurement")},
}
METHODS = [
    Method(
        "iekf",
        "Iterated extended Kalman filter",
        "IEKF",
        Family.LINEARISING,
        Card(
            "Repeats each update with h linearised about the latest result. This is Gauss-Newton "
            "on the posterior density, so it converges to the mode.",
            (
                r"\eta_{i+1} = \hat x^- + K_i\,[\,y - h(\eta_i) - H_i(\hat x^- - \eta_i)\,]",
                r"\eta_1 = \hat x^-,\quad H_i, K_i \text{ and at last } P \text{ at } \eta_i",
            ),
            "When the nonlinearity is in the dynamics, or the mode is far from the mean.",
            "Jazwinski, Theorem 8.2",
        ),
        start,
        predict,
        update,
        **_PASSES,
    ),
    Method(
        "ifs",
        "Iterated filter-smoother",
        "IFS",
        Family.LINEARISING,
        Card(
            "Also smooths one step back and predicts again from there, so the iteration improves "
            "the tangent of f as well as that of h.",
            (
                r"\hat x^-_i = \varphi(\xi_i) + \Phi_i(\hat x_k - \xi_i)",
                r"\eta_{i+1} = \hat x^-_i + K_i\,[\,y - h(\eta_i) - H_i(\hat x^-_i - \eta_i)\,]",
                r"\xi_{i+1} = \hat x_k + P_k\Phi_i^T(P^-_i)^{-1}(\eta_{i+1} - \hat x^-_i)",
            ),
            "When errors made more than one step back matter. It reports a mode, which is biased "
            "as a mean.",
            "Jazwinski, Theorem 8.3",
        ),
        start,
        predict,
        update_and_smooth,
        **_PASSES,
    ),
]
