"""What a lesson's file holds."""

from typing import Any, Literal

from pydantic import Field, PrivateAttr

from .. import limits
from ..errors import InputError, under, unknown
from ..experiment import Experiment
from ..model.spec import ModelSpec
from ..options import declared
from ..section import Name, Real, Section
from .prose import Prose

PageName = Literal["run", "step", "density", "monte-carlo", "diagnose", "covariance", "tune"]


class Step(Section):
    title: Name
    page: PageName = "run"
    ask: Prose = ""  # with no question, the step opens revealed
    answer: Prose
    controls: list[str] = Field([], max_length=limits.LESSON_CONTROLS)
    experiment: dict[str, Any]


class Lesson(Section):
    title: Name
    summary: Prose = ""
    order: Real = 0
    steps: list[Step] = Field(min_length=1, max_length=limits.LESSON_STEPS)

    _experiments: dict[int, Experiment] = PrivateAttr({})

    def experiment(self, number: int) -> Experiment:
        """That of a step, counted from 1."""
        if number not in self._experiments:
            with under(f"steps.{number}"):
                self._experiments[number] = _resolved(self.steps[number - 1])
        return self._experiments[number]


def _resolved(step: Step) -> Experiment:
    with under("experiment"):
        experiment = Experiment.resolve(step.experiment)
        if experiment.data and experiment.data.upload is not None:
            raise InputError("data.upload", "a lesson holds its own data; give data.values")
    known = control_keys(experiment)
    for key in step.controls:
        if key not in known:
            raise InputError("controls", unknown("control", key, known))
    return experiment


def control_keys(experiment: Experiment) -> list[str]:
    """The keys of this experiment that a step may offer in the side panel."""

    def numbers(owner: str, spec: ModelSpec, *starts: str) -> list[str]:
        parameters = [f"parameters.{name}" for name in spec.parameters]
        return [f"{owner}.{key}" for key in ("Q", "R", *starts, *parameters)]

    fixed = [] if experiment.model.true_x0 == "draw" else ["true_x0"]
    keys = ["filters", "seed", "schedule.forecast"]
    keys += [] if experiment.data else ["schedule.dt", "schedule.steps"]
    keys += numbers("assumed", experiment.common, "P0", "x0")
    keys += numbers("model", experiment.model, *fixed)
    for number, filter in enumerate(experiment.resolved_filters, 1):
        keys += numbers(f"filters.{number}", filter.spec, "P0", "x0")
        keys += [f"filters.{number}.options.{o.name}" for o in declared(filter.method.options)]
    return keys
