"""Running a whole experiment, and what comes of it."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from . import export
from .analysis.errors import Series, series, true_values
from .analysis.scores import Scores, score
from .analysis.study import Study, study
from .checks import check_filters, shown_sample
from .compiler import Array, compiling_seconds
from .experiment import Experiment, Filter
from .gate import LockOut, lock_out, lock_out_words
from .tracks import Track, track
from .world import Sample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Outcome:
    """One filter's shown run in full, and its scores over all runs."""

    track: Track
    series: dict[str, Series]
    scores: Scores
    seconds: float  # to filter the shown run, without compiling

    @property
    def label(self) -> str:
        return self.track.filter.label

    @property
    def log_likelihood(self) -> float:
        """Of all the shown run's measurements; NaN if the filter failed."""
        return float(self.track.record.log_likelihood[0].sum())

    @property
    def rejected(self) -> Array:
        """Whether the gate turned away each row of the shown run."""
        record = self.track.record
        return (
            np.zeros(record.x.shape[1], bool) if record.rejected is None else record.rejected[0] > 0
        )

    @property
    def lock_out(self) -> LockOut | None:
        return lock_out(self.rejected, self.track.record.dof[0])

    def collapse_verdict(self, t: Array) -> str:
        """When one particle first took nearly all the weight; empty if none did."""
        sizes = self.track.record.extras.get("effective_size")
        if sizes is None or not (collapsed := sizes[0] < 2).any():
            return ""
        row = collapsed.argmax()
        size = f"the effective sample size fell to {sizes[0, row]:.2f}"
        return f"{self.label!r} collapsed at t = {t[row]:g}: {size}, so its σ means little."

    def gate_verdict(self, t: Array) -> str:
        """What the gate did in the shown run, whose times are `t`; empty if there is no gate."""
        if not self.track.filter.gating.gate:
            return ""
        if locked := self.lock_out:
            return lock_out_words(self.label, locked, t)
        count = np.count_nonzero(self.rejected)
        total = count + np.count_nonzero(self.track.record.dof[0] > 0)
        return f"The gate of {self.label} rejected {count:,} of {total:,} measurements."


@dataclass(frozen=True)
class Result:
    sample: Sample  # the shown run
    outcomes: list[Outcome]
    blown_up_runs: int = 0
    study: Study | None = None  # if there are several runs

    def __getitem__(self, label: str) -> Outcome:
        return {outcome.label: outcome for outcome in self.outcomes}[label]

    def frame(self) -> "pd.DataFrame":
        """The shown run: filter, t, state, truth, estimate and sigma, after each update."""
        return export.frame(self)

    def full_frame(self) -> "pd.DataFrame":
        """The shown run with everything in it: y, x and P before and after, residual, S and K."""
        return export.full_frame(self)

    def summary(self) -> dict[str, Any]:
        """Each filter's scores, as `run --json` writes them."""
        return export.summary(self)


def run(
    experiment: Experiment,
    *,
    traced: bool = True,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
) -> Result:
    """Run every filter on the same measurements. Untraced, the steps run in Python, to debug.

    `executor` and `progress` serve an experiment of many runs, as in `study`.
    """
    check_filters(experiment)
    shown = shown_sample(experiment)
    truths = true_values(shown)
    tracks = [timed_track(f, shown, traced=traced) for f in experiment.resolved_filters]
    outcomes = [outcome(*timed, shown, truths) for timed in tracks]
    if experiment.runs == 1 or experiment.data is not None:
        return Result(shown, outcomes, len(shown.blown_up))
    done = study(experiment, traced=traced, executor=executor, progress=progress)
    outcomes = [replace(one, scores=done[one.label].scores) for one in outcomes]
    return Result(shown, outcomes, done.blown_up_runs, done)


def timed_track(filter: Filter, shown: Sample, **how: Any) -> tuple[Track, float]:
    """The track, and the seconds that it took without compiling."""
    began = perf_counter() - compiling_seconds()
    return track(filter, shown, **how), perf_counter() - compiling_seconds() - began


def outcome(tracked: Track, seconds: float, shown: Sample, truths: dict[str, Array]) -> Outcome:
    return Outcome(tracked, series(tracked, shown, truths), score(tracked, shown, truths), seconds)
