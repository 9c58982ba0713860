"""A table's columns of times, in the model's unit of time."""

import re

import numpy as np

from ..compiler import Array
from ..errors import InputError
from .table import Table
from .times import NANOSECONDS, is_stamp, time_unit

# Seconds since 1970 for the years 2001 to 2096, and that count in finer units.
_EPOCH = (1e9, 4e9)
_FINER = ("ms", "us", "ns")
_SERIAL = (25_569, 73_050)  # 1970 to 2099, as spreadsheets count days
_RUN_TOGETHER = (1900_01_01, 2099_12_31)
_DATE_NAME = re.compile("dat[eua]|day|when|stamp|fecha", re.IGNORECASE)


class Clock:
    """Dates count from the earliest in the time column. Numbers keep their own zero."""

    def __init__(self, table: Table, column: str, model_unit: str | None) -> None:
        self.table, self.model_unit = table, model_unit
        self.unit = time_unit(model_unit or "s")
        self.dated = table.kind(column) == "dates"
        self.notes: list[str] = []
        self.converts = self.dated
        if self.dated:
            instants = table.instants(column)
            self._kind = instants.kind
            self._zero = min(tick for tick in instants.ticks if tick is not None)
            first = table.column(column)[instants.ticks.index(self._zero)].strip()
            self.notes.append(f"Time is counted in {model_unit or 's'} from {first}.")
            self.t = self._since_zero(instants.ticks)
            return
        self._own = table.time_unit(column)
        if self._own is None and table.grid:
            self._refuse_coded_dates(column)
        # A model that names no unit takes the file's, unless the key asks for seconds.
        asked = table.layout.time_unit or (model_unit and self.unit) or self._fine_epoch(column)
        self.converts = bool(asked) and self._own not in (None, self.unit)
        if self.converts:
            self.notes.append(f"Time is converted from {self._own} to {model_unit or 's'}.")
        self.t = self.read(column)

    def read(self, column: str) -> Array:
        """Another column of times, on the same clock."""
        if self.dated:
            ticks, kind = self.table.instants(column)
            if kind not in ("", self._kind):
                raise InputError("", f"column '{column}' has a {kind}, and the time a {self._kind}")
            return self._since_zero(ticks)
        values = self.table.numbers(column)
        if not (self.converts and self._own):
            return values
        theirs, ours = NANOSECONDS[self._own], self._nanoseconds()
        # One exact operation, so that 40 ms is the float 0.04.
        return values / (ours / theirs) if ours > theirs else values * (theirs / ours)

    def _since_zero(self, ticks: list[int | None]) -> Array:
        size = self._nanoseconds()
        return np.array([np.nan if tick is None else (tick - self._zero) / size for tick in ticks])

    def _nanoseconds(self) -> int:
        if self.unit is None:
            known = f"make it one of {', '.join(NANOSECONDS)}"
            raise InputError("", f"times cannot be put in the model's '{self.model_unit}'; {known}")
        return NANOSECONDS[self.unit]

    def _fine_epoch(self, column: str) -> str | None:
        values = self.table.numbers(column)
        values = values[~np.isnan(values)]
        seconds = {unit: values * (NANOSECONDS[unit] / 1e9) for unit in _FINER}
        return next((unit for unit in _FINER if _within(seconds[unit], _EPOCH)), None)

    def _refuse_coded_dates(self, column: str) -> None:
        """Numbers that are probably dates would give gaps of the wrong size."""
        values = self.table.numbers(column)
        there = ~np.isnan(values)
        values, otherwise = values[there], "or else give its true unit as time_unit"
        if (unit := self._fine_epoch(column)) and unit != self.unit:
            problem = f'looks like {unit} since 1970; set time_unit = "{unit}", {otherwise}'
        elif _DATE_NAME.search(column) and self.unit != "d" and _within(values, _SERIAL):
            problem = f'looks like a spreadsheet\'s day number; set time_unit = "d", {otherwise}'
        elif _within(values, _RUN_TOGETHER) and all(is_stamp(f"{v:.10g}T00:00") for v in values):
            problem = f"looks like a date; write it like 2024-03-01, {otherwise}"
        else:
            return
        self.table.refuse(column, there, problem, "time_unit")


def _within(values: Array, bounds: tuple[float, float]) -> bool:
    return len(values) > 0 and bounds[0] <= values.min() and values.max() <= bounds[1]
