"""Global iteration: smooth all the data, linearise about the result, and repeat. Jazwinski §8.3.

The book predicts the last estimate back to the start and flies the next reference from there, which
needs Q = 0. Here the next reference is the smoothed path itself. With Q = 0 the two end on the same
trajectory; with Q > 0 this is still Gauss-Newton on the posterior density of the whole path.
"""

from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from .. import limits
from ..compiler import Array, Stop, tree_map, where
from ..errors import InputError, unknown
from ..filters.unscented import Regression
from ..linalg import Vector, deviations, wrapped
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Row, Sensor
from ..options import Option
from ..runner import Job, Pass, forward
from . import fixed_interval
from .fixed_interval import Linked, predict_with, smooth, update_with

# A move of fewer than this many roundings of a state's largest value is no move.
_ROUNDINGS = 256


class Options(NamedTuple):
    first: Annotated[
        Literal["ekf", "reference"],
        Option("The first pass: the EKF, or about the noise-free path from the prior mean"),
    ] = "ekf"
    later: Annotated[
        Literal["reference", "ekf"],
        Option("Later passes: about the last result, or the EKF with its prior re-centred on it"),
    ] = "reference"
    passes: Annotated[int, Option("Most passes over the data. Stops once converged", 2, 50)] = 20
    tolerance: Annotated[
        float, Option("Converged when no estimate moves by more", 1e-9, 10, unit="σ", log=True)
    ] = 0.01
    shown: Annotated[
        tuple[str, ...], Option("The states whose passes are plotted; by default the first")
    ] = ()


class Guide(NamedTuple):
    """Where a row takes its tangents; NaN means at the estimate, as the EKF does."""

    before: Vector  # at the start of the gap
    after: Vector  # at the measurement
    shift: Vector  # added to the prediction: in the opening row, it re-centres the prior


def _about(reference: Vector, estimate: Vector) -> Vector:
    return where(reference[0] == reference[0], reference, estimate)


def predict(belief: Linked, motion: Motion, options: Any) -> Linked:
    """The deviation from the reference follows the linearised dynamics, Jazwinski (8.25)."""
    guide = motion.row.guide
    point = _about(guide.before, belief.x)
    x, Phi, Q, _ = motion.linearised(point, belief.P)
    x = x + Phi @ motion.difference(belief.x, point) + guide.shift
    return predict_with(Regression(x, Phi @ belief.L, Q))


def update(belief: Linked, sensor: Sensor, options: Any) -> tuple[Linked, Innovation]:
    """The update with h replaced by its tangent at the reference, Jazwinski (8.35)."""
    point = _about(sensor.row.guide.after, belief.x)
    H = sensor.H(point)
    expected = sensor.h(point) + H @ sensor.motion.difference(belief.x, point)
    return update_with(belief, Regression(expected, H @ belief.L, sensor.R(point)), sensor)


def iterate(job: Job) -> Pass:
    """A run that has converged or failed keeps its guide, so others in its block change nothing."""
    options, most = job.options, int(job.options.passes)
    _check_size(job)
    job = replace(job, rows=_with_opening_row(job.rows), options=None)
    nowhere = np.full((*job.rows.y.shape[:2], len(job.model.x0)), np.nan)
    free = guide = Guide(nowhere, nowhere, np.zeros(nowhere.shape))
    if options.first == "reference":
        blind = job.rows._replace(y=job.rows.y * np.nan, guide=free)
        path, lost = forward(replace(job, rows=blind))
        if lost:  # the path is the same in every run
            stops = {run: Stop(row, f"on the reference, {why}") for run, (row, why) in lost.items()}
            return _without_opening_row(Pass(path._replace(extras={}), stops))
        guide = _along(path.x)

    going, taken = np.ones(len(nowhere), bool), np.zeros(len(nowhere), int)
    last, paths, moves = nowhere, [], []
    for _ in range(most):
        record, stops = smooth(replace(job, rows=job.rows._replace(guide=guide)))
        moved = _distance(job, record.x, last, record.P)
        last, taken = record.x, taken + going
        if job.detailed:
            paths.append(
                np.where(going[:, None, None], last[..., _shown(job.model, options)], np.nan)
            )
            moves.append(np.where(going[:, None], moved, np.nan))
        going &= ~(moved.max(axis=1) <= options.tolerance)
        going[list(stops)] = False
        if not going.any():
            break
        following = _along(last) if options.later == "reference" else _recentred(job, free, last)
        guide = where(going[:, None, None], following, guide)

    stops = {run: Stop(row, f"in pass {taken[run]}, {why}") for run, (row, why) in stops.items()}
    for run in np.flatnonzero(going).tolist():
        # Only the last row is given up, so that the passes can still be seen.
        why = f"pass {most} still moved the path by {moved[run].max():.2g} σ: it has not converged"
        stops[run] = Stop(last.shape[1] - 1, why)
    if job.detailed:
        record = record._replace(extras=_history(job.model, options, paths, moves, last))
    for run, stop in stops.items():
        record.blank_from(run, stop.row)
    return _without_opening_row(Pass(record, stops))


