"""Scalars that record arithmetic instead of doing it, and the graph that they build."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# Past this many operations, compiling takes seconds and NumPy's BLAS is the better engine.
OPERATION_BUDGET = 60_000


class OverBudgetError(Exception):
    """The step is too large to be worth compiling."""


@dataclass(eq=False)
class Loop:
    """`while more: body`. `test` computes `more`; `body` computes the `following` carry."""

    initial: list[Any]
    once: bool = False  # `if more: body`
    carry: list[Scalar] = field(default_factory=list)
    test: list[Scalar | Loop] = field(default_factory=list)
    more: Any = None
    body: list[Scalar | Loop] = field(default_factory=list)
    following: list[Any] = field(default_factory=list)


class Graph:
    """Operations in order, one list for each loop that is open."""

    def __init__(self, dtype: str, width: int) -> None:
        self.dtype, self.width = dtype, width  # how many columns one wide value holds
        self.scopes: list[list[Scalar | Loop]] = [[]]
        self.reasons: list[str] = []
        self.size = 0
        self._known: dict[tuple[Any, ...], Scalar] = {}

    def variable(self, op: str, *args: Any) -> Scalar:
        """A value that belongs to the innermost open loop and is defined by the emitter."""
        self.size += 1
        if self.size > OPERATION_BUDGET:
            raise OverBudgetError
        return Scalar(self, op, args, len(self.scopes) - 1)

    def apply(self, op: str, *args: Any) -> Scalar:
        """Record an operation once, in the outermost loop that has its operands."""
        if op in ("add", "subtract") and all(type(a) is Scalar and a.op == "lane" for a in args):
            (a, i), (b, j) = args[0].args, args[1].args
            if i == j:  # the other lanes will want the same
                return self.apply("lane", a + b if op == "add" else a - b, i)
        key = (op, *[a.name if type(a) is Scalar else a for a in args])
        node = self._known.get(key)
        if node is None:
            operands = [a for a in args if type(a) is Scalar]
            wide = op != "lane" and any(a.wide for a in operands)
            if wide:
                args = tuple([self.widened(a) for a in args])
            node = self._known[key] = self.variable(op, *args)
            node.depth = max([a.depth for a in operands], default=0)
            node.wide = wide or op in ("pack", "broadcast", "product")
            self.scopes[node.depth].append(node)
        return node

    def widened(self, value: Any) -> Any:
        return self.apply("broadcast", value) if type(value) is Scalar and not value.wide else value


current: ContextVar[Graph | None] = ContextVar("graph", default=None)


def _add(a: Scalar, b: Any) -> Any:
    if type(b) is Scalar:
        return a.graph.apply("add", *((a, b) if a.name < b.name else (b, a)))
    return a if b == 0 else a.graph.apply("add", a, b)


def _multiply(a: Scalar, b: Any) -> Any:
    if type(b) is Scalar:
        return a.graph.apply("multiply", *((a, b) if a.name < b.name else (b, a)))
    if b == 0:
        return 0.0
    return a if b == 1 else -a if b == -1 else a.graph.apply("multiply", a, b)


def _is(value: Any, constant: float) -> bool:
    return type(value) is not Scalar and bool(value == constant)


def _power(a: Scalar, b: Any) -> Any:
    if type(b) is Scalar or not (abs(b) <= 16 and b == int(b)):
        return a.graph.apply("power", a, b)
    if b <= 1:
        return a if b == 1 else 1.0 if b == 0 else 1.0 / a**-b
    half = a ** (b // 2)
    return half * half * a ** (b % 2)


def _operator(rule: Callable[[Scalar, Any], Any]) -> Callable[[Scalar, Any], Any]:
    def method(self: Scalar, other: Any) -> Any:
        if type(other) is Scalar or type(other) is float:
            return rule(self, other)
        # An array's own reflected operator calls us back for each element.
        return NotImplemented if isinstance(other, np.ndarray) else rule(self, float(other))

    return method


class Scalar:
    """One recorded value: a number or the truth of a comparison; if wide, one for each column."""

    __slots__ = ("args", "depth", "graph", "name", "op", "wide")

    def __init__(self, graph: Graph, op: str, args: tuple[Any, ...], depth: int) -> None:
        self.graph, self.op, self.args, self.depth = graph, op, args, depth
        self.name, self.wide = f"%v{graph.size}", False

    __add__ = __radd__ = _operator(_add)
    __mul__ = __rmul__ = _operator(_multiply)
    __sub__ = _operator(lambda a, b: a if _is(b, 0) else a.graph.apply("subtract", a, b))
    __rsub__ = _operator(lambda a, b: -a if _is(b, 0) else a.graph.apply("subtract", b, a))
    __truediv__ = _operator(lambda a, b: a if _is(b, 1) else a.graph.apply("divide", a, b))
    __rtruediv__ = _operator(lambda a, b: 0.0 if _is(b, 0) else a.graph.apply("divide", b, a))
    __pow__ = _operator(_power)
    __rpow__ = _operator(lambda a, b: a.graph.apply("power", b, a))
    __lt__ = _operator(lambda a, b: a.graph.apply("less", a, b))
    __le__ = _operator(lambda a, b: a.graph.apply("less_equal", a, b))
    __gt__ = _operator(lambda a, b: a.graph.apply("less", b, a))
    __ge__ = _operator(lambda a, b: a.graph.apply("less_equal", b, a))
    __eq__ = _operator(lambda a, b: a.graph.apply("equal", a, b))
    __ne__ = _operator(lambda a, b: a.graph.apply("not_equal", a, b))

    def __and__(self, other: Any) -> Any:
        if type(other) is Scalar:
            return self.graph.apply("and", self, other)
        return self if other else False

    def __or__(self, other: Any) -> Any:
        if type(other) is Scalar:
            return self.graph.apply("or", self, other)
        return True if other else self

    __rand__, __ror__ = __and__, __or__

    def __neg__(self) -> Any:
        return self.args[0] if self.op == "negative" else self.graph.apply("negative", self)

    def __abs__(self) -> Scalar:
        return self.graph.apply("absolute", self)

    def __bool__(self) -> bool:
        raise TypeError("a traced value cannot steer Python: use where(condition, a, b)")
