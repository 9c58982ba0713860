"""One run leaves the vector lanes idle, so the columns of a matrix can take them."""

from collections.abc import Callable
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
    wide = function(*[_packed(graph, array) for array in arrays])
    result = np.empty((*wide.shape[:-1], count), object)
    for *row, column in np.ndindex(result.shape):
        value = wide[*row, column // graph.width]
        if type(value) is Scalar and value.wide:
            value = graph.apply("lane", value, column % graph.width)
        result[*row, column] = value
    return result


def _packed(graph: Graph, array: Array) -> Array:
    starts = range(0, array.shape[-1], graph.width)
    rows = array.reshape(-1, array.shape[-1]).tolist()
    wide = [_pack(graph, row[i : i + graph.width]) for row in rows for i in starts]
    return np.array(wide, object).reshape(*array.shape[:-1], len(starts))


def _pack(graph: Graph, values: list[Any]) -> Any:
    first = values[0]
    if len({value.name if type(value) is Scalar else value for value in values}) == 1:
        return first
    if all(
        type(value) is Scalar
        and value.op == "lane"
        and value.args[0] is first.args[0]
        and value.args[1] == i
        for i, value in enumerate(values)
    ):
        return first.args[0]
    # Spare lanes repeat a real one, so that they never hold a value that is slow to work on.
    return graph.apply("pack", *values, *values[-1:] * (graph.width - len(values)))