def _check_size(job: Job) -> None:
    per_pass = job.rows.y[..., 0].size * (len(_shown(job.model, job.options)) + 1)
    if job.detailed and per_pass * job.options.passes > limits.STORED_NUMBERS:
        most = limits.STORED_NUMBERS // per_pass
        raise InputError("passes", f"only {most} passes of a run this long can be kept for showing")


def _along(path: Array) -> Guide:
    return Guide(np.concatenate([path[:, :1], path[:, :-1]], axis=1), path, np.zeros(path.shape))


def _recentred(job: Job, free: Guide, path: Array) -> Guide:
    shift = np.zeros(path.shape)
    shift[:, 0] = path[:, 0] - job.model.x0
    return free._replace(shift=shift)


def _with_opening_row(rows: Row) -> Row:
    """A row at the start with no gap and no measurement: smoothed, it is Jazwinski (8.26)."""
    opening: Row = tree_map(lambda leaf: leaf[:, :1], rows)
    opening = opening._replace(
        gap=0 * opening.gap, t=opening.since, u=opening.held, y=opening.y * np.nan
    )
    return tree_map(lambda *leaves: np.concatenate(leaves, axis=1), opening, rows)


def _without_opening_row(done: Pass) -> Pass:
    stops = {run: Stop(max(row - 1, 0), why) for run, (row, why) in done.stops.items()}
    return Pass(tree_map(lambda leaf: leaf[:, 1:], done.record), stops)


def _difference(model: Model, a: Array, b: Array) -> Array:
    return wrapped((a - b).T, model.equations.state_angles).T


def _distance(job: Job, x: Array, last: Array, P: Array) -> Array:
    """How far the state that moved most has moved at each row, in its own σ."""
    size = np.fmax.reduce(abs(x), axis=1, keepdims=True)
    round_off = _ROUNDINGS * np.finfo(np.dtype(job.dtype).type).eps * size
    with np.errstate(all="ignore"):
        moved = abs(_difference(job.model, x, last))
        return np.where(moved <= round_off, 0.0, moved / deviations(P)).max(axis=-1)


def _shown(model: Model, options: Options) -> list[int]:
    return [model.equations.states.index(name) for name in options.shown] or [0]


def _history(
    model: Model, options: Options, paths: list[Array], moves: list[Array], last: Array
) -> dict[str, Array]:
    """An entry for each pass allowed; NaN for those that were not needed."""
    shown = _shown(model, options)
    angles = tuple(i for i, state in enumerate(shown) if state in model.equations.state_angles)
    offsets = [wrapped((path - last[..., shown]).T, angles).T for path in paths]

    def padded(parts: list[Array]) -> Array:
        unused = [parts[0] * np.nan] * (int(options.passes) - len(parts))
        return np.stack(parts + unused, axis=-1)

    return {"offset": padded(offsets).reshape(*last.shape[:2], -1), "moved": padded(moves)[..., 1:]}


def _passes(options: Options) -> list[str]:
    return [f"pass {i + 1}" for i in range(int(options.passes))]


def _offset_names(model: Model, options: Options) -> list[str]:
    states = [model.equations.states[i] for i in _shown(model, options)]
    return [f"{state}, {name}" for state in states for name in _passes(options)]


def _objection(model: Model, options: Options) -> str | None:
    states = model.equations.states
    for name in options.shown:
        if name not in states:
            return unknown("state", name, states)
    return "a state is shown twice" if len(set(options.shown)) < len(options.shown) else None


METHODS = [
    Method(
        "batch",
        "Global iteration (batch least squares)",
        "Batch",
        Family.SMOOTHER,
        Card(
            "Smooths all the data, takes the result as the reference, and repeats. With the prior "
            "fixed this is Gauss-Newton, and it ends at the most probable path. The book's variant "
            "repeats the EKF instead, each time from the smoothed start: it forgets the prior "
            "mean, though its σ still counts P₀.",
            (
                r"\Phi, H \text{ along } \bar x^{(i)},\quad"
                r"\bar x^{(i+1)}_k = \bar x^{(i)}_k + \delta\hat x_{k|N}",
                r"\delta\hat x_0 = \hat x_0 - \bar x^{(i)}_0\ \text{(prior fixed)}"
                r"\quad\text{or}\quad \hat x_0 \leftarrow \hat x_{0|N}\ \text{(EKF)}",
                r"\min\ \|x_0 - \hat x_0\|^2_{P_0^{-1}} + \sum_k \|w_k\|^2_{Q_d^{-1}}"
                r" + \sum_k \|y_k - h(x_k)\|^2_{R^{-1}}",
            ),
            "It needs all the data first. From a poor reference it may settle on a wrong path or "
            "on none; a run that has not converged is reported as failed at its last row.",
            "Jazwinski, §8.3 and Table 8.3",
        ),
        fixed_interval.start,
        predict,
        update,
        Options,
        objection=_objection,
        report=fixed_interval.report,
        extras={
            "offset": Extra("Each pass minus the last", _offset_names),
            "moved": Extra(
                "How far each pass moved the path, in σ",
                lambda model, options: _passes(options)[1:],
                log=True,
            ),
        },
        run=iterate,
    )
]
