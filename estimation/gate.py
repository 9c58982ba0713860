"""Gating: a row whose NIS is too large to believe is treated as if it had no measurement."""

from typing import Annotated, NamedTuple

import numpy as np

from .compiler import Array, Number, where
from .linalg import Vector
from .options import Option

LOCKED_AFTER = 5  # rejections in a row


class Gating(NamedTuple):
    """The option that every method has."""

    gate: Annotated[
        float,
        Option(
            "Rejects a row whose NIS is beyond this χ² probability, such as 0.999; 0 is no gate",
            0,
            1,
            slider=False,
        ),
    ] = 0.0

    def limits(self, measurements: int) -> Vector | None:
        """The largest NIS that passes, for 1, 2, … degrees of freedom."""
        if not self.gate:
            return None
        from scipy.special import chdtri

        return np.asarray(chdtri(np.arange(1, measurements + 1), 1 - self.gate))


def outside(limits: Vector, nis: Number, dof: Number) -> Number:
    limit = np.inf
    for fewer, candidate in enumerate(limits):
        limit = where(dof > fewer, candidate, limit)
    return nis > limit


class LockOut(NamedTuple):
    """Rows `first` to `last` hold `length` measurements, and the gate rejected them all."""

    first: int
    last: int
    length: int
    recovered: bool


def lock_out(rejected: Array, dof: Array) -> LockOut | None:
    """A long streak of rejections in one run: the one that it ends in, or else the longest."""
    rows = np.flatnonzero((rejected > 0) | (dof > 0))
    edges = np.flatnonzero(np.diff(rejected[rows] > 0, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    lengths = ends - starts
    if lengths.max(initial=0) < LOCKED_AFTER:
        return None
    for_good = ends[-1] == len(rows) and lengths[-1] >= LOCKED_AFTER
    i = -1 if for_good else lengths.argmax()
    return LockOut(int(rows[starts[i]]), int(rows[ends[i] - 1]), int(lengths[i]), not for_good)


def lock_out_words(label: str, locked: LockOut, t: Array) -> str:
    since, count = f"t = {t[locked.first]:.10g}", f"{locked.length:,} measurements"
    if locked.recovered:
        span = f"from {since} to {t[locked.last]:.10g}, rejecting {count} in a row"
    else:
        span = f"from {since} on, rejecting the last {count}"
    advice = "If they are sound, raise Q, R or P0, or widen the gate."
    return f"The gate locked {label} out {span}. {advice}"
