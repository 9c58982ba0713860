"""Putting an edited model in the place of an experiment's own, and keeping the rest in step."""

from typing import Any

from ..errors import InputError, under
from ..experiment import Experiment, built_in
from ..layers import MODEL_TABLES, TUNED, Document, has_own_model, merged_model
from ..model.spec import ModelSpec, WorldSpec
from .columns import mapped

_BY_STATE = ("states", "plane", "stations")  # keys of [view] that name states


def section(spec: ModelSpec) -> Document:
    return spec.model_dump(exclude_unset=True, exclude_none=True)


def unnumbered(model: Document) -> ModelSpec:
    """The model with zeros for x0, P0, Q and R: its equations, before their sizes are right."""

    def zeros(key: str) -> list[Any]:
        return [0.0] * len(model[key]) if isinstance(model.get(key), list | dict) else []

    gain = model.get("G")
    noises = gain[0] if gain and isinstance(gain, list) and isinstance(gain[0], list) else None
    Q = [0.0] * len(noises) if noises else zeros("states")
    numbers = {"x0": zeros("states"), "P0": zeros("states"), "Q": Q, "R": zeros("measurements")}
    return ModelSpec.read({key: model[key] for key in model if key != "true_x0"} | numbers)


def with_world(experiment: Experiment, model: Document, **sections: Any) -> Experiment:
    """Tuning that no longer fits the model is dropped; any other misfit is an error."""
    with under("model"):
        unnumbered(model)
        spec = WorldSpec.read(model)
    old, document = experiment.model, experiment.document()
    document["model"] = section(spec)
    if experiment.data and "data" not in sections:
        document["data"] = mapped(experiment, spec)
    stale = _resized(old, spec)
    for own in (document.get("assumed", {}), *document.get("filters", ())):
        _drop_tuning(own, stale, old.parameters.keys() - spec.parameters.keys())
    view = document.setdefault("view", {})
    for key in _BY_STATE if spec.states != old.states else ():
        view.pop(key, None)
    for key in ("model", "schedule"):
        view.get("typed", {}).pop(key, None)
    if spec.text() != old.text():  # the scenario's notes would no longer be true
        _leave_scenario(document)
    return _resolved(document | sections, experiment)


def with_belief(experiment: Experiment, model: Document) -> Experiment:
    """`model` is whole; `[assumed]` gets the keys in which it differs from the world."""
    with under("assumed"):
        unnumbered(model)
        spec = ModelSpec.read(model)
    world, wanted = section(experiment.model), spec.model_dump(exclude_none=True)
    named = {key: section(spec)[key] for key in ("states", "measurements")}
    inherited = {key: field.default for key, field in ModelSpec.model_fields.items()}
    inherited |= merged_model(world, named)
    inherited |= {key: world[key] for key in named}
    assumed = {}
    for key in ModelSpec.model_fields:
        value = section(spec).get(key, wanted[key])
        if key in MODEL_TABLES:
            value = {name: item for name, item in value.items() if item != inherited[key].get(name)}
        if _in_order(value) != _in_order({} if key in MODEL_TABLES else inherited[key]):
            assumed[key] = value
    document = experiment.document()
    for own in document.get("filters", ()):
        _drop_tuning(own, _resized(experiment.common, spec), set())
    return _resolved(document | {"assumed": assumed}, experiment)


def _in_order(value: Any) -> Any:
    return list(value.items()) if isinstance(value, dict) else value


def _resized(old: ModelSpec, new: ModelSpec) -> list[str]:
    return [key for key in ("x0", "P0", "Q", "R") if old.components(key) != new.components(key)]


def _drop_tuning(own: Document, stale: list[str], parameters: set[str]) -> None:
    if has_own_model(own):
        return
    for key in stale:
        own.pop(key, None)
    for key in own.keys() & {"parameters", "estimate"}:
        own[key] = {name: value for name, value in own[key].items() if name not in parameters}


def _leave_scenario(document: Document) -> None:
    for key in ("scenario", "preset"):
        document.pop(key, None)


def _resolved(document: Document, before: Experiment) -> Experiment:
    base, assumed = built_in(document), document.pop("assumed", {})
    for key, own in (("model", document["model"]), ("assumed", assumed)):
        # An override cannot take away what a scenario has.
        if isinstance(own, dict) and merged_model(base.get(key, {}), own) != own:
            _leave_scenario(document)
    view = document.pop("view", {})
    if isinstance(view, dict) and isinstance(assumed, dict):
        typed = view.pop("typed", {})
        if assumed != before.assumed:
            typed["assumed"] = {key: assumed[key] for key in TUNED if key in assumed}
        typed = {key: numbers for key, numbers in typed.items() if numbers}
        view |= {"typed": typed} if typed and "scenario" not in document else {}
    filled = {key: value for key, value in (("assumed", assumed), ("view", view)) if value}
    try:
        return Experiment.resolve(document | filled, before.folder)
    except InputError as error:
        if error.key.endswith("parameters") and error.problem.startswith("unknown parameter"):
            name = error.problem.split("'")[1]
            raise InputError(f"{error.key}.{name}", f"no equation uses {name}") from None
        raise
