"""The one time loop: predict, update, check, record."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .compiler import (
    Array,
    FailedError,
    Number,
    Stop,
    finfo,
    finite,
    maximum,
    require,
    scan,
    tree_map,
    where,
)
from .filters import gaussian
from .gate import lock_out, outside
from .linalg import Vector, log_normal, mahalanobis
from .method import Belief, Innovation, Method
from .model import Model, Motion, Row, Sensor

# A variance has gone negative, and not just by round-off, when it is below zero by more than
# these multiples of the arithmetic's precision times its value before the update, and times its
# largest value so far. The second matters once an exact measurement has left only round-off.
_OF_PRIOR, _OF_PEAK = 2.0**14, 2.0**8


class Details(NamedTuple):
    x_prior: Array
    P_prior: Array
    residual: Array
    S: Array
    K: Array


class Record(NamedTuple):
    """What one row leaves behind. After a scan, each array has leading axes (run, row)."""

    x: Array
    P: Array
    nis: Number
    dof: Number  # of the NIS: the rank of S
    log_likelihood: Number
    details: Details | None
    extras: dict[str, Number]  # the method's own report
    rejected: Number = None  # with a gate: 1 where it turned the row's measurement away, else 0

    def blank_from(self, run: int, row: int) -> None:
        tree_map(lambda leaf: leaf[run, row:].fill(np.nan), self)


class Pass(NamedTuple):
    record: Record
    stops: dict[int, Stop]


@dataclass(frozen=True)
class Job:
    """One method on a block of runs."""

    method: Method
    model: Model
    options: Any
    rows: Row  # leaves have axes (run, row, ...)
    detailed: bool = True
    traced: bool = True
    dtype: str = "float64"
    generators: tuple[np.random.Generator, ...] = ()  # one for each run, for a random method
    # 1 for a row that only looks ahead: the belief goes on from the row before it.
    aside: Array | None = None


def forward(job: Job, start: Belief = None) -> Pass:
    """Filter every run, from the method's own start or from beliefs with a leading run axis."""
    if job.generators:
        return _one_by_one(job)
    method, model = job.method, job.model
    if start is None:
        with np.errstate(all="ignore"):
            start = tree_map(lambda leaf: np.asarray(leaf)[None], method.start(model, job.options))
    # Pages show details, and must not compile anew when a slider brings in points between rows.
    aside = np.zeros(job.rows.t.shape) if job.aside is None and job.detailed else job.aside
    done = scan(
        step,
        (method, model, job.options, job.detailed),
        (start, model.P0.diagonal()[None]),
        (job.rows, aside),
        traced=job.traced and method.traced,
        dtype=job.dtype,
    )
    return Pass(done.out or _nothing(job, len(done.stops)), done.stops)


def step(
    fixed: tuple[Method, Model, Any, bool], carry: tuple[Belief, Vector], given: tuple[Row, Number]
) -> tuple[tuple[Belief, Vector], Record]:
    (method, model, options, detailed), (belief, peak), (row, aside) = fixed, carry, given
    prior = method.predict(belief, Motion(model, row), options)
    x_prior, P_prior = prior.x, prior.P
    require(finite(x_prior, P_prior.diagonal()), "the prediction is not finite")
    sensor = Sensor(model, row)
    posterior, used, seen, rejected = gated_update(method, prior, sensor, options)
    residual, S, K, log_likelihood, nis = used
    x, P = posterior.x, posterior.P
    require(finite(x, P.diagonal(), residual, S.diagonal()), "the update is not finite")

    eps = float(finfo().eps)
    peak = np.array([maximum(old, new) for old, new in zip(peak, P_prior.diagonal(), strict=True)])
    for i, name in enumerate(model.equations.states):
        allowed = eps * maximum(_OF_PRIOR * abs(P_prior[i, i]), _OF_PEAK * peak[i])
        require(P[i, i] >= -allowed, f"the variance of {name} is negative")

    # Only an exact measurement can leave S at round-off, of either sign.
    noises = enumerate(model.R.diagonal())
    sensor.require_variances(
        S, [(R == 0) | (row.sigma is not None and row.sigma[i] == 0) for i, R in noises]
    )

    record = Record(
        x,
        P,
        *(nis or mahalanobis(residual, S)),
        log_normal(residual, S) if log_likelihood is None else log_likelihood,
        Details(x_prior, P_prior, seen.residual, seen.S, K) if detailed else None,
        method.report(posterior) if method.report else {},
        rejected,
    )
    return where(aside is not None and aside > 0, carry, (posterior, peak)), record


