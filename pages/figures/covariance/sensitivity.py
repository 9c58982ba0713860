"""What a wrong model costs: actual, computed and optimal error, and the budget by source."""

import numpy as np

from estimation import Experiment
from estimation.analysis.covariance_bounds import exceeds
from estimation.analysis.linearised import Linearised
from estimation.analysis.sensitivity import Sensitivity, sensitivity
from estimation.compiler import Array
from estimation.linalg import deviations

from ...shared.changes import unlike
from ...shared.styles import TRUTH, Style, nth
from ...shared.words import short, title
from ..panel import Curve
from .board import Board, frame_sigma, sigma, state_names

_ERRORS, _BUDGET = [0, 0.55], [0.63, 1]
_SAME = 0.005  # σ that differ by less than this share are called equal
_NEGLIGIBLE = 1e-10  # per cent of the mean square
_BUCKETS = 110


def drawn(experiment: Experiment) -> bool:
    return experiment.view.covariance.start == "drawn" or experiment.model.true_x0 == "draw"


def analyse(about: Linearised) -> Sensitivity:
    return sensitivity(about, drawn=drawn(about.experiment))


def draw(board: Board, found: Sensitivity) -> None:
    curves = (
        (found.actual, Style(nth(1).colour), "Actual", 3.2),
        (found.computed, Style(nth(0).colour, "7px,3px"), "Computed", 1.8),
        (found.optimal, Style(TRUTH.colour, "2px,2px"), "Optimal", 1.4),
    )
    for i, name in board.states:
        panel = board.sigma_panel(name, _ERRORS, "RMS error")
        for P, style, label, width in curves:
            board.line(panel, board.t, sigma(P, i), style, label, width=width)
        frame_sigma(panel)

    shares = {
        name[0].upper() + name[1:]: (share, TRUTH if name == "bias" else nth(2 + k % 7))
        for k, (name, part) in enumerate(found.budget.items())
        if ((share := _share(part, found.actual)) > _NEGLIGIBLE).any()
    }
    for row, (i, name) in enumerate(board.states):
        panel = board.panel("share of mean\nsquare (%)", _BUDGET, row, y_range=[0, 100])
        there = np.isfinite(found.actual[:, i, i]) & (found.actual[:, i, i] > 0)
        low = np.zeros(there.sum())
        for label, (share, style) in shares.items():
            high = np.minimum(low + share[there, i], 100)
            look = {"mode": "lines", "line": {"width": 0}, "fill": "toself", "hoverinfo": "name"}
            look["fillcolor"] = style.faint(0.62)
            panel.curves.append(Curve(board.t[there], (low, high), style, label, look, _BUCKETS))
            low = high
        round_off = _share(found.budget["bias"][-1], found.actual[-1])[i] < _NEGLIGIBLE
        values = [*[sigma(P[-1], i) for P, *_ in curves], 0 if round_off else found.bias[-1, i]]
        board.rows[name] = [short(float(value)) for value in values]
        board.rows[name] += [_percent(share[-1, i]) for share, _ in shares.values()]
    board.columns = [f"At {board.when(-1)}", "Actual", "Computed", "Optimal", "Mean error", *shares]
    board.verdict = _verdict(board, found)
    board.remarks += _remarks(board, found)


def _share(part: Array, whole: Array) -> Array:
    return 100 * (deviations(part) / deviations(whole)) ** 2


def _percent(share: float) -> str:
    return f"{share:.0f}%" if np.isfinite(share) else "–"


def _ratio(a: Array, b: Array) -> Array:
    """Of two sets of σ. It is 1 where both are zero."""
    a, b = deviations(a), deviations(b)
    return np.where(a == b, 1.0, a / b)


def _verdict(board: Board, found: Sensitivity) -> str:
    honesty, cost = _ratio(found.actual, found.computed), _ratio(found.actual, found.optimal)
    if np.isnan(honesty[-1]).all():
        return "No actual error: it is beyond double precision, or the world lacks these states."
    order = "" if board.about.exact else ", to first order"
    if not (abs(honesty - 1) > _SAME).any() and not (abs(cost - 1) > _SAME).any():
        return (
            f"The curves coincide: the filter is optimal and its σ honest{order}. "
            "Move P₀, Q, R or a parameter to see what a wrong model costs."
        )
    i = int(np.nanargmax(abs(np.log(honesty[-1]))))
    name, ratio = state_names(board.spec)[i], float(honesty[-1, i])
    actual = f"{short(float(sigma(found.actual[-1], i)))} {board.spec.units.get(name, '')}".strip()
    judged = "honest" if abs(ratio - 1) < 0.05 else "overconfident" if ratio > 1 else "cautious"
    return (
        f"At {board.when(-1)} the filter is {judged}{order}: its RMS error in "
        f"{title(board.spec, name)} is {actual}, {_times(ratio, 'its own σ')} "
        f"and {_times(cost[-1, i], 'the optimal σ')}."
    )


def _times(ratio: float, what: str) -> str:
    if abs(ratio - 1) < _SAME:
        return f"the same as {what}"
    return (
        f"{short(float(ratio))} times {what}"
        if np.isfinite(ratio)
        else f"infinitely above {what} of 0"
    )


def _remarks(board: Board, found: Sensitivity) -> list[str]:
    wrong = unlike(board.spec, board.experiment.model)
    remarks = [f"A Kalman filter that believes {'; '.join(wrong) or 'the world as it is'}."]
    whole = np.isfinite(found.actual).all() and np.isfinite(found.computed).all()
    if wrong and whole and not exceeds(found.actual, found.computed).any():
        remarks.append("Its P bounds the actual covariance at every step (compare Theorem 7.6).")
    if board.about.real.tangent.noise is not None:
        remarks.append("It takes the true measurement noise for white and independent.")
    if not drawn(board.experiment):
        remarks.append("From one fixed start, a filter can beat the one that is best on average.")
    elif board.experiment.model.true_x0 != "draw":
        remarks.append("Errors are averaged over true starts drawn from the world's prior.")
    return remarks
