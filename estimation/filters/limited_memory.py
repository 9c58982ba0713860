"""The limited-memory filter, which drops old data in batches of N: Jazwinski §7.10 and §8.12.

Theorem 7.10 gets the estimate from the last batch by subtracting two information matrices, which
cancels badly and needs Q = 0. Here the batch's own information is added up instead, in square-root
form, beside the filter. Nothing is subtracted, Φ is never inverted, and no data are stored.
"""

from functools import reduce
from operator import and_
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler import Number, finfo, where
from ..linalg import (
    Matrix,
    Vector,
    cholesky,
    gram,
    identity,
    solve_lower,
    transformed,
    triangular,
)
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from .gaussian import Gaussian, joseph


class Options(NamedTuple):
    N: Annotated[
        int, Option("Measurement times in a batch; the memory is N to 2N", 1, 10_000, log=True)
    ] = 10


class Batch(NamedTuple):
    """What the newest measurements say by themselves.

    Given δ, the filter's unknown error at the first of them, the state is N(x̂ + shift + A δ, C).
    What they say of δ is the least-squares problem Lᵀδ ≈ z.
    """

    shift: Vector
    A: Matrix
    C: Matrix
    L: Matrix
    z: Vector
    count: Number


class Limited(NamedTuple):
    x: Vector
    P: Matrix
    memory: Number  # the measurement times that x and P rest on
    batch: Batch


def empty(n: int) -> Batch:
    return Batch(np.zeros(n), identity(n), np.zeros((n, n)), np.zeros((n, n)), np.zeros(n), 0.0)


def start(model: Model, options: Options) -> Limited:
    return Limited(model.x0, model.P0, 0.0, empty(len(model.x0)))


def predict(belief: Limited, motion: Motion, options: Options) -> Limited:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    old = belief.batch
    moved = old._replace(shift=Phi @ old.shift, A=Phi @ old.A, C=transformed(Phi, old.C) + Q)
    return Limited(
        x, transformed(Phi, belief.P) + Q, belief.memory, where(old.count > 0, moved, old)
    )


def absorb(batch: Batch, H: Matrix, R: Matrix, residual: Vector) -> Batch:
    """A Kalman update for given δ, whose residual is one more equation for δ."""
    shift, A, C, L, z, count = batch
    (shift, C), (left, S, K, *_) = joseph(Gaussian(shift, C), H, R, residual - H @ shift)
    equations = solve_lower(cholesky(S), np.column_stack([H @ A, left]))
    root = triangular(np.hstack([np.vstack([L, z]), equations.T]))
    return Batch(shift, A - K @ H @ A, C, root[:-1, :-1], root[-1, :-1], count)


def determines_the_state(batch: Batch) -> Any:
    """Whether each component of δ is either observed beyond round-off, or has had no effect."""
    tests = [
        (row[j] * row[j] > float(finfo().eps) * (row @ row)) | (row @ row + effect @ effect == 0)
        for j, (row, effect) in enumerate(zip(batch.L, batch.A.T, strict=True))
    ]
    return reduce(and_, tests)


def from_batch_alone(x: Vector, batch: Batch) -> Limited:
    W = solve_lower(batch.L, batch.A.T).T
    P = batch.C + gram(W)
    return Limited(x + batch.shift + W @ batch.z, P, batch.count, empty(len(x)))


def update(belief: Limited, sensor: Sensor, options: Options) -> tuple[Limited, Innovation]:
    x, P, memory, batch = belief
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    sensor.require_noise(R)
    (x, P), innovation = joseph(Gaussian(x, P), H, R, residual)

    seen = where(sensor.count > 0, 1.0, 0.0)
    batch = absorb(batch, H, R, residual)
    batch = batch._replace(shift=batch.shift - innovation.K @ residual, count=batch.count + seen)
    full = (batch.count >= options.N) & determines_the_state(batch)
    return where(full, from_batch_alone(x, batch), Limited(x, P, memory + seen, batch)), innovation


def objection(model: Model, options: Options) -> str | None:
    return "R is singular, so the information in a batch is infinite" if model.singular_R else None


METHODS = [
    Method(
        "limited-memory",
        "Limited-memory filter",
        "Limited memory",
        Family.CURE,
        Card(
            "An EKF that, after every N measurement times, restarts from those N alone: the prior "
            "and all older data are dropped. The model then has to hold over only 2N of them. A "
            "batch that does not yet determine the state is extended until it does. The equations "
            "are for Q = 0; the same result is computed without their subtraction, for any Q.",
            (
                r"P_{(N)}^{-1} = P_{k|k}^{-1} - P_{k|k-N}^{-1}",
                r"\hat x_{(N)} = P_{(N)}\,"
                r"(P_{k|k}^{-1}\hat x_{k|k} - P_{k|k-N}^{-1}\hat x_{k|k-N})",
            ),
            "When N measurements barely determine the state: each restart is then wild, and a "
            "nonlinear model may not recover. If some state is unobservable, it never forgets.",
            "Jazwinski, Theorem 7.10 and §8.12",
        ),
        start,
        predict,
        update,
        Options,
        objection,
        report=lambda belief: {"memory": belief.memory},
        extras={"memory": Extra("Measurement times in memory")},
    )
]
