"""The loop over rows that every estimator shares: compiled where it can be, else in Python."""

import struct
from collections.abc import Callable
from ctypes import c_size_t
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .allowance import allowed
from .heed import callback, each_round, reporter
from .jit import LANES, Kernel, compiled
from .ops import FailedError
from .program import Layout, Step, places
from .threads import WORKERS, side_by_side
from .tree import Array, flatten, tree_map, unflatten

_DOUBLE = np.dtype(np.float64)
_NOT_COMPILED = "only compiled code has single precision, and this is too large or is run untraced"
_WORTH_A_THREAD = 4_000  # rows of work, below which waking a thread costs more than it saves


class Stop(NamedTuple):
    """The row at which a run ended early, and why."""

    row: int
    reason: str


class Scanned(NamedTuple):
    carry: Any  # leaves have axes (run, ...)
    out: Any  # leaves have axes (run, row, ...); NaN from a run's stop on
    stops: dict[int, Stop]  # by run


def scan(
    step: Step,
    fixed: Any,
    carry: Any,
    rows: Any,
    *,
    reverse: bool = False,
    traced: bool = True,
    dtype: str = "float64",
) -> Scanned:
    """For each run, and each row in turn: `carry, out = step(fixed, carry, row)`.

    The leaves of `carry` have axes (run, ...) and those of `rows` have (run, row, ...); a run axis
    of length 1 is shared by all runs. Compiled code is cached on the identity of `step`, so define
    it at module level and pass what varies in `fixed`.

    Untraced, a step tells its output's shape only by completing: `out` is None if none did.
    """
    fixed_leaves, fixed_structure = flatten(fixed)
    carry_leaves, carry_structure = flatten(carry)
    row_leaves, row_structure = flatten(rows)
    counts = {len(leaf) for leaf in (*carry_leaves, *row_leaves)}
    lengths = {leaf.shape[1] for leaf in row_leaves}
    runs, length = max(counts), max(lengths)
    if counts - {1, runs} or len(lengths) > 1 or 0 in counts | lengths:
        raise ValueError(f"expected one number of runs and of rows, got {counts} and {lengths}")
    order = slice(None, None, -1 if reverse else 1)

    kernel = None
    if traced:
        layouts = (
            Layout(fixed_structure, tuple([getattr(leaf, "shape", ()) for leaf in fixed_leaves])),
            Layout(carry_structure, tuple([leaf.shape[1:] for leaf in carry_leaves])),
            Layout(row_structure, tuple([leaf.shape[2:] for leaf in row_leaves])),
        )
        kernel = compiled(step, layouts, 1 if runs == 1 else LANES, dtype)
    if kernel is None:
        if dtype != "float64":
            stop = Stop(range(length)[order][0], _NOT_COMPILED)
            return Scanned(_lost(carry, runs), None, dict.fromkeys(range(runs), stop))
        return _interpret(step, fixed, carry, rows, runs, range(length)[order])

    parts, size = places(layouts[1].shapes)
    state = np.empty((runs, 1, size))
    for part, leaf in zip(parts, carry_leaves, strict=True):
        state[:, 0, part] = leaf.reshape(len(leaf), -1) if leaf.ndim != 2 else leaf
    out = np.empty((runs, length, places(kernel.out.shapes)[1]))
    arrays = [out, *[_items(leaf) for leaf in row_leaves]]
    if reverse:
        arrays = [array[:, order] for array in arrays]
    codes = _call(kernel, fixed_leaves, [state, *arrays])
    stops = {}
    for run in codes[:, 0].nonzero()[0].tolist():
        code, completed, _ = codes[run]
        stops[run] = Stop(range(length)[order][completed], kernel.reasons[code - 1])
        state[run] = out[run, order][completed:] = np.nan
    return Scanned(_unpacked(state[:, 0], layouts[1]), _unpacked(out, kernel.out), stops)


def _items(leaf: Array) -> Array:
    """As aligned float64, with each row's items side by side."""
    together = leaf.ndim == 2 or leaf[0, 0].flags.c_contiguous
    if together and leaf.dtype == _DOUBLE and leaf.flags.aligned:
        return leaf
    return leaf.astype(_DOUBLE, "C")


