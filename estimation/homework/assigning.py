"""From one simulated experiment, a file for each student and the lecturer's key."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random, SystemRandom

import numpy as np
import tomli_w

from .. import limits
from ..analysis.scores import window
from ..checks import check_filters, shown_sample
from ..errors import InputError
from ..experiment import Experiment
from ..files import write_new
from ..layers import Document
from ..method import Family
from ..model.spec import matrix
from ..scenarios import scenarios
from ..tracks import track
from ..world import Sample, sample
from .disguise import public_model, starting_R
from .key import Columns, Key, Student, arrival_column, columns, digest
from .roster import file_names, one_line

_DRAWS = 20  # of a student's seed, until the truth stays finite
_TO_STUDENT = """\
# FilterLab homework for {name}
# Open this file in the dashboard, tune the filter, save the experiment and hand in the saved file.
# The first filter is the one that is marked. Leave `assignment` and the measurements as they are.

"""
_TO_LECTURER = "# The key to a FilterLab homework. It holds the answers: do not hand it out.\n\n"


@dataclass(frozen=True)
class Homework:
    key: Key
    files: dict[str, str]  # the text of each, by name
    notices: list[str]  # what to know before handing them out

    def write(self, folder: str | Path, key: str | Path) -> None:
        """Write everything or nothing, into a new or empty folder, with the key outside it."""
        folder, key = Path(folder), Path(key)
        check_places(folder, key)
        contents = {key: _TO_LECTURER + tomli_w.dumps(self.key.model_dump())}
        write_new(contents | {folder / name: text for name, text in self.files.items()}, key)


def check_places(folder: Path, key: Path) -> None:
    if key.resolve().is_relative_to(folder.resolve()):
        raise InputError("", f"the key {key} would be handed out; put it outside {folder}")
    if key.exists():
        raise InputError("", f"{key} is already there; choose another name for the key")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("", f"{folder} is already there; choose a new or empty folder")


def assign(
    experiment: Experiment,
    students: int | Sequence[str],
    *,
    vary: float = 1.0,
    chance: Random | None = None,
) -> Homework:
    """`students` is a count or their names. `vary` is the most by which a true variance is scaled.

    `chance` is for tests: whoever can repeat it can make the seeds.
    """
    names, chance = _names(students), chance or SystemRandom()
    if not 1 <= vary <= limits.VARIATION:
        raise InputError("--vary", f"must be from 1 to {limits.VARIATION:,}, not {vary:g}")
    if experiment.data is not None:
        raise InputError("data", "homework is simulated, so that it has a truth; remove [data]")
    if not experiment.schedule.steps:
        raise InputError("schedule.steps", "homework needs at least one measurement")
    check_filters(experiment.changed(filters=experiment.document().get("filters", [])[:1]))
    handout = _handout(experiment, chance)
    model, world = handout["model"], _with_reference(experiment)

    files: dict[str, str] = {}
    entries: list[Student] = []
    for name, file in zip(names, file_names(names), strict=True):
        drawn = _draw(world, vary, chance)
        table = columns(drawn, list(model["measurements"]))
        student = Student(
            name=name or f"Student {len(entries) + 1}",
            file=file,
            assignment=f"hw-{chance.getrandbits(64):016x}",
            seed=drawn.experiment.seed,
            Q=drawn.experiment.model.Q,
            R=drawn.experiment.model.R,
            start_R=starting_R(model, table, experiment.schedule.dt),
            digest=digest(table),
        )
        files[file] = _file(handout, student, table)
        entries.append(student)
    handout["model"] = model | {"R": entries[0].start_R}
    key = Key(homework_key=1, experiment=world.document(), handout=handout, students=entries)
    try:
        check_filters(key.start())
    except InputError as error:
        advice = "give the students' starting values under [assumed], or choose another filter"
        raise InputError("", f"without the true noise, {error.problem}; {advice}") from None
    return Homework(key, files, [*_failures(key), *_notices(experiment, model, vary)])


def _names(students: int | Sequence[str]) -> list[str]:
    count = students if isinstance(students, int) else len(students)
    if not 1 <= count <= limits.STUDENTS:
        raise InputError("", f"a class has from 1 to {limits.STUDENTS:,} students, not {count:,}")
    return [""] * count if isinstance(students, int) else [one_line(name) for name in students]


def _handout(experiment: Experiment, chance: Random) -> Document:
    """Built up from named keys, so that a key added to experiments later is not given away."""
    spec, schedule, view = experiment.filters[0], experiment.schedule, experiment.view
    sections = {
        "model": public_model(experiment, chance),
        "filters": [spec.model_dump(include={"method", "options"}, exclude_defaults=True)],
        "schedule": {"start": schedule.start or 0.0, "dt": schedule.dt}
        | ({"forecast": schedule.forecast} if schedule.forecast else {}),
        "scoring": experiment.scoring.model_dump(exclude_none=True),
        "view": {"plot": "innovations"}
        | view.model_dump(include={"plane", "stations"}, exclude_defaults=True),
    }
    return {key: section for key, section in sections.items() if section}


def _with_reference(experiment: Experiment) -> Experiment:
    """The world, and a filter that believes all of it and has the students' measurements."""
    world, first = experiment.model, experiment.resolved_filters[0]
    sections = {"model", "schedule", "scoring"}
    document = {key: value for key, value in experiment.document().items() if key in sections}
    seen = {
        name: text for name, text in world.measurements.items() if name in first.spec.measurements
    }
    own = {} if seen == world.measurements else {"measurements": seen}
    spec = {"method": first.method.id, "options": experiment.filters[0].options}
    # A cure is for a wrong model, and with the right one it would only set the mark too low.
    if first.method.family is not Family.CURE:
        try:
            found = Experiment.resolve(document | {"filters": [spec | own]})
            check_filters(found)
            return found
        except InputError:  # such as a bank over a parameter that the world does not have
            pass
    return Experiment.resolve(document | {"filters": [{"method": "ekf"} | own]})


