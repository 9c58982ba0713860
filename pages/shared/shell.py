"""The frame that every page fills: header, side panel, one figure, and the regions round it."""

from collections.abc import Mapping
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, dcc, html

from estimation import Experiment

from ..teaching import saving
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
    "report.html": "Report (HTML)",
    "script.py": "Script (Python)",
    "experiment.toml": "Experiment (TOML)",
    "results.csv": "Results (CSV)",
    "full.csv": "Results in full (CSV)",
    "plot.png": "Plot (PNG)",
    "plot.svg": "Plot (SVG)",
}
_BLANK = {
    "layout": dict.fromkeys(("paper_bgcolor", "plot_bgcolor"), "rgba(0,0,0,0)")
    | {"xaxis": {"visible": False}, "yaxis": {"visible": False}}
}


def attach(app: Dash) -> None:
    app.index_string = app.index_string.replace("<html>", '<html lang="en">')
    app.layout = _layout()
    callback: Any = app.clientside_callback
    callback(ClientsideFunction("filterlab", "widgets"), Input({"widget": ALL}, "value"))
    callback(ClientsideFunction("filterlab", "zoom"), Input("figure", "relayoutData"))
    callback(ClientsideFunction("filterlab", "click"), Input("figure", "clickData"))
    callback(ClientsideFunction("filterlab", "start"), Input("stage", "id"))


def _layout() -> Any:
    downloads = [html.Button(label, **data(download=name)) for name, label in _DOWNLOADS.items()]
    downloads.append(html.Button("This view as a lesson step", **data(toggle=saving.DIALOG)))
    header = [
        html.A("Skip to the results", href="#stage", className="skip"),
        html.H1("FilterLab"),
        html.Nav(id="navigation", **aria(label="Pages")),
        html.Button(
            "Open",
            title="Open a saved experiment file",
            className="at-desk",
            **data(open="experiment"),
        ),
        html.Details([html.Summary("Download"), html.Div(downloads)], className="menu at-desk"),
        _switch("Controls", "controls", "Show the side panel and the toolbar", "when-presenting"),
        html.Button("Full screen", id="full-screen", className="when-presenting"),
        html.Button("Share", title="A link and a QR code for this view", **data(toggle="share")),
        _switch("Present", "presenting", "Large type, thick lines and a full screen"),
        _switch(html.Span("Dark theme", className="unseen"), "dark", "Dark theme"),
    ]
    graph = dcc.Graph(id="figure", figure=_BLANK, config=_GRAPH, responsive=True)
    plot = [
        html.Div(graph, id="picture", role="img", **aria(label="No plot")),
        html.Button("Reset zoom", id="unzoom", hidden=True),
        html.Progress(id="progress", hidden=True, **aria(label="Progress")),
    ]
    stage = [
        html.Div(id="lesson"),
        html.P(className="notice", role="alert", **data(live="notice")),
        html.P(className="notice", role="alert", **data(live="warning")),
        live("hint", "hint", html.P),
        html.Div(id="toolbar"),
        html.Div(
            [html.Div(id="aside", **_scrolling("Details")), html.Div(plot, className="plot")],
            className="middle",
        ),
        html.Div(id="summary", **_scrolling("Results")),
        html.Div(
            [live("changes", "changes", html.P), live("pinned", "pinned", html.P)], className="foot"
        ),
    ]
    return html.Div(
        [
            html.Header(header, className="top"),
            html.Aside(id="panel", **aria(label="Experiment")),
            html.Main([html.Div(stage, id="stage", tabIndex=-1), html.Div(id="notes")]),
            html.Dialog(id="dialog", **aria(labelledby="dialog-title")),
        ],
        className="frame",
    )


def _scrolling(label: str) -> dict[str, Any]:
    """A part that may scroll must be within the keyboard's reach."""
    return {"tabIndex": 0, "role": "group", **aria(label=label)}


def _switch(label: Any, look: str, help: str, style: str = "") -> Any:
    """assets/look.js works it."""
    return html.Button(label, title=help, className=style, **data(look=look))


def navigation(pages: Mapping[str, Page], current: Page, experiment: Experiment) -> Region:
    reasons = {path: page.reason(experiment) for path, page in pages.items()}

    def anchor(page: Page) -> Any:
        state = aria(current="page") if page is current else {}
        if reason := reasons[page.path]:
            state |= {"title": reason, "className": "greyed"}
        return html.A(page.name, href=page.path, **data(page=page.path), **state)

    def entry(name: str) -> Any:
        anchors = [anchor(page) for page in pages.values() if page.entry == name]
        return html.Div([html.Span(name), *anchors] if name not in names else anchors)

    names = [page.name for page in pages.values()]
    entries = dict.fromkeys(page.entry for page in pages.values())
    return Region((current.path, reasons), lambda: [entry(name) for name in entries])
