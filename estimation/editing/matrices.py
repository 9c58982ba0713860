"""A linear model's equations as the matrices F and H, and back."""

from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from .. import limits
from ..errors import InputError, under
from ..layers import Document
from ..model.equations import Equations
from ..model.formulas import Formulas
from ..model.functions import Own
from ..model.parse import NAME, parse
from . import form
from .form import Fields


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Exp1(self, number: Any) -> str:
        return "exp(1)"


def objection(equations: Equations) -> str | None:
    """Why F and H alone cannot say this model, if they cannot."""
    zero = dict.fromkeys(equations.scope.states, sympy.S.Zero)
    if equations.text.definitions or not equations.linear:
        return "Only for a linear model with no named parts"
    parts = [*equations.f.expressions, *equations.h.expressions]
    if any(part.has(Own) or part.xreplace(zero) != 0 for part in parts):
        return "Only for a model that is F x and H x, with nothing added"
    return None


def show(model: Document, equations: Equations) -> Fields:
    """Names that are simply numbered are left blank, so that they follow the matrices' sizes."""

    def matrix(formulas: Formulas, count: int) -> str:
        entries = formulas.derivative.expressions[:count, : len(model["states"])]
        printed = [[_Printer().doprint(e).replace("**", "^") for e in row] for row in entries]
        return "\n".join(map(form.row_text, printed))

    def listed(names: list[str], letter: str) -> str:
        return "" if names == _numbered(letter, len(names)) else "  ".join(names)

    states, measured = model["states"], list(model["measurements"])
    return {
        "F": matrix(equations.f, len(states)),
        "H": matrix(equations.h, len(measured)),
        "states": listed(states, "x"),
        "measured": listed(measured, "y"),
    }


def read(model: Document, fields: Fields) -> Document:
    """`model`, with the equations that the four fields of `show` give."""
    F, H = form.rows(fields["F"]), form.rows(fields["H"])
    states = form.names(fields["states"]) or _numbered("x", len(F))
    measured = form.names(fields["measured"]) or _numbered("y", len(H))
    if len(set(measured)) < len(measured):
        raise InputError("measured", "a name is used twice")
    known = [*model.get("parameters", ()), *model.get("inputs", ())]
    with under("F"):
        dynamics = _products(F, states, states, known, limits.STATES)
    with under("H"):
        h = _products(H, measured, states, known, limits.MEASUREMENTS)
    measurements = dict(zip(measured, h, strict=True))
    return model | {"states": states, "dynamics": dynamics, "measurements": measurements}


def _numbered(letter: str, count: int) -> list[str]:
    return [f"{letter}{i + 1}" for i in range(count)]


def _products(
    matrix: list[list[str]], lefts: list[str], states: list[str], known: list[str], most: int
) -> list[str]:
    if not 0 < len(matrix) <= most:
        raise InputError("", f"give from 1 to {most} rows, one on each line")
    if len(matrix) != len(lefts):
        problem = f"has {len(matrix)} rows; expected {len(lefts)} (for {', '.join(lefts)})"
        raise InputError("", problem)
    for i, row in enumerate(matrix):
        with under(f"line {i + 1}"):
            if len(row) != len(states):
                expected = f"{len(states)} (for {', '.join(states)})"
                raise InputError("", f"this row has {len(row)} entries; expected {expected}")
            for entry in dict.fromkeys(row):
                parse(entry, known)
    sums = [[_term(a, x) for a, x in zip(row, states, strict=True) if a != "0"] for row in matrix]
    return [" + ".join(terms).replace(" + -", " - ") or "0" for terms in sums]


def _term(entry: str, state: str) -> str:
    if entry in ("1", "-1"):
        return entry[:-1] + state
    size = entry.removeprefix("-")
    plain = NAME.fullmatch(size) or size.replace(".", "").isdecimal()
    return f"{entry}*{state}" if plain else f"({entry})*{state}"
