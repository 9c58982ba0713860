"""One submission, read and run. This happens in a worker, so that it can be stopped."""

from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..analysis.errors import true_values
from ..checks import check_filters, recorded_numbers
from ..errors import InputError
from ..experiment import Experiment, Filter, parse_toml
from ..layers import EQUATIONS, Document
from ..method import Family
from ..result import Outcome, outcome
from ..tracks import track
from ..world import Sample, sample
from .key import Columns, Key, Student, columns, digest

Marks = dict[str, Any]


class Submission(NamedTuple):
    """All that is taken from a file. Its scenario, seed, schedule and paths are never looked at."""

    assignment: str | None
    settings: Document
    table: Columns


class Examined(NamedTuple):
    status: str
    notes: list[str]
    marks: Marks


def read(text: str) -> Submission:
    document = parse_toml(text)
    settings = {k: part for k, part in document.items() if k in ("model", "assumed", "filters")}
    try:
        values = document["data"]["values"].items()
        table = {name: [float(cell) for cell in cells] for name, cells in values}
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        table = {}
    assignment = document.get("assignment")
    return Submission(assignment if isinstance(assignment, str) else None, settings, table)


def reference(key: Key, student: Student) -> Marks:
    """The marks of the filter with the true settings, on this student's measurements."""
    truth = sample(key.world(student))
    return _marks(_run(truth.experiment.resolved_filters[0], truth), marked_states(key))


def marked_states(key: Key) -> list[str]:
    """The world's states, and the parameters that the handout's filter estimates."""
    world, start = key.world(key.students[0]), key.start()
    estimated = [name for name in start.world.equations.states if name in world.model.parameters]
    return list(dict.fromkeys([*world.world.equations.states, *estimated]))


def examine(key: Key, student: Student, submission: Submission) -> Examined:
    truth, start = sample(key.world(student)), key.start()
    made = columns(truth, list(start.model.measurements))
    intact = digest(submission.table) == student.digest
    # Another machine's last digits may differ, and a chaotic model makes much of them.
    if digest(made) != student.digest and not (intact and _close(made, submission.table)):
        why = "the key's seed gives other measurements here; mark on the machine that assigned"
        return Examined("unreproducible", [why], {})

    filter, count = _filter(submission.settings, start, truth)
    found, states = _run(filter, truth), marked_states(key)
    notes = [f"the first of its {count} filters is marked"] if count > 1 else []
    if failure := found.track.failures.get(0):
        notes.append(f"the filter failed at t = {failure.t:g}: {failure.reason}")
        return Examined("failed", notes, {"method": filter.method.id})
    notes += _differences(filter, start.changed(model={"R": student.start_R}).resolved_filters[0])
    if missing := [name for name in states if name not in found.series]:
        notes.append(f"it does not estimate {', '.join(missing)}")
    if filter.gating.gate and found.rejected.any():
        rejected = np.count_nonzero(found.rejected)
        notes.append(f"its gate rejects {rejected:,} rows, so its likelihood is not comparable")
    return Examined("marked", notes, _marks(found, states))


def _close(made: Columns, given: Columns) -> bool:
    return made.keys() == given.keys() and all(
        len(values) == len(given[name])
        and np.allclose(values, given[name], rtol=1e-9, atol=0, equal_nan=True)
        for name, values in made.items()
    )


def _filter(settings: Document, start: Experiment, truth: Sample) -> tuple[Filter, int]:
    """The first filter, and how many there are."""
    specs = settings.get("filters", [])
    first = {"filters": specs[:1]} if isinstance(specs, list) else {}
    own = Experiment.resolve(settings | first | {"schedule": start.document()["schedule"]})
    check_filters(own)
    filter, world = own.resolved_filters[0], truth.experiment.model
    for name in filter.spec.measurements:
        if name not in start.model.measurements:
            raise InputError("model.measurements", f"'{name}' was not handed out")
    for name in set(filter.spec.angles) - {*world.angles, *start.model.angles}:
        if name in (*world.states, *world.parameters):  # its error would wrap, and never exceed π
            raise InputError("model.angles", f"'{name}' is not an angle")
    if 2 * recorded_numbers(filter) * len(truth.timeline.t) > limits.STORED_NUMBERS:
        raise MemoryError
    return filter, len(specs)


def _differences(filter: Filter, handed: Filter) -> list[str]:
    """What a lecturer should know before comparing the numbers."""
    ours, theirs = (f.spec.model_dump(exclude={"true_x0"}) for f in (filter, handed))
    notes = []
    if ours == theirs and (filter.method, repr(filter.options)) == (
        handed.method,
        repr(handed.options),
    ):
        notes.append("the settings are as handed out")
    if filter.method.family is Family.SMOOTHER and handed.method.family is not Family.SMOOTHER:
        notes.append("it is a smoother, which also uses later measurements")
    if ours["measurements"].keys() != theirs["measurements"].keys():
        notes.append("it leaves out measurements, so its likelihood is not comparable")
    elif any(ours[key] != theirs[key] for key in EQUATIONS):
        notes.append("it has equations of its own")
    return notes


def _run(filter: Filter, truth: Sample) -> Outcome:
    with np.errstate(all="ignore"):  # a filter that has run away overflows
        return outcome(track(filter, truth), 0.0, truth, true_values(truth))


def _marks(found: Outcome, states: list[str]) -> Marks:
    scores = found.scores
    return {
        "method": found.track.filter.method.id,
        **{f"rmse_{name}": scores.rmse.get(name) for name in states},
        "nees": scores.nees.value,
        "nis": scores.nis.value,
        "log_likelihood": found.log_likelihood,
    }
