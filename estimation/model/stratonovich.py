"""Noise that depends on the state, read in Stratonovich's sense: Jazwinski §4.6."""

from itertools import islice

import numpy as np
import sympy
from sympy.printing.str import StrPrinter

from .. import limits
from ..errors import InputError
from .equations import equations
from .functions import Atan2, Cosh, Sinh, Tanh
from .model import Model


class _Printer(StrPrinter):  # type: ignore[misc]
    """Writes what `parse` reads, except that a function with a corner keeps an unknown name."""

    def _print_Float(self, number: sympy.Float) -> str:
        return repr(float(number))

    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "exp(1)"

    def _print_Function(self, call: sympy.Function) -> str:
        name, arguments = call.func.__name__, self.stringify(call.args, ", ")
        if isinstance(call, sympy.cot):
            return f"(1/tan({arguments}))"
        return f"{name.lower() if call.func in (Sinh, Cosh, Tanh, Atan2) else name}({arguments})"


def stratonovich(model: Model) -> Model:
    """The Itô model whose solution is that of this one read in Stratonovich's sense.

    Its drift gains ½ Σ Qₐᵦ (∂Gᵢₐ/∂xⱼ) Gⱼᵦ. Q's entries join the parameters, so that tuning them
    compiles nothing.
    """
    old = model.equations
    if not (old.continuous and old.G and old.G.depends_on_state):
        return model
    G, slopes = old.G.expressions, old.G.derivative.expressions
    Q = sympy.symarray("stratonovich_Q", model.Q.shape)
    dynamics = []
    for f, slope in zip(old.text.dynamics, slopes, strict=True):
        term = sympy.Add(*(slope.T * (G @ Q)).flat) / 2
        while not term.free_symbols.isdisjoint(old.scope.definitions):
            term = term.xreplace(old.scope.definitions)
            # Written out, each definition in a chain may double it.
            parts = islice(sympy.preorder_traversal(term), limits.EXPRESSION_LENGTH)
            if len(list(parts)) == limits.EXPRESSION_LENGTH:
                raise InputError("model.G", "G is too long for Stratonovich's reading")
        dynamics.append(f"({f}) + ({_Printer().doprint(term)})")
    names = (*old.text.parameters, *map(str, Q.flat))
    try:
        new = equations(old.text._replace(dynamics=tuple(dynamics), parameters=names))
    except InputError as error:
        raise InputError("model.G", "Stratonovich's reading needs a smooth G") from error
    return model._replace(equations=new, parameters=np.append(model.parameters, model.Q))
