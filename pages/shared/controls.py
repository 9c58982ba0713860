"""Controls: each knows how to show a value of the experiment, and how to write an edit back.

A control's repr leaves out its value, so it says whether the control must be drawn again.
"""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from dash import dcc, html

from estimation import InputError
from estimation.layers import Document

from .scales import Scale
from .words import boxed, exact

Write = Callable[[Document, Any], None]


def at(*path: str | int) -> Write:
    """Write to this place in the experiment."""

    def write(document: Any, value: Any) -> None:
        for key in path[:-1]:
            document = document[key] if isinstance(key, int) else document.setdefault(key, {})
        document[path[-1]] = value

    return write


def data(**attributes: Any) -> dict[str, Any]:
    return {f"data-{name}": value for name, value in attributes.items()}


def aria(**attributes: Any) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in attributes.items()}


def live(name: str, className: str = "", element: Any = html.Span) -> Any:
    """An element whose text comes with each reply, which is quicker than drawing it again."""
    return element(className=className, **data(live=name))


class Item:
    """Anything that can stand in the side panel or a toolbar."""

    def render(self) -> Any:
        raise NotImplementedError

    def controls(self) -> Iterator["Control"]:
        return iter(())


@dataclass
class Control(Item):
    name: str
    label: str
    value: Any = field(repr=False)
    write: Write = field(repr=False)
    help: str = field(default="", kw_only=True)

    def controls(self) -> Iterator["Control"]:
        yield self

    def shown(self) -> dict[str, Any]:
        """The value of each of its widgets."""
        return {self.name: self.value}

    def read(self, widget: str, given: Any) -> Any:
        return given

    def _labelled(self, kind: str, *widgets: Any) -> Any:
        label = html.Span(self.label, className="label", title=self.help or self.label)
        problem = html.Div(className="problem", role="alert", **data(problem=self.name))
        return html.Div(
            [label, *widgets, problem],
            className=f"control {kind}",
            role="group",
            **aria(label=self.label),
        )

    def _box(self) -> Any:
        text = self.shown()[self.name]
        box = dcc.Input(
            text, id=_id(self.name), debounce=True, autoComplete="off", spellCheck=False
        )
        return html.Label([html.Span(self.label, className="unseen"), box], className="box")


def _id(widget: str) -> dict[str, str]:
    return {"widget": widget}


@dataclass
class Number(Control):
    """A box for an exact value, with a slider if it has a scale."""

    scale: Scale | None = None
    unit: str = ""
    whole: bool = False
    optional: bool = False  # an empty box means None
    style: str = ""

    def shown(self) -> dict[str, Any]:
        text = "" if self.value is None else str(self.value) if self.whole else boxed(self.value)
        slider = {f"{self.name}~": self.scale.position(self.value)} if self.scale else {}
        return {self.name: text} | slider

    def read(self, widget: str, given: Any) -> float | None:
        if self.optional and given in ("", None):
            return None
        value = number(given)
        if self.scale and widget != self.name:
            value = self.scale.value(value)
            return round(value) if self.whole else value
        if self.whole and value % 1:
            raise InputError("", f"{exact(value)} is not a whole number")
        digits = str(given).lstrip("0")  # a float would lose the last ones of a long seed
        return (int(digits) if digits.isdecimal() else int(value)) if self.whole else value

    def render(self) -> Any:
        slider: Any = html.Span()
        if self.scale:
            low, high, step = self.scale.track
            slider = dcc.Slider(
                low,
                high,
                step,
                value=self.scale.position(self.value),
                id=_id(f"{self.name}~"),
                marks=None,
                allow_direct_input=False,
            )
        unit = html.Span(self.unit, className="unit", title=self.unit)
        kind = f"number {self.style} {'' if self.scale else 'plain'}"
        return self._labelled(kind, slider, self._box(), unit)


def number(given: Any) -> float:
    text = str(given if given is not None else "").strip().replace("−", "-")
    try:
        value = float(text)
    except ValueError:
        advice = "write it like 1500, 0.25 or 2e-3" + (", with no comma" if "," in text else "")
        raise InputError("", f"{text!r:.30} is not a number; {advice}") from None
    if not math.isfinite(value):
        raise InputError("", f"{text!r:.30} is not a finite number")
    return value


@dataclass
class Choice(Control):
    """One of a few values side by side, or one or several from a list that drops down."""

    options: Sequence[tuple[Any, str]]
    kind: str = "tabs"  # or "menu", or "many"
    disabled: dict[Any, str] = field(default_factory=dict)  # with the reason

    def read(self, widget: str, given: Any) -> Any:
        allowed = [value for value, _ in self.options]
        chosen = given if self.kind == "many" and isinstance(given, list) else [given]
        if any(value not in allowed for value in chosen):
            raise InputError("", "that is not one of the choices")
        return given

    def render(self) -> Any:
        options: Any = [
            {"value": v, "label": label, "disabled": v in self.disabled}
            | ({"title": self.disabled[v]} if v in self.disabled else {})
            for v, label in self.options
        ]
        if self.kind == "tabs":
            widget: Any = dcc.RadioItems(options, self.value, id=_id(self.name), inline=True)
        else:
            widget = dcc.Dropdown(
                options,
                self.value,
                id=_id(self.name),
                multi=self.kind == "many",
                clearable=False,
                searchable=False,
                maxHeight=420,
            )
        return self._labelled(f"choice {self.kind}", widget)


@dataclass
class Text(Control):
    def render(self) -> Any:
        return self._labelled("text", self._box())


@dataclass
class Numbers(Text):
    """A list in one box, as `1 2 3`; or a matrix, as `1 0; 0 1`."""

    matrix: bool = False

    def shown(self) -> dict[str, Any]:
        rows = self.value if self.matrix else [self.value]
        return {self.name: "; ".join(" ".join(map(exact, row)) for row in rows)}

    def read(self, widget: str, given: Any) -> Any:
        text = str(given or "").replace("],", ";").replace("[", " ").replace("]", " ")
        rows = [[number(cell) for cell in row.replace(",", " ").split()] for row in text.split(";")]
        return [row for row in rows if row] if self.matrix else [x for row in rows for x in row]


@dataclass
class Button(Item):
    """Asks for one of `actions.ACTIONS`."""

    label: str
    action: str
    value: Any = None
    help: str = ""
    pressed: bool | None = None

    def render(self) -> Any:
        state = {} if self.pressed is None else aria(pressed=str(self.pressed).lower())
        return html.Button(self.label, title=self.help, **does(self.action, self.value), **state)


def does(action: str, value: Any = None) -> dict[str, Any]:
    return data(action=action, value=json.dumps(value))


@dataclass
class Fixed(Item):
    """Any component; `key` must say all that it depends on."""

    key: Any
    build: Callable[[], Any] = field(repr=False)

    def render(self) -> Any:
        return self.build()


def note(text: str) -> Item:
    return Fixed(text, lambda: html.P(text, className="note"))


def heading(text: str) -> Item:
    return Fixed(text, lambda: html.H3(text))


@dataclass
class Group(Item):
    items: Sequence[Item]
    style: str = ""

    def controls(self) -> Iterator[Control]:
        for item in self.items:
            yield from item.controls()

    def render(self) -> Any:
        return html.Div([item.render() for item in self.items], className=self.style)


def fold(title: str, opened: list[str], items: Callable[[], Sequence[Item]]) -> Item:
    """A part that is built only while it is open."""
    is_open = title in opened
    state = aria(expanded=str(is_open).lower())
    handle = Fixed((title, is_open), lambda: html.Button(title, **data(toggle=title), **state))
    return Group([handle, *(items() if is_open else ())], "fold")
