"""A run that can be looked into at any row, and asked what another measurement would have done."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..compiler import Array, FailedError, tree_map
from ..experiment import Filter
from ..filters.gaussian import Gaussian
from ..linalg import Vector, wrapped
from ..method import Belief, Innovation
from ..model import Motion, Row, Sensor
from ..runner import Job, Record, forward, gated_update
from ..tracks import Track, job_for, track
from ..world import Sample


class Update(NamedTuple):
    """One update. Beliefs are the method's own if it is untraced, and else their moments."""

    prior: Belief
    posterior: Belief
    innovation: Innovation
    extras: dict[str, Any]
    failure: str = ""  # if there is one, what could not be computed is NaN


class Kept(NamedTuple):
    prior: Belief
    sensor: Sensor  # with the random generator as it was before the update
    posterior: Belief


@dataclass(frozen=True)
class Walk:
    track: Track
    job: Job
    own: Array  # where the sample's rows are among the job's
    kept: dict[int, Kept]  # by row, for an untraced method
    reference: Array | None  # the linearised filter's path

    def row(self, row: int) -> Row:
        return tree_map(lambda leaf: leaf[0, self.own[row]], self.job.rows)

    def before(self, row: int) -> Belief:
        """The belief that this row's prediction starts from."""
        if row - 1 in self.kept:
            return self.kept[row - 1].posterior
        record, model = self.track.record, self.job.model
        if row:
            return Gaussian(record.x[0, row - 1], record.P[0, row - 1])
        if self.job.generators:  # a sample's moments are not quite x0 and P0
            rng = deepcopy(self.job.generators[0])
            return self.job.method.start(model._replace(rng=rng), self.job.options)
        return Gaussian(model.x0, model.P0)

    def update(self, row: int, y: Vector | None = None) -> Update:
        """The row's update as it was, or as it would have been with the measurement y."""
        failure = self.track.failures.get(0)
        reason = failure.reason if failure and failure.row <= row else ""
        done = _recorded(self.track.record, row, reason)
        if row in self.kept:
            done = done._replace(prior=self.kept[row].prior, posterior=self.kept[row].posterior)
        if y is None or reason:
            return done
        return self._redone(row, y, done) if row in self.kept else self._rerun(row, y)

    def _redone(self, row: int, y: Vector, done: Update) -> Update:
        prior, sensor, _ = self.kept[row]
        try:
            with np.errstate(all="ignore"):
                posterior, used, seen, _ = gated_update(
                    self.job.method,
                    prior,
                    _rewound(sensor, sensor.row._replace(y=y)),
                    self.job.options,
                )
        except FailedError as error:
            return done._replace(failure=str(error))
        report = self.job.method.report
        return Update(
            prior, posterior, seen._replace(K=used.K), report(posterior) if report else {}
        )

    def _rerun(self, row: int, y: Vector) -> Update:
        job, at = self.job, int(self.own[row])
        rows = job.rows._replace(y=job.rows.y.copy())
        rows.y[0, at] = y
        if not job.method.run:
            rows = tree_map(lambda leaf: leaf[:, : at + 1], rows)
        again = replace(job, rows=rows, generators=deepcopy(job.generators))
        record, stops = (job.method.run or forward)(again)
        done = _recorded(record, at, stops[0].reason if stops and stops[0].row <= at else "")
        angles = job.model.equations.state_angles
        prior, posterior = (Gaussian(wrapped(x, angles), P) for x, P in done[:2])
        return done._replace(prior=prior, posterior=posterior)


def _recorded(record: Record, row: int, failure: str) -> Update:
    here = tree_map(lambda leaf: leaf[0, row], record)
    x_prior, P_prior, *innovation = here.details
    prior, posterior = Gaussian(x_prior, P_prior), Gaussian(here.x, here.P)
    return Update(prior, posterior, Innovation(*innovation), here.extras, failure)


def _rewound(sensor: Sensor, row: Row) -> Sensor:
    """A copy that will draw the numbers that this one would draw next."""
    return Sensor(sensor.model._replace(rng=deepcopy(sensor.model.rng)), row)


def without_measurements(sample: Sample) -> Sample:
    return replace(sample, y=np.full(sample.y.shape, np.nan))


def walk(filter: Filter, sample: Sample, rows: range | None = None) -> Walk:
    """Run a filter on a sample of one run. Grids and particles are kept for `rows`, or for all."""
    if len(sample.runs) != 1:
        raise ValueError(f"expected a sample of one run, got {len(sample.runs)}")
    method, count = filter.method, len(sample.timeline.t)
    job, spread = job_for(filter, sample)
    own = np.arange(count) if spread is None else spread
    wanted = {int(own[row]): row for row in rows or range(count) if 0 <= row < count}
    kept: dict[int, Kept] = {}
    at = -1

    def predict(belief: Belief, motion: Motion, options: Any) -> Belief:
        nonlocal at
        at += 1  # rows are counted here, since one that a gate rejects is updated twice
        return method.predict(belief, motion, options)

    def update(prior: Belief, sensor: Sensor, options: Any) -> tuple[Belief, Innovation]:
        row = wanted.get(at)
        before = sensor if row is None else _rewound(sensor, sensor.row)
        posterior, innovation = method.update(prior, sensor, options)
        if row is not None:
            kept[row] = Kept(prior, before, posterior)
        return posterior, innovation

    watched = method if method.traced else replace(method, predict=predict, update=update)
    done = replace(track(filter._replace(method=watched), sample), filter=filter)
    reference = None
    if method.id == "lkf":  # with no measurements, its estimate is its reference
        reference = track(filter, without_measurements(sample)).record.x[0]
    return Walk(done, job, own, kept, reference)
