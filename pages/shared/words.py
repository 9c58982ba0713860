"""Numbers and names, as the pages write them."""

import math
import re

from estimation.analysis.ellipse import share_inside
from estimation.model.spec import ModelSpec
from estimation.tracks import Track
from estimation.world import Failure

_BOX = 9  # the characters that a number's box shows


def short(value: float | None, digits: int = 3) -> str:
    """For reading: 0.0123, 1,234, 4.5e8."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    rounded = float(f"{value:.{digits}g}")
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(rounded) < 1e6 else exact(value, digits)
    return text.replace("-", "−")


def exact(value: float, digits: int = 12) -> str:
    """For a box that is read back: 0.0123, 1230, 4.5e8."""
    text = f"{value:.{digits}g}"
    if value and not 1e-3 <= abs(value) < 1e6:
        text = re.sub(r"\.?0*e", "e", f"{value:.{digits - 1}e}")
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)


def boxed(value: float) -> str:
    """For a narrow box, which may hide a number's last digits but must not hide its exponent."""
    texts = (exact(value, digits) for digits in range(12, 0, -1))
    return next(text for text in texts if "e" not in text or len(text) <= _BOX)


def duration(seconds: float) -> str:
    return f"{short(seconds * 1e3, 2)} ms" if seconds < 1 else f"{short(seconds, 2)} s"


def title(spec: ModelSpec, name: str) -> str:
    return spec.titles.get(name, "time" if name == "t" else name)


def with_unit(text: str, unit: str | None) -> str:
    return f"{text} ({unit})" if unit else text


def axis_title(spec: ModelSpec, name: str) -> str:
    return with_unit(title(spec, name), spec.units.get(name))


def variance_unit(spec: ModelSpec, key: str, name: str) -> str:
    """The unit of a diagonal entry of P0, Q or R."""
    unit, time = spec.units.get(name), spec.units.get("t", "s")
    if not unit:
        return ""
    squared = f"{unit}²" if unit.isalpha() else f"({unit})²"
    if key == "Q" and spec.time == "continuous":
        return f"{squared}/{time}"
    return f"{squared}·{time}" if key == "R" and spec.measurement_time == "continuous" else squared


def gain_title(measurement: str, above: str, below: str, per_time: str = "") -> str:
    """For an axis. `above` and `below` are the units of the state and of the measurement."""
    unit = "" if above == below else f"{above or 1} per {below}" if below else above
    if per_time:
        unit = f"{unit} per {per_time}" if unit else f"1/{per_time}"
    return f"gain from {measurement}" + (f"\n({unit})" if unit else "")


def ellipses_heading(sigmas: int) -> str:
    return f"{sigmas}σ ellipses, which hold {share_inside(sigmas):.0%} of a Gaussian"


def failed(track: Track) -> str:
    """Empty if the shown run went to its end."""
    failure = track.failures.get(0)
    return f"Failed at t = {short(failure.t, 6)}: {failure.reason}." if failure else ""


def blown_up(lost: Failure) -> str:
    return f"The true state blew up at t = {short(lost.t, 6)}: {lost.reason}."
