"""Running a whole experiment, and what comes of it."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

from . import export, limits
from .analysis.errors import Series, series, true_values
from .analysis.scores import Scores, score
from .compiler import Array, compiling_seconds
from .errors import InputError
from .experiment import Experiment, Filter
from .tracks import Track, track
from .world import Sample, sample

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_NUMBERS = 4_000_000  # recorded by one filter in one block of runs


@dataclass(frozen=True)
class Outcome:
    """One filter's first run in full, and its scores over all runs."""

    track: Track
    series: dict[str, Series]
    scores: Scores
    seconds: float  # to filter the first run, without compiling

    @property
    def label(self) -> str:
        return self.track.filter.label

    @property
    def log_likelihood(self) -> float:
        """Of all the first run's measurements; NaN if the filter failed."""
        return float(self.track.record.log_likelihood[0].sum())


@dataclass(frozen=True)
class Result:
    sample: Sample  # the first run
    outcomes: list[Outcome]
    blown_up_runs: int = 0

    def __getitem__(self, label: str) -> Outcome:
        return {outcome.label: outcome for outcome in self.outcomes}[label]

    def frame(self) -> "pd.DataFrame":
        """The first run: filter, t, state, truth, estimate and sigma, after each update."""
        return export.frame(self)

    def full_frame(self) -> "pd.DataFrame":
        """The first run with everything in it: y, x and P before and after, residual, S and K."""
        return export.full_frame(self)

    def summary(self) -> dict[str, Any]:
        """Each filter's scores, as `run --json` writes them."""
        return export.summary(self)


def run(experiment: Experiment, *, traced: bool = True) -> Result:
    """Run every filter on the same measurements. Untraced, the steps run in Python, to debug."""
    filters = experiment.resolved_filters
    if not filters:
        raise InputError("filters", 'there is no filter; add [[filters]] with method = "ekf"')
    for i, filter in enumerate(filters):
        if filter.objection:
            problem = f"{filter.method.id} does not apply here: {filter.objection}"
            raise InputError(f"filters.{i + 1}", problem)
    first = first_sample(experiment, limits.STORED_NUMBERS)
    truths = true_values(first)
    outcomes = [outcome(*timed_track(f, first, traced=traced), first, truths) for f in filters]
    blown_up = len(first.blown_up)

    runs = experiment.runs if experiment.data is None else 1
    size = max(1, _BLOCK_NUMBERS // (len(first.timeline.t) * max(map(_width, filters))))
    for start in range(1, runs, size):
        block = sample(experiment, range(start, min(start + size, runs)))
        truths, blown_up = true_values(block), blown_up + len(block.blown_up)
        for i, old in enumerate(outcomes):
            more = track(old.track.filter, block, detailed=False, traced=traced)
            scores = old.scores.plus(score(more, block, series(more, block, truths)))
            outcomes[i] = replace(old, scores=scores)
    return Result(first, outcomes, blown_up)


def first_sample(experiment: Experiment, most_numbers: int) -> Sample:
    """Run 0, unless its full record would hold more than `most_numbers`."""
    width = 2 * sum(map(_width, experiment.resolved_filters)) + len(experiment.world.x0) + 8

    def check(key: str, rows: int) -> None:
        if rows * width > most_numbers:
            most = f"{most_numbers // width:,} at most with these filters"
            raise InputError(key, f"{rows:,} steps are too many; a run may have {most}")

    if experiment.data is None:
        check("schedule.steps", (experiment.schedule.steps or 0) + experiment.schedule.forecast)
    first = sample(experiment)
    check("data", len(first.timeline.t))
    return first


def timed_track(filter: Filter, first: Sample, **how: Any) -> tuple[Track, float]:
    """The track, and the seconds that it took without compiling."""
    began = perf_counter() - compiling_seconds()
    return track(filter, first, **how), perf_counter() - compiling_seconds() - began


def outcome(tracked: Track, seconds: float, first: Sample, truths: dict[str, Array]) -> Outcome:
    compared = series(tracked, first, truths)
    return Outcome(tracked, compared, score(tracked, first, compared), seconds)


def _width(filter: Filter) -> int:
    n, m = len(filter.model.x0), len(filter.model.R)
    return n * (n + 1) + (m * (m + n + 1) + 4) // 2
