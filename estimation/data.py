"""The `[data]` section: given measurements in place of simulated ones."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from .compiler import Array
from .errors import InputError, under, unknown
from .files import read_bytes
from .layers import DATA_SOURCES, Document
from .model.spec import ModelSpec
from .table import Layout, Table, inline_table, read_table
from .table.clock import Clock
from .table.table import rows_in_words

# The dashboard adds the function that finds an upload's table by its hash.
UPLOAD_READERS: list[Callable[[str, Layout], Table]] = []
_IDLE_STEPS = 30  # of a discrete model between the closest dates, which suggest a wrong unit


class Given(NamedTuple):
    """The rows of a table in order of time. Columns follow the model's names."""

    t: Array
    y: Array
    u: Array
    sigma: Array | None
    truth: Array | None  # NaN for a state that has no column
    lines: Array
    arrival: Array | None = None  # NaN for a measurement that is on time
    notes: tuple[str, ...] = ()  # on what was left out, converted or put in order
    converted: bool = False  # t is not as the table writes it


def _arrival(value: Any) -> Any:
    names = value.values() if isinstance(value, dict) else [value]
    if not all(isinstance(name, str) for name in names):
        raise InputError("", "expected a column's name, or a table of them by measurement")
    return value


class DataSpec(Layout):
    file: str | None = None
    values: dict[str, list[float]] | None = Field(None, min_length=1)
    upload: str | None = Field(None, max_length=80)  # a hash; empty if the browser lacks the file
    name: str | None = Field(None, max_length=255)  # of the file that the data came from
    time: str = "t"  # empty if the rows are one step apart
    columns: dict[str, str] = {}  # empty for a measurement that was never taken
    truth: dict[str, str] = {}
    sigma: dict[str, str] = {}
    arrival: Annotated[str | dict[str, str], BeforeValidator(_arrival)] = {}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(getattr(self, key) is not None for key in DATA_SOURCES) != 1:
            raise InputError("", "give either file or values")
        return self

    def table(self, folder: Path | None) -> Table:
        layout = Layout.read(self.model_dump(include=set(Layout.model_fields)))
        if self.values is not None:
            with under("values"):
                return inline_table(self.values, layout)
        if self.file is not None:
            with _blamed_on("file"):
                return read_table(read_bytes(Path(folder or "", self.file)), layout)
        if not (self.upload and UPLOAD_READERS):
            problem = (
                f"a link does not carry uploaded data, so {self.name or 'the file'} is not here"
            )
            fix = "Choose that file on the Data page, or open a saved experiment, which holds them"
            raise InputError("upload", f"{problem}. {fix}")
        return UPLOAD_READERS[-1](self.upload, layout)

    def roles(self, model: ModelSpec) -> dict[str, dict[str, str]]:
        """For each key that maps names to columns, those that have one."""
        measurements, states = list(model.measurements), [*model.states, *model.estimate]
        arrival = self.arrival
        if isinstance(arrival, str):
            arrival = dict.fromkeys(measurements, arrival)
        found = {}
        named = {name: name for name in measurements + model.inputs} | self.columns
        for key, mapping, kind, known in (
            ("columns", named, "measurement or input", measurements + model.inputs),
            ("truth", self.truth, "state", states),
            ("sigma", self.sigma, "measurement", measurements),
            ("arrival", arrival, "measurement", measurements),
        ):
            for name in mapping.keys() - set(known):
                raise InputError(key, unknown(kind, name, known))
            found[key] = {name: mapping[name] for name in known if mapping.get(name)}
        return found

    def load(self, model: ModelSpec, folder: Path | None, dt: float = 1.0) -> Given:
        roles, table = self.roles(model), self.table(folder)
        with _blamed_on("time"):
            clock = Clock(table, self.time, model.units.get("t")) if self.time else None
        t = clock.t if clock else dt * np.arange(len(table.lines))

        def columns(key: str, names: list[str]) -> Array:
            values = np.full((len(t), len(names)), np.nan)
            for name, column in roles[key].items():
                if name in names:
                    with _blamed_on(f"{key}.{name}"):
                        values[:, names.index(name)] = _column(table, key, column, clock, t)
            return values

        measurements = list(model.measurements)
        y, u = columns("columns", measurements), columns("columns", model.inputs)
        order, notes = self._order(table, t, np.hstack([y, u]))
        lines = table.lines[order]
        for i in np.flatnonzero(np.isnan(u[order[0]])):
            name = model.inputs[i]
            place = f"row {lines[0]}, column '{roles['columns'].get(name)}'"
            problem = f"{place}: an input needs a value in the first row"
            known = name in roles["columns"]
            raise InputError(
                f"columns.{name}", problem if known else f"input {name} needs a column"
            )
        if clock and clock.dated and model.time == "discrete" and "t" not in model.units:
            _check_step(t[order], dt)
        empty = [
            name for name, values in zip(measurements, y.T, strict=True) if np.isnan(values).all()
        ]
        notes += [f"There are no values for {', '.join(empty)}."] if empty else []
        sigma, truth, arrival = (
            columns(key, names)[order] if roles[key] else None
            for key, names in (
                ("sigma", measurements),
                ("truth", [*model.states, *model.estimate]),
                ("arrival", measurements),
            )
        )
        remarks = (*table.notes, *(clock.notes if clock else ()), *notes)
        converted = not clock or clock.converts
        return Given(
            t[order], y[order], _held(u[order]), sigma, truth, lines, arrival, remarks, converted
        )

    def _order(self, table: Table, t: Array, values: Array) -> tuple[Array, list[str]]:
        """The rows that say anything, in order of time."""
        with _blamed_on("time"):
            untimed = np.isnan(t) & ~np.isnan(values).all(axis=1)
            table.refuse(self.time, untimed, "gives no time, though the row has values")
        timed = np.flatnonzero(~np.isnan(t))
        if not len(timed):
            raise InputError("", "the table has no rows")
        lines, gaps = table.lines[timed], np.diff(t[timed])
        order = timed[np.argsort(t[timed], kind="stable")]
        skipped = lines[:0] if self.time else _between(lines)
        found = {
            "No time and no values, not read": table.lines[np.isnan(t)],
            "Skipped, so no step passes; write NaN for a step with no value": skipped,
            "Earlier than the row above, so the table is sorted": lines[1:][gaps < 0],
            "A repeated time, so one more update": table.lines[order[1:]][np.diff(t[order]) == 0],
        }
        return order, [f"{what}: {rows_in_words(at)}." for what, at in found.items() if len(at)]

    def inlined(self, model: ModelSpec, folder: Path | None, dt: float) -> Document:
        """This section with the columns in use as `values`, which load as the very same numbers."""
        table = self.table(folder)
        if table.grid is None:
            values = dict(
                zip(table.names, (column.tolist() for column in table.cells), strict=True)
            )
            kept = self.model_dump(exclude_unset=True, exclude_none=True, exclude={"upload"})
            return kept | {"values": values}
        given, roles = self.load(model, folder, dt), self.roles(model)
        rows = table.lines.searchsorted(given.lines)
        used = [name for key in ("columns", "sigma", "truth") for name in roles[key].values()]
        columns = {name: table.numbers(name)[rows] for name in used}

        def add(name: str, times: Array) -> str:
            """Converted times need a name that no other column has."""
            while name in columns and not np.array_equal(columns[name], times, equal_nan=True):
                name += "'"
            columns[name] = times
            return name

        time = add("t" if given.converted else self.time, given.t)
        for i, name in enumerate(model.measurements):
            if name in roles["arrival"] and given.arrival is not None:
                roles["arrival"][name] = add(roles["arrival"][name], given.arrival[:, i])
        roles["columns"] = self.columns | roles["columns"]
        return {
            **({"name": self.name} if self.name else {}),
            "time": time,
            **{key: mapping for key, mapping in roles.items() if mapping},
            "values": {name: columns[name].tolist() for name in (time, *columns)},
        }


