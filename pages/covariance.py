"""Covariance: where does P go, and what does a wrong model cost?"""

from math import inf
from typing import Any

from estimation import Experiment, InputError
from estimation.analysis.linearised import Linearised, linearise
from estimation.analysis.sensitivity import objection
from estimation.compiler import nbytes

from .figures.covariance import observability, riccati, sensitivity
from .figures.covariance.board import Board, believed, shown_states, state_names
from .figures.covariance.cards import card
from .figures.sheet import blank
from .shared import compute
from .shared.choices import states_choice
from .shared.controls import Choice, Item, Number, Numbers, Write, at
from .shared.kept import Kept, Pace
from .shared.notes import notes
from .shared.panel import target
from .shared.visit import Page, Region, Screen, Visit
from .shared.words import short, title

_VIEWS = {
    "riccati": ("Riccati equation", riccati),
    "observability": ("Observability", observability),
    "sensitivity": ("Error sensitivity", sensitivity),
}
_FOLLOWS_A_DRAG = 0.3  # seconds

_found: Kept[tuple[Linearised, Any]] = Kept(
    96, lambda done: 8 * nbytes(done[0].assumed.tangent.system)
)


def toolbar(visit: Visit) -> list[Item]:
    experiment = visit.experiment
    settings, spec = experiment.view.covariance, believed(experiment)

    def tabs(key: str, label: str, value: str, options: dict[str, str], **more: Any) -> Item:
        return Choice(key, label, value, _setting(key), list(options.items()), **more)

    items = [tabs("plot", "View", settings.plot, {key: v[0] for key, v in _VIEWS.items()})]
    if settings.plot == "riccati":
        reason = riccati.unavailable(experiment)
        disabled = {"continuous": reason[0].upper() + reason[1:]} if reason else {}
        kinds = {"discrete": "Discrete", "continuous": "Continuous"}
        help = "The multiples of P₀ to start from, with spaces between them"
        items += [
            tabs("equation", "Equation", riccati.equation(experiment), kinds, disabled=disabled),
            Numbers("scales", "P₀ ×", settings.scales, _setting("scales"), help=help),
        ]
    elif settings.plot == "observability":
        items.append(_window(experiment))
    elif experiment.model.true_x0 != "draw":
        starts = {"drawn": "Drawn start", "fixed": "Fixed start"}
        items.append(tabs("start", "True start", settings.start, starts))
    names = [(name, title(spec, name)) for name in state_names(spec)]
    if len(names) > 3 or len(names) > len(shown_states(experiment)):
        items.append(states_choice(shown_states(experiment), names))
    return items


def _setting(key: str) -> Write:
    return at("view", "covariance", key)


def _window(experiment: Experiment) -> Item:
    window = experiment.view.covariance.window
    help = "The steps that each bound looks back over. Leave it empty to have N chosen"
    return Number(
        "window", "Window N", window, _setting("window"), whole=True, optional=True, help=help
    )


def _analysis(visit: Visit) -> tuple[tuple[Linearised, Any] | None, float | None]:
    experiment, world = visit.experiment, compute.world(visit.experiment)
    spec, settings = believed(experiment), experiment.view.covariance
    key = compute.digest((world.key, spec.model_dump_json(), settings))
    kind = (spec.text(), settings.plot, settings.equation, len(world.sample.timeline.t))

    def work() -> tuple[Linearised, Any]:
        about = linearise(world.sample, target(experiment) - 1 if target(experiment) else None)
        return about, _VIEWS[settings.plot][1].analyse(about)

    pace = Pace(kind, _FOLLOWS_A_DRAG if visit.request.dragging else inf)
    return _found.obtain(key, work, pace)


def screen(visit: Visit) -> Screen:
    experiment = visit.experiment
    plot = experiment.view.covariance.plot
    if plot == "sensitivity" and (reason := objection(experiment)):
        raise InputError("", reason)
    model, symbols = notes(experiment)
    below = Region((plot, model.key), lambda: [card(plot), *model.build()])
    done, share = _analysis(visit)
    if done is None:
        texts = symbols | {"hint": "Runs when you let go." if share is None else "Working…"}
        return Screen(blank(visit.request), notes=below, texts=texts, progress=share)

    about, found = done
    board = Board(visit, about)
    _VIEWS[plot][1].draw(board, found)
    board.remarks += _caveats(experiment, about)
    summary, texts = board.summary()
    if about.cut:
        texts["warning"] = f"The analysis ends at t = {short(about.cut.t, 6)}: {about.cut.reason}."
    return Screen(board.sheet.figure(), summary, notes=below, texts=texts | symbols)


def _caveats(experiment: Experiment, about: Linearised) -> list[str]:
    caveats, number = [], target(experiment)
    if not about.exact:
        start = "prior mean" if experiment.model.true_x0 == "draw" else "true start"
        caveats.append(
            f"The model is nonlinear, and is linearised along the noise-free path from the {start}."
        )
    if number:
        label = experiment.resolved_filters[number - 1].label
        caveats.append(f"This is a plain Kalman filter with the beliefs of {label}.")
    elif any(spec.model_extra for spec in experiment.filters):
        caveats.append("For a filter with beliefs of its own, choose it under Tune.")
    return caveats


PAGE = Page("/covariance", "Covariance", "Evaluate", toolbar, screen)
