"""The editor's fields. They are drawn empty: assets/model.js fills them and reads them."""

from typing import Any

from dash import html

from ..shared.controls import aria, data, live
from .draft import Editing

_DIAGONAL = "Variances in a row, or the whole matrix"
# Each field's label, its advice, and what it shows while empty.
_FIELDS = {
    "dynamics": ("States and dynamics", "one state on each line", "x' = v"),
    "measurements": ("Measurements", "", "y = x"),
    "F": ("F", "one row on each line; parameters may appear", "1  1"),
    "H": ("H", "", "1  0"),
    "states": ("States", "", "x1  x2  …"),
    "measured": ("Measured", "", "y1  …"),
    "parameters": ("Parameters", "each gets a slider", "g = 9.81"),
    "x0": ("Prior mean x₀", "A number for each state", ""),
    "P0": ("Prior variance P₀", _DIAGONAL, ""),
    "Q": ("Process noise Q", f"{_DIAGONAL}; a spectral density if time is continuous", ""),
    "R": ("Sensor noise R", _DIAGONAL, ""),
    "true_x0": ("True start", "", "drawn from N(x₀, P₀)"),
    "definitions": ("Named parts", "for use in the equations", "r = hypot(x, y)"),
    "outputs": ("Derived outputs", "plotted beside the states", "speed = hypot(vx, vy)"),
    "G": ("Noise gain G", "a row for each state", "the identity"),
    "inputs": ("Inputs", "Known signals, read from the data", "u"),
    "angles": ("Angles", "States and measurements that wrap at ±π", "bearing"),
    "units": ("Units", "", "x = m"),
    "toml": ("TOML", "the world, what the filters assume instead, and the schedule", ""),
}
_BESIDE = ("states", "measured", "x0", "P0", "Q", "R", "true_x0", "inputs", "angles")


def label(field: str) -> str:
    return _FIELDS[field][0] if field in _FIELDS else "the model"


def editor(editing: Editing) -> Any:
    if editing.form == "toml":
        fields = [_field("toml")]
    else:
        linear = editing.form == "matrices"
        first = ("F", "H", "states", "measured") if linear else ("dynamics", "measurements")
        start = () if editing.of_filters else ("true_x0",)
        more = (*(() if linear else ("definitions",)), "outputs", "G", "inputs", "angles", "units")
        fields = [
            _time(),
            *map(_field, (*first, "parameters", "x0", "P0", "Q", "R", *start)),
            html.Details([html.Summary("More"), *map(_field, more)]),
        ]
    discard = html.Button("Discard the draft", id="discard", className="quiet")
    state = html.Span(hidden=True, **data(live="editor"))
    parts = [_mistake(""), *fields, discard, state]
    # The key has React draw a new editor, where it would reuse the last one's boxes.
    name = f"{editing.form} {editing.key}"
    return html.Div(parts, className=f"editor {name}", key=name)


def _time() -> Any:
    options = [
        html.Option("Continuous: x' is the rate", value="continuous"),
        html.Option("Discrete: x+ is the next state", value="discrete"),
    ]
    menu = html.Select(options, **data(field="time"))
    return html.Div([html.Label([html.Span("Time"), menu]), _mistake("time")], className="beside")


def _field(name: str) -> Any:
    title, advice, example = _FIELDS[name]
    box = html.Textarea(
        placeholder=example,
        rows=1,
        wrap="off",
        spellCheck="false",
        **data(field=name),
        **aria(label=title, describedby=f"mistake-{name}"),
    )
    beside = name in _BESIDE
    caption = html.Span([title, None if beside else html.Small(advice)], title=advice)
    return html.Div(
        [html.Label([caption, box]), _mistake(name)], className="beside" if beside else "above"
    )


def _mistake(name: str) -> Any:
    return html.Div(live(f"mistake.{name}", "problem", html.P), id=f"mistake-{name}", role="status")
