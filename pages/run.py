"""Run: how do these filters do on this run?"""

from estimation import Experiment
from estimation.layers import Document

from .figures import over_time, particular
from .figures.run_view import RunView, quantities, shown_quantities
from .shared import compute, player
from .shared.changes import changes
from .shared.choices import range_choice, states_choice
from .shared.controls import Choice, Item, at
from .shared.notes import notes
from .shared.scoreboard import lock_outs, scoreboard
from .shared.visit import Page, Screen, Visit
from .shared.words import blown_up, short

_VIEWS = {
    "error": ("Error", over_time.error),
    "states": ("States", over_time.states),
    "normalised": ("Error / σ", over_time.normalised),
    "innovations": ("Innovations", over_time.innovations),
    "gain": ("σ and gain", over_time.gain),
    "ratio": ("RSS / RMS", over_time.ratio),
    "plane": ("Path", particular.plane),
    "covariance": ("P", particular.covariance),
    "method": ("Method", particular.method),
}
_WITHOUT_RANGE = ("plane", "covariance", "method")
_MOST_RMSE_COLUMNS = 4


def _unavailable(experiment: Experiment) -> dict[str, str]:
    reasons: dict[str, str] = {}
    if compute.world(experiment).sample.truth is None:
        reasons |= dict.fromkeys(("error", "normalised", "ratio"), "These data have no truth")
    if len(quantities(experiment)) < 2:
        reasons["plane"] = "A path needs two states"
    if not any(filter.method.extras for filter in experiment.resolved_filters):
        reasons["method"] = "None of these filters has anything of its own to show"
    return reasons


def _plot(experiment: Experiment) -> str:
    wanted, unavailable = experiment.view.plot, _unavailable(experiment)
    return next(name for name in (wanted, "error", "states") if name not in unavailable)


def _player(experiment: Experiment) -> player.Player:
    count = len(compute.world(experiment).sample.timeline.t)

    def write(document: Document, position: int) -> None:
        at("view", "played")(document, position)
        if position == count:  # the whole run, however long it is made
            del document["view"]["played"]

    return player.Player(
        player.NAME, "Time", min(experiment.view.played or count, count), write, count
    )


def toolbar(visit: Visit) -> list[Item]:
    experiment = visit.experiment
    view, plot = experiment.view, _plot(experiment)
    views = [(name, label) for name, (label, _) in _VIEWS.items()]
    bands = [(k, f"{k}σ") for k in (1, 2, 3)]
    items: list[Item] = [
        Choice("plot", "View", plot, at("view", "plot"), views, disabled=_unavailable(experiment)),
        Choice("sigmas", "Band", view.sigmas, at("view", "sigmas"), bands),
    ]
    if plot not in _WITHOUT_RANGE:
        items.append(range_choice(experiment))
    names = list(quantities(experiment).items())
    if plot == "plane" and len(names) > 2:
        pair = particular.plane_names(experiment)

        def axis(i: int) -> Item:
            def write(document: Document, name: str) -> None:
                at("view", "plane")(document, [name, pair[1]] if i == 0 else [pair[0], name])

            return Choice(f"plane.{i}", ("Across", "Up")[i], pair[i], write, names, "menu")

        items += [axis(0), axis(1)]
    elif len(names) > 3 or view.states:
        items.append(states_choice(shown_quantities(experiment), names))
    return [*items, _player(experiment)]


def screen(visit: Visit) -> Screen:
    experiment = visit.experiment
    world, entries = compute.world(experiment), compute.entries(visit)
    plot = _plot(experiment)
    view = RunView(visit, world, entries, plot)
    draw, time = _VIEWS[plot][1], _player(experiment)
    draw(view)
    if time.value < time.count:
        early = view.until(time.value)
        draw(early)
        view.show_only(early)
    scored = [name for name in view.names if name in world.truths][:_MOST_RMSE_COLUMNS]
    scores, texts = scoreboard(experiment, entries, scored)
    below, symbols = notes(experiment)
    texts |= time.texts(f"t = {short(float(view.t[time.value - 1]), 6)}")
    if view.left_out:
        texts["changes"] = f"{view.left_out} {changes(experiment)}".strip()
    texts["warning"] = lock_outs(entries, view.t)
    for lost in world.sample.blown_up.values():
        texts["warning"] = blown_up(lost)
    figure, progress = view.sheet.figure(), compute.progress(entries)
    return Screen(figure, scores, notes=below, texts=texts | symbols, progress=progress)


PAGE = Page("/", "Run", "Workbench", toolbar, screen)
