"""Each filter's colour and line, the same on every page."""

from typing import NamedTuple

from estimation.catalogue import METHODS
from estimation.experiment import Filter

# Okabe and Ito's colour-blind-safe set without its yellow, and three of Paul Tol's.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#882255"),
    *("#56b4e9", "#e69f00", "#999933", "#332288"),
)
_DASHES = ("solid", "7px,3px", "3px,2px", "9px,2px,2px,2px")
# The methods most often seen together get their own colours; the rest follow in turn.
_FIRST = ("ekf", "lkf", "ukf", "second-order", "kf", "rts", "ifs", "iekf", "exact")


class Style(NamedTuple):
    colour: str
    dash: str = "solid"

    def faint(self, opacity: float) -> str:
        red, green, blue = bytes.fromhex(self.colour[1:])
        return f"rgba({red},{green},{blue},{opacity})"


TRUTH = Style("#444b54")
MEASURED = Style("#8a94a0")
REJECTED = Style("#b3261e")


def nth(i: int) -> Style:
    return Style(_COLOURS[i % len(_COLOURS)], _DASHES[(i + i // len(_COLOURS)) % len(_DASHES)])


def styles(filters: list[Filter]) -> list[Style]:
    """A method's own style, unless an earlier filter has that colour: then the next free one."""
    order = list(dict.fromkeys([*_FIRST, *METHODS]))
    wanted = [order.index(filter.method.id) for filter in filters]
    chosen: list[int] = []
    for position, i in enumerate(wanted):
        taken = {j % len(_COLOURS) for j in chosen}
        if i % len(_COLOURS) in taken:
            taken |= {j % len(_COLOURS) for j in wanted[position:]}
            free = [j for j in range(len(_COLOURS)) if j not in taken]
            i = free[0] if free else len(_COLOURS) + position
        chosen.append(i)
    return [nth(i) for i in chosen]
