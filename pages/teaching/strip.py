"""The strip over a page, and the question that stands in for the page until the reveal."""

from typing import Any
from urllib.parse import quote

from dash import dcc, html

from estimation.lessons.prose import pieces
from estimation.scenarios import scenario

from ..figures.sheet import blank
from ..shared.controls import aria, data, does
from ..shared.visit import EMPTY, Region, Request, Screen
from .place import Place
from .saving import DIALOG

MOVE = "lesson"  # the edit that the strip's buttons and assets/lessons.js send
SHELF = "/lessons"


def prose(text: str, className: str = "") -> Any:
    """Only checked formulas reach Markdown. The key has React typeset new ones afresh."""
    parts = [
        dcc.Markdown(f"${{{part}}}$", mathjax=True) if i % 2 else part
        for i, part in enumerate(pieces(text))
    ]
    return html.Div(parts, className=f"prose {className}", key=text)


def anchor(place: Place, label: Any, **more: Any) -> Any:
    marks = data(page=place.path, query=place.query)
    return html.A(label, href=f"{place.path}?{place.query}", **marks, **more)


def strip(place: Place | None) -> Region:
    if place is None:
        return EMPTY
    return Region((place.name, place.lesson, place.number, place.asking), lambda: _strip(place))


def texts(place: Place | None, path: str, query: str) -> dict[str, str]:
    """The step's answer stands in for the scenario's hint, which may be about something else."""
    if place is None:
        return {}
    if (path, query) == (place.path, place.query):
        return {"hint": "", "changes": ""}
    return {"hint": "", "lesson.again": "Back to this step"}


def _strip(place: Place) -> Any:
    numbers = [
        anchor(
            place.at(number),
            str(number),
            title=step.title,
            **aria(label=f"Step {number}: {step.title}"),
            **(aria(current="step") if number == place.number else {}),
        )
        for number, step in enumerate(place.lesson.steps, 1)
    ]

    def button(label: str, move: str, help: str, **more: Any) -> Any:
        return html.Button(label, title=help, **does(MOVE, move), **more)

    onward = "Reveal" if place.asking else "Next"
    buttons = [
        button("", "again", "Undo your changes", className="again", **data(live="lesson.again")),
        html.Button("Save as a step", className="quiet", **data(toggle=DIALOG)),
        button("Leave", "leave", "Keep this experiment, without the lesson", className="quiet"),
        button("Previous", "backward", "PageUp", disabled=place.backward() == place),
        html.A("All lessons", href=SHELF, className="onward", **data(page=SHELF))
        if place.last and not place.asking
        else button(onward, "forward", "PageDown", className="onward"),
    ]
    head = [
        html.H2([html.Span(place.lesson.title), place.step.title]),
        html.Nav(numbers, **aria(label="Steps")),
        html.Div(buttons, className="moves"),
    ]
    answer = None if place.asking else prose(place.step.answer, "answer")
    body = [html.Header(head), html.Div(answer, **aria(live="polite"))]
    return html.Section(body, className="strip", **aria(label="Lesson"))


def question(place: Place, request: Request) -> Screen:
    # The sketch introduces a scenario. Later steps may change what it shows.
    earlier = [step.experiment.get("scenario") for step in place.lesson.steps[: place.number - 1]]
    name = None if place.experiment.scenario in earlier else place.experiment.scenario

    def build() -> Any:
        sketch = "data:image/svg+xml," + quote(scenario(name).sketch) if name else None
        parts = [
            html.Img(src=sketch, alt="") if sketch else None,
            prose(place.step.ask),
            html.P("Make your prediction, then press Reveal or PageDown.", className="note"),
        ]
        return html.Div(parts, className="question", role="status")

    texts = {"hint": "", "changes": ""}
    return Screen(blank(request), aside=Region((name, place.step.ask), build), texts=texts)
