"""Estimates beside the truth: states and derived outputs, compared by name."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, Number, scan, sqrt, where
from ..linalg import Matrix, Vector, deviations, ldl, mahalanobis, solve_lower, wrapped
from ..model import Model
from ..timeline import Timeline
from ..tracks import Track
from ..world import Sample


class Series(NamedTuple):
    """One quantity, with axes (run, row). `truth` and `error` are NaN where it is not known."""

    estimate: Array
    sigma: Array
    truth: Array
    error: Array  # estimate − truth


def true_values(sample: Sample) -> dict[str, Array]:
    """The world's states, derived outputs and parameters, by name."""
    if sample.truth is None:
        return {}
    world, x = sample.experiment.world, sample.truth
    equations = world.equations
    states = wrapped(np.moveaxis(x, -1, 0), equations.state_angles)
    values = dict(zip(equations.states, states, strict=True))
    if sample.experiment.data is None:
        for name, value in zip(equations.text.parameters, world.parameters, strict=True):
            values[name] = np.full((1, x.shape[1]), value)
    if equations.outputs:
        found, _ = outputs(world, sample.timeline, x, np.zeros((1, x.shape[1], *world.P0.shape)))
        values |= dict(zip(equations.outputs, np.moveaxis(found, -1, 0), strict=True))
    return values


@np.errstate(all="ignore")  # the truth or the estimate may have overflowed
def series(
    track: Track, sample: Sample, truths: dict[str, Array] | None = None
) -> dict[str, Series]:
    """The filter's states, then its derived outputs."""
    model, record = track.filter.model, track.record
    equations = model.equations
    truths = true_values(sample) if truths is None else truths
    x, sigma = record.x, deviations(record.P)
    if equations.outputs:
        value, spread = outputs(model, sample.timeline, x, record.P)
        x, sigma = np.concatenate([x, value], axis=-1), np.concatenate([sigma, spread], axis=-1)
    unknown = np.full((1, x.shape[1]), np.nan)
    found = {}
    for i, name in enumerate((*equations.states, *equations.outputs)):
        truth = truths.get(name, unknown)
        error = x[..., i] - truth
        if name in equations.text.angles:
            error = wrapped(error[None], (0,))[0]
        found[name] = Series(x[..., i], sigma[..., i], truth, error)
    return found


def outputs(model: Model, timeline: Timeline, x: Array, P: Array) -> tuple[Array, Array]:
    """Derived outputs and their first-order σ, for states with axes (run, row, state)."""
    u = timeline.inputs_of(model)[None]
    value, sigma = scan(_output, model, (), (x, P, timeline.t[None], u)).out
    return value, sigma


def _output(
    model: Model, _: tuple[()], row: tuple[Vector, Matrix, Number, Vector]
) -> tuple[tuple[()], tuple[Vector, Vector]]:
    value, variance = derived(model, *row)
    return (), (value, sqrt(variance))


def derived(model: Model, x: Vector, P: Matrix, t: Number, u: Vector) -> tuple[Vector, Vector]:
    """The derived outputs at x, and their first-order variances."""
    formulas = model.equations.derived
    J = model.evaluate(formulas.derivative, x, t, u)
    variances = np.array([where(v < 0, 0.0, v) for v in (J @ P * J).sum(axis=1)])
    return wrapped(model.evaluate(formulas, x, t, u), model.equations.output_angles), variances


def normalised_square(
    error: Vector, x: Vector, P: Matrix, dtype: str = "float64"
) -> tuple[Number, Number]:
    """The NEES, errorᵀ P⁻¹ error, and its degrees of freedom, for x and P computed in `dtype`."""
    eps = float(np.finfo(dtype).eps)
    square, rank = mahalanobis(error, P, eps)
    # An error in a direction that the filter claims to know exactly is infinitely many σ.
    of_P, of_x = max(1e-10, 1e3 * eps), max(1e-16, (10 * eps) ** 2)
    L, d = ldl(P, eps)
    for i, z in enumerate(solve_lower(L, error)):
        beyond_round_off = z * z > of_P * abs(P[i, i]) + of_x * x[i] ** 2 + 1e-24
        square = where((d[i] == 0) & beyond_round_off, np.inf, square)
    return square, rank
