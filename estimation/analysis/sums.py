"""All that a study keeps of its runs. Its size does not depend on how many there were."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, tree_map
from ..experiment import Filter
from .blocks import Block, Part
from .histogram import Histogram
from .moments import Moments
from .plan import Plan
from .scores import Mean, Scores, pooled
from .terms import Terms, quantities


class Additive(NamedTuple):
    scores: Scores
    curves: Terms  # of `Moments`, with axes (point, ...)
    # Each run's NEES and NIS over their degrees of freedom. Rows are correlated; runs are not.
    nees: Moments
    nis: Moments


class Tally(NamedTuple):
    """One filter's. Runs count from 1, and 0 stands for none."""

    added: Additive
    histogram: Histogram  # axes (histogram, quantity)
    worst: Array  # the largest mean squared error of a run, for each of the plan's names
    worst_run: Array
    first_failed_run: float
    seconds: float


class Sums(NamedTuple):
    runs: float
    blown_up: float
    tallies: tuple[Tally, ...]
    # Of each run's mean squared error, with axes (filter, name); and of the differences between
    # two filters in the same run, with axes (filter, filter, name).
    squares: Moments
    differences: Moments


def empty(plan: Plan) -> Sums:
    filters, names = plan.experiment.resolved_filters, len(plan.names)
    tallies, count = tuple(_empty_tally(plan, filter) for filter in filters), len(filters)
    return Sums(0.0, 0.0, tallies, _zero(count, names), _zero(count, count, names))


def _zero(*shape: int) -> Moments:
    return Moments(*[np.zeros(shape)] * 3)


def _empty_tally(plan: Plan, filter: Filter) -> Tally:
    own, points, none = quantities(filter.model), len(plan.rows), Mean()
    scores = Scores(dict.fromkeys(own, none), none, none, none, none, none, 0.0)
    curves = Terms(*[_zero(points, len(own))] * 2, *[_zero(points)] * 4)
    added = Additive(scores, curves, _zero(), _zero())
    histogram, worst = Histogram.empty(len(plan.binned), len(own)), np.zeros(len(plan.names))
    return Tally(added, histogram, worst - 1, worst, 0.0, np.inf)


def merged(plan: Plan, sums: Sums, block: Block) -> Sums:
    with np.errstate(all="ignore"):
        squares = np.full((len(block.runs), len(block.parts), len(plan.names)), np.nan)
        for i, part in enumerate(block.parts):
            for j, name in enumerate(plan.names):
                if mean := part.scores.squared_error.get(name):
                    squares[:, i, j] = mean.total / mean.weight
        tallies = tuple(
            _merged_tally(plan, tally, part, squares[:, i], block.runs.start + 1)
            for i, (tally, part) in enumerate(zip(sums.tallies, block.parts, strict=True))
        )
        differences = squares[:, :, None] - squares[:, None]
        return Sums(
            sums.runs + len(block.runs),
            sums.blown_up + block.blown_up,
            tallies,
            tree_map(np.add, sums.squares, Moments.of(squares)),
            tree_map(np.add, sums.differences, Moments.of(differences)),
        )


def _merged_tally(plan: Plan, tally: Tally, part: Part, squares: Array, first: int) -> Tally:
    scores = part.scores
    nees = Moments.of(scores.nees.total / scores.nees_dof.total)
    nis = Moments.of(scores.nis.total / scores.nis_dof.total)
    squares = np.where(np.isnan(squares), -1, squares)
    worse, failed = squares.max(axis=0) > tally.worst, np.flatnonzero(scores.failed_runs)
    return Tally(
        tree_map(np.add, tally.added, Additive(pooled(scores), part.curves, nees, nis)),
        tally.histogram.plus(part.errors, np.sqrt(part.curves.variance.mean[plan.binned])),
        np.where(worse, squares.max(axis=0), tally.worst),
        np.where(worse, squares.argmax(axis=0) + float(first), tally.worst_run),
        tally.first_failed_run or (float(first + failed[0]) if len(failed) else 0.0),
        min(tally.seconds, part.seconds),  # the least is the one that other work disturbed least
    )
