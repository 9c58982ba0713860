"""What the buttons do to an experiment's document."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from estimation import Experiment, InputError
from estimation.layers import Document

from . import origin

Action = Callable[[Experiment, Document, Any], None]  # changes the document, given a value


def _choose_scenario(experiment: Experiment, document: Document, name: Any) -> None:
    document.clear()
    document["scenario"] = name


def _reset(experiment: Experiment, document: Document, _: Any) -> None:
    document.clear()
    document.update(origin.preset_of(experiment).document())
    keep_pin(experiment, document)


def keep_pin(experiment: Experiment, document: Document) -> None:
    if experiment.view.pinned:
        document.setdefault("view", {})["pinned"] = experiment.view.pinned


def _reseed(experiment: Experiment, document: Document, _: Any) -> None:
    document["seed"] = experiment.seed + 1


def _tick(experiment: Experiment, document: Document, method: Any) -> None:
    """Untick a method that is there. One that the preset has comes back as the preset had it."""
    specs = document.get("filters", [])
    kept = [spec for spec in specs if spec["method"] != method]
    if len(kept) == len(specs):
        usual = origin.preset_of(experiment).document().get("filters", [])
        kept += [spec for spec in usual if spec["method"] == method][:1] or [{"method": method}]
        gates = {filter.gating.gate for filter in experiment.resolved_filters}
        if len(gates) == 1 and (gate := gates.pop()):  # the newcomer should see the same points
            kept[-1].setdefault("options", {})["gate"] = gate
    _set_filters(document, kept, 0)


def _duplicate(experiment: Experiment, document: Document, number: Any) -> None:
    copy = deepcopy(_numbered(document, number))
    if "label" in copy:
        taken = [filter.label for filter in experiment.resolved_filters]
        labels = (f"{copy['label'][:70]} {i}" for i in range(2, len(taken) + 3))
        copy["label"] = next(label for label in labels if label not in taken)
    _set_filters(document, [*document["filters"], copy], len(document["filters"]) + 1)


def _remove(experiment: Experiment, document: Document, number: Any) -> None:
    gone = _numbered(document, number)
    _set_filters(document, [spec for spec in document["filters"] if spec is not gone], 0)


def _untune(experiment: Experiment, document: Document, number: Any) -> None:
    spec = _numbered(document, number)
    if "states" not in spec:  # with other states, the common values would not fit
        for key in ("P0", "Q", "R", "x0"):
            spec.pop(key, None)


def _numbered(document: Document, number: Any) -> Document:
    specs = document.get("filters", [])
    if type(number) is not int or not 1 <= number <= len(specs):
        raise InputError("", "there is no such filter")
    return specs[number - 1]


def _set_filters(document: Document, specs: list[Document], tuning: int) -> None:
    document["filters"] = specs
    document.setdefault("view", {})["tuning"] = tuning


ACTIONS: dict[str, Action] = {
    "scenario": _choose_scenario,
    "reset": _reset,
    "reseed": _reseed,
    "tick": _tick,
    "duplicate": _duplicate,
    "remove": _remove,
    "untune": _untune,
}
