"""What a student is told: the first filter's model, with nothing in it taken from the truth."""

import re
from collections.abc import Iterable
from random import Random
from typing import Any

import numpy as np

from ..experiment import Experiment
from ..layers import Document
from ..model.spec import ModelSpec, WorldSpec, matrix
from .key import Columns


def public_model(experiment: Experiment, chance: Random) -> Document:
    """For the whole class: guesses that differed between students could be averaged.

    An entry of Q or R is 0 unless the lecturer chose a wrong value for it.
    """
    spec, world = experiment.resolved_filters[0].spec, experiment.model
    model = spec.model_dump(exclude_defaults=True, exclude={"true_x0"})
    for key in ("Q", "R"):
        true = matrix(getattr(world, key)).diagonal()
        believed = matrix(getattr(spec, key)).diagonal().tolist()
        places = dict(zip(world.components(key), true, strict=True))
        model[key] = [
            0.0 if np.isclose(value, places.get(name, true), rtol=1e-9, atol=0).any() else value
            for name, value in zip(spec.components(key), believed, strict=True)
        ]
    model["sensors"] = _sensors(spec, world)
    _move_prior(model, spec, world, chance)
    _prune(model, _named_in(experiment.filters[0].options))
    return {key: value for key, value in model.items() if value != {}}


@np.errstate(all="ignore")  # the measurements may be too large to square
def starting_R(model: Document, table: Columns, dt: float) -> list[float]:
    """Where R is still open, a power of ten that is too large, from the measurements alone."""

    def guess(name: str) -> float:
        values = np.array(table[name])
        changes = np.diff(values[~np.isnan(values)])
        if "noise" in model.get("sensors", {}).get(name, {}) or len(changes) < 2:
            return 1.0
        variance = changes.var() * (dt if model.get("measurement_time") == "continuous" else 1)
        return float(f"1e{np.ceil(np.log10(variance)):.0f}") if 0 < variance < 1e290 else 1.0

    return [R or guess(name) for name, R in zip(model["measurements"], model["R"], strict=True)]


def _sensors(spec: ModelSpec, world: WorldSpec) -> Document:
    """When a sensor measures shows in the data. The colour and correlation of noise are secret."""
    sensors = {}
    for name, sensor in spec.sensors.items():
        kept: Document = {"noise": sensor.noise} if sensor.noise else {}
        for key in ("correlation", "correlation_time"):
            value = getattr(sensor, key)
            if value and value != getattr(world.sensors.get(name), key, None):
                kept[key] = value
        if kept:
            sensors[name] = kept
    return sensors


def _move_prior(model: Document, spec: ModelSpec, world: WorldSpec, chance: Random) -> None:
    """A prior mean that is the true value is moved by a draw with the prior's own σ."""
    true = dict(world.parameters)
    if world.true_x0 != "draw":
        true |= dict(zip(world.states, world.true_x0, strict=True))

    def moved(name: str, mean: float, variance: float) -> float:
        if mean != true.get(name) or not variance:
            return mean
        sigma = variance**0.5
        digits = 3 - int(np.floor(np.log10(sigma)))
        return round(mean + chance.gauss(0, sigma), digits)

    variances = matrix(spec.P0).diagonal().tolist()
    model["x0"] = list(map(moved, spec.states, spec.x0, variances))
    for name, variance in spec.estimate.items():
        model["parameters"][name] = moved(name, spec.parameters[name], variance)


def _prune(model: Document, by_options: set[str]) -> None:
    """Drop what the filter inherits from the world and does not use, such as a true climb rate."""
    definitions, parameters = model.get("definitions", {}), model.get("parameters", {})

    def reached(names: Iterable[str]) -> set[str]:
        found = set(names)
        while more := _named_in([definitions.get(name) for name in found]) - found:
            found |= more
        return found

    equations = [model.get(key) for key in ("dynamics", "measurements", "G", "sensors")]
    used = reached({*_named_in(equations), *model.get("estimate", ()), *by_options})
    secret = parameters.keys() - used
    outputs = model["outputs"] = {
        name: text
        for name, text in model.get("outputs", {}).items()
        if not reached(_named_in(text)) & secret
    }
    used |= reached(_named_in(outputs)) | {"t", *model["states"], *model["measurements"], *outputs}
    used |= {f"w{i + 1}" for i in range(len(model["Q"]))}
    for key in ("parameters", "definitions", "units", "titles"):
        model[key] = {name: value for name, value in model.get(key, {}).items() if name in used}
    if "angles" in model:
        model["angles"] = [name for name in model["angles"] if name in used]


def _named_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return {name for item in value for name in _named_in(item)}
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", value)) if isinstance(value, str) else set()
