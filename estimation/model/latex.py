"""A model's equations, typeset from the same trees that are computed."""

import re

import numpy as np
import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary

from .equations import Equations
from .formulas import Slope

_SPACED = {"mul_symbol": r"\,"}  # or a product of words would read as one
_WIDEST_MATRIX = 10  # states; with more, the entries that are not zero are listed


def symbol(name: str) -> str:
    """x1 as x₁, rho0 as ρ₀, v_x with its subscript; longer words upright."""
    stem, _, subscript = name.partition("_")
    if not subscript and (match := re.fullmatch(r"(\D+)(\d+)", stem)):
        stem, subscript = match.groups()
    if not stem or not name.replace("_", "").isalnum():
        return r"\mathrm{" + r"\_".join(map(_letters, name.split("_"))) + "}"
    return _word(stem) + (
        "_{" + ",".join(map(_word, subscript.split("_"))) + "}" if subscript else ""
    )


def _letters(text: str) -> str:
    return "".join(c if c.isalnum() else r"\ " for c in text)


def _word(text: str) -> str:
    if text in greek_letters_set:
        return tex_greek_dictionary.get(text, "\\" + text)
    if text.lower() in greek_letters_set and text in tex_greek_dictionary:
        return tex_greek_dictionary[text]
    return text if len(text) == 1 else rf"\mathrm{{{text}}}"


class _Noise(sympy.Symbol):  # type: ignore[misc]
    """Set in sans serif, which tells it from a state of the same name."""


class _Printer(LatexPrinter):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(_SPACED)
        self._settings["mul_symbol_latex_numbers"] = r" \cdot "

    def _print_Symbol(self, expr: sympy.Symbol, style: str = "plain") -> str:
        if isinstance(expr, Slope):
            part, state = map(symbol, expr.name[2:-1].rsplit(")/d(", 1))
            return rf"\frac{{\partial {part}}}{{\partial {state}}}"
        return rf"\mathsf{{{symbol(expr.name)}}}" if isinstance(expr, _Noise) else symbol(expr.name)


def latex(expression: sympy.Basic) -> str:
    return _Printer().doprint(expression)


def typeset(equations: Equations) -> list[str]:
    """Rows of `left &= right`: the dynamics, the measurements, then the named parts."""
    states = [symbol(name) for name in equations.states]
    if equations.G:
        w = [_Noise(f"w{j + 1}") for j in range(equations.G.expressions.shape[1])]
        noises = [sympy.Add(*row * w) for row in equations.G.expressions]
    else:
        noises = [_Noise(f"w{i + 1}") for i in range(len(states))]
    lefts = [_dotted(x) if equations.continuous else f"{{{x}}}^+" for x in states]
    rows = [
        f"{left} &= {_plus(f, noise)}"
        for left, f, noise in zip(lefts, equations.f.expressions, noises, strict=True)
    ]
    for i, name in enumerate(equations.measurements):
        noise = equations.noise.expressions[i] * _Noise(f"v{i + 1}")
        rows.append(f"{symbol(name)} &= {_plus(equations.h.expressions[i], noise)}")
    parts = [
        (name, equations.scope.definitions[sympy.Symbol(name)])
        for name, _ in equations.text.definitions
    ]
    parts += zip(equations.outputs, equations.derived.expressions, strict=True)
    return rows + [f"{symbol(name)} &= {latex(value)}" for name, value in parts]


def _dotted(name: str) -> str:
    stem, mark, subscript = name.partition("_{")
    return rf"\dot{{{stem}}}{mark}{subscript}"


def _plus(value: sympy.Expr, noise: sympy.Expr) -> str:
    return " + ".join(latex(part) for part in (value, noise) if part != 0) or "0"


def jacobians(equations: Equations) -> list[str]:
    """Rows for F and H, then for the derivatives of named parts that appear in them."""
    scope, rows = equations.scope, []
    for letter, formulas in (("F", equations.f), ("H", equations.h)):
        slopes, left = formulas.derivative.expressions, rf"\partial {letter.lower()}/\partial x"
        if len(scope.states) <= _WIDEST_MATRIX:
            body = r" \\ ".join(" & ".join(map(latex, row)) for row in slopes)
            rows.append(rf"{letter} = {left} &= \begin{{bmatrix}} {body} \end{{bmatrix}}")
        else:
            entries = [(i, j, e) for (i, j), e in np.ndenumerate(slopes) if e != 0]
            rows += [f"{letter}_{{{i + 1},{j + 1}}} &= {latex(e)}" for i, j, e in entries]
    used = equations.f.derivative.uses | equations.h.derivative.uses
    named = [
        (s, e) for s, e in list(scope.definitions.items()) if isinstance(s, Slope) and s in used
    ]
    return rows + [f"{latex(name)} &= {latex(value)}" for name, value in named]
