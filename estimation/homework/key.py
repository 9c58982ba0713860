"""The lecturer's key: all that is needed to make each student's truth again."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from .. import limits
from ..errors import InputError
from ..experiment import Experiment, parse_toml
from ..files import read_text
from ..layers import merged
from ..model.spec import Covariance
from ..section import Section
from ..world import Sample

Columns = dict[str, list[float]]


class Student(Section):
    name: str
    file: str
    assignment: str  # in the student's file; drawn apart from the seed, so it tells nothing of it
    seed: int = Field(ge=0, lt=2**63)
    Q: Covariance  # the true ones
    R: Covariance
    start_R: list[float]  # as handed out
    digest: str  # of the measurements as handed out


class Key(Section):
    homework_key: Literal[1]
    experiment: dict[str, Any]  # the true world, and the reference filter
    handout: dict[str, Any]  # what the students' files have in common
    students: list[Student] = Field(min_length=1, max_length=limits.STUDENTS)

    def world(self, student: Student) -> Experiment:
        own = {"seed": student.seed, "model": {"Q": student.Q, "R": student.R}}
        return Experiment.resolve(merged(self.experiment, own))

    def start(self) -> Experiment:
        """The handout's model and filter, without data."""
        return Experiment.resolve(self.handout | {"schedule": self.experiment.get("schedule")})


def load_key(path: str | Path) -> Key:
    text = read_text(Path(path))
    try:
        document = parse_toml(text)
        if "homework_key" not in document:
            raise InputError("", "it was not written by `assign`")
        key = Key.read(document)
        Experiment.resolve(key.experiment)  # a student's values are laid over it unchecked
        world, start = key.world(key.students[0]), key.start()
        if not (world.filters and start.filters):
            raise InputError("filters", "the reference and the handout must each have one")
        if not start.model.measurements.keys() <= world.model.measurements.keys():
            raise InputError("handout", "it has a measurement that the experiment lacks")
    except InputError as error:
        raise InputError("", f"{path} is not a usable key: {error}") from None
    return key


def arrival_column(name: str) -> str:
    return f"{name} arrives"


def columns(sample: Sample, names: list[str]) -> Columns:
    """These measurements with their times, and when each arrives if some are late."""
    steps, every = sample.experiment.schedule.steps, list(sample.experiment.model.measurements)
    table = {"t": sample.timeline.t} | {name: sample.y[0, :, every.index(name)] for name in names}
    if sample.arrival is not None:
        table |= {arrival_column(name): sample.arrival[0, :, every.index(name)] for name in names}
    return {name: values[:steps].tolist() for name, values in table.items()}


def digest(table: Columns) -> str:
    """The same for any order of the columns, and for 2 and 2.0, or 0 and −0."""
    found = hashlib.sha256()
    for name in sorted(table):
        values = np.array(table[name], dtype="<f8")
        found.update(name.encode() + np.where(np.isnan(values), np.inf, values + 0.0).tobytes())
    return found.hexdigest()[:32]
