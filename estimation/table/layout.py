"""The keys of `[data]` that say how a file is written. Each settles what the file leaves open."""

from typing import Literal

from pydantic import Field

from .. import limits
from ..section import Real, Section


class Layout(Section):
    sheet: str | None = None
    separator: Literal[",", ";", "tab", "|", "space"] | None = None
    header: int | None = Field(None, ge=0)  # the row with the names; 0 if there is none
    last_row: int | None = Field(None, ge=1)
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = None
    missing: list[Real] = Field([], max_length=limits.MISSING_MARKS)  # these mean "no value"
