"""Tests of a filter that need no truth.

If the model is right, the innovations are independent draws from N(0, S), however strongly the
estimation errors are correlated in time. So averages of them over one run have known distributions.
"""

from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..linalg import deviations
from ..tracks import Track
from ..world import Failure, Sample
from .moments import chi_square_band
from .scores import window

LEVEL = 0.05  # how often a filter that is right fails one test or more
FEWEST = 10  # innovations, for the tests of whiteness and shape
_MOST_LAGS = 10
_OF_STRETCH = 0.02  # its share of the level; its p-value is only a bound
_SWOLLEN = 4.0  # the factor on S that the search for a stretch is tuned to
_SHAPIRO_UP_TO = 5000


class Channel(NamedTuple):
    """One measurement's innovations, each over its own σ. A p-value is NaN if they are too few."""

    name: str
    t: Array
    z: Array
    mean: float
    variance: float  # about zero; 1 if S is right
    correlations: Array  # at lags 1, 2, …, counted in measurements
    ljung_box: float
    p: dict[str, float]  # of "mean", "variance", "whiteness" and "shape"


class Stretch(NamedTuple):
    """The rows in which the NIS is most clearly too large; its means are per degree of freedom."""

    start: float
    end: float
    inside: float
    before: float  # NaN if too few rows come before it
    after: float
    p: float


class Diagnosis(NamedTuple):
    channels: list[Channel]
    t: Array  # of the rows that were tested, with their NIS and its degrees of freedom
    nis: Array
    dof: Array
    p_nis: float  # of all measurements together; NaN if there is only one
    stretch: Stretch | None  # if it is significant
    threshold: float  # a test fails below this p-value
    failure: Failure | None
    linear: bool  # whether the filter's model is

    @property
    def ratio(self) -> float:
        """The mean NIS per degree of freedom."""
        return _ratio(self.nis, self.dof, 1)

    @property
    def rejected(self) -> bool:
        """Whether the innovations contradict the filter."""
        return self.stretch is not None or self.fails_throughout

    @property
    def fails_throughout(self) -> bool:
        """Whether a test of the whole window fails."""
        values = [self.p_nis, *(p for channel in self.channels for p in channel.p.values())]
        return any(p < self.threshold for p in values)

    def running(self, rows: int) -> tuple[Array, Array, Array]:
        """The NIS per degree of freedom over the latest rows, and its 95% band."""
        nis, dof = (np.convolve(a, np.ones(rows))[: len(a)] for a in (self.nis, self.dof))
        counts, which = np.unique(dof, return_inverse=True)
        low, high = chi_square_band(counts)
        return nis / dof, low[which], high[which]


def diagnose(track: Track, sample: Sample, run: int = 0) -> Diagnosis:
    """Test one run of a detailed track over the scoring window, up to any failure."""
    record, equations = track.record, track.filter.model.equations
    if record.details is None:
        raise ValueError("the track has no innovations; make it with detailed=True")
    rows = window(sample) & (record.dof[run] > 0) & ~np.isnan(record.nis[run])
    t, dof = sample.timeline.t[rows], record.dof[run, rows]
    nis = np.minimum(record.nis[run, rows], 1e100)  # so that sums of squares stay finite
    residual, sigma = record.details.residual[run, rows], deviations(record.details.S[run, rows])
    channels = []
    for name, r, s in zip(equations.measurements, residual.T, sigma.T, strict=True):
        if (there := s > 0).any():
            with np.errstate(over="ignore"):
                channels.append(_channel(name, t[there], (r[there] / s[there]).clip(-1e50, 1e50)))
    p_nis = _chi_square(nis.sum(), dof.sum()) if len(channels) > 1 else np.nan
    tests = np.count_nonzero(~np.isnan([p_nis, *(p for c in channels for p in c.p.values())]))
    threshold = 1 - (1 - LEVEL * (1 - _OF_STRETCH)) ** (1 / max(int(tests), 1))  # Šidák's
    stretch = _stretch(t, nis, dof) if len(t) else None
    if stretch and stretch.p >= LEVEL * _OF_STRETCH:
        stretch = None
    failure = track.failures.get(run)
    return Diagnosis(channels, t, nis, dof, p_nis, stretch, threshold, failure, equations.linear)


