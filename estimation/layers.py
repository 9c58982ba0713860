"""How one layer of settings overrides another: scenario, preset, file, `[assumed]`, filter."""

from typing import Any

Document = dict[str, Any]

MODEL_TABLES = ("parameters", "sensors", "units", "titles")  # these merge key by key
DATA_SOURCES = ("file", "values", "upload")
TUNED = ("x0", "P0", "Q", "R", "parameters")  # the keys that sliders change
EQUATIONS = ("states", "dynamics", "measurements", "definitions", "G")


def has_own_model(over: Document) -> bool:
    """Whether a layer has equations of its own, which the numbers below it may not fit."""
    return any(key in over for key in EQUATIONS)


def merged(base: Document, over: Document) -> Document:
    """Sections merge key by key; anything else is replaced whole."""
    result = base | over
    for key, section in over.items():
        if isinstance(section, dict) and isinstance(base.get(key), dict):
            merge = _MERGERS.get(key, dict.__or__)
            result[key] = merge(base[key], section)
    return result


def merged_model(base: Document, over: Document) -> Document:
    base = _still_valid(base, over)
    result = base | over
    for key in MODEL_TABLES:
        if isinstance(over.get(key), dict) and isinstance(base.get(key), dict):
            result[key] = base[key] | over[key]
    return result


def _still_valid(base: Document, over: Document) -> Document:
    """`base` without what refers to states or measurements that `over` takes away."""
    kept, gone = dict(base), []
    for key in ("states", "measurements"):
        if isinstance(over.get(key), list | dict):
            gone += [name for name in base.get(key, ()) if name not in over[key]]
    if "states" in base and over.get("states", base["states"]) != base["states"]:
        gone += list(base.get("outputs", ()))
        for key in ("G", "outputs"):
            kept.pop(key, None)
        for key in {"parameters", "estimate"} & base.keys():
            if isinstance(over["states"], list):  # a parameter may have become a state
                kept[key] = {n: value for n, value in base[key].items() if n not in over["states"]}
        if "sensors" in base:
            kept["sensors"] = {
                name: {key: value for key, value in sensor.items() if key != "correlation"}
                for name, sensor in base["sensors"].items()
            }
    if "angles" in base:
        kept["angles"] = [name for name in base["angles"] if name not in gone]
    if "sensors" in base:
        kept["sensors"] = {name: s for name, s in kept["sensors"].items() if name not in gone}
    return kept


def _merged_data(base: Document, over: Document) -> Document:
    """A new table stands in place of the old one, wherever either comes from."""
    replaced = DATA_SOURCES if over.keys() & DATA_SOURCES else ()
    return {key: value for key, value in base.items() if key not in replaced} | over


_MERGERS: dict[str, Any] = {"model": merged_model, "assumed": merged_model, "data": _merged_data}
