"""A page's time control: step, play and scrub. assets/playback.js works its buttons and keys."""

from dataclasses import dataclass
from typing import Any

from dash import dcc, html

from .controls import Control, aria, data, live, number

NAME = "time"
_MOST_FRAMES, _SECONDS = 150, 12  # in playing a whole run
_FRAME_MS = (70, 900)  # the shortest and the longest


@dataclass
class Player(Control):
    """Positions 1 to `count`. An edit is a position, or `{"by": n}` for a move from this one."""

    count: int
    phases: int = 1  # positions in one step; playing in strides keeps to one of them

    def shown(self) -> dict[str, Any]:
        return {f"{self.name}~": self.value}

    def read(self, widget: str, given: Any) -> int:
        moved = self.value + number(given.get("by")) if isinstance(given, dict) else number(given)
        return min(max(round(moved), 1), self.count)

    def render(self) -> Any:
        stride = -(-self.count // _MOST_FRAMES)
        stride += -stride % self.phases if stride > 1 else 0
        pace = min(max(1000 * _SECONDS * stride // self.count, _FRAME_MS[0]), _FRAME_MS[1])

        def button(name: str, label: str, key: str, **state: Any) -> Any:
            marks = data(player=name) | aria(label=label, **state)
            return html.Button(title=f"{label} ({key})", **marks)

        slider = dcc.Slider(
            1,
            max(self.count, 2),
            1,
            value=self.value,
            id={"widget": f"{self.name}~"},
            marks=None,
            allow_direct_input=False,
        )
        parts = [
            button("back", "Step back", "←"),
            button("play", "Play", "space", pressed="false"),
            button("forward", "Step forward", "→"),
            slider,
            live("time", "when"),
            html.Span(hidden=True, **data(live="time.left")),
        ]
        marks = aria(label=self.label) | data(stride=stride, pace=pace)
        return html.Div(parts, className="control player", role="group", **marks)

    def texts(self, when: str) -> dict[str, str]:
        return {"time": when, "time.left": str(self.count - self.value)}
