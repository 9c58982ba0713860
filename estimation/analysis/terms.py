"""What one row of one run adds to every statistic. It traces, so that statistics compile."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, Number, scan, tree_map, where
from ..linalg import Matrix, Vector, wrapped
from ..model import Model
from ..tracks import Track
from ..world import Sample
from .errors import derived, normalised_square


class Comparison(NamedTuple):
    model: Model  # the filter's
    known: tuple[int, ...]  # which of its quantities have a truth
    dtype: str  # of its arithmetic


class Compared(NamedTuple):
    x: Vector
    P: Matrix
    nis: Number
    dof: Number
    t: Number
    u: Vector
    truth: tuple[Number, ...]  # of the known quantities


class Terms(NamedTuple):
    """NaN where a term does not apply."""

    error: Number  # of each quantity
    variance: Number  # that the filter claims for it
    nees: Number  # over the states that have a truth
    nees_dof: Number
    nis: Number
    nis_dof: Number


def quantities(model: Model) -> tuple[str, ...]:
    """The states, then the derived outputs."""
    return (*model.equations.states, *model.equations.outputs)


def compare(track: Track, sample: Sample, truths: dict[str, Array]) -> tuple[Comparison, Compared]:
    """The fixed values and the rows of a scan over `terms`."""
    model, record, timeline = track.filter.model, track.record, sample.timeline
    known = {i: truths[name] for i, name in enumerate(quantities(model)) if name in truths}
    u = timeline.inputs_of(model)[None]
    truth = tuple(known.values())
    rows = Compared(record.x, record.P, record.nis, record.dof, timeline.t[None], u, truth)
    return Comparison(model, tuple(known), track.filter.dtype), rows


def terms(comparison: Comparison, row: Compared) -> Terms:
    (model, known, dtype), x, P = comparison, row.x, row.P
    value, variance = x, np.array([where(v < 0, 0.0, v) for v in P.diagonal()])
    if model.equations.outputs:
        outputs, spread = derived(model, x, P, row.t, row.u)
        value, variance = np.append(value, outputs), np.append(variance, spread)
    truth = dict(zip(known, row.truth, strict=True))
    error = np.array([v - truth[i] if i in truth else np.nan for i, v in enumerate(value)])
    names, angles = quantities(model), model.equations.text.angles
    error = wrapped(error, tuple(i for i in known if names[i] in angles))

    nees = rank = np.nan
    if states := [i for i in known if i < len(x)]:
        nees, rank = normalised_square(error[states], x[states], P[np.ix_(states, states)], dtype)
    nis, dof = where(row.dof > 0, (row.nis, row.dof), (np.nan, np.nan))
    return Terms(error, variance, nees, where(nees == nees, rank, np.nan), nis, dof)


def terms_at(track: Track, sample: Sample, truths: dict[str, Array], chosen: Array) -> Terms:
    """The terms of the chosen rows, with axes (run, row, ...)."""
    comparison, rows = compare(track, sample, truths)
    if len(chosen) < len(sample.timeline.t):
        rows = tree_map(lambda leaf: leaf[:, chosen], rows)
    found: Terms = scan(_terms, comparison, (), rows).out
    return found


def _terms(comparison: Comparison, _: tuple[()], row: Compared) -> tuple[tuple[()], Terms]:
    return (), terms(comparison, row)
