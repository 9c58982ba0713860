"""The likelihood of one run's measurements, as a function of the variances in Q and R."""

from functools import cached_property

import numpy as np

from ..compiler import Array, portion
from ..experiment import Filter
from ..linalg import Matrix, Vector
from ..model.sensor import correlations
from ..model.spec import matrix
from ..runner import without_outliers
from ..tracks import job_for
from ..variants import Variant, evidence, evidence_by_noise, in_lanes
from ..world import Sample
from .thrift import Thrifty

_HOPELESS = 1e6  # a loss of log-likelihood for each measurement: each is over 1,000σ off
_NEXT_TO_NONE = 1e-30  # of a typical variance


class Likelihood:
    """Called with a row of variances for each point: Q's diagonal, then R's.

    Correlations stay as they were. The value is −∞ where the filter fails or objects, and may be
    so where it is hopelessly far below that of the start, or far more work than near the top.
    Whatever the filter's gate rejects at its present settings is left out at every point.
    """

    def __init__(self, filter: Filter, sample: Sample) -> None:
        with portion(0, 0):
            self._job = without_outliers(job_for(filter, _measured(sample), detailed=False)[0])
        spec, model = filter.spec, filter.model._replace(gate=None)
        self.filter = filter._replace(model=model)
        self.names = [(key, name) for key in ("Q", "R") for name in spec.components(key)]
        self._in_Q = len(spec.Q)
        self._correlations = correlations(model.Q), correlations(model.R)
        self.start = np.append(matrix(spec.Q).diagonal(), model.R.diagonal())
        self.typical = self._typical()
        by_noise = evidence_by_noise(self._job, Variant(model, filter.options))
        self._by_noise = Thrifty(by_noise) if filter.method.random else by_noise
        self.measured = int(np.count_nonzero(~np.isnan(self._job.rows.y)))

    def __call__(self, variances: Array) -> Vector:
        if self.filter.method.random:
            # With no process noise at all a cloud draws fewer numbers, and that jump in its luck
            # would pass for the effect of a tiny Q.
            in_Q = np.arange(len(self.start)) < self._in_Q
            variances = np.maximum(variances, _NEXT_TO_NONE * self.typical * in_Q)
        return self._possible(*self._by_noise(*self._matrices(variances), self._floor))

    def of(self, variants: list[Variant]) -> Vector:
        """The log-likelihood under any other settings of the same filter."""
        ungated = [Variant(model._replace(gate=None), options) for model, options in variants]
        return self._possible(*evidence(self._job, ungated))

    def _possible(self, values: Vector, ranks: Vector) -> Vector:
        """A singular S leaves measurements out of the sum, though it calls them impossible."""
        full = ranks >= self.measured
        if not full.any():
            full = ranks >= self._full_rank
        return np.where(full & np.isfinite(values), values, -np.inf)

    @cached_property
    def _full_rank(self) -> float:
        """It falls short of `measured` if measurements never arrive, say."""
        with portion(1, 1):
            rank = self._at_start()[1]
        return float(self.measured if np.isnan(rank) else rank)

    @cached_property
    def _floor(self) -> float:
        """Where to give up on a filter that has run wild, which only an integrator finds slow."""
        if not (self.filter.model.equations.continuous and in_lanes(self.filter.method)):
            return -np.inf
        with portion(0, 0):
            value = float(self._at_start()[0])
        return -np.inf if np.isnan(value) else 2 * min(value, 0.0) - _HOPELESS * self.measured

    def _at_start(self) -> Vector:
        """The evidence with every variance above zero; twice, for the kernel that has lanes."""
        positive = np.where(self.start > 0, self.start, self.typical)
        return self._by_noise(*self._matrices(np.array([positive, positive])), -np.inf)[:, 0]

    def matrices(self, variances: Vector) -> tuple[Matrix, Matrix]:
        """Q and R as the experiment gives them."""
        Q, R = self._matrices(variances[None])
        return Q[0, : self._in_Q, : self._in_Q], R[0]

    def _matrices(self, variances: Array) -> tuple[Array, Array]:
        (in_Q, in_R), count = self._correlations, self._in_Q
        of_Q = np.zeros((len(variances), len(in_Q)))  # estimated parameters get none
        of_Q[:, :count] = variances[:, :count]
        return with_variances(in_Q, of_Q), with_variances(in_R, variances[:, count:])

    @np.errstate(over="ignore")
    def _typical(self) -> Vector:
        """A size above zero for each variance, right to within many decades, whatever the start."""
        spec, sizes = self.filter.spec, []
        for y in self._job.rows.y[0].T:
            steps = np.diff(y[~np.isnan(y)])
            sizes.append(abs(steps).mean() ** 2 if steps.any() else 1.0)
        prior = np.zeros(self._in_Q) if spec.G else matrix(spec.P0).diagonal()
        return np.clip(np.append(np.where(prior > 0, prior, min(sizes)), sizes), 1e-100, 1e100)


def _measured(sample: Sample) -> Sample:
    """Without the forecast, which adds nothing to a likelihood unless measurements arrive in it."""
    rows = np.flatnonzero(~np.isnan(sample.y).all(axis=(0, 2)))
    return sample.until(rows[-1] + 1) if rows.size and sample.arrival is None else sample


def with_variances(correlation: Matrix, variances: Array) -> Array:
    """The covariance with these correlations, for variances on the last axis."""
    if np.count_nonzero(correlation) == len(correlation):
        return correlation * variances[..., None]
    return correlation * np.sqrt(variances[..., :, None] * variances[..., None, :])
