"""The filters that a figure draws, each named for any earlier one whose curves hide its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estimation.compiler import Array
from estimation.linalg import deviations
from estimation.result import Outcome

from ..shared.compute import Entry
from ..shared.styles import Style

Curves = dict[str, tuple[Array, Array]]  # by name: a value through time, and its σ
_ROUND_OFF, _TO_THE_EYE = 1e-4, 0.03  # in σ


class Drawn(NamedTuple):
    outcome: Outcome
    style: Style
    name: str  # its label, and which earlier curve it lies on

    @property
    def covered(self) -> bool:
        """Whether it lies on an earlier filter, whose band then stands for both."""
        return self.name != self.outcome.label


def estimates(outcome: Outcome) -> Curves:
    return {name: (series.estimate, series.sigma) for name, series in outcome.series.items()}


def residuals(outcome: Outcome) -> Curves:
    """A smoother has those of its forward pass, though its estimates differ."""
    details, names = outcome.track.record.details, outcome.track.filter.spec.measurements
    assert details
    sigma = deviations(details.S)
    return {name: (details.residual[..., i], sigma[..., i]) for i, name in enumerate(names)}


def drawn_filters(entries: list[Entry], plotted: Callable[[Outcome], Curves]) -> list[Drawn]:
    drawn: list[Drawn] = []
    earlier: dict[str, Curves] = {}
    for entry in entries:
        if outcome := entry.outcome:
            curves, name = plotted(outcome), outcome.label
            if not np.isnan(outcome.track.record.x).all():
                name += _coincidence(curves, earlier)
            drawn.append(Drawn(outcome, entry.style, name))
            earlier[outcome.label] = curves
    return drawn


def _coincidence(curves: Curves, earlier: dict[str, Curves]) -> str:
    for label, others in earlier.items():
        if (apart := _apart(curves, others)) <= _TO_THE_EYE:
            return f" ({'coincides with' if apart < _ROUND_OFF else 'almost on'} {label})"
    return ""


def _apart(ours: Curves, theirs: Curves) -> float:
    """The largest gap in σ, or the first that can be seen."""
    if ours.keys() != theirs.keys():
        return np.inf
    apart = 0.0
    for name, (value, sigma) in ours.items():
        other, other_sigma = theirs[name]
        if not np.array_equal(np.isnan(value), np.isnan(other)):
            return np.inf
        gap = np.maximum(abs(value - other), abs(sigma - other_sigma))
        apart = np.fmax.reduce(gap / (sigma + 1e-9 * abs(value)), axis=None, initial=apart)
        if apart > _TO_THE_EYE:
            break
    return apart
