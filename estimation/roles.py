"""A first guess at which column of a new table is which, for the user to correct."""

import re

import numpy as np

from .errors import InputError
from .layers import Document
from .model.spec import ModelSpec
from .table import Table
from .table.table import bare_name

_TIME = re.compile(r"t|(time|date|temps|zeit|tiempo|tempo|epoch|year|sec|millis).*|.*(time|stamp)")
_COUNTER = re.compile(r"#|n|no\.?|index|row|frame|sample|column 1")


def guess_roles(table: Table, model: ModelSpec, before: Document) -> Document:
    """The keys of `[data]` that name columns. Those in `before` stay, where the table has them."""
    kinds = {name: table.kind(name) for name in table.names}
    time = before["time"] if before.get("time") in kinds else _time(table, kinds)
    roles: Document = {"time": time}
    for key in ("columns", "sigma", "truth", "arrival"):
        old = before.get(key, {})
        if isinstance(old, dict):
            roles[key] = {name: column for name, column in old.items() if column in kinds}
        else:
            roles[key] = old if old in kinds else {}
    chosen = roles["columns"]
    taken = {time, *chosen.values(), *roles["sigma"].values(), *roles["truth"].values()}
    free = [name for name in kinds if kinds[name] == "numbers" and name not in taken]

    def take(name: str, candidates: list[str]) -> None:
        if name not in chosen and candidates:
            chosen[name] = candidates[0]
            free.remove(candidates[0])

    wanted = model.measurements | {name: name for name in model.inputs}
    for name in wanted:
        take(name, [column for column in free if column == name])
    for name, expression in wanted.items():
        alike = {text.strip().lower() for text in (name, expression, model.titles.get(name, name))}
        take(name, [column for column in free if _stem(column) in alike])
    for name in model.measurements:
        take(name, [column for column in free if not _COUNTER.fullmatch(_stem(column))] or free)
    roles["columns"] = {name: chosen.get(name, "") for name in wanted}
    return {key: value for key, value in roles.items() if value != {}}


def _stem(column: str) -> str:
    return bare_name(column).lower()


def _time(table: Table, kinds: dict[str, str]) -> str:
    numeric = [name for name, kind in kinds.items() if kind == "numbers"]
    dated = [name for name, kind in kinds.items() if kind == "dates"]
    named = [name for name in numeric if _TIME.fullmatch(_stem(name))]
    # T may well be a temperature, so a number must rise to be taken before a date.
    rising = [name for name in named if _rises(table, name)]
    others = numeric[:1] if len(numeric) > 1 and _rises(table, numeric[0]) else []
    return next(iter([*rising, *sorted(dated, key=lambda n: " + " not in n), *named, *others]), "")


def _rises(table: Table, name: str) -> bool:
    try:
        steps = np.diff(table.numbers(name))
    except InputError:
        return True  # it is reported once the column is in use
    return bool(np.count_nonzero(steps < 0) <= len(steps) / 10)
