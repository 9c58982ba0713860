"""The present view as a step, to paste into a lesson's file."""

from collections.abc import Iterator
from typing import Any, get_args

import tomli_w
from dash import dcc, html

from estimation import Experiment, link
from estimation.lessons.spec import PageName, control_keys

from ..shared.dialogs import framed
from ..shared.visit import Region
from .place import Place

DIALOG = "as-step"
_WORDS = """[[steps]]
title = "A title"
ask = '''What should the class predict?'''
answer = '''What they see, and why.'''
"""


def step_text(experiment: Experiment, path: str, place: Place | None) -> str:
    page = path[1:] if path[1:] in get_args(PageName) else "run"
    wanted = place.step.controls if place else ["assumed.P0", "assumed.Q", "assumed.R"]
    known = control_keys(experiment)
    keys = {"page": page, "controls": [key for key in wanted if key in known]}
    lines = _dotted("", keys | {"experiment": link.differences(experiment)})
    return _WORDS + "".join(line.removeprefix(".") for line in lines)


def _dotted(path: str, value: Any) -> Iterator[str]:
    """A line for each key: with no table headers, a step stays in one piece."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _dotted(f"{path}.{_key(key)}", item)
    else:
        yield f"{path} = {_inline(value)}\n"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_inline(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return tomli_w.dumps({"x": value}).removeprefix("x = ").strip()


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def dialog(experiment: Experiment, path: str, place: Place | None) -> Region:
    uploaded = experiment.data and experiment.data.upload is not None
    text = "" if uploaded else step_text(experiment, path, place)

    def build() -> Any:
        if not text:
            why = "A lesson cannot name an upload. Download the experiment, and copy its keys."
            return framed(DIALOG, "This view as a step", [html.P(why)])
        how = (
            "Paste this at the end of a lesson's file, and write its words. A new file needs a "
            'first line such as title = "My lesson". Serve it with filterlab --lessons FOLDER.'
        )
        copy = dcc.Clipboard(content=text, title="Copy")
        return framed(
            DIALOG, "This view as a step", [html.P(how), copy, html.Pre(text, tabIndex=0)]
        )

    return Region((DIALOG, text), build)
