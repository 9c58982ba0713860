"""The `[view.diagnose]` and `[view.tune]` sections."""

from typing import Annotated, Literal

from pydantic import Field

from .. import limits
from ..section import Name, Real, Section

SettingName = Annotated[str, Field(max_length=120)]


class DiagnoseView(Section):
    measurement: Name | None = None  # by default, the one that fits worst


class SweepAxis(Section):
    setting: SettingName | None = None  # by default Q across and R up; "" for none
    low: Real | None = None
    high: Real | None = None


class TuneView(Section):
    score: Literal["likelihood", "rmse", "nees"] = "likelihood"
    state: Name | None = None  # whose RMSE is shown; by default the first
    across: SweepAxis = SweepAxis()
    up: SweepAxis = SweepAxis()
    runs: int = Field(8, ge=1, le=limits.DASHBOARD_SWEEP_RUNS)
    fit: Literal["none", "running", "shown"] = "none"
