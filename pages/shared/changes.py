"""In words: where a filter's beliefs differ from the world, and an experiment from its preset."""

from typing import Any

import numpy as np

from estimation import Experiment, link
from estimation.experiment import Filter
from estimation.model.spec import ModelSpec, matrix

from . import origin
from .tuning import SYMBOLS
from .words import short


def beliefs(filter: Filter, experiment: Experiment) -> str:
    method, world = filter.method, experiment.world
    late = any(np.any(sensor.delay) for sensor in experiment.model.sensors.values())
    assumed = {
        "several models": method.several_models,
        "white noise": np.any(world.correlation_time) and not method.coloured,
        "independent noises": np.any(world.correlation) and not method.correlated,
        "no delay": late and not method.knows_dates,
    }
    found = unlike(filter.spec, experiment.model)
    return "; ".join(found + [words for words, holds in assumed.items() if holds])


def changes(experiment: Experiment) -> str:
    if not experiment.scenario:
        return ""
    preset = origin.preset_of(experiment)
    world = unlike(experiment.model, preset.model)
    found = [f"true {text}" for text in world]
    if experiment.model.true_x0 != preset.model.true_x0:
        found.append("true start")
    found += [text for text in unlike(experiment.common, preset.common) if text not in world]
    for key, value in link.differences(experiment).items():
        if key in ("schedule", "scoring"):
            found += [f"{key} {name} = {short(number, 6)}" for name, number in value.items()]
        elif key in ("seed", "runs", "shown_run"):
            found.append(f"{key.replace('_', ' ')} = {value}")
        elif key == "data":
            found.append(key)
    found += _filter_changes(experiment, preset)
    return "Changed from the preset: " + "; ".join(found) if found else "As the preset."


def _filter_changes(experiment: Experiment, preset: Experiment) -> list[str]:
    old, new = (
        {f.label: spec for f, spec in zip(e.resolved_filters, e.filters, strict=True)}
        for e in (preset, experiment)
    )
    found = [f"no {label}" for label in old if label not in new]
    for label, spec in new.items():
        before = (old[label].model_extra or {}) | old[label].options if label in old else {}
        now = (spec.model_extra or {}) | spec.options
        keys = [SYMBOLS.get(key, key) for key in now | before if now.get(key) != before.get(key)]
        if label not in old or keys:
            added = "" if label in old else "added "
            found.append(f"{added}{label}" + (f" ({', '.join(keys)})" if keys else ""))
    return found


def unlike(spec: ModelSpec, other: ModelSpec) -> list[str]:
    found, passed_over = [], {"units", "titles"}
    if spec.states != other.states:
        return [f"its own model, with states {', '.join(spec.states)}"]
    if spec.measurements.keys() < other.measurements.keys():
        found.append(f"only {', '.join(spec.measurements)}")
        rows = [list(other.measurements).index(name) for name in spec.measurements]
        found += _matrix("R", spec.R, matrix(other.R)[rows][:, rows].tolist())
        passed_over |= {"R", "sensors"}
        if spec.measurements.items() < other.measurements.items():
            passed_over |= {"measurements", "angles"}
    for key in sorted(ModelSpec.model_fields, key="definitions".__eq__):  # the longest words last
        ours, theirs = getattr(spec, key), getattr(other, key)
        if ours == theirs or key in passed_over:
            continue
        if key in SYMBOLS:
            found += _matrix(SYMBOLS[key], ours, theirs)
        elif key == "parameters":
            found += [
                f"{name} = {short(value, 6)}"
                + (f", not {short(theirs[name], 6)}" if name in theirs else "")
                for name, value in ours.items()
                if value != theirs.get(name)
            ]
        elif key == "definitions" and ours.keys() == theirs.keys():
            found += [f"{name} = {text}" for name, text in ours.items() if text != theirs[name]]
        elif key == "x0":
            found.append(f"x₀ = ({', '.join(short(value, 6) for value in ours)})")
        else:
            found.append(
                f"estimates {', '.join(ours)}" if key == "estimate" and ours else f"other {key}"
            )
    return found


def _matrix(symbol: str, ours: list[Any], theirs: list[Any]) -> list[str]:
    A, B = matrix(ours), matrix(theirs)
    if A.shape == B.shape and B.any():
        ratio = A.trace() / B.trace()
        if np.allclose(A, ratio * B, rtol=1e-9, atol=0):
            return (
                [] if ratio == 1 else [f"{symbol} × {short(ratio)}" if ratio else f"{symbol} = 0"]
            )
    if np.array_equal(A, B):
        return []
    entries = ", ".join(map(short, A.diagonal()))
    correlated = ", correlated" if np.count_nonzero(A) > np.count_nonzero(A.diagonal()) else ""
    return [f"{symbol} = {entries}" if len(A) == 1 else f"{symbol} = diag({entries}){correlated}"]
