"""Below the fold: what to look for, the typeset model, and a card for each method in use."""

from typing import Any

from dash import dcc, html

from estimation import Experiment
from estimation.method import Method
from estimation.model.equations import Equations
from estimation.model.latex import typeset
from estimation.model.spec import ModelSpec

from . import origin
from .controls import live
from .visit import Region
from .words import axis_title, short


def notes(experiment: Experiment) -> tuple[Region, dict[str, str]]:
    filters, world = experiment.resolved_filters, experiment.world.equations
    methods = list(dict.fromkeys(filter.method for filter in filters))
    models = {"The model": world} | {
        f"What {filter.label} assumes": filter.model.equations
        for filter in filters
        if _differs(filter.model.equations, world)
    }
    key = (experiment.scenario, [m.id for m in methods], {k: e.text for k, e in models.items()})

    def build() -> list[Any]:
        return [
            *_about(experiment),
            *[_model(title, equations, equations is world) for title, equations in models.items()],
            *map(card, methods),
        ]

    return Region(key, build), {"symbols": _symbols(experiment.model)}


def _differs(a: Equations, b: Equations) -> bool:
    keys = ("states", "dynamics", "measurements", "definitions", "G")
    return any(getattr(a.text, key) != getattr(b.text, key) for key in keys)


def _about(experiment: Experiment) -> list[Any]:
    about = origin.about(experiment)
    if not about.notes:
        return []
    text = about.notes + (f"\n\n**Our choices.** {about.ours}" if about.ours else "")
    parts = [
        html.H2("What to look for"),
        markdown(text),
        html.Small(about.source),
    ]
    return [html.Section(parts)]


def markdown(text: str) -> Any:
    """Given new text, dcc.Markdown keeps its old formulas; the key has React start afresh."""
    return html.Div(dcc.Markdown(text, mathjax=True), key=text)


def mathematics(rows: list[str] | tuple[str, ...]) -> Any:
    body = r" \\ ".join(row if "&" in row else f"& {row}" for row in rows)
    text = f"$$\n\\begin{{aligned}} {body} \\end{{aligned}}\n$$"
    return html.Div(markdown(text), className="mathematics", tabIndex=0)


def _model(title: str, equations: Equations, is_world: bool) -> Any:
    symbols = live("symbols", "note", html.P) if is_world else None
    return html.Section([html.H2(title), mathematics(typeset(equations)), symbols])


def _symbols(spec: ModelSpec) -> str:
    named = [n for n in (*spec.states, *spec.measurements, *spec.outputs) if n in spec.titles]
    meanings = [f"{name}: {axis_title(spec, name)}" for name in named]
    values = [
        f"{name} = {short(value, 6)} {spec.units.get(name, '')}".strip()
        for name, value in spec.parameters.items()
    ]
    density = "spectral density" if spec.time == "continuous" else "covariance"
    noises = [f"The noise w has {density} Q, and v has R"]
    return " ".join("; ".join(part) + "." for part in (meanings, values, noises) if part)


def card(method: Method) -> Any:
    idea, equations, fails, source = method.card
    return html.Section(
        [
            html.H2(method.title),
            markdown(idea),
            mathematics(equations),
            markdown(f"**Where it fails.** {fails}"),
            html.Small(source),
        ]
    )