def gated_update(
    method: Method, prior: Belief, sensor: Sensor, options: Any
) -> tuple[Belief, Innovation, Innovation, Number]:
    """The posterior, the innovation used, the one seen, and whether a gate rejected that.

    A rejected row is updated again with no measurement, which every method knows how to do.
    """
    limits, row = sensor.model.gate, sensor.row
    try:
        posterior, seen = method.update(prior, sensor, options)
    except FailedError:
        if limits is None:
            raise
        # A grid may be lost on the very point that is to be rejected; its moments still tell.
        _, seen = gaussian.update(gaussian.Gaussian(prior.x, prior.P), sensor, None)
        if not outside(limits, *mahalanobis(seen.residual, seen.S)):
            raise
    if limits is None:
        return posterior, seen, seen, None
    wild = outside(limits, *mahalanobis(seen.residual, seen.S))
    if isinstance(wild, bool | np.bool_) and not wild:
        return posterior, seen, seen, 0.0
    y = np.array([where(wild, np.nan, value) for value in row.y])
    posterior, used = method.update(prior, Sensor(sensor.model, row._replace(y=y)), options)
    return posterior, used, seen, where(wild, 1.0, 0.0)


def without_outliers(job: Job) -> Job:
    """The job of one run with no gate, and with the rows emptied that its gate rejects.

    Likelihoods can be compared only on the same rows: otherwise rejecting more would look better.
    Rows lost in a lock-out stay, since they are evidence against the present settings.
    """
    if job.model.gate is None:
        return job
    record = (job.method.run or forward)(replace(job, generators=deepcopy(job.generators))).record
    wild = record.rejected[0] > 0
    while locked := lock_out(wild, record.dof[0] + record.rejected[0]):
        wild[locked.first : locked.last + 1] = False
    y = np.where(wild[:, None], np.nan, job.rows.y)
    return replace(job, model=job.model._replace(gate=None), rows=job.rows._replace(y=y))


def _one_by_one(job: Job) -> Pass:
    passes = [
        forward(
            replace(
                job,
                model=job.model._replace(rng=rng),
                rows=tree_map(lambda leaf, run=run: leaf[run % len(leaf)][None], job.rows),
                generators=(),
            )
        )
        for run, rng in enumerate(job.generators)
    ]
    records = [done.record for done in passes]
    # A run that failed in its first row has reported nothing.
    blank = tree_map(lambda a: a * np.nan, max((r.extras for r in records), key=len))
    records = [record._replace(extras=record.extras or blank) for record in records]
    return Pass(
        tree_map(lambda *leaves: np.concatenate(leaves), *records),
        {run: done.stops[0] for run, done in enumerate(passes) if done.stops},
    )


def _nothing(job: Job, runs: int) -> Record:
    """The record of untraced runs that all failed in their first row."""
    n, m = len(job.model.x0), len(job.model.R)

    def empty(*shape: int) -> Array:
        return np.full((runs, job.rows.t.shape[1], *shape), np.nan)

    details = Details(empty(n), empty(n, n), empty(m), empty(m, m), empty(n, m))
    record = Record(
        empty(n), empty(n, n), empty(), empty(), empty(), details if job.detailed else None, {}
    )
    return record if job.model.gate is None else record._replace(rejected=empty())
