"""Arrays of SymPy expressions that can be differentiated, and evaluated on floats or traced."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import sympy

from ..compiler import Array, Number, by_columns, number_type, sqrt
from ..errors import InputError
from .functions import COMPUTE, Max, Min, Where, branches


class Slope(sympy.Symbol):  # type: ignore[misc]
    """Stands for the derivative of a named part by a state."""


class Scope:
    """The symbols of one model, and its named sub-expressions.

    A sub-expression stays a symbol and is differentiated once, by the chain rule. Written out in
    full, the second derivatives of a six-state model take SymPy many seconds.
    """

    def __init__(self, states: Sequence[str], others: Sequence[str]) -> None:
        self.states = [sympy.Symbol(name) for name in states]
        self.arguments = [*self.states, *map(sympy.Symbol, others)]
        self.definitions: dict[sympy.Symbol, sympy.Expr] = {}
        self._uses = {symbol: frozenset([symbol]) for symbol in self.arguments}
        self._rank: dict[sympy.Symbol, int] = {}
        self._slopes = {(state, state): sympy.S.One for state in self.arguments}

    def define(self, symbol: sympy.Symbol, expression: sympy.Expr) -> None:
        self.definitions[symbol] = expression
        self._rank.setdefault(symbol, len(self._rank))
        self._uses[symbol] = self.uses(expression) | {symbol}

    def uses(self, expression: sympy.Expr) -> frozenset[sympy.Symbol]:
        """Every symbol that the value depends on, directly or through sub-expressions."""
        return frozenset().union(*[self._uses[symbol] for symbol in expression.free_symbols])

    def in_order(self, symbols: Iterable[sympy.Symbol]) -> list[sympy.Symbol]:
        """Each sub-expression after those that it uses: a long chain is too deep to recurse."""
        return sorted((s for s in symbols if s in self._rank), key=self._rank.__getitem__)

    def derivative(self, expression: sympy.Expr, state: sympy.Symbol) -> sympy.Expr:
        through = [s for s in expression.free_symbols if state in self._uses[s]]
        return sympy.Add(*[_partial(expression, s) * self._slope(s, state) for s in through])

    def _slope(self, symbol: sympy.Symbol, state: sympy.Symbol) -> sympy.Expr:
        for part in () if (symbol, state) in self._slopes else self.in_order(self._uses[symbol]):
            if state in self._uses[part] and (part, state) not in self._slopes:
                slope = self.derivative(self.definitions[part], state)
                if not slope.is_Atom:
                    name = Slope(f"d({part})/d({state})")
                    self.define(name, slope)
                    slope = name
                self._slopes[part, state] = slope
        return self._slopes[symbol, state]


@sympy.cacheit  # type: ignore[untyped-decorator]
def _partial(expression: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    """SymPy's `diff` is far slower, and gives n x^n / x for x^n, which is 0/0 at x = 0."""
    if expression.is_Atom:
        return sympy.S.One if expression == symbol else sympy.S.Zero
    if isinstance(expression, (Where, Min, Max)):
        condition, *values = branches(expression)
        a, b = (_partial(value, symbol) for value in values)
        return a if a == b else Where(condition, a, b)
    inner = enumerate(_partial(argument, symbol) for argument in expression.args)
    return sympy.Add(*[_outer(expression, i) * slope for i, slope in inner if slope != 0])


def _outer(node: sympy.Expr, i: int) -> sympy.Expr:
    """The derivative of an operation by its i-th operand."""
    if node.is_Add:
        return sympy.S.One
    if node.is_Mul:
        return sympy.Mul(*node.args[:i], *node.args[i + 1 :])
    if node.is_Pow:
        base, exponent = node.args
        return node * sympy.log(base) if i else exponent * base ** (exponent - 1)
    return node.fdiff(i + 1)


