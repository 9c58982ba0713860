"""A filter's scores over the scoring window, as sums that add up across blocks of runs."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, tree_map
from ..errors import InputError
from ..tracks import Track
from ..world import Sample
from .errors import Series, nees


class Mean(NamedTuple):
    total: float = 0.0
    weight: float = 0.0

    @classmethod
    def of(cls, values: Array, counted: Array) -> "Mean":
        counted = counted & ~np.isnan(values)
        return cls(float(np.where(counted, values, 0.0).sum()), float(np.count_nonzero(counted)))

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
    failed_runs: float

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
        problem = f"the window holds no measurement; they run from {t[0]:g} to {t[-1]:g}"
        raise InputError("scoring.start" if first > t[0] else "scoring.end", problem)
    return np.asarray(scored)


def score(track: Track, sample: Sample, compared: dict[str, Series]) -> Scores:
    record, sigmas = track.record, sample.experiment.view.sigmas
    counted = np.tile(window(sample), (len(record.x), 1))
    counted[[*track.failures, *sample.blown_up]] = False
    measured = counted & (record.dof > 0)
    states = [compared[name] for name in track.filter.model.equations.states]
    inside = [
        Mean.of(abs(s.error) <= sigmas * s.sigma, counted & ~np.isnan(s.error)) for s in states
    ]
    square, rank = nees(track, compared) or (record.nis * np.nan,) * 2
    with np.errstate(over="ignore"):
        return Scores(
            {name: Mean.of(s.error**2, counted) for name, s in compared.items()},
            Mean(*map(sum, zip(*inside, strict=True))),
            Mean.of(square, counted),
            Mean.of(rank, counted & ~np.isnan(square)),
            Mean.of(record.nis, measured),
            Mean.of(record.dof, measured),
            float(len(track.failures)),
        )
