"""The scenario gallery and the filter picker."""

from typing import Any
from urllib.parse import quote

from dash import dcc, html

from estimation import Experiment
from estimation.catalogue import METHODS
from estimation.experiment import FilterSpec
from estimation.method import Family, Method
from estimation.scenarios import Scenario, scenarios

from . import origin, share
from .controls import aria, data, does
from .visit import EMPTY, Region, Visit


def dialog(visit: Visit, link: str) -> Region:
    """`link` is the path and query of this view."""
    experiment, opened = visit.experiment, visit.request.opened
    if "gallery" in opened:
        return Region(("gallery", experiment.scenario), lambda: _gallery(experiment))
    if "picker" in opened:
        chosen = [spec.method for spec in experiment.filters]
        return Region(("picker", experiment.common, chosen), lambda: _picker(experiment, chosen))
    if "share" in opened:
        content = share.content(visit, link)
        return Region(content, lambda: framed("share", "Share this view", content))
    return EMPTY


def framed(name: str, title: str, content: list[Any], searchable: str = "") -> Any:
    search = dcc.Input(id="search", type="search", placeholder=searchable, autoComplete="off")
    head = [
        html.H2(title, id="dialog-title"),
        html.Label([html.Span("Search", className="unseen"), search]) if searchable else None,
        html.Button("Close", **data(toggle=name)),
    ]
    unmatched = html.P("Nothing matches. Try fewer words.", id="unmatched", hidden=True)
    parts = [html.Header(head), unmatched, html.Div(content, className=name)]
    return html.Div(parts, **data(dialog=name))


def _gallery(experiment: Experiment) -> Any:
    def card(scenario: Scenario) -> Any:
        about = scenario.about
        face = [
            html.Img(src="data:image/svg+xml," + quote(scenario.sketch), alt=""),
            html.Strong(about.title),
            html.Span(about.teaches),
            html.Small(about.source),
        ]
        current = aria(current=str(scenario.id == experiment.scenario).lower())
        marks = data(closes="gallery", search=scenario.id)
        return html.Button(
            face, className="card", **does("scenario", scenario.id), **marks, **current
        )

    cards = [card(scenario) for scenario in scenarios().values()]
    return framed("gallery", "Scenarios", cards, "Search the scenarios")


def _picker(experiment: Experiment, chosen: list[str]) -> Any:
    def card(method: Method) -> Any:
        spec = FilterSpec(method=method.id)
        objection = experiment.resolve_filter(spec, experiment.common).objection
        face = [
            html.Strong(method.title),
            dcc.Markdown(method.card.idea, mathjax=True),
            html.Small(f"Does not apply: {objection}." if objection else method.card.source),
        ]
        return html.Button(
            face,
            className="card objects" if objection else "card",
            **does("tick", method.id),
            **data(search=f"{method.id} {method.short} {method.family.value}"),
            **aria(pressed=str(method.id in chosen).lower()),
        )

    suits = [METHODS[name] for name in origin.about(experiment).suits]
    groups = {"Suited to this scenario": suits} | {
        family.value: [m for m in METHODS.values() if m.family is family and m not in suits]
        for family in Family
    }
    sections = [
        html.Section([html.H3(title), html.Div([card(method) for method in methods])])
        for title, methods in groups.items()
        if methods
    ]
    return framed("picker", "Filters", sections, "Search by name or idea")