class Formulas:
    """An array of expressions in one scope."""

    def __init__(self, scope: Scope, expressions: Any) -> None:
        self.scope = scope
        self.expressions: Array = np.array(expressions, dtype=object)

    @cached_property
    def derivative(self) -> Formulas:
        """The derivatives by each state, along a new last axis."""
        scope = self.scope
        slopes = [scope.derivative(e, x) for e in self.expressions.flat for x in scope.states]
        shape = (*self.expressions.shape, len(scope.states))
        return Formulas(scope, np.array(slopes, dtype=object).reshape(shape))

    @cached_property
    def uses(self) -> frozenset[sympy.Symbol]:
        return frozenset().union(*map(self.scope.uses, self.expressions.flat))

    @cached_property
    def depends_on_state(self) -> bool:
        return not self.uses.isdisjoint(self.scope.states)

    @cached_property
    def reach(self) -> Array:
        """For dynamics: [i, j] is whether state j acts on state i, directly or through others."""
        reach: Array = self.derivative.expressions != 0
        for k in range(len(reach)):
            reach |= np.outer(reach[:, k], reach[k])
        return reach

    def rows_calling(self, *functions: type) -> tuple[int, ...]:
        """The entries whose value passes through one of these functions."""
        definitions = self.scope.definitions
        return tuple(
            i
            for i, e in enumerate(self.expressions)
            if any(
                p.has(*functions) for p in (e, *[definitions.get(s, s) for s in self.scope.uses(e)])
            )
        )

    def __call__(self, x: Array, others: Sequence[Number]) -> Array:
        """The values at x. Further axes of x are a batch of points, and come last in the result."""
        if x.dtype == object and x.ndim > 1:
            return by_columns(lambda x: np.stack([self(point, others) for point in x.T], -1), x)
        constants, instructions, outputs = self._program
        values = [*x, *others]
        for function, operands in instructions:
            if len(operands) == 2:  # most are, and a large model spends its time here
                values.append(function(values[operands[0]], values[operands[1]]))
            else:
                values.append(function(*[values[i] for i in operands]))
        result = np.empty((len(constants), *x.shape[1:]), number_type())
        result.T[...] = constants
        for i, slot in outputs:
            result[i] = values[slot]
        return result.reshape(self.expressions.shape + x.shape[1:])

    @cached_property
    def _program(self) -> tuple[Array, list[Instruction], list[tuple[int, int]]]:
        builder = _Builder(self.scope)
        flat = list(self.expressions.flat)
        outputs = [(i, builder.output(e)) for i, e in enumerate(flat) if not e.is_Number]
        return np.array([_real(e) if e.is_Number else 0 for e in flat]), builder.steps, outputs


def _real(constant: sympy.Expr) -> np.float64:
    """The slope of (−2)^x holds the logarithm of −2."""
    return np.float64(constant if constant.is_extended_real else np.nan)


Instruction = tuple[Callable[..., Number], list[int]]


class _Builder:
    """Flattens trees into instructions over numbered slots, each distinct subtree once.

    `lambdify` would round constants to 15 digits, and emit calls that do not trace.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.steps: list[Instruction] = []
        self.slots = {symbol: i for i, symbol in enumerate(scope.arguments)}

    def output(self, expression: sympy.Expr) -> int:
        for symbol in self.scope.in_order(self.scope.uses(expression).difference(self.slots)):
            self.slot(symbol)
        return self.slot(expression)

    def slot(self, node: sympy.Expr) -> int:
        if node not in self.slots:
            definition = self.scope.definitions.get(node)
            self.slots[node] = self._build(node) if definition is None else self.slot(definition)
        return self.slots[node]

    def _emit(self, function: Callable[..., Number], *operands: int) -> int:
        self.steps.append((function, list(operands)))
        return len(self.scope.arguments) + len(self.steps) - 1

    def _fold(self, function: Callable[..., Number], nodes: Sequence[sympy.Expr]) -> int:
        return reduce(lambda a, b: self._emit(function, a, b), map(self.slot, nodes))

    def _build(self, node: sympy.Expr) -> int:
        if node.is_Atom:
            constant = _real(node)
            return self._emit(lambda: constant)
        if node.is_Add:
            return self._fold(operator.add, node.args)
        if node.is_Mul or node.is_Pow:
            return self._product(node)
        if node.func not in COMPUTE:
            raise InputError("", f"the model needs {node.func}, which cannot be computed")
        return self._emit(COMPUTE[node.func], *map(self.slot, node.args))

    def _moves(self, node: sympy.Expr) -> bool:
        return not self.scope.uses(node).isdisjoint(self.scope.states)

    def _quotient(self, above: list[sympy.Expr], below: list[sympy.Expr]) -> int:
        top = self._fold(operator.mul, above or [sympy.S.One])
        return self._emit(operator.truediv, top, self._fold(operator.mul, below)) if below else top

    def _product(self, node: sympy.Expr) -> int:
        above, below = [], []
        for factor in sympy.Mul.make_args(node):
            if factor.is_Rational and factor.q > 1:
                above.append(sympy.Integer(factor.p))
                below.append(sympy.Integer(factor.q))
            elif factor.is_Pow and factor.exp.is_Number and factor.exp < 0:
                below.append(sympy.Pow(factor.base, -factor.exp))
            else:
                above.append(factor)
        steady = [f for f in above if not self._moves(f)]
        moving = [f for f in above if f not in steady]
        if (
            below
            and moving
            and any(f.free_symbols for f in steady)
            and not any(map(self._moves, below))
        ):
            # As (g / L) sin θ, so that compiled code divides once and not in every step.
            factor = self._quotient(steady, below)
            return self._emit(operator.mul, factor, self._fold(operator.mul, moving))
        if below or node.is_Mul:
            return self._quotient(above, below)
        base, exponent = node.args
        if exponent.is_Number and float(exponent) % 1 == 0.5:
            return self._emit(lambda a, n=float(exponent) - 0.5: a**n * sqrt(a), self.slot(base))
        return self._fold(operator.pow, node.args)
