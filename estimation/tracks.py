"""One filter of an experiment, run on a sample of its measurements."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .arrival import arrival_rows, as_they_arrive
from .compiler import Array, Stop, tree_map
from .experiment import Filter
from .linalg import principal
from .model import Row
from .runner import Job, Pass, Record, forward
from .simulate import Stream, generator
from .timeline import spread
from .world import Failure, Sample, failures


class Between(NamedTuple):
    """Predictions inside each gap, with axes (run, row, point, ...)."""

    t: Array
    x: Array
    P: Array


@dataclass(frozen=True)
class Track:
    filter: Filter
    record: Record
    failures: dict[int, Failure]  # by run; the record is NaN from there on
    between: Between | None = None


def job_for(
    filter: Filter, sample: Sample, *, detailed: bool = True, traced: bool = True
) -> tuple[Job, Array | None]:
    """The filter's job; and if that has rows between the sample's, where the sample's are in it."""
    method, model, timeline = filter.method, filter.model, sample.timeline
    own = None
    y, sigma, arrives, u = _received(filter, sample)
    if u is not timeline.u:
        timeline = replace(timeline, u=u, inputs=model.equations.text.inputs)
    if not model.equations.continuous and sample.experiment.data is not None:
        timeline, own = timeline.by_steps(model.dt, sample.lines)
        y, sigma = tree_map(lambda values: spread(values, own), (y, sigma))

    seed = sample.experiment.seed
    job = Job(
        method,
        method.prepare(model, filter.options) if method.prepare else model,
        filter.options,
        timeline.rows(y, sigma)._replace(lag=_lags(arrives, own) if method.dated else None),
        detailed,
        traced,
        filter.dtype,
        tuple(generator(seed, run, Stream.FILTER) for run in sample.runs if method.random),
    )
    return job, own


def track(
    filter: Filter, sample: Sample, *, detailed: bool = True, traced: bool = True, between: int = 0
) -> Track:
    """`detailed` keeps the prior, residual, S and K. `between` asks for points inside each gap."""
    method, model = filter.method, filter.model
    job, own = job_for(filter, sample, detailed=detailed, traced=traced)
    inside = None
    if between and method.traced and not method.run and model.equations.continuous:
        done, inside = _with_points_between(job, between)
    else:
        done = (method.run or forward)(job)
    found = finished(filter, sample, done, own)
    return found if inside is None else replace(found, between=inside)


def finished(filter: Filter, sample: Sample, done: Pass, own: Array | None) -> Track:
    """The track that comes of a job's pass."""
    record, stops = done if own is None else _keep(done, own)

    for i in filter.model.equations.state_angles:
        for x in (record.x, *(record.details[:1] if record.details else ())):
            x[..., i] = principal(x[..., i])
    for run, lost in sample.blown_up.items():
        # With the truth gone there is nothing to estimate, and the filter is not to blame.
        record.blank_from(run, lost.row)
        if run in stops and stops[run].row >= lost.row:
            del stops[run]
    return Track(filter, record, failures(stops, sample.timeline))


def seen_by(filter: Filter, sample: Sample) -> Array:
    """y as this filter gets it: its own components, and late ones where it uses them."""
    return _received(filter, sample)[0]


def _received(filter: Filter, sample: Sample) -> tuple[Array, Array | None, Array | None, Array]:
    """y, its σ, the rows in which it arrives, and the inputs, in the filter's own order."""
    world, u = sample.experiment.model, sample.timeline.inputs_of(filter.model)
    measured = (sample.y, sample.sigma, sample.arrival)
    if list(filter.spec.measurements) != list(world.measurements):
        chosen = [list(world.measurements).index(name) for name in filter.spec.measurements]
        measured = tree_map(lambda values: values[..., chosen], measured)
    y, sigma, arrival = measured
    arrives = None if arrival is None else arrival_rows(sample.timeline.t, arrival)
    if arrives is not None and not filter.method.knows_dates:
        y, sigma = as_they_arrive(y, sigma, arrives)
    return y, sigma, arrives, u


def _lags(arrives: Array | None, own: Array | None) -> Array | None:
    """How many of the filter's rows each measurement takes to arrive."""
    if arrives is None:
        return None
    rows = np.arange(arrives.shape[1]) if own is None else own
    return spread(np.append(rows, np.inf)[arrives] - rows[:, None], rows)


def _keep(done: Pass, own: Array) -> Pass:
    """Only these rows. A stop in a row that is left out counts for the next one kept."""
    stops = {run: Stop(int(own.searchsorted(row)), why) for run, (row, why) in done.stops.items()}
    return Pass(tree_map(lambda leaf: leaf[:, own], done.record), stops)


def _with_points_between(job: Job, points: int) -> tuple[Pass, Between]:
    """Each point is predicted afresh from the last update, so looking changes no result."""
    length, size = job.rows.t.shape[1], points + 1
    share = np.tile(np.arange(1, size + 1) / size, length)[None]
    aside = share < 1
    rows: Row = tree_map(lambda leaf: np.repeat(leaf, size, axis=1), job.rows)
    rows = rows._replace(
        gap=rows.gap * share,
        t=np.where(aside, rows.since + rows.gap * share, rows.t),
        y=np.where(aside[..., None], np.nan, rows.y),
    )
    done = forward(replace(job, rows=rows, aside=aside.astype(float)))
    inside = tree_map(
        lambda leaf: leaf.reshape(len(leaf), length, size, *leaf.shape[2:])[:, :, :-1],
        Between(rows.t, done.record.x, done.record.P),
    )
    return _keep(done, np.flatnonzero(~aside[0])), inside
