"""What the Covariance page's views draw on: a row of panels for each state, a table and words."""

from typing import Any

from dash import html

from estimation import Experiment
from estimation.analysis.linearised import Linearised
from estimation.compiler import Array
from estimation.linalg import deviations
from estimation.model.spec import ModelSpec

from ...shared.choices import chosen_states
from ...shared.controls import live
from ...shared.panel import target
from ...shared.styles import Style
from ...shared.visit import Region, Visit
from ...shared.words import axis_title, short, title, with_unit
from .. import ranges
from ..panel import Panel, literal
from ..sheet import Sheet

_FEW_ROWS = 30  # up to this many, each gets a dot


def believed(experiment: Experiment) -> ModelSpec:
    """The beliefs that the sliders move."""
    number = target(experiment)
    return experiment.resolved_filters[number - 1].spec if number else experiment.common


def state_names(spec: ModelSpec) -> list[str]:
    return [*spec.states, *spec.estimate]


def shown_states(experiment: Experiment) -> list[str]:
    known = state_names(believed(experiment))
    return chosen_states(experiment, known) or (known if len(known) <= 4 else known[:3])


class Board:
    def __init__(self, visit: Visit, about: Linearised) -> None:
        self.experiment = experiment = visit.experiment
        self.about, self.t, self.settings = about, about.t, experiment.view.covariance
        self.spec, self.names = believed(experiment), shown_states(experiment)
        self.states = [(state_names(self.spec).index(name), name) for name in self.names]
        what = (self.settings.plot, self.settings.equation, target(experiment), self.names)
        self.sheet = Sheet(visit.request, (experiment.scenario, experiment.preset, what))
        self.verdict = ""
        self.remarks: list[str] = []
        self.columns: list[str] = []
        self.rows: dict[str, list[str]] = {}

    def when(self, row: int) -> str:
        return f"t = {short(float(self.t[row]), 6)} {self.spec.units.get('t', '')}".strip()

    def panel(
        self, y_title: str, across: list[float], row: int, rows: int = 0, **keys: Any
    ) -> Panel:
        """Against time, in this part of the width. Only a column's last panel names the time."""
        rows, time = rows or len(self.names), axis_title(self.experiment.model, "t")
        gap = min(0.11 if keys.get("heading") else 0.05, 0.3 / rows)
        top = 1 - row * (1 + gap) / rows
        panel = self.sheet.add(y_title, time, **keys)
        panel.x_range = ranges.padded([self.about.start, float(self.t[-1])], 0.008)
        panel.y_axis = {"domain": [max(top - (1 + gap) / rows + gap, 0), top]}
        panel.x_axis = {"domain": across, "showticklabels": row == rows - 1}
        panel.x_axis["title"] = {
            "text": literal(time) if row == rows - 1 else "",
            "font": {"size": 12},
            "standoff": 6,
        }
        return panel

    def sigma_panel(self, name: str, across: list[float], what: str = "σ") -> Panel:
        label = f"{title(self.spec, name)}\n{with_unit(what, self.spec.units.get(name))}"
        return self.panel(label, across, self.names.index(name), scale="log")

    def line(self, panel: Panel, t: Array, y: Array, style: Style, name: str, **look: Any) -> None:
        if len(t) <= _FEW_ROWS:
            look |= {"mode": "lines+markers", "marker": {"size": 5, "color": style.colour}}
        panel.line(t, y, style, name, **look)

    def summary(self) -> tuple[Region, dict[str, str]]:
        """The table and the remarks under it, and their live texts."""
        columns, names = self.columns, list(self.rows)
        texts = {f"cell.{n}.{j}": c for n, row in self.rows.items() for j, c in enumerate(row)}
        heads = [axis_title(self.spec, name) for name in names]

        def row(name: str, head: str) -> Any:
            cells = [live(f"cell.{name}.{j}", "", html.Td) for j in range(len(columns) - 1)]
            return html.Tr([html.Th(head, scope="row"), *cells])

        def build() -> list[Any]:
            head = html.Thead(html.Tr([html.Th(column) for column in columns]))
            table = html.Table([head, html.Tbody([*map(row, names, heads)])], className="scores")
            return [*[table] * bool(names), live("remarks", "remarks", html.P)]

        texts |= {"hint": self.verdict, "remarks": " ".join(self.remarks)}
        return Region((columns, names, heads), build), texts


def sigma(P: Array, i: int) -> Array:
    return deviations(P)[..., i]


def frame_sigma(panel: Panel) -> None:
    """A logarithmic axis cannot show σ = 0, and must not magnify round-off."""
    if not any((y > 0).any() for curve in panel.curves for y in curve.ys):
        panel.scale, panel.y_range = "linear", [-0.05, 1]
        return
    low, high = panel.natural_y_range()
    if high - low < 0.05:
        panel.y_range = [10 ** (low - 0.02), 10 ** (high + 0.02)]
