"""A `[model]` section as the texts of a form, and back.

A mistake is an `InputError` whose key is the field, then the entry in it: `dynamics.v`.
"""

import math
import re
from collections.abc import Callable
from typing import Any

from ..errors import InputError, under
from ..layers import Document
from ..model.parse import NAME

Fields = dict[str, str]

# The left side of a state's equation: x', dx/dt, x+, x[k+1], or plain x.
_STATE = re.compile(rf"d({NAME.pattern})\s*/\s*dt|({NAME.pattern})\s*(?:['’′+⁺]|\[k\s*\+\s*1\])?")
_OPTIONAL = ("parameters", "definitions", "outputs", "units", "inputs", "angles", "G", "true_x0")


def show(model: Document) -> Fields:
    mark = "'" if model["time"] == "continuous" else "+"
    dynamics = {name + mark: f for name, f in zip(model["states"], model["dynamics"], strict=True)}
    fields = {key: _shown(model.get(key, [])) for key in _READERS}
    true_x0 = "" if model.get("true_x0") == "draw" else fields["true_x0"]
    return fields | {"time": model["time"], "dynamics": _shown(dynamics), "true_x0": true_x0}


def read(model: Document, edited: Fields) -> Document:
    """`model`, with these fields in place of its own."""
    model = dict(model)
    for key, text in edited.items():
        with under(key):
            if key == "dynamics":
                model["states"], model["dynamics"] = _dynamics(text)
            elif key in _OPTIONAL and not text.strip():
                model.pop(key, None)
            elif key in _READERS:
                model[key] = _READERS[key](text)
    return model


def line_of(text: str, entry: str) -> int | None:
    """The number of the last line of a field that defines this entry."""
    if entry.startswith("line "):
        return int(entry[5:])
    lefts = [_STATE.fullmatch(line.partition("=")[0].strip()) for line in text.split("\n")]
    found = [i + 1 for i, left in enumerate(lefts) if left and entry in left.groups()]
    return found[-1] if found else None


def number_text(value: float) -> str:
    """The shortest text that reads back as this number."""
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", repr(value).removesuffix(".0"))


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{name} = {_shown(item)}" for name, item in value.items())
    if isinstance(value, list):
        if value and isinstance(value[0], list):
            return "\n".join(map(row_text, value))
        return "  ".join(map(_shown, value))
    return " ".join(value.split()) if isinstance(value, str) else number_text(value)


def row_text(row: list[Any]) -> str:
    return "  ".join(_shown(entry).replace(" ", "") for entry in row)


def _equations(text: str, example: str) -> list[tuple[str, str, str]]:
    """Each line's place, left side and right side. A # starts a comment."""
    found = []
    for i, line in enumerate(text.split("\n")):
        left, equals, right = (part.strip() for part in line.partition("#")[0].partition("="))
        if left and right:
            found.append((f"line {i + 1}", left, right))
        elif left or equals:
            raise InputError(f"line {i + 1}", f"write each line like {example}")
    return found


def _dynamics(text: str) -> tuple[list[str], list[str]]:
    states, dynamics = [], []
    for place, left, right in _equations(text, "x' = v"):
        if not (match := _STATE.fullmatch(left)):
            advice = "write x' = v, and a second derivative as two states"
            raise InputError(place, f"'{left[:40]}' is not a state; {advice}")
        states.append(match[1] or match[2])
        dynamics.append(right)
    if not states:
        raise InputError("", "give a line for each state, like x' = v")
    return states, dynamics


def _table(example: str, value: Callable[[str], Any] = str) -> Callable[[str], Document]:
    def reader(text: str) -> Document:
        table = {}
        for place, name, right in _equations(text, example):
            with under(place):
                if not NAME.fullmatch(name):
                    raise InputError("", f"'{name[:40]}' cannot be a name; write {example}")
                if name in table:
                    raise InputError("", f"the name '{name}' is used twice")
                table[name] = value(right)
        if not table:
            raise InputError("", f"give at least one line, like {example}")
        return table

    return reader


def _number(text: str) -> float:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError("", f"'{text[:30]}' is not a number; write it like 1500, 0.25 or 2e-3")
    return value


def rows(text: str) -> list[list[str]]:
    """Rows end at a line break or a semicolon; a space or comma outside ( ) ends an entry."""
    found: list[list[str]] = []
    for line in re.split(r"[;\n]|\]\s*,", text):
        depth, cells = 0, [""]
        for character in line.partition("#")[0]:
            depth += (character == "(") - (character == ")")
            if depth <= 0 and (character.isspace() or character in ",[]"):
                cells.append("")
            else:
                cells[-1] += character
        found += [row] if (row := list(filter(None, cells))) else []
    return found


def names(text: str) -> list[str]:
    return [cell for row in rows(text) for cell in row]


def _vector(text: str) -> list[float]:
    return [_number(cell) for cell in names(text)]


def _covariance(text: str) -> list[Any]:
    """One row or one column is a diagonal."""
    cells = rows(text)
    if len(cells) == 1 or all(len(row) == 1 for row in cells):
        return _vector(text)
    return [[_number(cell) for cell in row] for row in cells]


_READERS: dict[str, Callable[[str], Any]] = {
    "time": str,
    "measurements": _table("y = x"),
    "parameters": _table("g = 9.81", _number),
    "definitions": _table("r = hypot(x, y)"),
    "outputs": _table("speed = hypot(vx, vy)"),
    "units": _table("x = m"),
    "inputs": names,
    "angles": names,
    "G": rows,
    "x0": _vector,
    "true_x0": _vector,
    **dict.fromkeys(("P0", "Q", "R"), _covariance),
}