def _draw(world: Experiment, vary: float, chance: Random) -> Sample:
    def varied(entries: list[float] | list[list[float]]) -> list[float] | list[list[float]]:
        factors = np.array([vary ** chance.uniform(-1, 1) for _ in entries])
        if isinstance(entries[0], list):  # correlations stay as they were
            factors = np.sqrt(np.outer(factors, factors))
        return (np.array(entries) * factors).tolist()

    for _ in range(_DRAWS):
        noise = {"Q": varied(world.model.Q), "R": varied(world.model.R)}
        own = world.changed(seed=chance.getrandbits(63), model=noise)
        drawn = shown_sample(own, limits.DASHBOARD_NUMBERS)
        window(drawn)
        if not drawn.blown_up:
            return drawn
    raise InputError("model", f"the truth blew up in {_DRAWS} runs in a row")


def _file(handout: Document, student: Student, table: Columns) -> str:
    model = handout["model"] | {"R": student.start_R}
    late = {name: arrival_column(name) for name in model["measurements"]}
    data = {"arrival": late} if set(late.values()) <= table.keys() else {}
    document = {"format": 1, "assignment": student.assignment} | handout
    text = tomli_w.dumps(document | {"model": model, "data": data | {"values": table}})
    if len(text) > limits.SUBMISSION_BYTES // 2:
        most = f"a student's file may have {limits.SUBMISSION_BYTES >> 21} MB"
        raise InputError("schedule.steps", f"{len(table['t']):,} steps are too many; {most}")
    return _TO_STUDENT.format(name=student.name) + text


def _failures(key: Key) -> list[str]:
    """A trial on the first student's measurements."""
    first = sample(key.world(key.students[0]))
    trials = {"as handed out": key.start(), "with the true settings": first.experiment}
    with np.errstate(all="ignore"):
        return [
            f"For the first student, the filter {which} fails at t = {stop.t:g}: {stop.reason}."
            for which, experiment in trials.items()
            for stop in track(experiment.resolved_filters[0], first).failures.values()
        ]


def _notices(experiment: Experiment, model: Document, vary: float) -> list[str]:
    world, found = experiment.model, []
    told = [n for n, v in model.get("parameters", {}).items() if v == world.parameters.get(n)]
    if told:
        found.append(
            f"The filter's equations need {', '.join(told)}, and it believes the true values, so "
            "students see them. To hide one, give it a wrong value under [assumed]."
        )
    published = [
        preset.document["model"]
        for scenario in scenarios().values()
        for preset in scenario.presets.values()
        if preset.document["model"]["states"] == world.states
    ]
    known = [
        key
        for key in ("Q", "R")
        if (vary == 1 or not matrix(getattr(world, key)).any())
        and any(np.array_equal(matrix(p[key]), matrix(getattr(world, key))) for p in published)
    ]
    if world.true_x0 != "draw" and any(p.get("true_x0") == world.true_x0 for p in published):
        known.append("true_x0")
    if known:
        found.append(
            f"A built-in scenario has the same {', '.join(known)}, and a student who recognises "
            "the equations can look there. Set your own under [model]; --vary also scales Q and R."
        )
    return found
