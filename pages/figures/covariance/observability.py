"""What the measurements see and the noise reaches, and the bounds on P that follow."""

from typing import NamedTuple

import numpy as np

from estimation.analysis.covariance_bounds import Bounds, bounds
from estimation.analysis.linearised import Linearised
from estimation.analysis.observability import Observability, Rank, observability
from estimation.linalg import Vector

from ...shared.styles import MEASURED, TRUTH, Style, nth
from ...shared.words import short, title
from ..panel import Curve
from .board import Board, frame_sigma, sigma, state_names

_BOUNDS, _RANKS = [0, 0.55], [0.64, 1]
_MOST_NAMED = 4


class Found(NamedTuple):
    ranks: Observability
    bounds: Bounds


def analyse(about: Linearised) -> Found:
    ranks, length = observability(about), len(about.t)
    window = about.experiment.view.covariance.window
    if window is None:
        # Process noise loosens the bounds of a long window; without any, longer is only better.
        needed = ranks.seen.reached + 1
        window = max(needed, min(2 * needed, length // 2), 0 if ranks.driven.rank else length // 4)
    return Found(ranks, bounds(about, min(window, length - 1)))


def draw(board: Board, found: Found) -> None:
    (seen, driven), within = found
    t = board.t[within.rows]
    for i, name in board.states:
        panel = board.sigma_panel(name, _BOUNDS)
        board.line(panel, board.t, sigma(within.P, i), nth(0), "The filter's σ", width=2.2)
        for bound, style, label in (
            (within.upper, nth(1), "Upper bound, Lemma 7.1"),
            (within.lower, nth(2), "Lower bound, Lemma 7.2"),
            (within.from_nothing, TRUTH, "Restarted at P = ∞ and 0"),
            (within.from_certainty, TRUTH, ""),
        ):
            if (sigma(bound, i) > 0).any():
                board.line(
                    panel, t, sigma(bound, i), style, label, width=1.6 - (style is TRUTH) * 0.7
                )
        frame_sigma(panel)
    _strengths(board, seen, 0, "Information matrix", nth(5))
    _strengths(board, driven, 1, "Controllability matrix", nth(3))
    board.verdict = f"{_seen(board, seen)} {_driven(board, driven)}"
    board.remarks.append(_lemmas(board, found))


def _strengths(board: Board, rank: Rank, row: int, name: str, style: Style) -> None:
    heading = f"{name}: rank {rank.rank} of {len(rank.matrix)}"
    panel = board.panel("singular values of\nits scaled root", _RANKS, row, 2, heading=heading)
    floor, t = rank.threshold / 30, board.t[rank.rows]
    panel.scale, panel.y_range = "log", [floor / 3, 10.0]
    look = {"mode": "lines", "line": {"width": 0}, "fill": "toself", "hoverinfo": "skip"}
    edges = (np.full(2, 1.01 * floor / 3), np.full(2, rank.threshold))
    zero = look | {"fillcolor": MEASURED.faint(0.22)}
    panel.curves.append(
        Curve(np.array(panel.x_range), edges, MEASURED, "Counts as zero", zero, None)
    )
    for values in rank.strengths.T:
        board.line(panel, t, np.maximum(values, floor), Style(style.colour), "", hoverinfo="skip")


def _listed(words: list[str]) -> str:
    more = len(words) - _MOST_NAMED
    return "; ".join(words[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _direction(board: Board, vector: Vector) -> str:
    names = [name for name, part in zip(state_names(board.spec), vector, strict=True) if part]
    if len(names) == 1:
        return title(board.spec, names[0])
    return f"({', '.join(names)}) along ({', '.join(short(part) for part in vector if part)})"


def _sum(board: Board, weights: Vector) -> str:
    terms = [(w, name) for w, name in zip(weights, state_names(board.spec), strict=True) if w]
    if len(terms) == 1:
        return title(board.spec, terms[0][1])
    words = [f"{'−+'[int(w > 0)]} {f'{short(abs(w))} '.removeprefix('1 ')}{n}" for w, n in terms]
    return " ".join(words).removeprefix("+ ")


def _seen(board: Board, seen: Rank) -> str:
    if not len(seen.missing):
        return (
            f"Observable: the measurements up to {board.when(seen.reached)} determine every state."
        )
    if not seen.rank:
        return "Not observable: the measurements tell nothing of any state."
    named = _listed([_direction(board, vector) for vector in seen.missing])
    return f"Not observable: no measurement shows a change at the start in {named.rstrip('.')}."


def _driven(board: Board, driven: Rank) -> str:
    if not len(driven.missing):
        return f"Controllable: the noise reaches every state by {board.when(driven.reached)}."
    if not driven.rank:
        return "Not controllable: there is no process noise."
    named = _listed([_sum(board, weights) for weights in driven.missing])
    when = "" if board.about.assumed.model.time_invariant_linear else f" at {board.when(driven.at)}"
    return f"Not controllable: no noise moves {(named + when).rstrip('.')}."


def _lemmas(board: Board, found: Found) -> str:
    within = found.bounds
    count, window = (
        np.isfinite(within.upper + within.P[within.rows]).all(axis=(1, 2)).sum(),
        f"N = {within.window}",
    )
    if np.isnan(within.P[within.rows]).all():
        return "The filter's P is beyond double precision, so there is nothing to bound."
    if not count:
        if len(found.ranks.seen.missing):
            return "The bounds need every state to be observable."
        return (
            f"There are no bounds: they need R > 0, and a window that sees every state ({window})."
        )
    failures = [
        f"Lemma {lemma} fails in {failed.sum()}"
        for lemma, failed in (("7.1", within.above), ("7.2", within.below))
        if failed.any()
    ]
    windows = f"{count} window{'s' * int(count > 1)} of {window} steps"
    text = f"Checked as matrices in {windows}, both lemmas hold."
    if failures:
        text = (
            f"Checked as matrices in {windows}, {' and '.join(failures)}: as printed, the lemmas "
            "are sure for one state only. The restarted filters always bound P."
        )
    return text + (
        "" if found.ranks.driven.rank else " With no process noise the lower bound is 0."
    )
