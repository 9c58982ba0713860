"""Where P goes from several P0, with the gain and the poles."""

import numpy as np

from estimation import Experiment
from estimation.analysis.linearised import Linearised
from estimation.analysis.riccati import Riccati, continuous_objection, riccati
from estimation.compiler import Array
from estimation.linalg import deviations, ldl

from ...shared.styles import MEASURED, TRUTH, Style, nth
from ...shared.words import gain_title, short, title, with_unit
from .. import ranges
from ..panel import Panel
from .board import Board, believed, frame_sigma, sigma, state_names

_SIGMA, _GAIN, _POLES = [0, 0.33], [0.41, 0.68], [0.76, 1]
_STEADY = Style(TRUTH.colour, "4px,3px")
_MOST_POLES, _MOST_GAINS = 6, 4  # that are written out


def unavailable(experiment: Experiment) -> str | None:
    return continuous_objection(believed(experiment).build(experiment.schedule.dt))


def equation(experiment: Experiment) -> str:
    wanted = experiment.view.covariance.equation or believed(experiment).measurement_time
    return "discrete" if unavailable(experiment) else wanted


def analyse(about: Linearised) -> Riccati:
    scales = about.experiment.view.covariance.scales
    return riccati(about, scales, continuous=equation(about.experiment) == "continuous")


def draw(board: Board, found: Riccati) -> None:
    labels = [f"P₀ × {short(s)}" if s != 1 else "P₀" for s in board.settings.scales]
    own = int(np.argmin(abs(np.log(np.array(board.settings.scales) + 1e-300))))
    t, ends = np.append(board.about.start, board.t), np.array([board.about.start, board.t[-1]])
    (_, P, K), steady = found.solution, found.steady
    for i, name in board.states:
        panel = board.sigma_panel(name, _SIGMA)
        for s, label in enumerate(labels):
            board.line(panel, t, np.append(sigma(found.P0[s], i), sigma(P[s], i)), nth(s), label)
        if steady:
            panel.line(ends, np.full(2, sigma(steady.P, i)), _STEADY, "Steady state", width=1.2)
        frame_sigma(panel)

    present = ~np.isnan(board.about.assumed.rows.y[0])
    for row, (i, name) in enumerate(board.states):
        j = _main_measurement(found, own, i)
        panel, there = board.panel(_gain_title(board, found, name, j), _GAIN, row), present[:, j]
        for s in range(len(labels)):
            board.line(panel, board.t[there], K[s, there, i, j], nth(s), "")
        if steady:
            panel.line(ends, np.full(2, steady.K[i, j]), _STEADY, "", width=1.2)
        _frame_gain(panel)

    gain = steady.K if steady else K[own, found.last]
    poles = found.poles(gain)
    _poles(board, found, poles)
    _table(board, found, own, gain)
    board.verdict = f"{_forgetting(board, found)} {_settling(board, found)}"
    board.remarks.append(_about_poles(board, found, poles))
    for s, (row, why) in found.stops.items():
        board.remarks.append(f"The curve from {labels[s]} stops at {board.when(row)}: {why}.")


def _main_measurement(found: Riccati, start: int, i: int) -> int:
    """The one whose noise moves this state's estimate most, which no change of units alters."""
    K, R = found.solution.K[start, :, i], found.system.R.diagonal(axis1=1, axis2=2)
    moved = np.nansum(K * K * R, axis=0)
    return int((moved if moved.any() else np.nansum(abs(K), axis=0)).argmax())


def _gain_title(board: Board, found: Riccati, name: str, j: int) -> str:
    measurement, units = list(board.spec.measurements)[j], board.spec.units
    per_time = units.get("t", "") if found.continuous else ""
    return gain_title(measurement, units.get(name, ""), units.get(measurement, ""), per_time)


def _frame_gain(panel: Panel) -> None:
    """The first gains from a large P0 must not flatten the rest."""
    gains = [curve.ys[0] for curve in panel.curves]
    bounds, reach = ranges.extent(gains), ranges.converged([], gains)
    if bounds and reach:
        low, high = max(min(bounds[0], 0), -3 * reach), min(max(bounds[1], 0), 3 * reach)
        panel.y_range = ranges.padded([low, high])


