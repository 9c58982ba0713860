"""The fixed-interval smoother: each state given all the measurements, Jazwinski Example 7.8.

The book's recursion inverts the predicted P, which loses all accuracy when Q = 0. This is the same
recursion for ξ, where x = x̂ + L ξ and P = L Lᵀ. The filter's ξ is always N(0, I), so nothing is
inverted; the smoother's gain J is part of a rotation, so no error grows; and covariances are only
ever added. It holds for singular P0, Q and R, and for a huge P0.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..blockwise import in_blocks
from ..compiler import LANES, Number, product, scan
from ..filters.gaussian import Gaussian
from ..filters.unscented import Regression
from ..linalg import (
    Matrix,
    Vector,
    cholesky,
    gram,
    identity,
    solve_lower,
    symmetric,
    transformed,
    triangular,
)
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..runner import Job, Pass, forward

_CACHED_NUMBERS = 1_500_000


class Link(NamedTuple):
    """The previous row's ξ, given this row's: shift + J ξ + C η, with η ~ N(0, I) on its own."""

    shift: Vector
    J: Matrix
    C: Matrix


class Linked(NamedTuple):
    x: Vector
    L: Matrix
    link: Link

    @property
    def P(self) -> Matrix:
        return symmetric(self.L @ self.L.T)


def start(model: Model, options: Any) -> Linked:
    n = len(model.x0)
    return Linked(model.x0, cholesky(model.P0), Link(np.zeros(n), identity(n), np.zeros((n, n))))


def predict_with(fit: Regression) -> Linked:
    """Factor the joint covariance of the new state and the old ξ."""
    n = len(fit.mean)
    joint = triangular(
        np.block([[fit.slope, cholesky(fit.noise)], [identity(n), np.zeros((n, n))]])
    )
    return Linked(fit.mean, joint[:n, :n], Link(np.zeros(n), joint[n:, :n], joint[n:, n:]))


def update_with(belief: Linked, fit: Regression, sensor: Sensor) -> tuple[Linked, Innovation]:
    """Factor the joint covariance of the measurement, the state and the old ξ."""
    x, L, (_, J, C) = belief
    m, n = fit.slope.shape
    joint = triangular(
        np.block(
            [
                [cholesky(fit.noise), fit.slope, np.zeros((m, n))],
                [np.zeros((n, m)), L, np.zeros((n, n))],
                [np.zeros((n, m)), J, C],
            ]
        )
    )
    of_y, of_x, of_old = joint[:m, :m], joint[m : m + n], joint[m + n :]
    residual = sensor.residual(fit.mean)
    whitened = solve_lower(of_y, residual)
    link = Link(of_old[:, :m] @ whitened, of_old[:, m : m + n], of_old[:, m + n :])
    K = of_x[:, :m] @ solve_lower(of_y, identity(m))
    posterior = Linked(x + of_x[:, :m] @ whitened, of_x[:, m : m + n], link)
    return posterior, Innovation(residual, fit.covariance, K)


def predict(belief: Linked, motion: Motion, options: Any) -> Linked:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    return predict_with(Regression(x, product(Phi, belief.L), Q))


def update(belief: Linked, sensor: Sensor, options: Any) -> tuple[Linked, Innovation]:
    x, L, _ = belief
    return update_with(belief, Regression(sensor.h(x), sensor.H(x) @ L, sensor.R(x)), sensor)


def report(belief: Linked) -> dict[str, Number]:
    return {"L": belief.L, **belief.link._asdict()}


def seen_through(shift: Vector, A: Matrix, xi: Gaussian) -> Gaussian:
    """The moments of shift + A ξ."""
    return Gaussian(shift + A @ xi.x, transformed(A, xi.P))


def step_back(_: None, xi: Gaussian, filtered: Linked) -> tuple[Gaussian, Gaussian]:
    """From this row's smoothed ξ: its smoothed state, and the previous row's smoothed ξ."""
    x, L, (shift, J, C) = filtered
    mean, spread = seen_through(shift, J, xi)
    return Gaussian(mean, spread + gram(C)), seen_through(x, L, xi)


def backward(job: Job, rows: Linked) -> Gaussian:
    n = len(job.model.x0)
    last = Gaussian(np.zeros((1, n)), identity(n)[None])
    return scan(step_back, None, last, rows, reverse=True, traced=job.traced, dtype=job.dtype).out


def smooth(job: Job, second_pass: Callable[[Job, Linked], Gaussian] = backward) -> Pass:
    """The links take four times the room of the result, so only a few runs' are kept at once."""
    numbers = job.rows.t.shape[1] * 5 * len(job.model.x0) ** 2
    size = LANES * max(1, _CACHED_NUMBERS // (LANES * numbers))
    return in_blocks(partial(_both_passes, second_pass), job, size)


def _both_passes(second_pass: Callable[[Job, Linked], Gaussian], job: Job) -> Pass:
    """Filter, keeping the links; then put `second_pass`'s moments in place of the filter's."""
    record, stops = forward(job)
    if not record.extras:
        return Pass(record, stops)
    L, *link = record.extras.values()
    for run, stop in stops.items():
        # The rows before a failure are smoothed with the measurements up to it.
        for values, unchanged in zip(link, (0.0, identity(len(job.model.x0)), 0.0), strict=True):
            values[run, stop.row :] = unchanged
    x, P = second_pass(job, Linked(record.x, L, Link(*link)))
    return Pass(record._replace(x=x, P=P, extras={}), stops)


METHODS = [
    Method(
        "rts",
        "Fixed-interval smoother (Rauch-Tung-Striebel)",
        "RTS",
        Family.SMOOTHER,
        Card(
            "Estimates each state from all the measurements, earlier and later. It ends where the "
            "filter ends. On a nonlinear model it smooths along the EKF's tangents.",
            (
                r"A_k = P_k\Phi^T(P^-_{k+1})^{-1}",
                r"\hat x_{k|N} = \hat x_k + A_k(\hat x_{k+1|N} - \hat x^-_{k+1})",
                r"P_{k|N} = P_k + A_k(P_{k+1|N} - P^-_{k+1})A_k^T",
            ),
            "It cannot run in real time, and it carries the forward filter's mistakes back to "
            "every earlier state.",
            "Jazwinski, Example 7.8",
        ),
        start,
        predict,
        update,
        report=report,
        run=smooth,
    )
]
