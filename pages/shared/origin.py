"""What an experiment started from: a scenario's preset, or a model as it was typed."""

from functools import lru_cache

from estimation import Experiment, InputError
from estimation.layers import TUNED, Document, has_own_model, merged
from estimation.scenarios import About, scenario

from .cache import Cache

_OWN = About(title="My model", order=0, source="", teaches="", hint="", notes="")
_SLID = {"model": (*TUNED, "true_x0"), "schedule": ("dt", "steps", "forecast")}
_as_typed: Cache[Experiment] = Cache(16)


def about(experiment: Experiment) -> About:
    return scenario(experiment.scenario).about if experiment.scenario else _OWN


def hint(experiment: Experiment) -> str:
    if experiment.assignment:
        return (
            "Homework: tune the first filter, check it on Diagnose, then download the experiment."
        )
    return (
        scenario(experiment.scenario).preset(experiment.preset).hint if experiment.scenario else ""
    )


def preset_of(experiment: Experiment) -> Experiment:
    """With no scenario, the experiment as it was before any slider moved."""
    if experiment.scenario:
        return preset(experiment.scenario, experiment.preset)
    key = experiment.model_dump_json()
    return _as_typed.get(key) or _as_typed.put(key, _untuned(experiment), 10 * len(key))


@lru_cache(256)
def preset(name: str, preset_name: str | None) -> Experiment:
    return Experiment.resolve({"scenario": name} | ({"preset": preset_name} if preset_name else {}))


def remember(before: Experiment, document: Document) -> None:
    """Note in `document` the typed value of each of the world's numbers that a control changed."""
    if before.scenario:
        return
    typed = before.view.typed.model_dump()
    for section, keys in _SLID.items():
        for key in keys:
            old = getattr(getattr(before, section), key)
            if old is not None and document.get(section, {}).get(key, old) != old:
                typed[section].setdefault(key, old)
    if typed := {section: numbers for section, numbers in typed.items() if numbers}:
        document.setdefault("view", {})["typed"] = typed


def _untuned(experiment: Experiment) -> Experiment:
    document, typed = experiment.document(), experiment.view.typed
    for key in ("model", "schedule"):
        document.get("view", {}).get("typed", {}).pop(key, None)
    for own in (document.get("assumed", {}), *document.get("filters", ())):
        for key in () if has_own_model(own) else TUNED:
            own.pop(key, None)
    try:
        return Experiment.resolve(
            merged(document, {key: value for key, value in typed if value}), experiment.folder
        )
    except InputError:  # a link or file was edited, and its typed numbers no longer fit
        return experiment
