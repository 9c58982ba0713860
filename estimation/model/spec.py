"""The `[model]` section of an experiment: its keys, their checks, and the `Model` they describe."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from .. import limits
from ..errors import InputError, unknown
from ..linalg import Matrix, Vector
from ..section import Name, Pair, Real, Section
from .equations import Text, equations
from .integrate import TOLERANCE
from .model import Model
from .noise_checks import ROUND_OFF, check_colour, check_correlation


def _number_as_text(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


def _covariance_entries(value: Any) -> Any:
    """One clear message, where pydantic would give one for each form that it tried."""
    rows: list[Any] = value if isinstance(value, list) else [None]
    if not all(isinstance(row, list) for row in rows):
        rows = [rows]
    for entry in (entry for row in rows for entry in row):
        if type(entry) not in (int, float) or not abs(entry) < 1e300:
            raise InputError(
                "", "expected a list of finite variances, or a list of rows of numbers"
            )
    return value


def _delay(value: Any) -> Any:
    ends = value if isinstance(value, list) else [value, value]
    numbers = len(ends) == 2 and all(type(end) in (int, float) for end in ends)
    if not (numbers and 0 <= ends[0] <= ends[1] < 1e300):
        raise InputError("", "expected a time of 0 or more, or a range [shortest, longest]")
    return value


Expression = Annotated[str, BeforeValidator(_number_as_text)]
Covariance = Annotated[list[float] | list[list[float]], BeforeValidator(_covariance_entries)]


class SensorSpec(Section):
    """When one measurement is taken, when it arrives, and how its noise behaves."""

    every: int = Field(1, ge=1, le=limits.STEPS)
    outages: list[Pair] = []
    visible: str | None = None
    noise: Expression | None = None
    correlation: dict[Name, Annotated[Real, Field(ge=-1, le=1)]] = {}  # by component of Q
    correlation_time: Annotated[Real, Field(ge=0)] | None = None
    delay: Annotated[float | list[float], BeforeValidator(_delay)] | None = None


_PLAIN_SENSOR = SensorSpec.read({})


class ModelSpec(Section):
    time: Literal["continuous", "discrete"]
    measurement_time: Literal["discrete", "continuous"] = "discrete"
    states: list[Name] = Field(min_length=1, max_length=limits.STATES)
    definitions: dict[Name, Expression] = Field({}, max_length=limits.DEFINITIONS)
    dynamics: list[Expression]
    measurements: dict[Name, Expression] = Field(min_length=1, max_length=limits.MEASUREMENTS)
    outputs: dict[Name, Expression] = Field({}, max_length=limits.STATES)
    parameters: dict[Name, Real] = Field({}, max_length=limits.PARAMETERS)
    estimate: dict[Name, Annotated[Real, Field(ge=0)]] = Field({}, max_length=limits.STATES)
    inputs: list[Name] = Field([], max_length=limits.MEASUREMENTS)
    angles: list[Name] = []
    x0: list[Real]
    P0: Covariance
    G: list[Annotated[list[Expression], Field(min_length=1, max_length=limits.STATES)]] = []
    Q: Covariance
    R: Covariance
    sensors: dict[Name, SensorSpec] = {}
    correlated_step: Literal["before", "after"] = "before"
    tolerance: Annotated[Real, Field(ge=1e-13, le=TOLERANCE)] = TOLERANCE
    units: dict[Name, Name] = {}
    titles: dict[Name, Name] = {}

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for key in ("dynamics", "x0", "G") if self.G else ("dynamics", "x0"):
            check_length(key, getattr(self, key), self.states)
        if len({len(row) for row in self.G}) > 1:
            raise InputError("G", "its rows must have the same length")
        for key in ("P0", "Q", "R"):
            check_covariance(key, getattr(self, key), self.components(key))
        for key, kind, known in (
            ("angles", "name", [*self.states, *self.estimate, *self.measurements, *self.outputs]),
            ("sensors", "measurement", self.measurements),
            ("estimate", "parameter", self.parameters),
        ):
            for name in getattr(self, key):
                if name not in known:
                    raise InputError(key, unknown(kind, name, known))
        for name in set(self.outputs) & {*self.states, *self.estimate}:
            raise InputError("outputs", f"'{name}' is already a state")
        self._check_noise()
        equations(self.text())
        return self

    def _check_noise(self) -> None:
        sources = self.components("Q")
        for name, sensor in self.sensors.items():
            for source in sensor.correlation:
                if source not in sources:
                    problem = unknown("component of Q", source, sources)
                    raise InputError(f"sensors.{name}.correlation", problem)
            if sensor.correlation_time and self.measurement_time == "continuous":
                problem = "needs discrete measurements; for continuous ones R is a white density"
                raise InputError(f"sensors.{name}.correlation_time", problem)
        if self.correlated_step == "after" and self.time == "continuous":
            raise InputError("correlated_step", '"after" needs time = "discrete"')
        correlation, times = self._correlation(), self._correlation_times()
        if correlation is not None:
            check_correlation(correlation, matrix(self.Q), matrix(self.R))
        if times is not None:
            check_colour(times, matrix(self.R), list(self.measurements))
            if correlation is not None and correlation.any() and times.any():
                raise InputError("sensors", "give correlation or correlation_time, but not both")

    def every_sensor(self) -> list[SensorSpec]:
        """One for each measurement, in order."""
        return [self.sensors.get(name, _PLAIN_SENSOR) for name in self.measurements]

    def _correlation(self) -> Matrix | None:
        given = [sensor.correlation for sensor in self.every_sensor()]
        if not any(given):
            return None
        return np.array([[of.get(w, 0.0) for of in given] for w in self.components("Q")])

    def _correlation_times(self) -> Vector | None:
        times = [sensor.correlation_time for sensor in self.every_sensor()]
        return None if set(times) == {None} else np.array([time or 0.0 for time in times])

    def check_new_parameters(self, inherited: Collection[str]) -> None:
        """An added parameter that no equation uses is a slip, which would silently do nothing."""
        used = {*inherited, *self.estimate, *equations(self.text()).names_used}
        for name in self.parameters:
            if name not in used:
                raise InputError("parameters", unknown("parameter", name, inherited))

    def components(self, key: str) -> list[str]:
        """What the rows of x0, P0, Q or R stand for."""
        if key == "Q" and self.G:
            return [f"w{i + 1}" for i in range(len(self.G[0]))]
        return list(self.measurements) if key == "R" else self.states

    def text(self) -> Text:
        """Estimated parameters join the states here, as constants that no noise drives."""
        continuous, added = self.time == "continuous", tuple(self.estimate)
        G = [*self.G, *[["0"] * len(self.G[0]) for _ in added]] if self.G else []
        return Text(
            continuous,
            self.measurement_time == "continuous",
            (*self.states, *added),
            tuple(name for name in self.parameters if name not in added),
            tuple(self.inputs),
            tuple(self.angles),
            tuple(self.definitions.items()),
            (*self.dynamics, *["0" if continuous else name for name in added]),
            tuple(self.measurements.items()),
            tuple(self.outputs.items()),
            tuple(map(tuple, G)) or None,
            tuple((name, s.noise) for name, s in self.sensors.items() if s.noise),
            tuple((name, s.visible) for name, s in self.sensors.items() if s.visible),
        )

    def build(self, dt: float) -> Model:
        text, added = self.text(), len(self.estimate)
        P0, Q = matrix(self.P0), matrix(self.Q)
        if added:
            P0, Q = np.pad(P0, (0, added)), np.pad(Q, (0, added * (not self.G)))
            P0 += np.diag([0.0] * len(self.states) + list(self.estimate.values()))
        correlation = self._correlation()
        if correlation is not None:
            correlation = np.pad(correlation, ((0, len(Q) - len(correlation)), (0, 0)))
        return Model(
            equations(text),
            np.array([self.parameters[name] for name in text.parameters]),
            np.array(self.x0 + [self.parameters[name] for name in self.estimate]),
            P0,
            Q,
            matrix(self.R),
            dt,
            correlation=correlation,
            correlated_step=self.correlated_step,
            correlation_time=self._correlation_times(),
            tolerance=self.tolerance,
        )


def _start(value: Any) -> Any:
    if value != "draw" and not isinstance(value, list):
        raise InputError("", 'expected "draw", or a list with a number for each state')
    return value


class WorldSpec(ModelSpec):
    """The model that makes the truth and the measurements."""

    true_x0: Annotated[list[Real] | Literal["draw"], BeforeValidator(_start)] = "draw"

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if self.true_x0 != "draw":
            check_length("true_x0", self.true_x0, self.states)
        return self


def check_length(key: str, values: list[Any], names: list[str]) -> None:
    if len(values) != len(names):
        expected = f"{len(names)} (for {', '.join(names)})"
        raise InputError(key, f"has {len(values)} entries; expected {expected}")


def matrix(entries: list[Any]) -> Matrix:
    """A list is a diagonal; a list of lists is the whole matrix."""
    values = np.array(entries, dtype=float)
    return np.diag(values) if values.ndim == 1 else (values + values.T) / 2


def check_covariance(key: str, entries: list[Any], names: list[str]) -> None:
    check_length(key, entries, names)
    full = isinstance(entries[0], list)
    if full and any(len(row) != len(names) for row in entries):
        raise InputError(key, f"every row must have {len(names)} entries")
    A = np.array(entries) if full else np.diag(entries)
    for name, variance in zip(names, A.diagonal(), strict=True):
        if variance < 0:
            raise InputError(key, f"the variance of {name} is {variance:g}; it cannot be negative")
    if not full:
        return
    # Judged on the correlations, so that the verdict does not depend on units.
    scale = np.outer(np.sqrt(A.diagonal()), np.sqrt(A.diagonal()))
    for i, j in np.argwhere(abs(A - A.T) > ROUND_OFF * scale):
        pair = (
            f"({names[i]}, {names[j]}) is {A[i, j]:g} but ({names[j]}, {names[i]}) is {A[j, i]:g}"
        )
        raise InputError(key, f"is not symmetric: {pair}")
    for i, j in np.argwhere(abs(A) > (1 + ROUND_OFF) * scale):
        why = f"{names[i]} and {names[j]} would have a correlation beyond ±1"
        raise InputError(key, f"is not positive semi-definite: {why}")
    if np.linalg.eigvalsh(A / np.where(scale > 0, scale, 1))[0] < -ROUND_OFF:
        why = "some combination of its components would have a negative variance"
        raise InputError(key, f"is not positive semi-definite: {why}")
