"""What a step may use beside arithmetic. Each works on floats and on traced scalars alike."""

from collections.abc import Callable
from functools import reduce
from operator import and_
from typing import Any, TypeVar

import numpy as np

from .elementary import INLINE
from .heed import each_round
from .trace import Loop, Scalar, current
from .tree import flatten, tree_map, unflatten

Number = Any  # a float, a traced scalar, or an array of either
T = TypeVar("T")


class FailedError(Exception):
    """A `require` did not hold. `scan` turns it into a reported stop."""


def _elementwise(ufunc: np.ufunc) -> Callable[..., Number]:
    name = ufunc.__name__

    def one(*args: Any) -> Any:
        for arg in args:
            if type(arg) is Scalar:
                if name in INLINE and arg.graph.dtype == "float64":
                    return arg.graph.apply("inline", name, *INLINE[name](*args), *args)
                return arg.graph.apply(name, *args)
        return ufunc(*args)

    each = np.frompyfunc(one, ufunc.nin, 1)
    return lambda *args: ufunc(*args) if current.get() is None else each(*args)


_NAMES = "absolute floor sqrt exp log sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh power"
FUNCTIONS = {name: _elementwise(getattr(np, name)) for name in _NAMES.split()}
absolute, floor, sqrt, exp, log, arctan2, power = (
    FUNCTIONS[name] for name in ("absolute", "floor", "sqrt", "exp", "log", "arctan2", "power")
)


def _select(condition: Any, a: Any, b: Any) -> Any:
    if type(condition) is not Scalar:
        return a if condition else b
    if a is b or (type(a) is not Scalar and type(b) is not Scalar and a == b):
        return a
    return condition.graph.apply("where", condition, a, b)


_select_each = np.frompyfunc(_select, 3, 1)


def where(condition: Any, a: T, b: Any) -> T:
    """`a if condition else b`, for numbers, arrays or whole named tuples. Both are computed."""
    if not isinstance(condition, Scalar | np.ndarray):
        return a if condition else b
    choose: Any = np.where if current.get() is None else _select_each
    chosen: T = tree_map(lambda x, y: choose(condition, x, y), a, b)
    return chosen


def maximum(a: Number, b: Number) -> Number:
    """The larger of two scalars; `b` if either is NaN."""
    return where(a > b, a, b)


def minimum(a: Number, b: Number) -> Number:
    """The smaller of two scalars; `b` if either is NaN."""
    return where(a < b, a, b)


def finite(*arrays: Number) -> Any:
    """Whether every element is finite."""
    if current.get() is None:
        return all(np.isfinite(array).all() for array in arrays)
    distinct = {id(value): value for array in arrays for value in np.ravel(array)}
    largest = float(finfo().max)
    return reduce(and_, [abs(value) <= largest for value in distinct.values()], True)


def finfo() -> np.finfo[Any]:
    """The limits of the arithmetic in use: single or double precision."""
    graph = current.get()
    return np.finfo(np.dtype(graph.dtype if graph else "float64").type)


def number_type() -> np.dtype[Any]:
    """The dtype for an array that results will be assigned into."""
    return np.dtype(float if current.get() is None else object)


def require(condition: Any, reason: str) -> None:
    """Stop this run at this row, for this reason, unless the condition holds."""
    graph = current.get()
    if graph is None:
        if not condition:
            raise FailedError(reason)
    elif type(condition) is Scalar or not condition:
        if reason not in graph.reasons:
            graph.reasons.append(reason)
        code = graph.reasons.index(reason) + 1
        graph.scopes[-1].append(graph.variable("require", condition, code))


def while_loop(more: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    """`while more(carry): carry = body(carry)`. The caller must cap the number of rounds."""
    graph = current.get()
    if graph is None:
        heed = each_round.get()
        while more(carry):
            heed()
            carry = body(carry)
        return carry

    loop = Loop(scalars_of(carry))
    graph.scopes.append(loop.test)
    loop.carry = [graph.variable("carry", loop, i) for i in range(len(loop.initial))]
    inside = shaped_like(carry, loop.carry)
    loop.more = more(inside)
    graph.scopes[-1] = loop.body
    loop.following = scalars_of(alike(inside, body(inside)))
    graph.scopes.pop()
    graph.scopes[-1].append(loop)
    return shaped_like(carry, [_copy(value) for value in loop.carry])


def when(condition: Any, compute: Callable[[Any], T], argument: Any, otherwise: T) -> T:
    """`compute(argument) if condition else otherwise`. What depends on the argument is skipped."""
    if type(condition) is not Scalar:
        return compute(argument) if condition else otherwise

    graph, branch = condition.graph, Loop(scalars_of(otherwise), once=True, more=condition)
    graph.scopes.append(branch.body)
    inside = shaped_like(argument, [_copy(value) for value in scalars_of(argument)])
    branch.following = scalars_of(alike(otherwise, compute(inside)))
    graph.scopes.pop()
    graph.scopes[-1].append(branch)
    branch.carry = [graph.variable("carry", branch, i) for i in range(len(branch.initial))]
    return shaped_like(otherwise, branch.carry)


def _copy(value: Any) -> Any:
    """The same value, but belonging to the innermost open loop."""
    if type(value) is not Scalar:
        return value
    copy = value.graph.variable("copy", value)
    value.graph.scopes[-1].append(copy)
    return copy


def scalars_of(tree: Any) -> list[Any]:
    return [value for leaf in flatten(tree)[0] for value in np.ravel(leaf)]


def shaped_like(tree: T, scalars: list[Any]) -> T:
    """The inverse of `scalars_of`."""
    leaves, structure = flatten(tree)
    pool, shaped, start = np.array(scalars, dtype=object), [], 0
    for leaf in leaves:
        shaped.append(pool[start : start + np.size(leaf)].reshape(np.shape(leaf))[()])
        start += np.size(leaf)
    rebuilt: T = unflatten(structure, shaped)
    return rebuilt


def alike(before: T, after: T) -> T:
    """`after`, once it is known to have the layout of `before`, as a loop's carry must."""

    def check(a: Any, b: Any) -> Any:
        if np.shape(a) != np.shape(b):
            raise TypeError(f"a carried value changed shape from {np.shape(a)} to {np.shape(b)}")
        return b

    checked: T = tree_map(check, before, after)
    return checked
