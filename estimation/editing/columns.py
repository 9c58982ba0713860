"""Which column of the loaded data each measurement of a new model should read."""

import re

import numpy as np

from ..errors import InputError
from ..experiment import Experiment
from ..layers import Document
from ..table import Table


def mapped(experiment: Experiment, model: Document) -> Document:
    """The experiment's `[data]` section, for this `[model]` in place of its own.

    A measurement keeps its column if it had one. Else it takes a column named like it or like the
    state that it measures, then one that was measured before, then the first numeric one left.
    """
    assert experiment.data
    spec, data = experiment.data, experiment.document()["data"]
    table = spec.table(experiment.folder)
    old = {
        n: spec.columns.get(n, n)
        for n in (*experiment.model.measurements, *experiment.model.inputs)
    }
    wanted = model["measurements"] | {name: name for name in model.get("inputs", ())}
    measured = [old[name] for name in experiment.model.measurements]
    arrival = [spec.arrival] if isinstance(spec.arrival, str) else spec.arrival.values()
    other_roles = {spec.time, *spec.truth.values(), *spec.sigma.values(), *arrival}
    spare = [name for name in table.names if name not in {*other_roles, *old.values()}]

    chosen = {name: old[name] for name in wanted if name in old}
    # Where the columns in use are enough, they are the user's choice, whatever others are called.
    enough = len(measured) >= len(model["measurements"])
    for name, expression in wanted.items():
        names = {name.lower(), str(expression).strip().lower()}
        pool = measured if enough and name in model["measurements"] else [*old.values(), *spare]
        alike = [c for c in pool if _stem(c) in names and c not in chosen.values()]
        if name not in chosen and alike:
            chosen[name] = alike[0]
    for name in [name for name in wanted if name not in chosen]:
        if name not in model["measurements"]:
            raise InputError("model.inputs", f"the data have no column named '{name}'")
        free = (c for c in (*measured, *spare) if c not in chosen.values() and _numeric(table, c))
        if (column := next(free, None)) is None:
            raise InputError("model.measurements", f"the data have no column left for {name}")
        chosen[name] = column

    # What went with a measurement goes with its column.
    heirs = {n: new for n in old for new in model["measurements"] if chosen[new] == old[n]}
    for key in ("sigma", "arrival"):
        if isinstance(data.get(key), dict):
            data[key] = {heirs[name]: column for name, column in data[key].items() if name in heirs}
    states = [*model["states"], *model.get("estimate", ())]
    data["truth"] = {name: column for name, column in spec.truth.items() if name in states}
    data["columns"] = {name: chosen[name] for name in wanted if chosen[name] != name}
    return {key: value for key, value in data.items() if value != {}}


def _stem(column: str) -> str:
    """'x' for 'X (m)'."""
    return re.split(r"[(\[/]", column)[0].strip().lower()


def _numeric(table: Table, column: str) -> bool:
    try:
        return not np.isnan(table.numbers(column)).all()
    except InputError:
        return False
