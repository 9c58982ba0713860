"""The `[data]` section: given measurements in place of simulated ones."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from .compiler import Array
from .errors import InputError, under, unknown
from .files import read_text
from .model.spec import ModelSpec
from .section import Section
from .table import Table, inline_table, read_table


class Given(NamedTuple):
    """The rows of a table in order of time. Columns follow the model's names."""

    t: Array
    y: Array
    u: Array
    sigma: Array | None
    truth: Array | None  # NaN for a state that has no column
    lines: Array
    arrival: Array | None = None  # NaN for a measurement that is on time


def _arrival(value: Any) -> Any:
    names = value.values() if isinstance(value, dict) else [value]
    if not all(isinstance(name, str) for name in names):
        raise InputError("", "expected a column's name, or a table of them by measurement")
    return value


class DataSpec(Section):
    file: str | None = None
    values: dict[str, list[float]] | None = Field(None, min_length=1)
    time: str = "t"
    columns: dict[str, str] = {}
    truth: dict[str, str] = {}
    sigma: dict[str, str] = {}
    arrival: Annotated[str | dict[str, str], BeforeValidator(_arrival)] = {}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.values is None):
            raise InputError("", "give either file or values")
        return self

    def load(self, model: ModelSpec, folder: Path | None) -> Given:
        measurements, states = list(model.measurements), [*model.states, *model.estimate]
        arrival = self.arrival
        if isinstance(arrival, str):
            arrival = dict.fromkeys(measurements, arrival)
        for key, mapping, kind, known in (
            ("columns", self.columns, "measurement or input", measurements + model.inputs),
            ("truth", self.truth, "state", states),
            ("sigma", self.sigma, "measurement", measurements),
            ("arrival", arrival, "measurement", measurements),
        ):
            for name in mapping.keys() - set(known):
                raise InputError(key, unknown(kind, name, known))

        table = self._table(folder)
        with under("time"):
            t = table.numbers(self.time)
            _refuse(table, np.isnan(t), self.time, "the time is missing")
        if not len(t):
            raise InputError("", "the table has no rows")
        order = np.argsort(t, kind="stable")

        def columns(key: str, names: list[str], mapping: dict[str, str]) -> Array:
            values = np.full((len(t), len(names)), np.nan)
            for i, name in enumerate(names):
                if name in mapping:
                    with under(f"{key}.{name}"):
                        values[:, i] = table.numbers(mapping[name])
                        if key == "sigma":
                            _refuse(table, values[:, i] < 0, mapping[name], "σ is negative")
                        if key == "arrival":
                            early = "the measurement arrives before it is taken"
                            _refuse(table, values[:, i] < t, mapping[name], early)
            return values[order]

        named = {name: name for name in measurements + model.inputs} | self.columns
        u, lines = columns("columns", model.inputs, named), np.asarray(table.lines)[order]
        for i in np.flatnonzero(np.isnan(u[0])):
            place = f"row {lines[0]}, column '{named[model.inputs[i]]}'"
            raise InputError("", f"{place}: an input needs a value in the first row")
        return Given(
            t[order],
            columns("columns", measurements, named),
            _held(u),
            columns("sigma", measurements, self.sigma) if self.sigma else None,
            columns("truth", states, self.truth) if self.truth else None,
            lines,
            columns("arrival", measurements, arrival) if arrival else None,
        )

    def _table(self, folder: Path | None) -> Table:
        if self.values is not None:
            with under("values"):
                return inline_table(self.values)
        with under("file"):
            return read_table(read_text(Path(folder or "", self.file or "")))


def _refuse(table: Table, bad: Array, column: str, problem: str) -> None:
    for i in np.flatnonzero(bad):
        raise InputError("", f"row {table.lines[i]}, column '{column}': {problem}")


def _held(u: Array) -> Array:
    """An input keeps its value through empty cells."""
    latest = np.maximum.accumulate(np.where(np.isnan(u), 0, np.arange(len(u))[:, None]))
    return np.take_along_axis(u, latest, axis=0)