def _unpacked(packed: Array, layout: Layout) -> Any:
    leading = packed.shape[:-1]
    views = [
        packed[..., part].reshape(leading + shape) if shape else packed[..., part.start]
        for part, shape in zip(places(layout.shapes)[0], layout.shapes, strict=True)
    ]
    return unflatten(layout.structure, views)


def _address(array: Array) -> int:
    """`array.ctypes.data`, which is slow. NumPy's C interface has it first after the header."""
    return c_size_t.from_address(id(array) + object.__basicsize__).value


def _call(kernel: Kernel, fixed_leaves: list[Any], arrays: list[Array]) -> Array:
    runs, length, _ = arrays[1].shape
    fixed = b"".join([np.asarray(leaf, _DOUBLE).tobytes() for leaf in fixed_leaves])
    entries: list[int] = []
    for a in arrays:
        strides = a.strides
        entries += _address(a), strides[0] if len(a) > 1 else 0, strides[1]
    table = struct.pack(f"{len(entries)}q", *entries)
    codes, allowance = np.zeros((runs, 3), np.int64), allowed.get()

    def run(block: slice) -> None:
        report, rows = reporter(), (block.stop - block.start) * length

        def between_rows(done: int) -> None:
            report(done / rows)
            if allowance:
                allowance.check(codes[block, 2].sum())

        raised: list[BaseException] = []
        heed = callback(between_rows, raised)
        kernel.call(fixed, table, _address(codes), block.start, block.stop, length, heed)
        if raised:
            raise raised[0]

    groups = max(1, _WORTH_A_THREAD // (LANES * length), runs // (LANES * 4 * WORKERS))
    side_by_side(run, runs, LANES * groups)
    if allowance:
        allowance.spend(codes[:, 2].sum())
    return codes


def _lost(carry: Any, runs: int) -> Any:
    return tree_map(lambda leaf: np.full((runs, *leaf.shape[1:]), np.nan), carry)


def _interpret(step: Step, fixed: Any, carry: Any, rows: Any, runs: int, order: range) -> Scanned:
    row_leaves, row_structure = flatten(rows)
    report = reporter()
    final = _lost(carry, runs)
    stops: dict[int, Stop] = {}
    outs, out_structure = None, None
    for run in range(runs):
        state = tree_map(lambda leaf, run=run: np.array(leaf[run % len(leaf)])[()], carry)
        own_rows = [leaf[run % len(leaf)] for leaf in row_leaves]
        for done, k in enumerate(order):
            heed = partial(report, (run + done / len(order)) / runs)
            heed()
            token = each_round.set(heed)
            try:
                with np.errstate(all="ignore"):
                    row = unflatten(row_structure, [leaf[k] for leaf in own_rows])
                    state, out = step(fixed, state, row)
            except FailedError as failure:
                stops[run] = Stop(k, str(failure))
                break
            finally:
                each_round.reset(token)
            leaves, out_structure = flatten(out)
            if outs is None:
                outs = [np.full((runs, len(order), *np.shape(leaf)), np.nan) for leaf in leaves]
            for array, leaf in zip(outs, leaves, strict=True):
                array[run, k] = leaf
        else:
            for array, leaf in zip(flatten(final)[0], flatten(state)[0], strict=True):
                array[run] = leaf
    return Scanned(final, None if outs is None else unflatten(out_structure, outs), stops)


def map_rows(function: Callable[[Any, Any], Any], fixed: Any, items: Any) -> Any:
    """`function(fixed, item)` for each item along the leaves' first axis; NaN where it fails."""
    rows = tree_map(lambda leaf: leaf[:, None], items)
    out = scan(_apply, (function, fixed), (), rows).out
    return tree_map(lambda leaf: leaf[:, 0], out)


def _apply(given: Any, carry: tuple[()], item: Any) -> tuple[Any, Any]:
    function, fixed = given
    return carry, function(fixed, item)
