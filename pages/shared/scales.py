"""How a slider's position maps to a value."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Linear:
    low: float
    high: float
    whole: bool = False

    @property
    def track(self) -> tuple[float, float, float]:
        """The slider's ends and step."""
        return (self.low, self.high, 1) if self.whole else (0, 200, 1)

    def position(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        return value if self.whole else round(200 * (value - self.low) / (self.high - self.low))

    def value(self, position: float) -> float:
        if self.whole:
            return position
        step = (self.high - self.low) / 200
        return round(self.low + position * step, 1 - math.floor(math.log10(step)))


@dataclass(frozen=True)
class Log:
    """From `centre` × 10^low to `centre` × 10^high. With `zero`, one more notch is zero."""

    centre: float
    low: float = -4
    high: float = 4
    zero: bool = True

    @property
    def track(self) -> tuple[float, float, float]:
        return math.ceil(self.low * _NOTCHES) - self.zero, math.floor(self.high * _NOTCHES), 1

    def position(self, value: float) -> float:
        first, last, _ = self.track
        if not value / self.centre > 0:
            return first
        notch = _NOTCHES * (math.log10(abs(value)) - math.log10(abs(self.centre)))
        return round(min(max(notch, first + self.zero), last))

    def value(self, position: float) -> float:
        first, last, _ = self.track
        if self.zero and position <= first:
            return 0.0
        value = self.centre * 10 ** (min(position, last) / _NOTCHES)
        return float(f"{value:.3g}") if position else self.centre


_NOTCHES = 20  # in a decade
Scale = Linear | Log


def between(low: float, high: float, *, log: bool, whole: bool) -> Scale:
    if not log:
        return Linear(low, high, whole)
    return Log(1.0, math.log10(low or (1 if whole else high * 1e-12)), math.log10(high), low == 0)


def around(value: float, spread: float) -> Scale:
    """A few spreads to each side."""
    reach = float(f"{5 * spread or abs(value) or 1:.1g}")
    return (
        Linear(value - reach, value + reach) if value + reach / 200 != value else Log(value, -1, 1)
    )
