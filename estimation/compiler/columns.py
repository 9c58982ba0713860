"""One run leaves the vector lanes idle, so the columns of a matrix can take them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .trace import Graph, Scalar, current
from .tree import Array

_WORTH_PACKING = 4  # columns


def by_columns(function: Callable[..., Array], *arrays: Array) -> Array:
    """`function(*arrays)`, for a function without loops that treats each column alike and alone.

    Columns are along the last axis. Each goes through the same arithmetic as it would on its own.
    """
    graph, count = current.get(), arrays[0].shape[-1]
    if graph is None or graph.width == 1 or count < _WORTH_PACKING:
        return function(*arrays)
    return unpacked(graph, function(*[packed(graph, array) for array in arrays]), count)


def unpacked(graph: Graph, wide: Array, count: int) -> Array:
    result = np.empty((*wide.shape[:-1], count), object)
    for *row, column in np.ndindex(result.shape):
        value = wide[*row, column // graph.width]
        if type(value) is Scalar and value.wide:
            value = graph.apply("lane", value, column % graph.width)
        result[*row, column] = value
    return result


def packed(graph: Graph, array: Array) -> Array:
    starts = range(0, array.shape[-1], graph.width)
    rows = array.reshape(-1, array.shape[-1]).tolist()
    wide = [_pack(graph, row[i : i + graph.width]) for row in rows for i in starts]
    return np.array(wide, object).reshape(*array.shape[:-1], len(starts))


def _pack(graph: Graph, values: Sequence[Any]) -> Any:
    """One wide value, made without going through the single ones if it can be."""
    if len({value.name if type(value) is Scalar else value for value in values}) == 1:
        return values[0]
    ops, operands = zip(*map(_origin, values), strict=True)
    if len(set(ops)) == 1 and ops[0]:
        first, *others = zip(*operands, strict=True)
        shared = all(value is first[0] for value in first)
        if ops[0] == "lane" and shared and others[0] == tuple(range(len(values))):
            return first[0]
        if ops[0] in ("add", "subtract") or (ops[0] == "where" and shared):
            return graph.apply(ops[0], *[_pack(graph, each) for each in (first, *others)])
    # Spare lanes repeat a real one, so that they never hold a value that is slow to work on.
    return graph.apply("pack", *values, *[values[-1]] * (graph.width - len(values)))


def _origin(value: Any) -> tuple[str | None, Sequence[Any]]:
    """The operation and its operands, if they may be cheaper to pack than the value."""
    if type(value) is not Scalar:
        return None, ()
    if value.op == "lane" or (value.op == "where" and type(value.args[2]) is not Scalar):
        return value.op, value.args
    if not any(map(_in_lane, value.args)):
        return None, ()
    if value.op == "negative":
        return "subtract", (-0.0, *value.args)
    return value.op, sorted(value.args, key=_in_lane) if value.op == "add" else value.args


def _in_lane(value: Any) -> bool:
    return type(value) is Scalar and value.op == "lane"
