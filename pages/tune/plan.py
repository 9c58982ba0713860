"""What the Tune page sweeps: the filter, the score, and each axis in the units of its slider."""

from typing import Any, NamedTuple

import numpy as np

from estimation import Experiment, InputError
from estimation.analysis.sweep import Point, Setting, changed_spec, settings
from estimation.analysis.tuning import as_entries
from estimation.compiler import Array
from estimation.experiment import Filter
from estimation.layers import Document, has_own_model
from estimation.model.spec import ModelSpec, matrix
from estimation.options import declared
from estimation.view.tuning import SweepAxis
from estimation.world import Sample

from ..shared import compute, origin, panel
from ..shared.controls import at
from ..shared.tuning import SYMBOLS, Tuned
from ..shared.words import title, variance_unit, with_unit

_DECADES = {"Q": 3, "R": 2, "P0": 3}  # to each side of the preset


class Axis(NamedTuple):
    name: str
    setting: Setting
    given: SweepAxis
    title: str
    now: float
    low: float
    high: float
    log: bool
    whole: bool

    def values(self, count: int) -> Array:
        if not self.low < self.high:
            raise InputError("", f"the range of {self.title} must rise from its start to its end")
        span = (self.low, self.high, count)
        values = np.geomspace(*span) if self.log else np.linspace(*span)
        return np.unique(values.round()) if self.whole else values


