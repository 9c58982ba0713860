"""The `[view.covariance]` section: what the Covariance page shows."""

from typing import Annotated, Literal

from pydantic import Field

from .. import limits
from ..section import Real, Section

Factor = Annotated[Real, Field(ge=0, le=1e12)]


class CovarianceView(Section):
    plot: Literal["riccati", "observability", "sensitivity"] = "riccati"
    equation: Literal["discrete", "continuous"] | None = None  # by default, as the measurements
    scales: list[Factor] = Field(
        [0.01, 1.0, 100.0], min_length=1, max_length=limits.COVARIANCE_STARTS
    )
    window: int | None = Field(None, ge=0, le=limits.STEPS)  # by default, one that sees every state
    start: Literal["drawn", "fixed"] = "drawn"
