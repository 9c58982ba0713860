"""The exact filter's density before and after each measurement, for drawing."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..experiment import Filter
from ..filters.exact import Conditional, shape_of
from ..method import Innovation
from ..model import Motion, Sensor
from ..tracks import Track, track
from ..world import Sample
from .grid import Grid


class Snapshot(NamedTuple):
    """A grid is None while the state is known exactly. `Grid.at` gives its log density anywhere."""

    t: float
    prior: Grid | None
    posterior: Grid | None


def history(filter: Filter, sample: Sample, rows: range) -> tuple[Track, dict[int, Snapshot]]:
    """Run an `exact` filter on a sample of one run, and keep these rows, up to any failure."""
    if filter.method.id != "exact" or len(sample.runs) != 1:
        raise ValueError("expected the exact filter, and a sample of one run")
    times, snapshots, done, row = sample.timeline.t, {}, 0, -1

    def grid(belief: Conditional, options: Any) -> Grid | None:
        return shape_of(belief, options).grid if belief.P.any() else None

    def predict(belief: Conditional, motion: Motion, options: Any) -> Conditional:
        nonlocal done, row
        # A discrete model also steps through the gaps in the data.
        own = motion.continuous or motion.row.t > times[done] - motion.model.dt / 2
        row, done = (done, done + 1) if own else (-1, done)
        return filter.method.predict(belief, motion, options)

    def update(prior: Conditional, sensor: Sensor, options: Any) -> tuple[Conditional, Innovation]:
        posterior, innovation = filter.method.update(prior, sensor, options)
        if row in rows:  # for the second time, if a gate has rejected the first
            grids = grid(prior, options), grid(posterior, options)
            snapshots[row] = Snapshot(float(times[row]), *grids)
        return posterior, innovation

    watched = replace(filter.method, predict=predict, update=update)
    return track(filter._replace(method=watched), sample), snapshots
