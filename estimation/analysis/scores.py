"""A filter's scores over the scoring window, as sums that add up across blocks of runs."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, Number, scan, tree_map, where
from ..compiler.tree import flatten
from ..errors import InputError
from ..tracks import Track
from ..world import Sample
from .terms import Compared, Comparison, compare, quantities, terms


class Mean(NamedTuple):
    total: Number = 0.0
    weight: Number = 0.0

    @property
    def value(self) -> float | None:
        return self.total / self.weight if self.weight else None


class Scores(NamedTuple):
    """Means over the runs that did not fail."""

    squared_error: dict[str, Mean]  # by state and derived output
    inside: Mean  # the share of state errors within the band
    nees: Mean
    nees_dof: Mean  # what a consistent filter's NEES would average
    nis: Mean
    nis_dof: Mean
    failed_runs: Number

    def plus(self, other: "Scores") -> "Scores":
        total: Scores = tree_map(lambda a, b: a + b, self, other)
        return total

    @property
    def rmse(self) -> dict[str, float | None]:
        means = {name: mean.value for name, mean in self.squared_error.items()}
        return {name: None if mean is None else mean**0.5 for name, mean in means.items()}


def window(sample: Sample) -> Array:
    """Which rows are scored."""
    t, scoring = sample.timeline.t, sample.experiment.scoring
    slack = 4 * np.spacing(abs(t))
    first = -np.inf if scoring.start is None else scoring.start
    last = np.inf if scoring.end is None else scoring.end
    scored = (t + slack >= first) & (t - slack <= last)
    if not scored.any():
        if sample.experiment.has_its_scenarios_window:
            return np.ones(len(t), bool)
        problem = f"the window holds no measurement; they run from {t[0]:g} to {t[-1]:g}"
        raise InputError("scoring.start" if first > t[0] else "scoring.end", problem)
    return np.asarray(scored)


def score(track: Track, sample: Sample, truths: dict[str, Array]) -> Scores:
    known = {name: truth for name, truth in truths.items() if not np.isnan(truth).all()}
    return pooled(by_run(track, sample, known))


def pooled(runs: Scores) -> Scores:
    with np.errstate(over="ignore"):
        total: Scores = tree_map(lambda leaf: float(leaf.sum()), runs)
    return total


def by_run(track: Track, sample: Sample, truths: dict[str, Array]) -> Scores:
    """Each run's own sums, along an axis. A run that failed or blew up has weight 0."""
    comparison, rows = compare(track, sample, truths)
    nothing = Mean(np.zeros(1), np.zeros(1))
    errors = dict.fromkeys(quantities(track.filter.model), nothing)
    start = Scores(errors, nothing, nothing, nothing, nothing, nothing, np.zeros(1))
    fixed = comparison, float(sample.experiment.view.sigmas)
    sums: Scores = scan(_add, fixed, start, (rows, window(sample)[None].astype(float))).carry
    for leaf in flatten(sums)[0]:
        leaf[[*track.failures, *sample.blown_up]] = 0.0
    sums.failed_runs[[*track.failures]] = 1.0
    return sums


def _add(
    fixed: tuple[Comparison, Number], sums: Scores, row: tuple[Compared, Number]
) -> tuple[Scores, tuple[()]]:
    (comparison, sigmas), scored = fixed, row[1] > 0
    found = terms(comparison, row[0])

    def mean(value: Number, like: Number) -> Mean:
        counted = scored & (like == like)
        return Mean(where(counted, value, 0.0), where(counted, 1.0, 0.0))

    pairs = list(zip(found.error, found.variance, strict=True))
    states = pairs[: len(comparison.model.x0)]
    inside = [mean(where(e * e <= sigmas * sigmas * v, 1.0, 0.0), e) for e, v in states]
    more = Scores(
        {name: mean(e * e, e) for name, e in zip(sums.squared_error, found.error, strict=True)},
        Mean(*map(sum, zip(*inside, strict=True))),
        mean(found.nees, found.nees),
        mean(found.nees_dof, found.nees_dof),
        mean(found.nis, found.nis),
        mean(found.nis_dof, found.nis_dof),
        0.0,
    )
    return sums.plus(more), ()
