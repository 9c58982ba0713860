"""The four panels of the Diagnose page. Grey is where 95% of a right filter's points fall."""

from typing import NamedTuple

import numpy as np

from estimation.analysis.innovations import Channel, Diagnosis, normal_quantiles
from estimation.analysis.profile import Z_95
from estimation.analysis.verdict import Verdict
from estimation.model.spec import ModelSpec

from ..shared.styles import MEASURED, Style
from ..shared.words import axis_title, short, title
from . import ranges
from .panel import Panel, Trace
from .sheet import Sheet

_GREY = 0.16
_DOTS = 260  # more are thinned to their extremes, which as dots would leave the middle empty
_QUANTILES = 120  # drawn, at most, besides those in the tails


class Tested(NamedTuple):
    label: str
    style: Style
    diagnosis: Diagnosis
    channel: Channel | None
    verdict: Verdict


def draw(sheet: Sheet, spec: ModelSpec, name: str, tested: list[Tested]) -> None:
    time, what = axis_title(spec, "t"), title(spec, name)
    having = [(one, one.channel) for one in tested if one.channel]
    sizes = [ranges.settled(channel.z, 0.98) for _, channel in having]
    reach = max([4.0, 1.2 * min(sizes, default=0), *[1.2 * s for s in sizes if s < 12]])
    bounds = [-reach, reach]
    heading = f"Innovations of {what}"
    _over_time(sheet.add("innovation / σ", time, y_range=bounds, heading=heading), having)
    _running(sheet.add("NIS / expected", time, scale="log"), tested)
    _whiteness(
        sheet.add("autocorrelation", "lag (measurements)", heading="Are they white?"), having
    )
    across, heading = "Gaussian quantile", "Are they Gaussian? (Q-Q plot)"
    _quantiles(sheet.add("innovation / σ", across, y_range=bounds, heading=heading), having)


def _over_time(panel: Panel, having: list[tuple[Tested, Channel]]) -> None:
    if span := ranges.extent(channel.t for _, channel in having):
        panel.band(np.array(span), np.full(2, -Z_95), np.full(2, Z_95), MEASURED, _GREY)
    for one, channel in having:
        if len(channel.t) <= _DOTS:
            panel.dots(channel.t, channel.z, one.style, one.label, size=_size(channel))
        else:
            # The legend takes the NIS's line, which is in the filter's own style.
            solid = one.style._replace(dash="solid")
            panel.line(channel.t, channel.z, solid, one.label, width=0.7, showlegend=False)


def _size(channel: Channel) -> float:
    """Of its dots: a few small ones would be lost on a projector."""
    return 7 if len(channel.z) <= 40 else 4.5


def _running(panel: Panel, tested: list[Tested]) -> None:
    updated = [one for one in tested if len(one.diagnosis.t)]
    longest = max(updated, key=lambda one: len(one.diagnosis.t), default=None)
    rows = min(max(len(longest.diagnosis.t) // 10, 5), 50) if longest else 5
    panel.heading = f"Is S their size? NIS over the last {rows} updates"
    for one in updated:
        ratio, low, high = one.diagnosis.running(rows)
        if one is longest:
            panel.band(one.diagnosis.t, low, high, MEASURED, _GREY)
        panel.line(one.diagnosis.t, ratio, one.style, one.label)
    for one in tested:
        if (onset := one.verdict.onset) is not None:
            panel.mark(onset, one.style, f"from t = {short(onset, 5)}")
        elif failure := one.diagnosis.failure:
            panel.mark(failure.t, one.style, "failed")
    lines = [curve.ys[0][rows // 2 :] for curve in panel.curves if curve.name]
    least, most = ranges.extent(lines) or (1, 1)
    panel.y_range = [float(np.clip(least / 1.5, 1e-4, 0.2)), float(np.clip(most * 2, 5, 1e3))]


def _whiteness(panel: Panel, having: list[tuple[Tested, Channel]]) -> None:
    found = [(one, channel) for one, channel in having if len(channel.correlations)]
    if not found:
        panel.heading += " Too few to say"
        panel.x_range = [0, 10]
        return
    widest = min((channel for _, channel in found), key=lambda channel: len(channel.z))
    lags = max(len(channel.correlations) for _, channel in found)
    limit = np.full(2, Z_95 / np.sqrt(len(widest.z)))
    panel.band(np.array([0.5, lags + 0.5]), -limit, limit, MEASURED, _GREY)
    for one, channel in found:
        rho, marker = channel.correlations, {"size": 5, "color": one.style.colour}
        look: Trace = {"mode": "lines+markers", "marker": marker, "showlegend": False}
        panel.line(np.arange(1.0, len(rho) + 1), rho, one.style, one.label, width=1, **look)


def _quantiles(panel: Panel, having: list[tuple[Tested, Channel]]) -> None:
    fewest = min((len(channel.z) for _, channel in having), default=0)
    for one, channel in having:
        n = len(channel.z)
        tail = np.geomspace(1, n, 40)
        spread = np.concatenate([np.linspace(1, n, _QUANTILES), tail, n + 1 - tail])
        ranks = np.unique(spread.round().astype(int))
        middle, low, high = normal_quantiles(n, ranks)
        if n == fewest and not any(len(curve.ys) == 2 for curve in panel.curves):
            panel.band(middle, low, high, MEASURED, _GREY)
        z, size = np.sort(channel.z)[ranks - 1], _size(channel)
        panel.dots(middle, z, one.style, one.label, size=size, rising=False, showlegend=False)
