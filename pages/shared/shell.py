"""The frame that every page fills: header, side panel, one figure, and the regions round it."""

from collections.abc import Mapping
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, dcc, html

from .controls import aria, data, live
from .visit import Page, Region

_GRAPH: Any = {
    "displayModeBar": False,
    "showSendToCloud": False,
    "displaylogo": False,
    "doubleClick": "autosize",
    "showTips": False,
}
_DOWNLOADS = {
    "experiment.toml": "Experiment (TOML)",
    "results.csv": "Results (CSV)",
    "full.csv": "Results in full (CSV)",
    "plot.png": "Plot (PNG)",
    "plot.svg": "Plot (SVG)",
}
_BLANK = {"layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}}


def attach(app: Dash) -> None:
    app.index_string = app.index_string.replace("<html>", '<html lang="en">')
    app.layout = _layout()
    callback: Any = app.clientside_callback
    callback(ClientsideFunction("filterlab", "widgets"), Input({"widget": ALL}, "value"))
    callback(ClientsideFunction("filterlab", "zoom"), Input("figure", "relayoutData"))
    callback(ClientsideFunction("filterlab", "start"), Input("stage", "id"))


def _layout() -> Any:
    downloads = [html.Button(label, **data(download=name)) for name, label in _DOWNLOADS.items()]
    header = [
        html.H1("FilterLab"),
        html.Nav(id="navigation", **aria(label="Pages")),
        html.Details([html.Summary("Download"), html.Div(downloads)], className="menu"),
    ]
    figure = dcc.Graph(id="figure", figure=_BLANK, config=_GRAPH, responsive=True)
    stage = [
        html.P(className="notice", role="alert", **data(live="notice")),
        html.P(className="notice", role="alert", **data(live="warning")),
        live("hint", "hint", html.P),
        html.Div(id="toolbar"),
        html.Div(
            [
                figure,
                html.Button("Reset zoom", id="unzoom", hidden=True),
                html.Progress(id="progress", hidden=True),
            ],
            className="plot",
        ),
        html.Div(id="summary"),
        live("changes", "changes", html.P),
    ]
    return html.Div(
        [
            html.Header(header, className="top"),
            html.Aside(id="panel", **aria(label="Experiment")),
            html.Main([html.Div(stage, id="stage"), html.Div(id="notes")]),
            html.Dialog(id="dialog"),
        ],
        className="frame",
    )


def navigation(pages: Mapping[str, Page], current: Page) -> Region:
    def anchor(page: Page) -> Any:
        here = aria(current="page") if page is current else {}
        return html.A(page.name, href=page.path, **data(page=page.path), **here)

    def build() -> list[Any]:
        entries = dict.fromkeys(page.entry for page in pages.values())
        return [
            html.Div([html.Span(entry), *[anchor(p) for p in pages.values() if p.entry == entry]])
            for entry in entries
        ]

    return Region(current.path, build)
