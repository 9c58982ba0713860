"""The side panel, which is the same on every page."""

from functools import partial
from typing import Any

from dash import html

from estimation import Experiment
from estimation.catalogue import METHODS
from estimation.experiment import Filter
from estimation.gate import Gating
from estimation.layers import Document
from estimation.method import Arithmetic
from estimation.options import Declared, declared
from estimation.own import registered
from estimation.scenarios import scenario

from . import origin
from .actions import keep_pin
from .controls import (
    Button,
    Choice,
    Fixed,
    Group,
    Item,
    Number,
    Numbers,
    Text,
    at,
    data,
    fold,
    heading,
    live,
    note,
)
from .scales import Log, between
from .tuning import SYMBOLS, Tuned
from .visit import Visit

_UNFOLDED_ENTRIES = 4


def panel(visit: Visit) -> Group:
    experiment, opened = visit.experiment, visit.request.opened
    beliefs = tuned_beliefs(experiment)
    return Group(
        [
            Group(_scenario(experiment), "section"),
            Group(filter_ticks(experiment), "section"),
            Group([*_target(experiment), *_covariances(beliefs, opened)], "section"),
            Group(_chance(experiment), "section row"),
            *_shown_run(experiment),
            fold("Filter options", opened, lambda: _options(experiment)),
            fold("Prior mean and parameters", opened, lambda: _prior(experiment, beliefs)),
            fold("Full matrices", opened, lambda: [beliefs.whole_matrix(key) for key in SYMBOLS]),
            fold("The true world", opened, lambda: _world(experiment)),
            fold("Step, length and scoring", opened, lambda: schedule(experiment)),
        ]
    )


def texts(experiment: Experiment) -> dict[str, str]:
    """Says which filters the common sliders do not reach."""
    pairs = zip(experiment.resolved_filters, experiment.filters, strict=True)
    own = [
        f"{filter.label} keeps its own {', '.join(symbols)}."
        for filter, spec in pairs
        if (symbols := [SYMBOLS[key] for key in spec.model_extra or () if key in SYMBOLS])
    ]
    return {"own": "" if target(experiment) else " ".join(own)}


def target(experiment: Experiment) -> int:
    """The number of the filter that the sliders apply to, or 0 for all."""
    number = experiment.view.tuning
    return number if number <= len(experiment.filters) else 0


def tuned_beliefs(experiment: Experiment, number: int | None = None) -> Tuned:
    """Those of the filter with this number, or of all for 0; by default, of the target."""
    number = target(experiment) if number is None else number
    preset, typical = origin.preset_of(experiment), origin.about(experiment).typical_Q
    common = preset.common
    if not number:
        return Tuned(experiment.common, ("assumed",), common, typical)
    filter = experiment.resolved_filters[number - 1]
    alike = [f for f in preset.resolved_filters if f.spec.states == filter.spec.states]
    alike.sort(key=lambda other: other.label != filter.label)
    centre = alike[0].spec if alike else common
    return Tuned(filter.spec, ("filters", number - 1), centre, typical)


def _scenario(experiment: Experiment) -> list[Item]:
    name = origin.about(experiment).title
    face = [html.Span("Scenario", className="label"), html.Strong(name)]
    items: list[Item] = [
        Fixed(name, lambda: html.Button(face, className="scenario", **data(toggle="gallery")))
    ]
    if experiment.scenario:
        presets = scenario(experiment.scenario).presets

        def choose(document: Document, preset: str) -> None:
            document.clear()
            document.update(scenario=experiment.scenario, preset=preset)
            keep_pin(experiment, document)

        options = [(key, preset.title) for key, preset in presets.items()]
        chosen = experiment.preset or options[0][0]
        items.append(Choice("preset", "Preset", chosen, choose, options, "menu"))
    return items


def filter_ticks(experiment: Experiment) -> list[Item]:
    chosen = [spec.method for spec in experiment.filters]
    offered = origin.about(experiment).suits or ["kf", "ekf", "ukf", "rts"]
    ticks = [
        Button(METHODS[name].short, "tick", name, METHODS[name].title, name in chosen)
        for name in dict.fromkeys([*offered, *registered(), *chosen])
    ]
    more = Fixed("more", lambda: html.Button("More…", className="quiet", **data(toggle="picker")))
    problem = Fixed("tick", lambda: html.Div(className="problem", **data(problem="tick")))
    return [heading("Filters"), Group([*ticks, more], "ticks"), problem]


def _target(experiment: Experiment) -> list[Item]:
    filters, number = experiment.resolved_filters, target(experiment)
    options = [(0, "All filters"), *[(i + 1, filter.label) for i, filter in enumerate(filters)]]
    items: list[Item] = [Choice("target", "Tune", number, at("view", "tuning"), options, "menu")]
    if number:
        buttons = [
            Button("Duplicate", "duplicate", number, "Add a copy, to tune differently"),
            Button("Tune as all", "untune", number, "Drop this filter's own P₀, Q, R and mean"),
            Button("Remove", "remove", number),
        ]
        items.append(Group(buttons, "row"))
    return [*items, Fixed("own", lambda: live("own", "note", html.P))]


def _covariances(tuned: Tuned, opened: list[str]) -> list[Item]:
    items: list[Item] = []
    for key, symbol in SYMBOLS.items():
        items.append(tuned.overall(key))
        if len(tuned.spec.components(key)) <= _UNFOLDED_ENTRIES:
            items += tuned.entries(key)
        else:
            items.append(fold(f"Entries of {symbol}", opened, partial(tuned.entries, key)))
    return items


def _chance(experiment: Experiment) -> list[Item]:
    reset = Button("Reset", "reset", help="Back to the preset, or to the model as typed")
    if experiment.data and not any(f.method.random for f in experiment.resolved_filters):
        return [note(_whence(experiment)), reset]
    return [seed(experiment), Button("New noise", "reseed"), reset]


