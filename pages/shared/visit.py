"""What the browser asks, and what a page answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import Field

from estimation import Experiment, InputError, limits
from estimation.section import Pair, Section

from .actions import Action
from .controls import Item
from .slow import UnfinishedError


class Edit(Section):
    name: str  # of a widget or an action
    value: Any = None


class Axes(Section):
    """Axis ranges that the browser wants kept, as long as the figure is of the same `frame`."""

    frame: str = ""
    held: dict[str, Pair] = {}  # as last drawn; they stay during a drag
    zoomed: dict[str, Pair] = {}


class Look(Section):
    """The screen that the figure is for."""

    dark: bool = False
    presenting: bool = False
    scale: float = Field(1.0, ge=0.1, le=10)  # of the type
    width: float = Field(0.0, ge=0, le=1e6)  # of the figure in pixels; 0 if it is not known
    height: float = Field(0.0, ge=0, le=1e6)  # given only when large type may crowd it


class Request(Section):
    """Everything that the server needs: it keeps nothing about a user that it cannot rebuild."""

    path: str = "/"
    query: str = ""
    edits: list[Edit] = Field([], max_length=limits.REQUEST_EDITS)
    dragging: bool = False
    opened: list[str] = []  # folds and dialogs
    shown: dict[str, str] = {}  # the fingerprint of what each region shows
    axes: Axes = Axes()
    look: Look = Look()
    origin: str = Field("", max_length=300)  # the server's address, as the browser has it
    work: Any = None  # what the last reply left with the browser, such as the sums of a study


class Visit(NamedTuple):
    experiment: Experiment
    request: Request


class Region(NamedTuple):
    """A part of the page. It is built and sent only when the repr of its key has changed."""

    key: Any
    build: Callable[[], Any]


EMPTY = Region(None, list)


@dataclass
class Screen:
    figure: dict[str, Any]
    summary: Region = EMPTY  # under the figure
    aside: Region = EMPTY  # beside it
    notes: Region = EMPTY  # below the fold
    texts: dict[str, str] = field(default_factory=dict)  # for the `live` elements of the regions
    progress: float | None = None  # set while work remains, and the browser then asks again
    work: Any = None  # JSON that comes back with the next request; check it like any input


class Page(NamedTuple):
    path: str
    name: str
    entry: str  # of the navigation
    toolbar: Callable[[Visit], list[Item]]
    screen: Callable[[Visit], Screen]
    # Why the page does not apply to this experiment, as a sentence; it must be quick.
    objection: Callable[[Experiment], str | None] = lambda experiment: None
    # Its own buttons. "click" is a click in the figure, with the point's x and y.
    actions: Mapping[str, Action] = {}

    def reason(self, experiment: Experiment) -> str | None:
        """Its objection. Data that cannot be read are left for the page's screen to report."""
        try:
            return self.objection(experiment)
        except (InputError, UnfinishedError):
            return None
