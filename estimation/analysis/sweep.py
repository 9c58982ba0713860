"""A filter's likelihood, RMSE and NEES over a grid of one or two settings."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import limits
from ..compiler import Array, portion
from ..errors import InputError, unknown
from ..experiment import Experiment, Filter
from ..model.sensor import correlations
from ..model.spec import ModelSpec, matrix
from ..options import declared, read_options
from ..runner import Pass
from ..tracks import finished, job_for
from ..variants import Variant, each_pass
from ..world import Sample, sample
from .errors import true_values
from .likelihood import Likelihood, with_variances
from .scores import score
from .tuning import as_entries

Grid = Mapping[str, Sequence[float] | Array]  # each setting's values, by its name


class Setting(NamedTuple):
    """One number to sweep. A whole matrix of several entries is swept by a factor."""

    owner: Literal["filter", "options", "true", "schedule"]
    key: str
    entry: str | None
    value: float  # at present

    def changes(self, spec: ModelSpec, value: float) -> dict[str, Any]:
        """The `[model]` keys that give it this value."""
        if self.key == "parameters":
            return {"parameters": spec.parameters | {str(self.entry): value}}
        names = spec.components(self.key)
        chosen = np.array([self.entry in (None, name) for name in names])
        if self.key == "x0":
            return {"x0": np.where(chosen, value, spec.x0).tolist()}
        if value < 0:
            raise InputError(self.key, f"cannot be swept to {value:g}; a variance is not negative")
        now = matrix(getattr(spec, self.key))
        if self.entry is None and len(names) > 1:
            return {self.key: as_entries(now * value)}
        variances = np.where(chosen, value, now.diagonal())
        return {self.key: as_entries(with_variances(correlations(now), variances))}


class Swept(NamedTuple):
    """Each array has an axis for each setting, and is NaN where no run could be scored."""

    rmse: dict[str, Array]
    nees: Array
    nees_dof: Array  # what a consistent filter's NEES would average
    failed_runs: Array


def settings(experiment: Experiment, filter: Filter) -> dict[str, Setting]:
    """By name: Q, Q.v, x0.z, parameters.g, options.alpha, true.R, schedule.dt and the like."""
    spec = filter.spec
    found = _covariances("filter", spec, ("Q", "R", "P0"))
    found += [Setting("filter", "x0", *pair) for pair in zip(spec.states, spec.x0, strict=True)]
    found += [Setting("filter", "parameters", *pair) for pair in spec.parameters.items()]
    for option in declared(filter.method.options):
        if option.kind in ("number", "whole"):
            found.append(
                Setting("options", option.name, None, getattr(filter.options, option.name))
            )
    if experiment.data is None:
        world = experiment.model
        found += _covariances("true", world, ("Q", "R"))
        found += [Setting("true", "parameters", *pair) for pair in world.parameters.items()]
        found.append(Setting("schedule", "dt", None, experiment.schedule.dt))
    return {".".join(p for p in s[:3] if p).removeprefix("filter."): s for s in found}


def _covariances(owner: Any, spec: ModelSpec, keys: tuple[str, ...]) -> list[Setting]:
    found = []
    for key in keys:
        names, variances = spec.components(key), matrix(getattr(spec, key)).diagonal().tolist()
        found.append(Setting(owner, key, None, variances[0] if len(names) == 1 else 1.0))
        if len(names) > 1:
            found += [Setting(owner, key, *pair) for pair in zip(names, variances, strict=True)]
    return found


def likelihood_map(experiment: Experiment, filter: Filter, grid: Grid) -> Array:
    """The first run's log-likelihood; −∞ where the filter fails."""
    points = _points(experiment, filter, grid)
    if any(setting.owner in ("true", "schedule") for setting, _ in points[0]):
        raise InputError("", "likelihoods of different measurements cannot be compared")
    variants = [_variant(filter, point, experiment.schedule.dt) for point in points]
    values = Likelihood(filter, sample(experiment)).of(variants)
    return values.reshape([*map(len, grid.values())])