def autocorrelation(z: Array, lags: int) -> Array:
    """At lags 1 to `lags`, about the sample's mean."""
    centred = z - z.mean()
    return np.array([centred[k:] @ centred[:-k] for k in range(1, lags + 1)]) / (centred @ centred)


def ljung_box(z: Array, lags: int) -> tuple[float, float]:
    """The statistic n (n + 2) Σ ρₖ² / (n − k), and its p-value."""
    from scipy.special import chdtrc

    n = len(z)
    statistic = n * (n + 2) * np.sum(autocorrelation(z, lags) ** 2 / (n - np.arange(1, lags + 1)))
    return float(statistic), float(chdtrc(lags, statistic))


def normal_quantiles(n: int, ranks: Array) -> tuple[Array, Array, Array]:
    """The median and 95% band of each rank, from 1, among n sorted draws from N(0, 1)."""
    from scipy.special import betaincinv, ndtri

    middle, low, high = (ndtri(betaincinv(ranks, n + 1 - ranks, q)) for q in (0.5, 0.025, 0.975))
    return middle, low, high


def _channel(name: str, t: Array, z: Array) -> Channel:
    from scipy import special, stats

    n, mean, spread = len(z), float(z.mean()), float(z.std())
    p = dict.fromkeys(("mean", "variance", "whiteness", "shape"), np.nan)
    p["variance"] = _chi_square(float(z @ z), n)
    correlations, statistic = z[:0], np.nan
    p["mean"] = 2 * float(special.ndtr(-abs(mean) * np.sqrt(n)))
    if varies := spread > max(1e-12 * abs(mean), 1e-100):
        # Student's test, so that a wrong S does not pass for a bias.
        p["mean"] = 2 * float(special.stdtr(n - 1, -abs(mean) * np.sqrt(n - 1) / spread))
    if varies and n >= FEWEST:
        correlations = autocorrelation(z, min(3 * _MOST_LAGS, n // 3))
        statistic, p["whiteness"] = ljung_box(z, min(_MOST_LAGS, n // 5))
        shape = stats.shapiro if n <= _SHAPIRO_UP_TO else stats.normaltest
        p["shape"] = float(shape((z - mean) / spread).pvalue)
    return Channel(name, t, z, mean, float(z @ z / n), correlations, statistic, p)


def _chi_square(total: float, dof: float) -> float:
    """The two-sided p-value."""
    from scipy.special import chdtr, chdtrc

    return 2 * float(min(chdtr(dof, total), chdtrc(dof, total)))


def _stretch(t: Array, nis: Array, dof: Array) -> Stretch:
    """Page's cumulative sum: the rows with the highest likelihood ratio of a swollen S to S.

    From any one row, that ratio ever reaches L with a probability of 1/L at most.
    """
    # One wild value is an outlier. Capped, it cannot outweigh all the good rows after it.
    terms = np.minimum((nis * (1 - 1 / _SWOLLEN) - dof * np.log(_SWOLLEN)) / 2, 5 * dof)
    sums = np.append(0.0, terms.cumsum())
    last = max(int((sums - np.minimum.accumulate(sums)).argmax()), 1)
    first = int(sums[:last].argmin())
    p = min(1.0, len(t) * np.exp(-max(sums[last] - sums[first], 0.0)))
    parts = ((slice(first, last), 1), (slice(first), FEWEST), (slice(last, None), FEWEST))
    inside, before, after = (_ratio(nis[part], dof[part], fewest) for part, fewest in parts)
    return Stretch(float(t[first]), float(t[last - 1]), inside, before, after, float(p))


def _ratio(nis: Array, dof: Array, fewest: int) -> float:
    return float(nis.sum() / dof.sum()) if len(nis) >= fewest else np.nan
