"""Q and R by maximum likelihood, with profile-likelihood intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..compiler import portion
from ..errors import InputError
from ..experiment import Experiment, Filter
from ..linalg import Matrix
from ..result import first_sample
from ..world import Sample
from .ascent import Peak, climb, maximise
from .likelihood import Likelihood

Z_95 = 1.959963984540054  # a 95% interval ends where the log-likelihood has fallen by z²/2
_DOUBLINGS, _RESTARTS, _REACH = 8, 3, 30.0
_FINE, _CLEARLY_HIGHER = 1e-3, 0.01  # in θ, and in log-likelihood


class Variance(NamedTuple):
    """One diagonal entry of Q or R. Its 95% interval is NaN if it was not asked for."""

    key: str
    name: str
    value: float
    low: float
    high: float

    @property
    def determined(self) -> bool:
        return self.low > 0 and self.high < np.inf

    @property
    def remark(self) -> str:
        if self.low == 0 and self.high == np.inf:
            return "the data cannot determine it: any value fits"
        if self.low == 0:
            return "it may be zero: the data give only an upper bound"
        return "the data give only a lower bound" if self.high == np.inf else ""


@dataclass(frozen=True)
class Fit:
    Q: Matrix
    R: Matrix
    log_likelihood: float
    variances: list[Variance]
    converged: bool

    def entries(self) -> dict[str, Any]:
        """Q and R as an experiment takes them: `experiment.changed(assumed=fit.entries())`."""
        return {"Q": as_entries(self.Q), "R": as_entries(self.R)}


def as_entries(covariance: Matrix) -> list[Any]:
    """The diagonal, if that says everything."""
    correlated = np.count_nonzero(covariance) > np.count_nonzero(covariance.diagonal())
    return list((covariance if correlated else covariance.diagonal()).tolist())


def tune(experiment: Experiment, *, intervals: bool = True) -> Fit:
    """Fit the first filter to the first run."""
    if not experiment.filters:
        raise InputError("filters", 'there is no filter; add [[filters]] with method = "ekf"')
    first = first_sample(experiment, limits.STORED_NUMBERS)
    return fit(experiment.resolved_filters[0], first, intervals=intervals)


def fit(filter: Filter, sample: Sample, *, intervals: bool = True) -> Fit:
    """Fit every variance in Q and R to a sample of one run, starting from the filter's own."""
    likelihood = _checked(filter, sample)
    # Sampling and single precision make the likelihood rough, so it takes wider differences.
    h = 0.2 if filter.method.random or filter.arithmetic.precision == "single" else 0.005
    start, count = likelihood.start, len(likelihood.start)
    for _ in range(_RESTARTS):
        with portion(0, 0):
            peak = maximise(likelihood, start, likelihood.typical, h)
        if peak.value == -np.inf:
            why = filter.objection or "it fails at every Q and R that was tried"
            raise InputError("filters", f"{filter.label} cannot be fitted: {why}")
        profile, ends = _Profile(likelihood, peak, h), np.full(2 * count, np.nan)
        for k in range(2 * count * intervals):
            with portion(k / (2 * count), k / (2 * count)):
                ends[k] = profile.end(k // 2, (-1, 1)[k % 2])
        if profile.highest.value < peak.value + _CLEARLY_HIGHER or filter.method.random:
            break
        start, peak = profile.highest.variances, peak._replace(converged=False)
    found = zip(
        likelihood.names, peak.variances.tolist(), ends.reshape(-1, 2).tolist(), strict=True
    )
    variances = [Variance(*name, value, *interval) for name, value, interval in found]
    return Fit(*likelihood.matrices(peak.variances), peak.value, variances, peak.converged)


def _checked(filter: Filter, sample: Sample) -> Likelihood:
    if len(sample.y) != 1:
        raise InputError("runs", f"a fit takes one run, not {len(sample.y)}")
    if (count := len(filter.spec.Q) + len(filter.spec.R)) > limits.FITTED_VARIANCES:
        most = f"a fit takes {limits.FITTED_VARIANCES} at most"
        raise InputError("filters", f"Q and R have {count} variances; {most}")
    for lost in sample.blown_up.values():
        raise InputError("model", f"the true state blew up at t = {lost.t:g}: {lost.reason}")
    likelihood = Likelihood(filter, sample)
    if not likelihood.measured:
        raise InputError("data", "there is no measurement to fit Q and R to")
    return likelihood


class _Profile:
    """The likelihood of one variance, with the others at their best for each value of it."""

    def __init__(self, likelihood: Likelihood, peak: Peak, h: float) -> None:
        self.likelihood, self.peak, self.h = likelihood, peak, h
        self.highest = peak  # a profile may come upon a higher hill

    def end(self, i: int, side: int) -> float:
        """Where the interval of variance i ends, below (−1) or above (1) the peak."""
        from scipy.optimize import brentq

        scale, never = self.peak.scales[i], 0.0 if side < 0 else np.inf
        if np.isnan(scale):
            return never
        centre = float(np.arcsinh(self.peak.variances[i] / scale))
        known = {centre: self.peak}

        def excess(theta: float) -> float:
            """Nearly linear in θ, and zero at the interval's end."""
            if theta not in known:
                inside = [t for t in known if side * t < side * theta and known[t].value > -np.inf]
                nearest = known[max(inside, key=lambda t: side * t)]
                known[theta] = self._at(i, scale * np.sinh(theta), nearest)
            loss = self.peak.value - known[theta].value
            return float(np.sqrt(2 * np.clip(loss, 0, 50))) - Z_95

        inner, stride = centre, 0.5
        for _ in range(_DOUBLINGS):
            outer = float(np.clip(inner + side * stride, 0, centre + _REACH))
            if excess(outer) > 0:
                root = brentq(excess, inner, outer, xtol=_FINE, disp=False)
                # A method may object to zero itself, and yet fit all the way down to it.
                return 0.0 if side < 0 and root < 2 * _FINE else float(scale * np.sinh(root))
            inner, stride = outer, 2 * stride
        return never

    def _at(self, i: int, variance: float, near: Peak) -> Peak:
        point, free = near.variances.copy(), ~np.isnan(near.scales)
        point[i], free[i] = variance, False
        start = Peak(point, float(self.likelihood(np.array([point, point]))[0]), near.scales, False)
        found = climb(self.likelihood, start, free, self.h, 1e-3)
        self.highest = max(self.highest, found, key=lambda peak: peak.value)
        return found
