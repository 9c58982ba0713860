"""What NEES and NIS should be when every run starts from the same true state.

A filter takes its first error for a draw from N(0, P0). If that error is δ in every run, its mean
square is off by D = δδᵀ − P0, which fades as D ← (I − KH) Φ D Φᵀ (I − KH)ᵀ. So a filter that is
right in every other way has a mean NEES of n + tr(P⁻¹D), and likewise for the NIS.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..compiler import Array, Number, scan
from ..errors import InputError
from ..experiment import Filter
from ..filters.gaussian import after_gain, gain
from ..linalg import Matrix, Vector, identity, solve_spd, transformed, wrapped
from ..method import Family
from ..world import Sample
from .errors import normalised_square
from .tangents import Tangents, tangents


class Excess(NamedTuple):
    """What the start adds to the mean of each row."""

    nees: Array
    nis: Array


def distance(filter: Filter, first: Sample) -> float:
    """How many σ the true start lies from the filter's prior mean."""
    known, offset = _offset(filter, first)
    P0 = filter.model.P0[np.ix_(known, known)]
    return float(normalised_square(offset, filter.model.x0[known], P0)[0]) ** 0.5 if known else 0.0


def excess(filter: Filter, first: Sample) -> Excess | None:
    """To first order about the true path; None for a filter that the recursion does not fit."""
    model, world = filter.model, first.experiment.world.equations
    same = model.equations.states == world.states
    if not same or filter.method.family is Family.SMOOTHER or first.arrival is not None:
        return None
    used = np.isin(world.measurements, model.equations.measurements)
    try:
        along = tangents(replace(first, y=np.where(used, first.y, np.nan)))
    except InputError:
        return None
    offset = _offset(filter, first)[1]
    start = model.P0[None], (np.outer(offset, offset) - model.P0)[None]
    found = Excess(*[leaf[0] for leaf in scan(_fade, (), start, along).out])
    return found if np.isfinite(np.array(found)).all() else None


def _offset(filter: Filter, first: Sample) -> tuple[list[int], Vector]:
    """The filter's states that the world has too, and their errors at the start."""
    assert first.true_start is not None
    world, equations = first.experiment.world, filter.model.equations
    truth = dict(zip(world.equations.text.parameters, world.parameters, strict=True))
    truth |= dict(zip(world.equations.states, first.true_start[0], strict=True))
    known = [i for i, name in enumerate(equations.states) if name in truth]
    true = np.array([truth.get(name, 0.0) for name in equations.states])
    return known, wrapped(filter.model.x0 - true, equations.state_angles)[known]


def _fade(
    _: tuple[()], carry: tuple[Matrix, Matrix], row: Tangents
) -> tuple[tuple[Matrix, Matrix], tuple[Number, Number]]:
    (P, D), (Phi, Q, H) = carry, row
    P, D, R = transformed(Phi, P) + Q, transformed(Phi, D), identity(len(H))
    S, K = gain(P, H, R)
    nis = solve_spd(S, transformed(H, D)).trace()
    P, D = after_gain(P, K, H, R), transformed(identity(len(P)) - K @ H, D)
    return (P, D), (solve_spd(P, D).trace(), nis)
