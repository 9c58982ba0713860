"""What the Run page's views draw from: each filter's curves, ready to plot."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from estimation import Experiment
from estimation.compiler import Array, tree_map
from estimation.linalg import deviations, wrapped
from estimation.method import Family
from estimation.model.spec import ModelSpec
from estimation.result import Outcome
from estimation.tracks import Track

from ..shared.choices import chosen_states
from ..shared.compute import SPARSE, Entry, World
from ..shared.visit import Visit
from ..shared.words import axis_title, title
from . import ranges
from .drawn import Drawn, drawn_filters, estimates, residuals
from .panel import Panel
from .sheet import Sheet

_SHOWN_AT_FIRST = 6


def _specs(experiment: Experiment) -> list[ModelSpec]:
    return [filter.spec for filter in experiment.resolved_filters] or [experiment.model]


def quantities(experiment: Experiment) -> dict[str, str]:
    """The states and derived outputs that some filter estimates, with their titles."""
    specs = _specs(experiment)
    states = {n: title(spec, n) for spec in specs for n in (*spec.states, *spec.estimate)}
    return states | {name: title(spec, name) for spec in specs for name in spec.outputs}


def shown_quantities(experiment: Experiment) -> list[str]:
    known = list(quantities(experiment))
    return chosen_states(experiment, known) or known[:_SHOWN_AT_FIRST]


class Path(NamedTuple):
    """One quantity through time. With sparse measurements each time comes twice: before, after."""

    t: Array
    estimate: Array
    sigma: Array
    error_t: Array
    error: Array


class RunView:
    def __init__(self, visit: Visit, world: World, entries: list[Entry], plot: str) -> None:
        self.experiment = experiment = visit.experiment
        self.sample, self.truths = world.sample, world.truths
        self.t, self.k = world.sample.timeline.t, experiment.view.sigmas
        self.names, self.range = shown_quantities(experiment), experiment.view.range
        self.sparse = len(self.t) <= SPARSE
        self.left_out = ""  # what the view has no room for
        self.filters = drawn_filters(entries, residuals if plot == "innovations" else estimates)
        frame = (experiment.scenario, experiment.preset, plot, self.range, self.names)
        self.sheet = Sheet(visit.request, (frame, experiment.view.plane))

    def until(self, count: int) -> Self:
        """The first `count` rows of the run, with an empty sheet to draw them on."""

        def first(tree: Any) -> Any:
            return tree_map(lambda leaf: leaf[:, :count], tree)

        def shortened(drawn: Drawn) -> Drawn:
            old = drawn.outcome.track
            failures = {
                run: failure for run, failure in old.failures.items() if failure.row < count
            }
            track = Track(old.filter, first(old.record), failures, first(old.between))
            outcome = replace(drawn.outcome, track=track, series=first(drawn.outcome.series))
            return drawn._replace(outcome=outcome)

        early = copy(self)
        early.t, early.truths = self.t[:count], first(self.truths)
        early.sample = self.sample.until(count)
        early.filters = [shortened(drawn) for drawn in self.filters]
        early.sheet = copy(self.sheet)
        early.sheet.panels = []
        return early

    def show_only(self, early: Self) -> None:
        """Keep the whole run's axes, and put on them what has been drawn of its start."""
        whole, drawn = self.sheet.panels, early.sheet.panels
        if len(drawn) != len(whole):  # a sensor has not been heard from yet
            by_title = {(panel.y_title, panel.heading): panel for panel in drawn}
            drawn = [
                by_title.get((p.y_title, p.heading), Panel("", "", heading=p.heading))
                for p in whole
            ]
        for panel, part in zip(whole, drawn, strict=True):
            bounds = np.array(panel.natural_y_range())
            with np.errstate(over="ignore"):
                unmapped = {"log": 10**bounds, "symlog": panel.knee * np.sinh(bounds)}
            panel.y_range = unmapped.get(panel.scale, bounds).tolist()
            panel.curves, panel.others = part.curves, part.others
            panel.marks, panel.heading = part.marks, part.heading

    def spec_of(self, name: str) -> ModelSpec:
        """A model that describes this name."""
        specs = [self.experiment.model, *_specs(self.experiment)]
        return next((spec for spec in specs if name in spec.titles | spec.units), specs[0])

    def label(self, name: str, what: str = "", unit: str | None = None) -> str:
        spec = self.spec_of(name)
        unit = spec.units.get(name, "") if unit is None else unit
        return f"{title(spec, name)}\n{what}{f' ({unit})' if unit else ''}".strip()

    def panel(self, y_title: str, **settings: Any) -> Panel:
        """A panel against time. The first one marks where filters failed."""
        x_range = ranges.padded([self.sample.timeline.start, float(self.t[-1])], 0.008)
        time = axis_title(self.experiment.model, "t")
        panel = self.sheet.add(y_title, time, x_range=x_range, **settings)
        for outcome, style, _ in self.filters if len(self.sheet.panels) == 1 else ():
            for failure in outcome.track.failures.values():
                panel.mark(failure.t, style, f"{outcome.label} failed")
        return panel

    def first(self, count: int, items: list[Any], what: str) -> list[Any]:
        if len(items) > count:
            self.left_out += f" This view shows the first {count} of {len(items)} {what}."
        return items[:count]

    def having(self, name: str) -> list[Drawn]:
        return [drawn for drawn in self.filters if name in drawn.outcome.series]

    def path(self, outcome: Outcome, name: str) -> Path:
        estimate, sigma, truth, error = (values[0] for values in outcome.series[name])
        track, t = outcome.track, self.t
        model, details = track.filter.model, track.record.details
        states = model.equations.states
        smoother = track.filter.method.family is Family.SMOOTHER
        if not self.sparse or smoother or name not in states or details is None:
            return Path(t, estimate, sigma, t, error)

        i, start = states.index(name), self.sample.timeline.start
        before = details.x_prior[0, :, i]
        parts = [(t, before, deviations(details.P_prior[0])[:, i]), (t, estimate, sigma)]
        if track.between:
            inside_t, inside_x, inside_P = (values[0] for values in track.between)
            parts.insert(0, (inside_t, inside_x[..., i], deviations(inside_P)[..., i]))
        firsts = (start, model.x0[i], np.sqrt(model.P0[i, i]))
        times, means, sigmas = (
            np.append(first, np.column_stack(columns))
            for first, columns in zip(firsts, zip(*parts, strict=True), strict=True)
        )
        errors = np.append(
            model.x0[i] - self.true_start(name), np.column_stack([before - truth, error])
        )
        if name in model.equations.text.angles:
            means, errors = (wrapped(values[None], (0,))[0] for values in (means, errors))
        return Path(times, means, sigmas, np.append(start, np.repeat(t, 2)), errors)

    def true_start(self, name: str) -> float:
        states, start = self.experiment.world.equations.states, self.sample.true_start
        return (
            float(start[0, states.index(name)]) if start is not None and name in states else np.nan
        )

    def centre(self, panel: Panel, errors: list[Array], bands: list[Array]) -> None:
        """Set the range of a panel whose curves belong about zero."""
        reach = ranges.converged(errors, bands)
        if self.range == "symlog":
            panel.use_symlog((reach or 1.0) / 4)
        elif self.range == "converged" and reach:
            panel.y_range = [-reach, reach]
