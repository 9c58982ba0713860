"""An experiment as the query of a link: its scenario, and each key that differs from it.

    scenario=reentry&filters=ekf,ukf&assumed.R=[400]&filters.2.options.alpha=0.5&seed=3

A value is JSON, or else plain text.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from . import limits
from .errors import InputError
from .experiment import Experiment, built_in
from .layers import MODEL_TABLES, Document, merged
from .plain import check_plain


def encode(experiment: Experiment) -> str:
    changes = differences(experiment)
    # The seed goes last: programs that find links in text drop a bracket at the end.
    changes["seed"] = changes.pop("seed", experiment.seed)
    pairs: list[tuple[str, str]] = []
    for key, value in changes.items():
        if key == "filters":
            pairs.append((key, ",".join(spec["method"] for spec in value)))
            for i, spec in enumerate(value):
                own = {name: item for name, item in spec.items() if name != "method"}
                pairs += _pairs(f"filters.{i + 1}", own) if own else []
        else:
            pairs += _pairs(key, value)
    return urlencode(pairs, safe="[],/*^():", quote_via=quote)


def differences(experiment: Experiment) -> Document:
    """The shortest document that resolves to this experiment."""
    document = experiment.document()
    names: Document = {key: document[key] for key in ("scenario", "preset") if key in document}
    base = _built_in(**names) if names else {"format": 1}
    changes = names | _changed(document, base, ())
    rebuilt = merged(base, changes)
    if rebuilt == document or _ordered(rebuilt) == _ordered(document):
        return changes
    # Something of the scenario's was removed, which no override can say.
    return {key: value for key, value in document.items() if key not in names}


@lru_cache(256)
def _built_in(**names: str) -> Document:
    return Experiment.resolve(names).document()


def _changed(new: Document, old: Document, path: tuple[str, ...]) -> Document:
    changes = {}
    for key, value in new.items():
        merges = not path or (path[-1] in ("model", "assumed") and key in MODEL_TABLES)
        if merges and len(path) < 2 and isinstance(value, dict) and isinstance(old.get(key), dict):
            if inner := _changed(value, old[key], (*path, key)):
                changes[key] = inner
        elif key not in old or not _same(value, old[key]):
            changes[key] = value
    return changes


def _same(one: Any, other: Any) -> bool:
    return repr(one) == repr(other) or _literal(one) == _literal(other)  # the first is quicker


def _ordered(document: Document) -> str:
    return json.dumps(_tidy(document), sort_keys=True)


def _pairs(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value and all(key and "." not in key for key in value):
        for key, item in value.items():
            yield from _pairs(f"{path}.{key}", item)
    else:
        plain = isinstance(value, str) and value[:1] not in '[{"' and _value("", value) == value
        yield path, value if plain else _literal(value)


def _literal(value: Any) -> str:
    return json.dumps(_tidy(value), separators=(",", ":"), ensure_ascii=False)


def _tidy(value: Any) -> Any:
    """4 for 4.0."""
    if isinstance(value, dict):
        return {key: _tidy(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    return (
        int(value) if isinstance(value, float) and value % 1 == 0 and abs(value) < 1e15 else value
    )


def decode(query: str) -> Document:
    if len(query) > limits.LINK_LENGTH:
        raise InputError("", f"a link may have {limits.LINK_LENGTH:,} characters at most")
    document: Document = {}
    methods = None
    for path, text in parse_qsl(query.removeprefix("?"), keep_blank_values=True):
        if path == "filters":
            methods = [name for name in text.split(",") if name]
        elif not _is_tracker(path):
            _place(document, path, _value(path, text))
    check_plain(document)
    if methods is not None or "filters" in document:
        specs = built_in(document).get("filters", [])
        specs = specs if methods is None else [{"method": name} for name in methods]
        by_number = {str(i + 1): spec for i, spec in enumerate(specs)}
        for number, own in document.get("filters", {}).items():
            if number not in by_number or not isinstance(own, dict):
                raise InputError(f"filters.{number}", "expected a listed filter's number and a key")
            by_number[number] = merged(by_number[number], own)
        document["filters"] = list(by_number.values())
    return document


def _is_tracker(key: str) -> bool:
    """Mail and chat programs add these to links."""
    return key.startswith("utm_") or key in ("fbclid", "gclid")


def _value(path: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if text[:1] in ("[", "{", '"'):
            raise InputError(path, f"cannot read {text!r:.60}; is the link cut short?") from None
        return text


def _place(document: Document, path: str, value: Any) -> None:
    *parents, last = keys = path.split(".")
    if len(keys) > limits.NESTING:
        raise InputError(path[:60], "is nested too deeply")
    for key in parents:
        document = document.setdefault(key, {})
        if not isinstance(document, dict):
            raise InputError(path, f"{key} was already given a value")
    document[last] = value
