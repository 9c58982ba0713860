"""Traces a step once, and finds which of the recorded operations its results need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .ops import alike, scalars_of, shaped_like
from .trace import Graph, Loop, Scalar, current
from .tree import Structure, flatten, unflatten

Step = Callable[[Any, Any, Any], tuple[Any, Any]]


class Layout(NamedTuple):
    """The structure of a tree and the shapes of its leaves: all that compiled code depends on."""

    structure: Structure
    shapes: tuple[tuple[int, ...], ...]

    def example(self) -> Any:
        return unflatten(self.structure, [np.zeros(shape) for shape in self.shapes])


@lru_cache(1024)
def places(shapes: tuple[tuple[int, ...], ...]) -> tuple[list[slice], int]:
    """Where leaves of these shapes lie when put end to end, and their total size."""
    ends = [0, *accumulate(map(prod, shapes))]
    return [slice(*pair) for pair in pairwise(ends)], ends[-1]


@dataclass
class Program:
    """`carry, out = step(fixed, carry, row)` as straight-line operations and loops."""

    dtype: str
    width: int
    fixed: list[Scalar]
    carry: list[Scalar]
    row: list[list[Scalar]]  # by leaf
    before: list[Scalar | Loop]  # what depends on `fixed` alone, and so runs once
    body: list[Scalar | Loop]
    following: list[Any]
    out: list[Any]
    out_layout: Layout
    reasons: list[str]
    live: set[str]


def trace(step: Step, fixed: Layout, carry: Layout, row: Layout, dtype: str, width: int) -> Program:
    graph = Graph(dtype, width)

    def inputs(layout: Layout) -> Any:
        example = layout.example()
        return shaped_like(example, [graph.variable("input") for _ in scalars_of(example)])

    token = current.set(graph)
    try:
        fixed_in = inputs(fixed)
        graph.scopes.append([])
        carry_in, row_in = inputs(carry), inputs(row)
        with np.errstate(all="ignore"):
            carry_out, out = step(fixed_in, carry_in, row_in)
    finally:
        current.reset(token)

    before, body = graph.scopes
    following = scalars_of(alike(carry_in, carry_out))
    leaves, structure = flatten(out)
    return Program(
        dtype,
        width,
        scalars_of(fixed_in),
        scalars_of(carry_in),
        [scalars_of(leaf) for leaf in flatten(row_in)[0]],
        before,
        body,
        following,
        scalars_of(out),
        Layout(structure, tuple(np.shape(leaf) for leaf in leaves)),
        graph.reasons,
        _needed([*following, *scalars_of(out), *_effects(body)]),
    )


def _effects(scope: list[Scalar | Loop]) -> list[Any]:
    """What must run even if nothing reads it: checks, and the tests of loops."""
    found: list[Any] = []
    for node in scope:
        if isinstance(node, Loop):
            found += [node.more, *_effects(node.test), *_effects(node.body)]
        elif node.op == "require":
            found.append(node)
    return found


def _needed(pending: list[Any]) -> set[str]:
    live: set[str] = set()
    while pending:
        node = pending.pop()
        if type(node) is not Scalar or node.name in live:
            continue
        live.add(node.name)
        if node.op == "carry":
            loop, i = node.args
            pending += [loop.initial[i], loop.following[i]]
        else:
            pending += node.args
    return live
