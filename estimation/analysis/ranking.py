"""Which filter is better, judged from the same runs so that their luck cancels."""

from typing import NamedTuple

from .moments import Interval
from .study import Performance, Study

_ROUND_OFF = 1e-7  # a relative difference below which two filters are the same


class Gap(NamedTuple):
    """How much larger the RMS error of `worse` is, over the runs that both completed."""

    better: str
    worse: str
    excess: Interval
    same: bool  # to round-off

    @property
    def clear(self) -> bool:
        return bool(self.excess.low > 0) and not self.same


class Place(NamedTuple):
    rank: int  # 1, and one more for each filter that is clearly better
    performance: Performance
    rmse: Interval
    behind: Gap | None  # the one before it


def ranking(study: Study, name: str) -> list[Place]:
    """The filters that estimate this quantity and completed a run, by their RMS error."""
    scored = [(one, one.rmse(name)) for one in study.filters if name in one.names]
    scored = sorted((pair for pair in scored if pair[1].value >= 0), key=lambda p: p[1].value)
    places = []
    for i, (one, rmse) in enumerate(scored):
        gaps = [gap(study, name, better.label, one.label) for better, _ in scored[:i]]
        places.append(Place(1 + sum(g.clear for g in gaps), one, rmse, gaps[-1] if gaps else None))
    return places


def gap(study: Study, name: str, better: str, worse: str) -> Gap:
    labels = [one.label for one in study.filters]
    # a − b = (a² − b²) / (a + b), and it is the squares that average over runs.
    scale = study[better].rmse(name).value + study[worse].rmse(name).value or 1.0
    index = labels.index(worse), labels.index(better), study.plan.names.index(name)
    difference = study.sums.differences.at(*index)
    excess = Interval(*[float(value) / scale for value in difference.interval()])
    return Gap(better, worse, excess, float(difference.rms) / scale < _ROUND_OFF * scale)
