"""A Monte Carlo study: every filter on the same runs. docs/monte-carlo.md is its manual."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiler import Array
from ..errors import InputError, unknown
from ..experiment import Experiment, Filter
from .blocks import in_order
from .moments import Interval, Moments, chi_square_band
from .plan import POINTS, Plan, plan
from .scores import Scores
from .sums import Sums, Tally, empty, merged
from .terms import quantities


@dataclass(frozen=True)
class Performance:
    """One filter over the runs in which it did not fail. Curves go with `Study.t`."""

    filter: Filter
    plan: Plan
    tally: Tally
    squares: Moments

    @property
    def label(self) -> str:
        return self.filter.label

    @property
    def scores(self) -> Scores:
        return self.tally.added.scores

    @property
    def names(self) -> list[str]:
        """Its states and derived outputs that have a truth."""
        return [name for name in quantities(self.filter.model) if name in self.plan.names]

    @property
    def seconds(self) -> float:
        """The processor time to filter one run."""
        return self.tally.seconds

    @property
    def first_failed_run(self) -> int | None:
        return int(self.tally.first_failed_run) or None

    def worst_run(self, name: str) -> int | None:
        """The value of `shown_run` for the run with the largest RMS error."""
        return int(self.tally.worst_run[self._shared(name)]) or None

    def rmse(self, name: str) -> Interval:
        """Over the scoring window."""
        squares = self.squares.at(self._shared(name))
        return Interval(*map(float, np.sqrt(squares.positive_interval(squares.mean))))

    def rms_error(self, name: str) -> Array:
        return self.tally.added.curves.error.rms[:, self._own(name)]

    def sigma(self, name: str) -> Array:
        """The root of the mean variance that the filter claims."""
        return np.sqrt(self.tally.added.curves.variance.mean[:, self._own(name)])

    def bias(self, name: str) -> Interval:
        return self.tally.added.curves.error.at(slice(None), self._own(name)).interval()

    def percentile(self, name: str, percent: float) -> Array:
        """Of the error, at the times `Study.percentile_t`."""
        if not 0 <= percent <= 100:
            raise InputError("percent", f"must be from 0 to 100, not {percent:g}")
        return self.tally.histogram.percentile(percent)[:, self._own(name)]

    def nees(self) -> Interval:
        """The mean NEES per degree of freedom, and the band that a consistent filter's stays in."""
        return _in_band(self.tally.added.curves.nees, self.tally.added.curves.nees_dof)

    def nis(self) -> Interval:
        return _in_band(self.tally.added.curves.nis, self.tally.added.curves.nis_dof)

    def _own(self, name: str) -> int:
        if name not in self.names:
            raise InputError("", unknown("quantity", name, self.names))
        return quantities(self.filter.model).index(name)

    def _shared(self, name: str) -> int:
        self._own(name)
        return self.plan.names.index(name)


def _in_band(squares: Moments, dof: Moments) -> Interval:
    distinct, where = np.unique(dof.total, return_inverse=True)
    low, high = chi_square_band(distinct)
    with np.errstate(all="ignore"):
        return Interval(squares.total / dof.total, low[where], high[where])


@dataclass(frozen=True)
class Study:
    plan: Plan
    sums: Sums

    @property
    def runs(self) -> int:
        """How many are done."""
        return int(self.sums.runs)

    @property
    def blown_up_runs(self) -> int:
        return int(self.sums.blown_up)

    @property
    def t(self) -> Array:
        return self.plan.first.timeline.t[self.plan.rows]

    @property
    def percentile_t(self) -> Array:
        return self.t[self.plan.binned]

    @cached_property
    def filters(self) -> list[Performance]:
        return [
            Performance(filter, self.plan, self.sums.tallies[i], self.sums.squares.at(i))
            for i, filter in enumerate(self.plan.experiment.resolved_filters)
        ]

    def __getitem__(self, label: str) -> Performance:
        return {one.label: one for one in self.filters}[label]

    def continued(
        self,
        blocks: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> "Study":
        """With this many more blocks of runs; by default, all that remain."""
        sums = self.sums
        for block in in_order(self.plan, self.plan.blocks(self.runs)[:blocks], executor):
            sums = merged(self.plan, sums, block)
            if progress:
                progress(len(block.runs))
        return Study(self.plan, sums)


def begin(experiment: Experiment, *, traced: bool = True, points: int = POINTS) -> Study:
    """A study with no run done yet."""
    planned = plan(experiment, traced=traced, points=points)
    return Study(planned, empty(planned))


def study(
    experiment: Experiment,
    *,
    points: int = POINTS,
    traced: bool = True,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
) -> Study:
    """All of the experiment's runs, with curves at up to `points` rows.

    Blocks go to `executor`, or else to threads. `progress` hears how many runs each one added.
    """
    return begin(experiment, traced=traced, points=points).continued(None, executor, progress)