def seed(experiment: Experiment) -> Item:
    return Number("seed", "Seed", experiment.seed, at("seed"), whole=True)


def _whence(experiment: Experiment) -> str:
    if experiment.data and experiment.data.upload:
        return "This browser keeps your data. A link does not carry them; a saved experiment does."
    return "The measurements are given."


def _shown_run(experiment: Experiment) -> list[Item]:
    """Only once a study has led to another run than the first."""
    if experiment.data or "shown_run" not in experiment.model_fields_set:
        return []
    help = "Which run of this seed the Workbench shows"
    run = Number("shown_run", "Run", experiment.shown_run, at("shown_run"), whole=True, help=help)
    return [Group([run], "section row")]


def _options(experiment: Experiment) -> list[Item]:
    items: list[Item] = []
    for i, filter in enumerate(experiment.resolved_filters):
        if target(experiment) not in (0, i + 1):
            continue
        items += [
            heading(filter.label),
            Text(f"filters.{i}.label", "label", filter.label, at("filters", i, "label")),
            *options_of(experiment, i),
        ]
    return items


def options_of(experiment: Experiment, i: int) -> list[Item]:
    filter, given = experiment.resolved_filters[i], experiment.filters[i].options
    arithmetic = declared(Arithmetic) if filter.method.traced else ()
    return [
        _option(filter, i, option, given.get(option.name, option.default))
        for option in (*declared(filter.method.options), *declared(Gating), *arithmetic)
    ]


def _option(filter: Filter, i: int, declaration: Declared, value: Any) -> Item:
    name, kind, _, choices, option = declaration
    given = (f"filters.{i}.options.{name}", name.replace("_", " "))
    write = at("filters", i, "options", name)
    if kind in ("number", "whole"):
        whole, scale = kind == "whole", None
        if option.slider and option.low is not None and option.high is not None:
            scale = between(option.low, option.high, log=option.log, whole=whole)
        style = "on-release" if declaration.compiles else ""
        return Number(
            *given, value, write, scale, option.unit, whole, style=style, help=option.help
        )
    if kind == "numbers":
        return Numbers(*given, list(value), write, help=option.help)
    if kind == "names":
        known = dict.fromkeys([*filter.spec.states, *filter.spec.parameters, *value])
        return Choice(*given, list(value), write, [(n, n) for n in known], "many", help=option.help)
    options = [(True, "yes"), (False, "no")] if kind == "flag" else [(c, c) for c in choices]
    return Choice(*given, value, write, options, "menu", help=option.help)


def usual_parameters(experiment: Experiment) -> dict[str, float]:
    name = experiment.scenario
    start = origin.preset(name, None) if name else origin.preset_of(experiment)
    return start.model.parameters


def _prior(experiment: Experiment, beliefs: Tuned) -> list[Item]:
    parameters = beliefs.parameters(usual_parameters(experiment))
    believed = [heading("Parameters, as believed"), *parameters] if parameters else []
    return [heading("Prior mean"), *beliefs.vector("x0"), *believed]


def tuned_world(experiment: Experiment) -> Tuned:
    preset = origin.preset_of(experiment).model
    return Tuned(experiment.model, ("model",), preset, origin.about(experiment).typical_Q)


def _world(experiment: Experiment) -> list[Item]:
    spec, world = experiment.model, tuned_world(experiment)
    items = [note("Filters believe these too, except where you have tuned them.")]
    if not experiment.data:
        items += [world.overall("Q"), *world.entries("Q"), world.overall("R"), *world.entries("R")]
        items.append(true_start(experiment))
    if spec.true_x0 != "draw":
        items += world.vector("true_x0")
    parameters = world.parameters(usual_parameters(experiment))
    return items + ([heading("True parameters"), *parameters] if parameters else [])


def true_start(experiment: Experiment, name: str = "start") -> Item:
    spec, preset = experiment.model, origin.preset_of(experiment).model
    fixed = preset.true_x0 if preset.true_x0 != "draw" and preset.states == spec.states else spec.x0

    def write(document: Document, choice: str) -> None:
        document["model"]["true_x0"] = "draw" if choice == "draw" else fixed

    options = [("fixed", "Fixed"), ("draw", "Drawn")]
    help = "The same in every run, or a sample of N(x₀, P₀) for each"
    now = "draw" if spec.true_x0 == "draw" else "fixed"
    return Choice(name, "True start", now, write, options, help=help)


def schedule(experiment: Experiment) -> list[Item]:
    preset = origin.preset_of(experiment).schedule
    unit = experiment.model.units.get("t", "")

    def control(section: str, key: str, label: str, **how: Any) -> Item:
        value = getattr(getattr(experiment, section), key)
        return Number(f"{section}.{key}", label, value, at(section, key), **how)

    items = []
    if not experiment.data:
        steps = max(preset.steps or 0, 10)
        items += [
            control("schedule", "dt", "step", scale=Log(preset.dt, -2, 2, False), unit=unit),
            control("schedule", "steps", "steps", scale=Log(steps, -1, 1.5, False), whole=True),
        ]
    ahead = f"Steps of {experiment.schedule.dt:g} to predict past the last measurement"
    reach = between(0, 2 * max(preset.steps or 0, preset.forecast, 10), log=False, whole=True)
    return [
        *items,
        control(
            "schedule", "forecast", "forecast", scale=reach, unit="steps", whole=True, help=ahead
        ),
        heading("Scoring window"),
        control("scoring", "start", "from", unit=unit, optional=True, help="Empty: from the start"),
        control("scoring", "end", "to", unit=unit, optional=True, help="Empty: to the end"),
    ]
