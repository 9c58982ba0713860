"""The `[view.step]` and `[view.density]` sections."""

from typing import Annotated, Literal

from pydantic import Field

from ..section import Name, Real, Section


class StepView(Section):
    number: int = Field(1, ge=1)  # of the step; beyond the end, the last
    stage: Literal["predict", "update"] = "update"
    filter: int = Field(0, ge=0)  # its number; 0 for the first that applies
    states: list[Name] = Field([], max_length=2)  # one for densities, two for ellipses
    measurement: Name | None = None  # the one that is drawn and moved
    shift: Annotated[Real, Field(ge=-1e6, le=1e6)] = 0.0  # of that, in σ of its residual
    notation: Literal["modern", "jazwinski", "gelb"] = "modern"


class DensityView(Section):
    number: int = Field(0, ge=0)  # of the step that is sliced; 0 for the page's choice
    state: Name | None = None  # by default the first
    alone: bool = False  # ignore the measurements
    calculus: Literal["ito", "stratonovich"] = "ito"  # of the heat map and the paths