@contextmanager
def _blamed_on(key: str) -> Iterator[None]:
    """Errors are placed at `key`, unless they name the key of `[data]` that would settle them."""
    try:
        yield
    except InputError as error:
        raise InputError(error.key or key, error.problem) from None


def _column(table: Table, key: str, name: str, clock: Clock | None, t: Array) -> Array:
    values = clock.read(name) if clock and key == "arrival" else table.numbers(name)
    if key == "sigma":
        table.refuse(name, values < 0, "is negative, which σ cannot be")
    if key == "arrival":
        table.refuse(name, values < t, "means that the measurement arrives before it is taken")
    return values


def _between(lines: Array) -> Array:
    """The first of each run of lines that the reader left out between these."""
    return lines[:-1][np.diff(lines) > 1] + 1


def _check_step(t: Array, dt: float) -> None:
    gaps = np.diff(t)
    if (gaps > 0).any() and (closest := gaps[gaps > 0].min()) > _IDLE_STEPS * dt:
        problem = f"the dates are at least {closest:g} s apart, but the model steps every {dt:g} s"
        fix = f'set schedule.dt = {closest:g}, or give the model a unit, such as units.t = "d"'
        raise InputError("time", f"{problem}; {fix}")


def _held(u: Array) -> Array:
    """An input keeps its value through empty cells."""
    latest = np.maximum.accumulate(np.where(np.isnan(u), 0, np.arange(len(u))[:, None]))
    return np.take_along_axis(u, latest, axis=0)
