"""The `[view]` section: how the dashboard shows an experiment. It changes no result."""

from typing import Any, Literal

from pydantic import Field

from .. import limits
from ..section import Name, Pair, Section
from .covariance import CovarianceView
from .editor import Editor, Typed
from .study import StudyView
from .teaching import DensityView, StepView
from .tuning import DiagnoseView, TuneView

Plot = Literal[
    "error", "states", "normalised", "innovations", "gain", "ratio", "plane", "covariance", "method"
]


class View(Section):
    plot: Plot = "error"
    sigmas: int = Field(1, ge=1, le=3)
    range: Literal["converged", "all", "symlog"] = "converged"
    states: list[Name] = Field([], max_length=limits.PLOTTED_STATES)  # by default the first few
    plane: list[Name] = Field([], max_length=2)  # the two states of the path
    tuning: int = Field(0, ge=0)  # the number of the filter that the sliders apply to; 0 for all
    stations: dict[Name, Pair] = Field({}, max_length=limits.STATIONS)  # marked in that plane
    study: StudyView = StudyView()
    editor: Editor = Editor()
    typed: Typed = Typed()
    played: int = Field(0, ge=0)  # how many steps the Run page shows; 0 for all
    pinned: dict[str, Any] = {}  # an experiment's keys; its curves are drawn faintly
    step: StepView = StepView()
    density: DensityView = DensityView()
    covariance: CovarianceView = CovarianceView()
    diagnose: DiagnoseView = DiagnoseView()
    tune: TuneView = TuneView()