def sweep(experiment: Experiment, filter: Filter, grid: Grid, runs: int = 1) -> Swept:
    """Scores over the same runs at every point. The filter is not told of a changed truth."""
    points = _points(experiment, filter, grid)
    rows = (experiment.schedule.steps or 0) + experiment.schedule.forecast
    most = max(1, limits.SWEPT_NUMBERS // (max(rows, 1) * (len(filter.model.x0) + 2) ** 2))
    if not 1 <= runs <= most:
        raise InputError("runs", f"a sweep of this experiment takes from 1 to {most:,} runs")
    worlds: dict[Any, list[int]] = {}
    for i, point in enumerate(points):
        outside = tuple(pair for pair in point if pair[0].owner in ("true", "schedule"))
        worlds.setdefault(outside, []).append(i)

    equations = filter.model.equations
    names = (*equations.states, *equations.outputs)
    table = np.full((len(points), len(names) + 3), np.nan)
    for k, (outside, members) in enumerate(worlds.items()):
        with portion(k / len(worlds), (k + 1) / len(worlds)):
            world = _world(experiment, outside)
            variants = [_variant(filter, points[i], world.schedule.dt) for i in members]
            table[members] = _scored(filter, variants, sample(world, range(runs)), names)
    *rmse, nees, dof, failed = table.T.reshape(-1, *map(len, grid.values()))
    return Swept(dict(zip(names, rmse, strict=True)), nees, dof, failed)


def _scored(filter: Filter, variants: list[Variant], runs: Sample, names: tuple[str, ...]) -> Array:
    (job, own), truths = job_for(filter, runs, detailed=False), true_values(runs)
    table = np.full((len(variants), len(names) + 3), np.nan)

    def use(i: int, done: Pass) -> None:
        track = finished(filter._replace(**variants[i]._asdict()), runs, done, own)
        scores = score(track, runs, truths)
        values = [*map(scores.rmse.get, names), scores.nees.value, scores.nees_dof.value]
        table[i] = np.array([*values, scores.failed_runs], dtype=float)

    each_pass(job, variants, use)
    return table


Point = tuple[tuple[Setting, float], ...]


def _points(experiment: Experiment, filter: Filter, grid: Grid) -> list[Point]:
    known = settings(experiment, filter)
    for name in grid.keys() - known.keys():
        raise InputError("", unknown("setting", name, known))
    if not 1 <= np.prod([*map(len, grid.values())]) <= limits.SWEPT_POINTS:
        raise InputError("", f"a sweep takes from 1 to {limits.SWEPT_POINTS:,} points")
    if not all(np.isfinite(values).all() for values in grid.values()):
        raise InputError("", "a sweep takes finite values")
    axes = [[(known[name], float(value)) for value in values] for name, values in grid.items()]
    # A factor on a whole matrix comes before a value for one of its entries.
    return [tuple(sorted(p, key=lambda pair: pair[0].entry is not None)) for p in product(*axes)]


def changed_spec(spec: ModelSpec, point: Point, owner: str) -> ModelSpec:
    for setting, value in point:
        if setting.owner == owner:
            spec = spec.model_copy(update=setting.changes(spec, value))
    return spec


def _variant(filter: Filter, point: Point, dt: float) -> Variant:
    model = changed_spec(filter.spec, point, "filter").build(dt)
    options = filter.options
    for setting, value in point:
        if setting.owner == "options":
            options = options._replace(**{setting.key: _option(filter, setting.key, value)})
    return Variant(
        model._replace(round_off=filter.model.round_off, gate=filter.model.gate), options
    )


def _option(filter: Filter, name: str, value: float) -> Any:
    declaration = next(d for d in declared(filter.method.options) if d.name == name)
    given = round(value) if declaration.kind == "whole" else value
    return getattr(read_options({name: given}, filter.method.options)[0], name)


def _world(experiment: Experiment, point: Point) -> Experiment:
    if not point:
        return experiment
    keys = {setting.key for setting, _ in point if setting.owner == "true"}
    model = changed_spec(experiment.model, point, "true").model_dump(include=keys)
    schedule = {setting.key: value for setting, value in point if setting.owner == "schedule"}
    return experiment.changed(model=model, schedule=schedule)
