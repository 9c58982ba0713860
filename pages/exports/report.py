"""The report: one HTML file with no script, made of the pages' own figures, tables and verdicts.

The browser then draws each figure and formula into it as SVG (assets/report.js).
"""

import re
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from estimation import Experiment, InputError
from estimation.experiment import Filter
from estimation.model.latex import typeset
from estimation.model.spec import ModelSpec
from estimation.options import declared

from ..shared import origin, slow
from ..shared.changes import changes
from ..shared.notes import mathematics
from ..shared.visit import Look, Page, Request, Screen, Visit
from ..shared.words import exact

_ASSETS = Path(__file__).parents[2] / "assets"
_WIDTH = 960  # of a figure, in pixels
_LEFT_OUT = ("Button", "A", "Img")
_ATTRIBUTES = {"className": "class", "scope": "scope", "title": "title", "colSpan": "colspan"}


@slow.answering()
@np.errstate(all="ignore")  # as in the request cycle
def report(experiment: Experiment, request: Request, pages: Mapping[str, Page]) -> dict[str, Any]:
    """The open page, then Run and Diagnose. With `again`, there is slow work still to do."""
    here = pages.get(request.path, pages["/"])
    parts = [here] if here.entry in ("Workbench", "Evaluate") else []
    parts += [pages[path] for path in ("/", "/diagnose") if pages[path] is not here]
    figures, sections = [], []
    reply: dict[str, Any] = {"again": False, "work": None}
    for page in parts:
        own = {"work": request.work, "axes": request.axes, "opened": request.opened}
        asked = Request(look=Look(width=_WIDTH)).model_copy(update=own if page is here else {})
        try:
            screen = None if page.reason(experiment) else page.screen(Visit(experiment, asked))
        except slow.UnfinishedError:
            return {"again": True, "work": request.work}
        except InputError as error:
            sections.append(f"<h2>{page.name}</h2><p>Left out: {escape(error.problem)}.</p>")
            continue
        if screen:
            reply["again"] = reply["again"] or screen.progress is not None
            reply["work"] = screen.work if page is here else reply["work"]
            figures.append(screen.figure)
            sections.append(_section(page.name, screen))
    if reply["again"]:
        return reply
    return reply | {"html": _document(experiment, sections), "figures": figures, "width": _WIDTH}


def _section(name: str, screen: Screen) -> str:
    texts = screen.texts
    words = [
        f"<p>{escape(texts[key])}</p>" for key in ("hint", "warning", "pinned") if texts.get(key)
    ]
    regions = [markup(region.build(), texts) for region in (screen.summary, screen.aside)]
    wide = "".join(f'<div class="wide">{region}</div>' for region in regions if region)
    return f"<h2>{name}</h2>{''.join(words)}<figure></figure>{wide}"


def markup(node: Any, texts: Mapping[str, str]) -> str:
    """Dash components as HTML, with their live texts filled in and no controls."""
    if isinstance(node, list | tuple):
        return "".join(markup(child, texts) for child in node)
    if not hasattr(node, "to_plotly_json"):
        return "" if node is None else escape(str(node))
    tag, kind = type(node).__name__, node.to_plotly_json()
    props = kind["props"]
    if tag == "Markdown":  # in these regions it is always one formula
        tex = props["children"].strip("$\n ")
        return f"<span data-tex>{escape(tex)}</span>"
    if tag in _LEFT_OUT or kind["namespace"] != "dash_html_components":
        return ""
    marks = {name: props[key] for key, name in _ATTRIBUTES.items() if props.get(key)}
    if style := props.get("style"):
        rules = (f"{re.sub('(?=[A-Z])', '-', key).lower()}:{value}" for key, value in style.items())
        marks["style"] = ";".join(rules)
    children = props.get("children")
    if live := props.get("data-live"):
        marks["data-live"], children = live, texts.get(live, "")
    attributes = "".join(f' {name}="{escape(str(value))}"' for name, value in marks.items())
    return f"<{tag.lower()}{attributes}>{markup(children, texts)}</{tag.lower()}>"


def _document(experiment: Experiment, sections: list[str]) -> str:
    about = origin.about(experiment)
    styles = "\n".join(path.read_text("utf-8") for path in sorted(_ASSETS.glob("*.css")))
    lead = " ".join(filter(None, (about.teaches, changes(experiment))))
    body = "".join(f"<section>{part}</section>" for part in (*sections, _settings(experiment)))
    return f"""<!DOCTYPE html>
<html lang="en" class="report"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(about.title)}: a FilterLab report</title><style>{styles}</style></head>
<body><main><h1>{escape(about.title)}</h1><p>{escape(lead)}</p>{body}</main></body></html>"""


def _settings(experiment: Experiment) -> str:
    rows = [_row("The world", "", experiment.model)]
    rows += [_row(f.label, _method(f), f.spec) for f in experiment.resolved_filters]
    head = "".join(
        f"<th>{name}</th>" for name in ("Of", "Method", "x₀", "P₀", "Q", "R", "Parameters")
    )
    document, data = experiment.document(), experiment.data
    if data and data.upload is not None:
        source = "The measurements were uploaded, and are not in this file."
    elif data:
        source = "The measurements are given, not simulated."
    else:
        steps, dt = experiment.schedule.steps, exact(experiment.schedule.dt)
        source = f"Simulated with seed {experiment.seed}: {steps:,} steps of {dt}."
        start = experiment.model.true_x0
        drawn = start == "draw"
        source += f" The true start is {'drawn from the prior' if drawn else _numbers(start)}."
    return f"""<h2>Settings</h2><p>{source} A flat list for P₀, Q or R is its diagonal.</p>
<div class="wide"><table class="settings"><tr>{head}</tr>{"".join(rows)}</table></div>
{markup(mathematics(typeset(experiment.world.equations)), {})}
<details><summary>The experiment file</summary>
<pre>{escape(tomli_w.dumps(document))}</pre></details>"""


def _method(filter: Filter) -> str:
    pairs = zip(declared(filter.method.options), filter.options, strict=True)
    options = [f"{option.name} = {_numbers(value)}" for option, value in pairs]
    return "; ".join([filter.method.title, *options])


def _row(label: str, method: str, spec: ModelSpec) -> str:
    parameters = ", ".join(f"{name} = {exact(value)}" for name, value in spec.parameters.items())
    cells = [method, *map(_numbers, (spec.x0, spec.P0, spec.Q, spec.R)), parameters]
    row = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
    return f'<tr><th scope="row">{escape(label)}</th>{row}</tr>'


def _numbers(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_numbers, value))}]"
    return exact(value) if isinstance(value, float) else str(value)
