"""The measurements of an experiment, simulated or given, with the truth where it is known."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .compiler import Array, Stop, tree_map
from .data import Given
from .errors import under
from .experiment import Experiment
from .simulate import arrivals, measurements, true_states
from .timeline import Timeline


class Failure(NamedTuple):
    row: int
    t: float
    reason: str


@dataclass(frozen=True)
class Sample:
    """A range of runs. An array that is the same in all of them has a run axis of length 1."""

    experiment: Experiment
    runs: range
    timeline: Timeline
    y: Array  # (run, row, measurement); NaN where there is none
    sigma: Array | None = None  # (row, measurement)
    truth: Array | None = None  # (run, row, state); NaN where it is not known
    true_start: Array | None = None  # (run, state)
    blown_up: dict[int, Failure] = field(default_factory=dict)  # runs whose truth was lost
    lines: Array | None = None  # each row's number in the user's table
    arrival: Array | None = None  # (run, row, measurement): when y arrives; NaN if at once
    notes: tuple[str, ...] = ()  # on how the user's table was read

    def until(self, count: int) -> "Sample":
        """The first `count` rows."""
        whole = self.timeline
        timeline = replace(whole, t=whole.t[:count], gap=whole.gap[:count], u=whole.u[:count])
        by_run = {"y": self.y, "truth": self.truth, "arrival": self.arrival}
        by_row = {"sigma": self.sigma, "lines": self.lines}
        return replace(
            self,
            timeline=timeline,
            blown_up={run: lost for run, lost in self.blown_up.items() if lost.row < count},
            **tree_map(lambda leaf: leaf[:, :count], by_run),
            **tree_map(lambda leaf: leaf[:count], by_row),
        )


@np.errstate(all="ignore")  # a truth that overflows is reported in `blown_up`
def sample(experiment: Experiment, runs: range = range(1)) -> Sample:
    if experiment.data is None:
        return _simulated(experiment, runs)
    with under("data"):
        given = experiment.data.load(experiment.model, experiment.folder, experiment.schedule.dt)
    return _given(experiment, given)


def failures(stops: dict[int, Stop], timeline: Timeline) -> dict[int, Failure]:
    return {run: Failure(row, float(timeline.t[row]), why) for run, (row, why) in stops.items()}


def scheduled(experiment: Experiment) -> Timeline:
    """The times of a simulated run."""
    schedule = experiment.schedule
    rows = (schedule.steps or 0) + schedule.forecast
    return Timeline.regular(schedule.start or 0.0, schedule.dt, rows)


def _simulated(experiment: Experiment, runs: range) -> Sample:
    spec, model, timeline = experiment.model, experiment.world, scheduled(experiment)
    steps = experiment.schedule.steps or 0
    truth = true_states(spec, model, timeline, experiment.seed, runs)
    y, stops = measurements(spec, model, timeline, truth, experiment.seed, runs)
    y[:, steps:] = np.nan
    lost, arrival = failures(stops, timeline), arrivals(spec, timeline, experiment.seed, runs)
    return Sample(experiment, runs, timeline, y, None, truth.x, truth.start, lost, arrival=arrival)


def _given(experiment: Experiment, given: Given) -> Sample:
    spec, schedule = experiment.model, experiment.schedule
    timeline = Timeline.of_data(given, schedule.start, schedule.dt, schedule.forecast)
    timeline = replace(timeline, inputs=tuple(spec.inputs))
    y, sigma, truth, arrival = tree_map(
        lambda a: np.pad(a, ((0, schedule.forecast), (0, 0)), constant_values=np.nan),
        (given.y, given.sigma, given.truth, given.arrival),
    )
    start, notes = None, given.notes
    if truth is not None:
        truth = truth[None]
    elif spec.true_x0 != "draw":
        # The noise that drove the real system is unknown, so this is the noise-free path.
        steps, own = timeline, np.arange(len(y))
        if spec.time == "discrete":
            steps, own = timeline.by_steps(schedule.dt, given.lines)
        start, x, stops, _ = true_states(spec, experiment.world, steps, 0, range(1), noisy=False)
        for lost in failures(stops, steps).values():
            notes += (f"The path from true_x0 is lost at t = {lost.t:g}: {lost.reason}.",)
        truth = x[:, own]
    y, arrival = tree_map(lambda a: a[None], (y, arrival))
    found = Sample(experiment, range(1), timeline, y, sigma, truth, start)
    return replace(found, lines=given.lines, arrival=arrival, notes=notes)
