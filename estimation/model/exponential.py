"""The exact transition of linear time-invariant dynamics, by scaling and squaring.

It is carried as Φ − I, so that squaring does not lose a slow mode beside a fast one.
"""

from typing import NamedTuple

from ..compiler import Number, finite, require, while_loop
from ..linalg import Matrix, Vector, identity, transformed

_TERMS = 60  # with ‖F h‖ ≤ ½ the series is exact to round-off long before this


class Change(NamedTuple):
    shift: Vector  # x′ − x
    E: Matrix  # Φ − I
    Q: Matrix  # ∫ Φ N Φᵀ dt


def exponential(rate: Vector, F: Matrix, N: Matrix, gap: Number) -> Change:
    """Across `gap`, for dx = (rate + F δx) dt plus white noise of spectral density N."""
    norm = abs(F).sum()
    require(finite(norm * gap), "the dynamics are not finite")
    h = while_loop(lambda h: norm * h > 0.5, lambda h: h / 2, gap)

    Series = tuple[Change, Change, Number, Number]

    def add_term(carry: Series) -> Series:
        total, term, k, _ = carry
        step = F * (h / k)
        FQ = step @ term.Q
        term = Change(step @ term.shift, step @ term.E, FQ + FQ.T)
        new = Change(*(a + b for a, b in zip(total, term, strict=True)))
        changed = sum(abs(a - b).sum() for a, b in zip(new, total, strict=True))
        return new, term, k + 1.0, changed

    first = Change(rate * h, F * h, N * h)
    change = while_loop(lambda c: (c[3] > 0) & (c[2] < _TERMS), add_term, (first, first, 2.0, h))[0]

    def double(carry: tuple[Change, Number]) -> tuple[Change, Number]:
        (shift, E, Q), h = carry
        Phi = identity(len(E)) + E
        return Change(shift + Phi @ shift, E + E + E @ E, transformed(Phi, Q) + Q), 2 * h

    return while_loop(lambda carry: carry[1] < gap, double, (change, h))[0]
