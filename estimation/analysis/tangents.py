"""The true model, linearised along true paths: what bounds and expectations are built from."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, finite, require, scan
from ..errors import InputError
from ..linalg import Matrix, Vector, cholesky, solve_lower
from ..model import Model, Motion, Row, Sensor
from ..world import Sample

_NUMBERS = 12_000_000


class Tangents(NamedTuple):
    """With axes (run, row, ...)."""

    Phi: Matrix
    Q: Matrix
    H: Matrix  # R^(−1/2) ∂h/∂x, so that the noise has unit variance; 0 for a missing component


def most_paths(sample: Sample) -> int:
    """How many runs' tangents fit in memory."""
    n, m = len(sample.experiment.world.x0), len(sample.experiment.world.R)
    return _NUMBERS // (len(sample.timeline.t) * n * (2 * n + m))


def tangents(sample: Sample) -> Tangents:
    """Along each path that did not blow up. Raises `InputError` if they do not describe it."""
    model, x = sample.experiment.world, sample.truth
    if x is None or sample.true_start is None or sample.experiment.data is not None:
        raise InputError("data", "it needs a simulated truth")
    if model.correlation is not None or np.any(model.correlation_time):
        raise InputError("model.sensors", "the measurement noise is coloured or correlated")
    if not most_paths(sample):
        raise InputError("schedule.steps", "the run is too long")
    start = np.broadcast_to(sample.true_start, (len(x), len(model.x0)))
    done = scan(_linearise, model, start, (sample.timeline.rows(sample.y[: len(x)]), x))
    kept = [run for run in range(len(x)) if run not in done.stops and run not in sample.blown_up]
    if not kept:
        raise InputError("model", next((s.reason for s in done.stops.values()), "it blows up"))
    return Tangents(*[leaf[kept] for leaf in done.out])


def _linearise(model: Model, before: Vector, given: tuple[Row, Vector]) -> tuple[Vector, Tangents]:
    row, x = given
    _, Phi, Q, _ = Motion(model, row).linearised(before, model.P0)
    sensor = Sensor(model, row)
    R = sensor.R(x)
    H = solve_lower(cholesky(R), sensor.H(x))
    require(finite(x, Phi, Q, H), "the true path or its derivatives are not finite")
    sensor.require_noise(R)
    return x, Tangents(Phi, Q, H)


def mean_path(values: Array) -> Array:
    """The mean over runs; exact if they are all alike."""
    return values[0] + (values - values[0]).mean(axis=0)
