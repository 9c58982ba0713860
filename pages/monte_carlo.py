"""Monte Carlo: which filter is better, and is its σ honest?"""

from typing import Any

from dash import html

from estimation import Experiment, InputError
from estimation.analysis.bound import Bound
from estimation.layers import Document

from .figures import study as figures
from .figures.run_view import RunView, quantities, shown_quantities
from .figures.sheet import blank
from .shared import compute, studies
from .shared.choices import range_choice, states_choice
from .shared.controls import Choice, Group, Item, Number, at
from .shared.panel import true_start
from .shared.study_table import table
from .shared.styles import styles
from .shared.visit import Page, Region, Screen, Visit

_VIEWS = {
    "rms": ("RMS and σ", figures.rms),
    "bias": ("Bias", figures.bias),
    "percentiles": ("Percentiles", figures.percentiles),
    "consistency": ("NEES, NIS", figures.consistency),
    "ranking": ("Ranking", figures.ranked),
}
_KEYS = {
    "bias": "Bands: the 95% interval of the mean.",
    "percentiles": "Lines: the median. Bands: 25 to 75% and 5 to 95% of the runs.",
    "consistency": "Grey: the 95% chi-square band for a drawn start.",
}
_NOTES = {
    "Is σ honest?": (
        "A filter's σ is honest if its RMS error over many runs equals it. The NEES asks that of "
        "all states at once, correlations included, so it can fail while each σ looks right. The "
        "NIS asks it of the residuals, and needs no truth.",
        "The errors of one run are correlated in time, so the verdict takes its interval from the "
        "scatter between runs. It blames a right filter one time in twenty.",
    ),
    "Which is better?": (
        "All filters see the same runs, so luck cancels in their differences. Two filters whose "
        "own intervals overlap may still be clearly apart; those that are not share a rank.",
        "A run in which a filter fails is counted, and left out of its errors. That flatters it.",
    ),
    "The Cramér-Rao bound": (
        "Averaged over starts drawn from the prior, no filter's RMS error lies below the bound. On "
        "a linear model the Kalman filter reaches it; on a nonlinear one none may come close.",
        "A smoother can go below it, since it sees later measurements. So can a filter whose true "
        "start is fixed at a lucky place, and a curve of few runs by chance.",
    ),
    "A fixed start": (
        "With a fixed true start every run shares its first error, so even a right filter is "
        "biased and its NEES is not the number of states until the prior has been forgotten. The "
        "verdict compares with what a right filter would average from that start.",
    ),
}


def objection(experiment: Experiment) -> str | None:
    if experiment.data:
        return "A study simulates many runs, and given measurements are only one."
    return None


def _rankable(experiment: Experiment) -> dict[str, str]:
    truths = compute.world(experiment).truths
    return {name: title for name, title in quantities(experiment).items() if name in truths}


def ranked_by(experiment: Experiment) -> str | None:
    names, wanted = _rankable(experiment), experiment.view.study.rank
    return wanted if wanted in names else next(iter(names), None)


def _set_runs(document: Document, runs: Any) -> None:
    if runs < 2:
        raise InputError("runs", "a study needs at least 2 runs")
    document["runs"] = runs


def toolbar(visit: Visit) -> list[Item]:
    experiment = visit.experiment
    view, names = experiment.view, list(_rankable(experiment).items())
    views = [(name, label) for name, (label, _) in _VIEWS.items()]
    runs = Number("runs", "Runs", studies.wanted_runs(experiment), _set_runs, whole=True)
    items: list[Item] = [
        Choice("study.plot", "View", view.study.plot, at("view", "study", "plot"), views),
        Group([runs, true_start(experiment, "study.start")], "study-runs"),
    ]
    if len(names) > 1:
        write = at("view", "study", "rank")
        items.append(Choice("study.rank", "Rank by", ranked_by(experiment), write, names, "menu"))
    if view.study.plot in ("bias", "percentiles", "consistency"):
        items.append(range_choice(experiment))
    if view.study.plot in ("rms", "bias", "percentiles") and (len(names) > 3 or view.states):
        shown = [name for name in shown_quantities(experiment) if name in dict(names)]
        items.append(states_choice(shown, names))
    return items


def screen(visit: Visit) -> Screen:
    experiment, plot = visit.experiment, visit.experiment.view.study.plot
    filters = experiment.resolved_filters
    if all(filter.objection for filter in filters):
        reasons = [f"{filter.label} does not apply: {filter.objection}. " for filter in filters[:1]]
        hint = "".join(reasons) + "Tick a filter to see how it does over many runs."
        return Screen(blank(visit.request), texts={"hint": hint})

    progress, rank = studies.progress(visit), ranked_by(experiment)
    stage = progress.stage
    rank = rank if stage is None or rank in stage.study.plan.names else None
    summary, texts = table(visit, progress, rank)
    bound = studies.bound(visit) if plot == "rms" and stage else ""
    texts["key"] = _KEYS.get(plot, "")
    if bound and isinstance(bound, str):
        texts["key"] = f"No Cramér-Rao bound: {bound}."
    elif bound and experiment.model.true_x0 != "draw":
        texts["key"] = "From a fixed start an error can lie below the bound."
    figure = blank(visit.request)
    if stage is None:
        waiting = "These filters run when you let go." if visit.request.dragging else "Stopped."
        texts["hint"] = "Running the first runs…" if progress.running else waiting
    else:
        style = dict(zip([filter.label for filter in filters], styles(filters), strict=True))
        pairs = zip(stage.study.filters, stage.verdicts, strict=True)
        shown = [figures.Shown(one, verdict, style[one.label]) for one, verdict in pairs]
        frame = f"study {plot} {rank if plot == 'ranking' else ''}"
        axes = RunView(visit, compute.world(experiment), [], frame)
        known = bound if isinstance(bound, Bound) else None
        _VIEWS[plot][1](figures.Drawing(axes, stage.study, shown, rank, known))
        figure = axes.sheet.figure() if axes.sheet.panels else figure
    share = progress.done / progress.wanted if progress.running or bound is None else None
    notes = Region("study", _notes)
    return Screen(figure, summary, notes=notes, texts=texts, progress=share, work=progress.work)


def _notes() -> list[Any]:
    return [html.Section([html.H2(name), *map(html.P, parts)]) for name, parts in _NOTES.items()]


PAGE = Page("/monte-carlo", "Monte Carlo", "Evaluate", toolbar, screen, objection)