def _poles(board: Board, found: Riccati, poles: Array) -> None:
    time = board.spec.units.get("t")
    unit = f"1/{time}" if found.continuous and time else None
    panel = board.sheet.add(with_unit("imaginary part", unit), with_unit("real part", unit))
    own = found.poles(0 * found.system.H[0].T)
    edge = 0.0 if found.continuous else 1.0  # of the stable region, on the real axis
    points = np.concatenate([own, poles, [edge]])
    points = points[abs(points) < 1e150]
    low, high = float(points.real.min()), float(points.real.max())
    reach = 0.62 * (max(high - low, 1.4 * float(points.imag.max())) or 1.0)
    reach = max(reach, 1e-9 * abs(high))
    panel.x_range = [(low + high) / 2 - reach, (low + high) / 2 + reach]
    panel.y_range = [-reach, reach]
    if found.continuous:
        border = np.array([-100j, 100j, 100j - 100, -100j - 100]) * reach
    else:
        border = np.exp(1j * np.pi * np.linspace(-1, 1, 241) ** 3)
    stable = {"fill": "toself", "fillcolor": MEASURED.faint(0.1), "hoverinfo": "skip"}
    panel.line(border.real, border.imag, MEASURED, "", width=1, rising=False, **stable)
    for values, name, symbol, style in (
        (own, "Model's poles", "circle-open", TRUTH),
        (poles, "Filter's poles", "x-thin-open", nth(6)),
    ):
        marker = {"symbol": symbol, "size": 10, "color": style.colour, "line": {"width": 2}}
        panel.dots(values.real, values.imag, style, name, rising=False, marker=marker)
    panel.x_axis = {"domain": _POLES, "showticklabels": True, "nticks": 4}
    panel.y_axis = {"domain": [0, 1], "scaleanchor": f"x{len(board.sheet.panels)}"}


def _table(board: Board, found: Riccati, own: int, gain: Array) -> None:
    prior, P, _ = found.steady or (a[own, found.last] for a in found.solution)
    used = np.flatnonzero(~np.isnan(board.about.assumed.rows.y[0, found.last]))[:_MOST_GAINS]
    sigmas = {"σ": P} if found.continuous else {"σ before an update": prior, "σ after": P}
    gains = [f"Gain from {title(board.spec, list(board.spec.measurements)[j])}" for j in used]
    scale = board.settings.scales[own]
    last = f"At {board.when(found.last)}" + (f", from P₀ × {short(scale)}" if scale != 1 else "")
    board.columns = ["Steady state" if found.steady else last, *sigmas, *gains]
    for i, name in board.states:
        values = [*[sigma(matrix, i) for matrix in sigmas.values()], *gain[i, used]]
        board.rows[name] = [short(float(value), 4) for value in values]


def _forgetting(board: Board, found: Riccati) -> str:
    if (found.P0[0] == found.P0).all():
        return "There is one start only." if found.P0.any() else "P₀ is zero in every start."
    if found.stops:
        return "Not every start can be followed to the end."
    if (row := found.forgotten()) is not None:
        return (
            f"P₀ is forgotten by {board.when(row)}: from then on the starts agree within 1% in σ."
        )
    name, ratio = _most_apart(board, found)
    much = f"by a factor of {short(ratio)}" if ratio > 2 else f"by {ratio - 1:.1%}"
    much = much if np.isfinite(ratio) else "from zero up"
    return f"P₀ still matters at {board.when(found.last)}: σ of {name} differs {much}."


def _most_apart(board: Board, found: Riccati) -> tuple[str, float]:
    sigmas = deviations(found.solution.P[:, found.last])
    ratios = np.where(sigmas.any(axis=0), sigmas.max(axis=0) / sigmas.min(axis=0), 1.0)
    return title(board.spec, state_names(board.spec)[ratios.argmax()]), float(ratios.max())


def _settling(board: Board, found: Riccati) -> str:
    if found.steady:
        return "There is a steady state, and it makes the filter stable."
    if found.constant and not ldl(board.about.assumed.model.R)[1].all():
        return "With this singular R, no steady state was found that makes the filter stable."
    if found.constant:
        return "No stable steady state was found, as when a lasting mode is unseen or undriven."
    return "There is no steady state, since the model or the measurements change along the run."


def _about_poles(board: Board, found: Riccati, poles: Array) -> str:
    if np.isnan(poles).any():
        return ""
    rates = poles.real if found.continuous else np.log(abs(poles))
    words = [
        short(p.real) + (f" ± {short(p.imag)}i" if p.imag > 1e-7 * abs(p) else "")
        for p in poles[np.argsort(-rates)].astype(complex)
        if p.imag >= -1e-7 * abs(p)
    ]
    listed = ", ".join(words[:_MOST_POLES]) + (", …" if len(words) > _MOST_POLES else "")
    if not found.steady:
        frozen = f"With the gain and the model held as at {board.when(found.last)}"
        return f"{frozen}, the poles would be {listed}."
    step = 1.0 if found.continuous else float(board.about.assumed.rows.gap[0, found.last])
    time = f"{short(float(-step / rates.max()))} {board.spec.units.get('t', '')}".strip()
    return f"The steady filter's poles are {listed}; its slowest time constant is {time}."
