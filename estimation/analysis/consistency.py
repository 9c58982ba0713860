"""Is a filter's σ honest? Tests of its mean NEES and NIS over a study's scoring window.

The errors of one run are correlated in time, so their average is not a chi-square with a degree
of freedom for each row. Runs are independent, so the scatter between runs sets the interval.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from . import fixed_start
from .moments import Interval, chi_square_interval
from .scores import Mean, window
from .study import Performance

Finding = Literal["consistent", "overconfident", "too cautious", "undecided"]

# With fewer runs their scatter is poorly known. The NIS is then tested as a sum of white Gaussians,
# and the NEES as if each run had only one independent row, which errs on the filter's side.
_RUNS_FOR_NIS, _RUNS_FOR_NEES = 30, 10


class Check(NamedTuple):
    mean: Interval
    # What a right filter's would be: one value, or a range if a fixed start leaves it open.
    least: float
    most: float

    @property
    def finding(self) -> Finding:
        if self.mean.low > self.most or self.mean.value == math.inf:
            return "overconfident"
        if self.mean.high < self.least:
            return "too cautious"
        decided = self.least == self.most and not math.isnan(self.mean.low)
        return "consistent" if decided else "undecided"


class Verdict(NamedTuple):
    nees: Check | None
    nis: Check | None
    start_distance: float | None  # in σ from the prior mean, if the true start is fixed
    excess: fixed_start.Excess | None  # what that start adds in each row, where it is known


@np.errstate(all="ignore")  # a start or an error may be so far off that its square overflows
def verdict(one: Performance) -> Verdict:
    first, scores, added = one.plan.first, one.scores, one.tally.added
    scored, distance, excess = window(first), None, None
    nees_shift = nis_shift = (0.0, 0.0)
    if first.experiment.model.true_x0 != "draw":
        distance = fixed_start.distance(one.filter, first)
        excess = fixed_start.excess(one.filter, first)
        n, rows = len(one.filter.model.x0), scores.nis.weight / max(added.nis.runs, 1) or 1.0
        if excess is None:
            # −P0 ≤ D ≤ δδᵀ limits each row's NEES, and the sum of the NIS over all rows.
            nees_shift, nis_shift = (-n, distance**2), (-n / rows, distance**2 / rows)
        else:
            nees_shift = (excess.nees[scored].mean(),) * 2
            nis_shift = (excess.nis[scored].sum() / rows,) * 2

    nees = nis = None
    if scores.nees_dof.total or scores.nees.total:
        mean = added.nees.positive_interval(scores.nees.value)
        if added.nees.runs < _RUNS_FOR_NEES:
            mean = chi_square_interval(scores.nees.value, added.nees.runs * scores.nees_dof.value)
        nees = _check(mean, scores.nees_dof, nees_shift)
    if scores.nis_dof.total:
        mean = added.nis.positive_interval(scores.nis.value)
        if added.nis.runs < _RUNS_FOR_NIS:
            mean = chi_square_interval(scores.nis.value, scores.nis_dof.total)
        nis = _check(mean, scores.nis_dof, nis_shift)
    return Verdict(nees, nis, distance, excess)


def _check(mean: Interval, dof: Mean, shift: tuple[float, float]) -> Check:
    least, most = (max(0.0, float(dof.total / dof.weight + by)) for by in shift)
    return Check(Interval(*map(float, mean)), least, most)
