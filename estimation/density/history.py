"""The exact filter's density before and after each measurement, for drawing."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..experiment import Filter
from ..filters.exact import Conditional, shape_of
from ..method import Innovation
from ..model import Sensor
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
    times, snapshots, done = sample.timeline.t, {}, 0

    def grid(belief: Conditional, options: Any) -> Grid | None:
        return shape_of(belief, options).grid if belief.P.any() else None

    def update(prior: Conditional, sensor: Sensor, options: Any) -> tuple[Conditional, Innovation]:
        nonlocal done
        posterior, innovation = filter.method.update(prior, sensor, options)
        # A discrete model also steps through the gaps in the data.
        if sensor.motion.continuous or sensor.row.t > times[done] - sensor.model.dt / 2:
            if done in rows:
                grids = grid(prior, options), grid(posterior, options)
                snapshots[done] = Snapshot(float(times[done]), *grids)
            done += 1
        return posterior, innovation

    return track(filter._replace(method=replace(filter.method, update=update)), sample), snapshots
