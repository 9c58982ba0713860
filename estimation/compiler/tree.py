"""Nested tuples and dicts of numbers, taken apart and put together again.

Arrays and floats are *leaves*: run-time values. Anything else (int, str, None, an object) is part
of the *structure*, so a change to it compiles anew.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .trace import Scalar

Array = NDArray[Any]
Structure = Hashable

_LEAF, _NOTHING = "leaf", (None, None, ())
_LEAF_TYPES = (np.ndarray, float, np.floating, Scalar)


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    if tree is None:  # the commonest case
        return _NOTHING
    if isinstance(tree, _LEAF_TYPES):
        leaves.append(tree)
        return _LEAF
    if isinstance(tree, tuple):
        return type(tree), None, tuple([_take_apart(item, leaves) for item in tree])
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple([_take_apart(item, leaves) for item in tree.values()])
    return None, tree, ()


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return _put_together(structure, iter(leaves))


def _put_together(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is _LEAF:
        return next(leaves)
    kind, fixed, children = structure
    if kind is None:
        return fixed
    items = [next(leaves) if child is _LEAF else _put_together(child, leaves) for child in children]
    if kind is dict:
        return dict(zip(fixed, items, strict=True))
    return tuple(items) if kind is tuple else kind(*items)


def nbytes(tree: Any) -> int:
    return sum(np.size(leaf) * 8 for leaf in flatten(tree)[0])


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply `function` to the corresponding leaves of trees of one structure."""
    leaves, structure = flatten(tree)
    columns = [leaves]
    for other in others:
        other_leaves, other_structure = flatten(other)
        if other_structure != structure:
            raise TypeError(f"expected values laid out as {structure}, got {other_structure}")
        columns.append(other_leaves)
    return unflatten(structure, map(function, *columns))
