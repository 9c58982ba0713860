"""When a run predicts and updates."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from . import limits
from .compiler import Array
from .data import Given
from .errors import InputError
from .model import Model, Row

_ON_GRID = 1e-6  # of a step: how far a time, as rounded in a file, may lie from a discrete step


@dataclass(frozen=True)
class Timeline:
    """One entry for each row of a run."""

    start: float
    t: Array
    gap: Array  # since the row before
    u: Array
    inputs: tuple[str, ...] = ()  # the names of u's columns

    @classmethod
    def regular(cls, start: float, dt: float, steps: int) -> Self:
        if steps > limits.STEPS:
            raise InputError("schedule.steps", f"a run may have {limits.STEPS:,} steps at most")
        t = _grid(start, dt, np.arange(1, steps + 1))
        if not (np.isfinite(t[-1]) and t[0] > start):
            raise InputError("schedule.dt", f"{dt:g} is too large, or too small beside the start")
        return cls(start, t, np.full(steps, dt), np.zeros((steps, 0)))

    @classmethod
    def of_data(cls, given: Given, start: float | None, dt: float, forecast: int) -> Self:
        start = float(given.t[0]) if start is None else start
        if given.t[0] < start:
            problem = f"row {given.lines[0]} is at {given.t[0]:g}, before the start at {start:g}"
            raise InputError("schedule.start", problem)
        t = np.append(given.t, _grid(given.t[-1], dt, np.arange(1, forecast + 1)))
        if not math.isfinite(float(t[-1]) - start):
            raise InputError("schedule", f"the time from {start:g} to {t[-1]:g} is too long")
        u = np.pad(given.u, ((0, forecast), (0, 0)), mode="edge")
        gap = np.diff(t, prepend=start)
        # A float holds seconds since 1970 to a quarter of a microsecond: the rest is round-off.
        return cls(start, t, gap.round(6) if start >= 1e9 and t[-1] < 2**32 else gap, u)

    def inputs_of(self, model: Model) -> Array:
        """The inputs that a model has, in its own order."""
        names = model.equations.text.inputs
        return self.u if names == self.inputs else self.u[:, [self.inputs.index(n) for n in names]]

    def rows(self, y: Array, sigma: Array | None = None) -> Row:
        """The rows for `scan`, given measurements with axes (run, row, component)."""
        return self._rows._replace(y=y, sigma=None if sigma is None else sigma[None])

    @cached_property
    def _rows(self) -> Row:
        since = np.append(self.start, self.t[:-1])
        held = np.concatenate([self.u[:1], self.u[:-1]])
        return Row(since[None], self.gap[None], self.t[None], held[None], self.u[None], self.t[:0])

    def by_steps(self, dt: float, lines: Array | None = None) -> tuple["Timeline", Array]:
        """For a discrete model: a row for every step of dt, and where our own rows are in it."""
        with np.errstate(over="ignore"):
            exact = (self.t - self.start) / dt
        index = np.rint(exact)
        if index[-1] > limits.STEPS:
            problem = (
                f"the data span {index[-1]:.3g} steps of {dt:g}; the limit is {limits.STEPS:,}"
            )
            raise InputError("schedule.dt", problem)
        slack = _ON_GRID + 4 * np.spacing(abs(self.t)) / dt
        for i in np.flatnonzero(abs(exact - index) > slack):
            row = f"row {lines[i]}: " if lines is not None else ""
            grid = f"{self.start:g} + k·{dt:g}, where a discrete model steps"
            raise InputError("data.time", f"{row}{self.t[i]:.12g} is not on the grid {grid}")
        steps = np.diff(index, prepend=0).astype(int)
        counts = np.maximum(steps, 1)
        own = np.cumsum(counts) - 1
        moves = np.repeat(steps > 0, counts)
        t, u = (
            _grid(self.start, dt, np.cumsum(moves)),
            np.repeat(self._rows.held[0], counts, axis=0),
        )
        t[own], u[own] = self.t, self.u
        return Timeline(self.start, t, dt * moves, u), own

    def divided(self, parts: int) -> "Timeline":
        """Each gap in equal parts."""
        gap = np.repeat(self.gap / parts, parts)
        t = np.repeat(self.t, parts) - gap * np.tile(np.arange(parts)[::-1], len(self.t))
        u = np.repeat(self._rows.held[0], parts, axis=0)
        u[parts - 1 :: parts] = self.u
        return Timeline(self.start, t, gap, u)


def spread(values: Array, own: Array) -> Array:
    """Values with axes (..., row, component) in the rows `own` of `by_steps`, and NaN between."""
    everywhere = np.full((*values.shape[:-2], own[-1] + 1, values.shape[-1]), np.nan)
    everywhere[..., own, :] = values
    return everywhere


def _grid(start: float, dt: float, k: Array) -> Array:
    """start + k·dt. Dividing by a whole rate gives 0.3, where 3 × 0.1 does not."""
    rate = np.rint(1 / dt)
    with np.errstate(over="ignore"):
        return np.asarray(start + (k / rate if rate and 1 / rate == dt else k * dt))
