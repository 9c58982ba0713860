"""Whether an experiment can be run: it has filters, they apply, and their records fit in memory."""

from . import limits
from .errors import InputError
from .experiment import Experiment, Filter
from .timeline import Timeline
from .world import Sample, sample


def first_filter(experiment: Experiment) -> Filter:
    if not experiment.filters:
        raise InputError("filters", 'there is no filter; add [[filters]] with method = "ekf"')
    return experiment.resolved_filters[0]


def check_filters(experiment: Experiment) -> None:
    first_filter(experiment)
    for i, filter in enumerate(experiment.resolved_filters):
        if filter.objection:
            problem = f"{filter.method.id} does not apply here: {filter.objection}"
            raise InputError(f"filters.{i + 1}", problem)


def recorded_numbers(filter: Filter) -> int:
    """Half of what a filter records in full for each row."""
    n, m = len(filter.model.x0), len(filter.model.R)
    return n * (n + 1) + (m * (m + n + 1) + 4) // 2


def shown_sample(experiment: Experiment, most_numbers: int = limits.STORED_NUMBERS) -> Sample:
    """The shown run, by default the first, unless its record would exceed `most_numbers`."""
    if experiment.data is None:
        schedule = experiment.schedule
        check_size(experiment, (schedule.steps or 0) + schedule.forecast, most_numbers)
    shown = sample(experiment, range(experiment.shown_run - 1, experiment.shown_run))
    check_size(experiment, filtered_rows(experiment, shown.timeline), most_numbers)
    return shown


def filtered_rows(experiment: Experiment, timeline: Timeline) -> int:
    """A discrete model takes a row for each step, also across a gap in the data."""
    discrete = any(filter.spec.time == "discrete" for filter in experiment.resolved_filters)
    steps = (float(timeline.t[-1]) - timeline.start) / experiment.schedule.dt
    # Beyond the limit on steps, the timeline itself says what is wrong.
    return max(len(timeline.t), round(steps) if discrete and steps <= limits.STEPS else 0)


def check_size(experiment: Experiment, rows: int, most_numbers: int) -> None:
    recorded = 2 * sum(map(recorded_numbers, experiment.resolved_filters))
    width = recorded + len(experiment.world.x0) + 8
    if rows * width > most_numbers:
        most = f"{most_numbers // width:,} at most with these filters"
        key = "schedule.steps" if experiment.data is None else "data"
        raise InputError(key, f"{rows:,} steps are too many; a run may have {most}")