class Plan:
    """`filter` is the one being tuned. `base` and `world` are it and the experiment with each swept
    matrix at a factor of 1, so that a map stays as it is while its own sliders move."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, view = experiment, experiment.view.tune
        self.index = max(panel.target(experiment) - 1, 0)
        self.filter = filter = experiment.resolved_filters[self.index]
        truths, equations = compute.world(experiment).truths, filter.model.equations
        self.known = {
            name: title(filter.spec, name)
            for name in (*equations.states, *equations.outputs)
            if name in truths and not np.isnan(truths[name]).all()
        }
        self.score = view.score if self.known else "likelihood"
        self.state = view.state if view.state in self.known else next(iter(self.known), "")
        self.runs = 1 if experiment.data else view.runs
        self._settings = {
            name: setting
            for name, setting in settings(experiment, filter).items()
            if self.score != "likelihood" or setting.owner in ("filter", "options")
        }
        self.labels = {name: self._label(setting) for name, setting in self._settings.items()}

        across = "Q" if view.across.setting is None else view.across.setting
        up = "R" if view.up.setting is None else view.up.setting
        self._specs: dict[str, Any] = {"filter": filter.spec, "true": experiment.model}
        offered = across in self.labels
        first = self._axis(across, view.across) if offered else self._axis("Q", SweepAxis())
        second = self._axis(up, view.up) if up in self.labels and up != first.name else None
        self.sides = (first, second)
        self.axes = [axis for axis in self.sides if axis]
        spec = self._specs["filter"]
        self.base: Filter = filter._replace(spec=spec)
        self.world = experiment
        if self._specs["true"] is not experiment.model:
            self.world = experiment.changed(
                model=self._specs["true"].model_dump(include={"Q", "R"})
            )

    @property
    def sample(self) -> Sample:
        """The first run, as in the sweeps and `filterlab tune`, whichever the Workbench shows."""
        experiment = self.experiment
        first = experiment if experiment.shown_run == 1 else experiment.changed(shown_run=1)
        return compute.world(first).sample

    def key(self) -> str:
        """All that the sweep depends on. The present values of the swept settings are not."""
        point = tuple((axis.setting, axis.high) for axis in self.axes)
        spec, world = (changed_spec(self._specs[who], point, who) for who in ("filter", "true"))
        swept = {axis.setting.key for axis in self.axes if axis.setting.owner == "options"}
        ranges = [(axis.name, axis.low, axis.high) for axis in self.axes]
        scored = self.score != "likelihood" and (self.runs, self.experiment.scoring)
        return compute.digest((self.identity(spec, world, swept), ranges, scored))

    def identity(self, spec: ModelSpec, world: ModelSpec, left_out: set[str]) -> Any:
        """The measurements, and the filter if it believed `spec`."""
        filter = self.filter
        options = {k: np.asarray(v).tolist() for k, v in filter.options._asdict().items()}
        rest = self.experiment.model_dump_json(include={"schedule", "data", "seed"})
        kept = {name: value for name, value in options.items() if name not in left_out}
        common = filter.arithmetic, filter.gating
        return filter.method.id, kept, common, _rounded(spec), _rounded(world), rest

    def move_to(self, document: Document, values: list[float]) -> None:
        pairs = zip(self.axes, values, strict=True)
        point: Point = tuple(
            (axis.setting, round(value) if axis.whole else value)
            for axis, value in sorted(pairs, key=lambda pair: pair[0].setting.entry is not None)
        )
        for setting, value in point:
            owner, key, entry, _ = setting
            if owner == "options":
                at("filters", self.index, "options", key)(document, value)
            elif owner == "schedule":
                at("schedule", key)(document, value)
            elif key == "parameters":
                path = self.place(key) if owner == "filter" else ("model",)
                at(*path, key, str(entry))(document, value)
            else:
                entries = getattr(changed_spec(self._specs[owner], point, owner), key)
                at(*(self.place(key) if owner == "filter" else ("model",)), key)(document, entries)
            if owner == "true":  # as in the sweep, the filters are not told
                at("assumed", key)(document, getattr(self.experiment.common, key))

    def place(self, key: str) -> tuple[str | int, ...]:
        """Where an edit must go to reach this filter: as the sliders', unless it has its own."""
        own = self.experiment.filters[self.index].model_extra or {}
        alone = panel.target(self.experiment) or key in own or has_own_model(own)
        return ("filters", self.index) if alone else ("assumed",)

    def position(self, axis: Axis, spec: ModelSpec) -> float:
        """Where a model that differs only in Q and R lies on an axis."""
        moves = axis.setting.owner == "filter" and axis.setting.key in ("Q", "R")
        return self._reading(axis.setting, spec) if moves else axis.now

    def _reading(self, setting: Setting, spec: ModelSpec) -> float:
        """What the slider of a variance, or of a whole matrix, would read for this model."""
        owner, key, entry, _ = setting
        if entry is None:
            return self._tuned(owner, spec).scale(key)
        return float(matrix(getattr(spec, key)).diagonal()[spec.components(key).index(entry)])

    def _tuned(self, owner: str, spec: ModelSpec) -> Tuned:
        experiment = self.experiment
        if owner == "filter":
            return panel.tuned_beliefs(experiment)._replace(spec=spec)
        typical = origin.about(experiment).typical_Q
        return Tuned(spec, ("model",), origin.preset_of(experiment).model, typical)

    def _label(self, setting: Setting) -> str:
        owner, key, entry, _ = setting
        if owner in ("options", "schedule"):
            return "step" if owner == "schedule" else key.replace("_", " ")
        name = title(self.filter.spec, entry) if entry else ""
        symbol = {**SYMBOLS, "x0": "x₀"}.get(key)
        label = name if symbol is None else f"{symbol} of {name}" if name else symbol
        return f"true {label}" if owner == "true" else label

    def _axis(self, name: str, given: SweepAxis) -> Axis:
        setting = self._settings[name]
        owner, key, _, now = setting
        whole = False
        if owner == "options":
            declaration = next(d for d in declared(self.filter.method.options) if d.name == key)
            option, whole = declaration.option, declaration.kind == "whole"
            usual = declaration.default or 1.0
            low = option.low if option.low is not None else -abs(usual)
            high = option.high if option.high is not None else 10 * abs(usual)
            if declaration.compiles or not self.filter.method.traced:  # these cost time and memory
                high = min(high, 4 * max(usual, low))
            log, unit = option.log, option.unit
            low = (low or (1 if whole else high * 1e-6)) if log else low
        elif owner == "schedule":
            usual = origin.preset_of(self.experiment).schedule.dt
            low, high, log, unit = usual / 4, usual * 4, True, self.filter.spec.units.get("t", "")
        else:
            now, low, high, log, unit = self._model_range(setting)
        low, high = float(f"{low:.3g}"), float(f"{high:.3g}")
        low = low if given.low is None else given.low
        high = high if given.high is None else given.high
        label = self.labels[name]
        label = f"{label}, in {unit}" if "(" in unit else with_unit(label, unit)
        return Axis(name, setting, given, label, now, low, high, log and low > 0, whole)

    def _model_range(self, setting: Setting) -> tuple[float, float, float, bool, str]:
        """The present value, the usual ends, whether they are on a log scale, and the unit."""
        owner, key, entry, now = setting
        spec = self._specs[owner]
        tuned, unit = self._tuned(owner, spec), spec.units.get(entry, "")
        if key == "parameters":
            centre = tuned.preset.parameters.get(str(entry), now)
            reach = abs(centre) / 2 or 1.0
            return now, centre - reach, centre + reach, False, unit
        names = spec.components(key)
        i = names.index(entry) if entry else 0
        if key == "x0":
            centre = tuned.preset.x0[i] if tuned.preset.states == spec.states else now
            reach = 5 * float(np.sqrt(tuned.reference("P0")[1][i]))
            return now, centre - reach, centre + reach, False, unit
        shape, sizes = tuned.reference(key)
        centre, unit = float(sizes[i]), variance_unit(spec, key, names[i])
        if entry is None and len(names) > 1:
            centre, unit, now = 1.0, tuned.scale_unit(key), tuned.scale(key)
            shape = matrix(getattr(spec, key)) / now if now else shape
            self._specs[owner] = spec.model_copy(update={key: as_entries(shape)})
        # A preset may mistune its filters on purpose: go by its world, but keep both in view.
        world, reach = origin.preset_of(self.experiment).model, 10 ** _DECADES[key]
        right = self._reading(setting, world) if world.components(key) == names else 0.0
        right = right or centre
        return now, min(right / reach, centre / 10), max(right * reach, centre * 10), True, unit


def _rounded(spec: ModelSpec) -> Any:
    """Dividing by a slider's factor leaves round-off, which must not make a new key."""
    matrices = [[f"{x:.9g}" for x in matrix(getattr(spec, key)).flat] for key in SYMBOLS]
    return spec.model_dump_json(exclude=set(SYMBOLS)), matrices
