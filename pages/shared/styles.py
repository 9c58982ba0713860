"""Each filter's colour and line, the same on every page, and all colours in the dark theme."""

import re
from functools import lru_cache
from typing import NamedTuple

from estimation.catalogue import METHODS
from estimation.experiment import Filter

# Okabe and Ito's colour-blind-safe set without its yellow, and three of Paul Tol's; each with
# its shade in the dark theme. All have a contrast of 3 to 1 or more with the page.
_SHADES = {
    "#0072b2": "#3d9be9",
    "#d55e00": "#f57c33",
    "#009e73": "#1fc496",
    "#cc79a7": "#f0b0d4",
    "#882255": "#d4558f",
    "#279bd0": "#9adcff",
    "#c48700": "#f2c14e",
    "#8f8f2b": "#b5b84a",
    "#332288": "#a394f5",
}
_COLOURS = tuple(_SHADES)
_PALER = {0: 5, 4: 3}  # as thin lines and faint bands, these pairs of colours look alike
_DARK_PAPER, _DARK_INK = (22, 28, 36), (255, 255, 255)  # what white and black become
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
MEASURED = Style("#808a96")
REJECTED = Style("#b3261e")


@lru_cache(1024)
def in_the_dark(colour: str) -> str:
    """`#rrggbb` or `rgba(r,g,b,a)` in the dark theme: its own hue, with light and dark swapped."""
    if faint := re.fullmatch(r"rgba\((\d+), ?(\d+), ?(\d+), ?([\d.]+)\)", colour):
        solid = "#" + bytes(map(int, faint.groups()[:3])).hex()
        return Style(in_the_dark(solid)).faint(float(faint[4]))
    if colour in _SHADES or not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        return _SHADES.get(colour, colour)
    rgb = bytes.fromhex(colour[1:])
    swapped = [(255 + part - max(rgb) - min(rgb)) / 255 for part in rgb]
    ends = zip(swapped, _DARK_PAPER, _DARK_INK, strict=True)
    return "#" + bytes(round(low + share * (high - low)) for share, low, high in ends).hex()


def nth(i: int) -> Style:
    return Style(_COLOURS[i % len(_COLOURS)], _DASHES[(i + i // len(_COLOURS)) % len(_DASHES)])


def styles(filters: list[Filter]) -> list[Style]:
    """A method's own style, unless that colour or its like is in use: then the next free one."""
    order = list(dict.fromkeys([*_FIRST, *METHODS]))
    wanted = [order.index(filter.method.id) for filter in filters]
    chosen: list[int] = []
    for position, i in enumerate(wanted):
        taken = {j % len(_COLOURS) for j in chosen}
        if len(filters) <= len(_COLOURS) - len(_PALER):
            used = taken | {j % len(_COLOURS) for j in wanted}
            taken |= {pale for deep, pale in _PALER.items() if deep in used}
        if i % len(_COLOURS) in taken:
            taken |= {j % len(_COLOURS) for j in wanted[position:]}
            free = [j for j in range(len(_COLOURS)) if j not in taken]
            i = free[0] if free else len(_COLOURS) + position
        chosen.append(i)
    return [nth(i) for i in chosen]
