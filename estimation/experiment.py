"""The experiment: the one validated description of a run. docs/experiment-file.md is its manual."""

import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import tomli_w
from pydantic import ConfigDict, Field, PrivateAttr

from . import catalogue, limits, scenarios
from .data import DataSpec
from .errors import InputError, under, unknown
from .files import read_text
from .gate import Gating
from .layers import Document, merged, merged_model
from .method import Arithmetic, Method
from .model import Model
from .model.spec import ModelSpec, WorldSpec, matrix
from .options import read_options
from .plain import check_plain
from .section import Name, Real, Section
from .view import View

FORMAT = 1


class Schedule(Section):
    start: Real | None = None
    dt: Annotated[Real, Field(gt=0)] = 1.0
    steps: int | None = Field(None, ge=0, le=limits.STEPS)
    forecast: int = Field(0, ge=0, le=limits.STEPS)


class Scoring(Section):
    start: Real | None = None
    end: Real | None = None


class FilterSpec(Section):
    """Any further key is a `[model]` key, which holds for this filter alone."""

    model_config = ConfigDict(extra="allow")

    method: str
    label: Name | None = None
    options: dict[str, Any] = {}

    @classmethod
    def allowed_keys(cls) -> list[str]:
        return [*cls.model_fields, *WorldSpec.model_fields]


class Filter(NamedTuple):
    """One filter of an experiment, ready to run."""

    label: str
    method: Method
    options: Any
    arithmetic: Arithmetic
    spec: ModelSpec  # what it believes
    model: Model
    gating: Gating = Gating()

    @property
    def dtype(self) -> str:
        return {"double": "float64", "single": "float32"}[self.arithmetic.precision]

    @property
    def objection(self) -> str | None:
        """Why the method does not apply to this model, if it does not."""
        return self.method.objection and self.method.objection(self.model, self.options)


class Experiment(Section):
    format: Literal[1] = 1
    scenario: str | None = None
    preset: str | None = None
    assignment: Name | None = None  # says whose homework this is, and changes no result
    seed: int = Field(0, ge=0, lt=2**63)
    runs: int = Field(1, ge=1, le=limits.RUNS)
    shown_run: int = Field(1, ge=1, le=limits.RUNS)  # the run that is plotted and exported
    model: WorldSpec
    assumed: dict[str, Any] = {}
    schedule: Schedule = Schedule()
    data: DataSpec | None = None
    scoring: Scoring = Scoring()
    view: View = View()
    filters: list[FilterSpec] = Field([], max_length=limits.FILTERS)

    _folder: Path | None = PrivateAttr(None)

    @classmethod
    def resolve(cls, document: Document, folder: Path | None = None) -> Self:
        """Lay `document` over its scenario and preset, and check it.

        A data file is looked for in `folder`. With no folder, naming a file is an error.
        """
        version = document.get("format", FORMAT)
        if version != FORMAT:
            raise InputError("format", f"is {version!r:.20}; this FilterLab reads format {FORMAT}")
        base = built_in(document)
        experiment = cls.read(merged(base, document))
        if base:
            with under("model"):
                experiment.model.check_new_parameters(base["model"].get("parameters", {}))
        experiment._folder = folder
        experiment._check()
        return experiment

    def changed(self, **sections: Any) -> Self:
        """A copy with these keys laid over it: `experiment.changed(assumed={"R": [4]})`."""
        return self.resolve(merged(self.document(), _spelt_out(sections)), self._folder)

    def document(self) -> Document:
        """The resolved experiment as plain data."""
        return {"format": FORMAT, "seed": self.seed} | self.model_dump(
            exclude_unset=True, exclude_none=True
        )

    def to_toml(self) -> str:
        """The saved file. It holds uploaded data itself."""
        document = self.document()
        if self.data and self.data.upload is not None:
            with under("data"):
                document["data"] = self.data.inlined(self.model, None, self.schedule.dt)
        return tomli_w.dumps(document)

    @property
    def folder(self) -> Path | None:
        return self._folder

    @property
    def has_its_scenarios_window(self) -> bool:
        """That window suits the scenario's own run, and may miss a shorter one or other data."""
        base = built_in({"scenario": self.scenario, "preset": self.preset})
        return self.scoring == Scoring.read(base.get("scoring", {}))

    @cached_property
    def world(self) -> Model:
        return self.model.build(self.schedule.dt)

    @cached_property
    def common(self) -> ModelSpec:
        """What a filter believes unless it has settings of its own."""
        with under("assumed"):
            return self._believed(self.model, self.assumed)

    @cached_property
    def resolved_filters(self) -> list[Filter]:
        common, labels = self.common, [spec.label for spec in self.filters]
        resolved = []
        for i, spec in enumerate(self.filters):
            with under(f"filters.{i + 1}"):
                if spec.label and spec.label in labels[:i]:
                    raise InputError("label", f"'{spec.label}' is already another filter's label")
                ready = self.resolve_filter(spec, common)
            label, copy = ready.label, 1
            while not spec.label and label in labels:
                copy += 1
                label = f"{ready.label} {copy}"
            labels[i] = label
            resolved.append(ready._replace(label=label))
        return resolved

    def resolve_filter(self, spec: FilterSpec, common: ModelSpec) -> Filter:
        method = catalogue.method(spec.method)
        with under("options"):
            classes = [method.options, Gating, *([Arithmetic] if method.traced else [])]
            options, gating, *own = read_options(spec.options, *classes)
        arithmetic = own[0] if own else Arithmetic()
        believed = self._believed(common, spec.model_extra) if spec.model_extra else common
        model = believed.build(self.schedule.dt)._replace(
            round_off=arithmetic.round_off, gate=gating.limits(len(believed.measurements))
        )
        label = spec.label or method.short
        return Filter(label, method, options, arithmetic, believed, model, gating)

    def _believed(self, base: ModelSpec, overrides: Document) -> ModelSpec:
        if "true_x0" in overrides:
            raise InputError("true_x0", "belongs in [model]; a filter's own start is x0")
        document = base.model_dump(exclude_unset=True, exclude={"true_x0"})
        spec = ModelSpec.read(merged_model(document | _kept_noise(base, overrides), overrides))
        for kind in ("measurements", "inputs"):
            for name in getattr(spec, kind):
                if name not in getattr(self.model, kind):
                    raise InputError(kind, unknown(kind[:-1], name, getattr(self.model, kind)))
        spec.check_new_parameters(base.parameters)
        return spec

    def _check(self) -> None:
        schedule, window = self.schedule, self.scoring
        if self.data is None:
            if schedule.steps is None:
                raise InputError("schedule.steps", "this key is required when there is no [data]")
            if schedule.steps + schedule.forecast == 0:
                raise InputError("schedule.steps", "must be at least 1")
            if self.model.inputs:
                raise InputError("model.inputs", "inputs are read from [data], and there is none")
        elif self.data.file is not None and self._folder is None:
            raise InputError("data.file", "a file cannot be opened from here; give data.values")
        if window.start is not None and window.end is not None and window.start > window.end:
            raise InputError("scoring.start", f"is after the window's end, {window.end:g}")
        _ = self.resolved_filters


