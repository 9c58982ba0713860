"""Lessons: what should the class try?"""

from typing import Any
from urllib.parse import quote

from dash import html

from estimation import lessons
from estimation.lessons.spec import Lesson

from .figures.sheet import blank
from .shared.visit import Page, Region, Screen, Visit
from .teaching.place import Place
from .teaching.strip import SHELF, anchor, prose

_HINT = (
    "Each step asks for a prediction, then shows the experiment. PageDown goes on and PageUp goes "
    "back. To teach your own, change a lesson's file and start filterlab --lessons FOLDER."
)


def screen(visit: Visit) -> Screen:
    entries = lessons.entries()
    key = [(entry.name, entry.own, entry.text, entry.problem) for entry in entries]
    shelf = Region(key, lambda: _shelf(entries))
    return Screen(blank(visit.request), aside=shelf, texts={"hint": _HINT, "changes": ""})


def _shelf(entries: list[lessons.Entry]) -> Any:
    broken = [html.P(e.problem, className="notice", role="alert") for e in entries if e.problem]
    cards = [_card(entry, entry.lesson) for entry in entries if entry.lesson]
    return html.Div([*broken, html.Div(cards)], className="shelf")


def _card(entry: lessons.Entry, lesson: Lesson) -> Any:
    start, file = Place(entry.name, lesson), f"{entry.name}.toml"
    steps = [html.Li(anchor(start.at(i), step.title)) for i, step in enumerate(lesson.steps, 1)]
    copy = html.A(file, href="data:application/toml," + quote(entry.text), download=file)
    parts = [
        html.H2(anchor(start, lesson.title)),
        prose(lesson.summary),
        html.Ol(steps),
        html.Small(["Your file: " if entry.own else "Download to change: ", copy]),
    ]
    return html.Article(parts)


PAGE = Page(SHELF, "Lessons", "Lessons", lambda visit: [], screen)
