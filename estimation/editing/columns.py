"""Which column of the loaded data each measurement of a new model should read."""

from ..experiment import Experiment
from ..layers import Document
from ..model.spec import ModelSpec
from ..roles import guess_roles
from ..table.table import bare_name


def mapped(experiment: Experiment, model: ModelSpec) -> Document:
    """The experiment's `[data]` section, for this model in place of its own.

    A measurement keeps its column if it had one. Else it takes a column named like it or like the
    state that it measures, then one that was measured before, then whatever `guess_roles` finds.
    """
    assert experiment.data
    spec, data, before = experiment.data, experiment.document()["data"], experiment.model
    old = {name: spec.columns.get(name, name) for name in (*before.measurements, *before.inputs)}
    wanted = [*model.measurements, *model.inputs]
    chosen = {name: old[name] for name in wanted if name in old}
    if new := [name for name in wanted if name not in old]:
        table = spec.table(experiment.folder)
        measured = [old[name] for name in before.measurements if old[name]]
        others = {spec.time, *spec.truth.values(), *spec.sigma.values()}
        # If the columns in use are enough, they are the user's choice, whatever their names.
        enough = len(measured) >= len(model.measurements)
        pool = measured if enough else [name for name in table.names if name not in others]
        for by_name in (True, False):
            for name in [n for n in new if n in model.measurements and n not in chosen]:
                names = {name.lower(), model.measurements[name].strip().lower()}
                alike = [c for c in pool if bare_name(c).lower() in names] if by_name else measured
                if free := [column for column in alike if column not in chosen.values()]:
                    chosen[name] = free[0]
        roles = {"time": spec.time, "columns": chosen, "sigma": spec.sigma, "truth": spec.truth}
        chosen = guess_roles(table, model, roles)["columns"] | chosen

    # What went with a measurement goes with its column.
    heirs = {n: heir for n in old for heir in model.measurements if chosen[heir] == old[n]}
    for key in ("sigma", "arrival"):
        if isinstance(data.get(key), dict):
            data[key] = {heirs[name]: column for name, column in data[key].items() if name in heirs}
    states = [*model.states, *model.estimate]
    data["truth"] = {name: column for name, column in spec.truth.items() if name in states}
    data["columns"] = {name: chosen[name] for name in wanted if chosen[name] != name}
    return {key: value for key, value in data.items() if value != {}}