def _kept_noise(base: ModelSpec, overrides: Document) -> Document:
    """A filter that uses some of the measurements, or reorders them, inherits R by name."""
    names, kept = list(base.measurements), overrides.get("measurements")
    if not (isinstance(kept, dict) and kept and set(kept) <= set(names) and list(kept) != names):
        return {}
    rows = [names.index(name) for name in kept]
    return {"R": matrix(base.R)[rows][:, rows].tolist()}


def built_in(document: Document) -> Document:
    """The settings of the scenario and preset that a document names."""
    name, preset = document.get("scenario"), document.get("preset")
    if name is None:
        if preset is not None:
            raise InputError("preset", "needs a scenario")
        return {}
    return scenarios.scenario(str(name)).preset(None if preset is None else str(preset)).document


def load(path: str | Path) -> Experiment:
    """Read an experiment file."""
    return Experiment.resolve(parse_toml(read_text(Path(path))), Path(path).parent)


def parse_toml(text: str) -> Document:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("", f"the file is not valid TOML: {error}") from None
    check_plain(document)
    return document


def create(scenario: str | None = None, preset: str | None = None, **sections: Any) -> Experiment:
    """An experiment from a scenario, from the keys of the file format, or from both.

    A filter may be given by its method alone: `filters=["ekf", "ukf"]`.
    """
    names = {key: name for key, name in (("scenario", scenario), ("preset", preset)) if name}
    return Experiment.resolve(names | _spelt_out(sections), Path())


def _spelt_out(value: Any, key: str = "") -> Any:
    """What a Python caller gave, as the plain data that TOML would."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):  # a data frame
        value = value.to_dict("list")
    if isinstance(value, dict):
        return {name: _spelt_out(item, name) for name, item in value.items()}
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, list | tuple | range):
        return value
    if key == "filters":
        value = [{"method": item} if isinstance(item, str) else item for item in value]
    return [_spelt_out(item) for item in value]
