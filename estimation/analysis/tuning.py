"""Q and R by maximum likelihood, with profile-likelihood intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..checks import first_filter, shown_sample
from ..compiler import portion
from ..errors import InputError
from ..experiment import Experiment, Filter
from ..linalg import Matrix, Vector
from ..world import Sample
from .ascent import maximise
from .likelihood import Likelihood
from .profile import Profile

_RESTARTS = 5
_CLEARLY_HIGHER = 0.01  # in log-likelihood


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
    return fit(first_filter(experiment), first_run(experiment), intervals=intervals)


def first_run(experiment: Experiment) -> Sample:
    """Whichever run is shown, as for `likelihood_map`."""
    return shown_sample(experiment.model_copy(update={"shown_run": 1}))


def fit(filter: Filter, sample: Sample, *, intervals: bool = True) -> Fit:
    """Fit every variance in Q and R to a sample of one run, starting from the filter's own."""
    likelihood = _checked(filter, sample)
    # Sampling and single precision make the likelihood rough, so it takes wider differences.
    h = 0.2 if filter.method.random or filter.arithmetic.precision == "single" else 0.005
    start, ends = likelihood.start, np.full((len(likelihood.start), 2), np.nan)
    lower_hills: list[Vector] = []
    for _ in range(_RESTARTS):
        with portion(0, 0):
            peak = maximise(likelihood, start, likelihood.typical, h)
        if peak.value == -np.inf:
            why = filter.objection or "it fails at every Q and R that was tried"
            raise InputError("filters", f"{filter.label} cannot be fitted: {why}")
        if not intervals:
            break
        profile = Profile(likelihood, peak, h, lower_hills)
        ends = profile.intervals()
        if profile.highest.value < peak.value + _CLEARLY_HIGHER or filter.method.random:
            break
        lower_hills.append(peak.variances)
        start, peak = profile.highest.variances, peak._replace(converged=False)
    found = zip(likelihood.names, peak.variances.tolist(), ends.tolist(), strict=True)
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
