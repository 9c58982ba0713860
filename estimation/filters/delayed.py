"""The Kalman filter for measurements that arrive late: go back, and filter again in order.

Write x̂(k, d) for the estimate at row k from what has arrived d rows later. It is one step on from
x̂(k − 1, d + 1), with those of row k's measurements that are at most d rows late. The longest lag
gives the ordinary filter, and each pass takes one off d, down to the estimate at the time, d = 0.
"""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from ..compiler import Array, finite, require, scan, tree_map
from ..method import Card, Extra, Family, Method
from ..model import Model, Motion, Row, Sensor
from ..options import Option
from ..runner import Job, Pass, forward
from .gaussian import Gaussian, predict, start, update


class Options(NamedTuple):
    history: Annotated[
        int, Option("How far it can go back; a later measurement is dropped", 0, 1000, "steps")
    ] = 100


def step_again(
    model: Model, _: tuple[()], given: tuple[Gaussian, Row]
) -> tuple[tuple[()], tuple[Gaussian, Gaussian]]:
    belief, row = given
    prior = predict(belief, Motion(model, row), None)
    posterior, _innovation = update(prior, Sensor(model, row), None)
    require(finite(*posterior), "the estimate is not finite")
    return (), (prior, posterior)


def replay(job: Job) -> Pass:
    """Residuals, NIS and likelihood are those of the measurements in order, each in its own row."""
    y, rows = job.rows.y, job.rows._replace(lag=None)
    lag = np.zeros(y.shape) if job.rows.lag is None else job.rows.lag
    lag = np.where(np.isnan(y), 0.0, lag)

    def within(most: float) -> Row:
        return rows._replace(y=np.where(lag <= most, y, np.nan))

    longest = int(lag[lag <= job.options.history].max(initial=0))
    record, stops = forward(replace(job, rows=within(longest)))
    if record.rejected is not None:
        y = np.where(record.rejected[..., None] > 0, np.nan, y)
    first = start(job.model, None)
    for d in reversed(range(longest)):
        before = tree_map(_one_row_on, first, Gaussian(record.x, record.P))
        given = (before, within(d))
        done = scan(step_again, job.model, (), given, traced=job.traced, dtype=job.dtype)
        stops |= {run: s for run, s in done.stops.items() if s.row < stops.get(run, [np.inf])[0]}
        if done.out is None:
            break
        prior, (x, P) = done.out
        details = record.details and record.details._replace(x_prior=prior.x, P_prior=prior.P)
        record = record._replace(x=x, P=P, details=details)

    arrived = _count(lag, np.ones(lag.shape))
    taken = y.shape[2] * np.arange(1, y.shape[1] + 1)
    extras = {"waiting": taken - arrived, "dropped": _count(lag, lag > job.options.history)}
    record = record._replace(extras=extras)
    for run, stop in stops.items():
        record.blank_from(run, stop.row)
    return Pass(record, stops)


def _one_row_on(first: Array, values: Array) -> Array:
    moved = np.roll(values, 1, axis=1)
    moved[:, 0] = first
    return moved


def _count(lag: Array, which: Array) -> Array:
    """How many of these measurements have arrived by each row."""
    runs, length, _ = lag.shape
    arrives = np.minimum(np.arange(length)[:, None] + lag, length).astype(int)
    arrived = np.zeros((runs, length + 1))
    np.add.at(arrived, (np.arange(runs)[:, None, None], arrives), which)
    return arrived[:, :length].cumsum(axis=1)


METHODS = [
    Method(
        "delayed",
        "Kalman filter for late measurements",
        "Delayed",
        Family.SPECIAL,
        Card(
            "Reads each measurement's time stamp. When one arrives late or out of order, it goes "
            "back to when that was taken and filters forward again, so at every moment it equals "
            "the EKF on all that has arrived. Other filters take a late measurement for a new one.",
            (
                r"\hat x_k = E[\,x_k \mid y_j \text{ that have arrived by } t_k\,]",
                r"\text{for } j = k - d, \dots, k:\quad \hat x_j^- = \Phi\hat x_{j-1},\quad"
                r"\hat x_j = \hat x_j^- + K_j(y_j - H\hat x_j^-)",
            ),
            "When the time stamps are wrong. Its work grows with the longest delay, and it drops "
            "a measurement that is older than its history.",
            "Simon, chapter 10, poses the problem",
        ),
        start,
        predict,
        update,
        Options,
        extras={
            "waiting": Extra("Measurements on their way"),
            "dropped": Extra("Measurements dropped so far as too late"),
        },
        run=replay,
        dated=True,
    )
]
