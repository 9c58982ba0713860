"""One filter under many settings, side by side in the lanes of one compiled scan.

The numbers that differ ride in the scan's carry, which has a run axis. A method that is not one
traced forward pass runs once for each setting instead.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .compiler import Array, Scanned, in_one_thread, portion, scan, tree_map
from .compiler.tree import flatten, unflatten
from .method import Method
from .model import Model, Row
from .runner import Job, Pass, forward, step

_BLOCK_NUMBERS = 2_000_000  # recorded by one scan
_WORTH_THREADS = 50_000  # points × rows × entries of Q; less takes no longer than waking one


class Variant(NamedTuple):
    model: Model
    options: Any


def in_lanes(method: Method) -> bool:
    return method.traced and not method.run and not method.random


def evidence(job: Job, variants: Sequence[Variant]) -> Array:
    """Each variant's log-likelihood of a job's one run, and the rank of S summed over its rows.

    Both are NaN where the filter fails or objects.
    """
    sums = np.full((2, len(variants)), np.nan)

    def add(block: list[int], ready: list[Variant]) -> None:
        if in_lanes(job.method):
            sums[:, block] = _summed(_side_by_side(job, ready, whole=False).out)
        else:
            record = _alone(job, ready[0]).record
            sums[:, block] = _summed((record.log_likelihood, record.dof))

    _in_blocks(job, variants, 2, add)
    return sums


def evidence_by_noise(job: Job, given: Variant) -> Callable[[Array, Array], Array]:
    """`evidence` as a function of stacks of Q and R, which a fit calls many times.

    Most methods first look at Q and R in their steps. For those, no model is built for each point.
    """
    method, (model, options) = job.method, given

    def each_built(Q: Array, R: Array) -> Array:
        models = [model._replace(Q=q, R=r) for q, r in zip(Q, R, strict=True)]
        return evidence(job, [Variant(one, options) for one in models])

    if method.objection or not in_lanes(method):
        return each_built
    other = model._replace(
        Q=3 * model.Q + np.eye(len(model.Q)), R=5 * model.R + np.eye(len(model.R))
    )
    prepared = method.prepare(other, options) if method.prepare else other
    with np.errstate(all="ignore"):
        start, other_start = (method.start(one, options) for one in (job.model, prepared))
    kept = prepared.Q is other.Q and prepared.R is other.R
    if not (kept and all(map(np.array_equal, flatten(start)[0], flatten(other_start)[0]))):
        return each_built
    shared = _stacked([options]), _stacked([start])

    def at_once(Q: Array, R: Array) -> Array:
        if 2 * len(Q) * job.rows.t.shape[1] > _BLOCK_NUMBERS:
            return each_built(Q, R)
        small = len(Q) * job.rows.t.shape[1] * Q[0].size < _WORTH_THREADS
        with portion(0, 1), in_one_thread() if small else nullcontext():
            terms = _scan(job, {"Q": Q, "R": R}, *shared, whole=False).out
        return np.full((2, len(Q)), np.nan) if terms is None else _summed(terms)

    return at_once


def _summed(terms: tuple[Array, Array] | None) -> Array:
    with np.errstate(all="ignore"):
        return np.full((2, 1), np.nan) if terms is None else np.add.reduce(terms, axis=2)


def each_pass(job: Job, variants: Sequence[Variant], use: Callable[[int, Pass], None]) -> None:
    """Hand `use` each variant's number and its pass over the job's runs, unless it objects."""
    runs, n = len(job.rows.y), len(job.model.x0)

    def split(block: list[int], ready: list[Variant]) -> None:
        done = _side_by_side(job, ready, whole=True) if in_lanes(job.method) else None
        for k, number in enumerate(block):
            if done is None or done.out is None:
                use(number, _alone(job, ready[k]))
            else:
                use(number, _part(done, k * runs, (k + 1) * runs))

    _in_blocks(job, variants, runs * (n * n + n + 3), split)


def _in_blocks(
    job: Job,
    variants: Sequence[Variant],
    width: int,
    work: Callable[[list[int], list[Variant]], None],
) -> None:
    """Give `work` the variants that the method accepts, in blocks that can share a scan."""
    method, count = job.method, len(variants)
    shapes = {flatten(v.options)[1] for v in variants if v.options is not variants[0].options}
    together = in_lanes(method) and shapes <= {flatten(variants[0].options)[1]}
    size = max(1, _BLOCK_NUMBERS // (width * job.rows.t.shape[1])) if together else 1
    for first in range(0, count, size):
        block = list(range(first, min(first + size, count)))
        with portion(first / count, (block[-1] + 1) / count):
            if method.objection:
                block = [i for i in block if not method.objection(*variants[i])]
            ready = [variants[i] for i in block]
            if method.prepare:
                ready = [Variant(method.prepare(*given), given.options) for given in ready]
            if block:
                work(block, ready)


def _alone(job: Job, variant: Variant) -> Pass:
    # Every variant gets the same random numbers, so that a difference is the setting's doing.
    own = replace(job, **variant._asdict(), generators=deepcopy(job.generators))
    return (job.method.run or forward)(own)


def _side_by_side(job: Job, variants: list[Variant], *, whole: bool) -> Scanned:
    models, options = zip(*variants, strict=True)
    with np.errstate(all="ignore"):
        starts = _stacked([job.method.start(*variant) for variant in variants])
    # Q always has the full run axis, so that equal variants still get a run each.
    numbers = _stacked(models)._asdict() | {"Q": np.array([model.Q for model in models])}
    return _scan(job, numbers, _stacked(options), starts, whole=whole)


def _scan(job: Job, numbers: dict[str, Any], options: Any, starts: Any, *, whole: bool) -> Scanned:
    """Variant k has the k-th block of runs. Unless `whole`, only the evidence is recorded."""
    runs, rows = len(job.rows.y), job.rows
    carry = (numbers, options, (starts, np.zeros((1, len(job.model.x0)))))
    if runs > 1:
        count = len(numbers["Q"])
        carry = tree_map(lambda a: np.repeat(a, runs, axis=0) if len(a) > 1 else a, carry)
        rows = tree_map(lambda a: np.concatenate([a] * count) if len(a) > 1 else a, rows)
    fixed = (job.method, job.model, whole)
    return scan(_step, fixed, carry, rows, traced=job.traced, dtype=job.dtype)


def _stacked(trees: Sequence[Any]) -> Any:
    """Named tuples of one kind as one, with a run axis; of length 1 where they share a field."""
    fields = []
    for values in zip(*trees, strict=True):
        if all(value is values[0] for value in values):
            fields.append(tree_map(lambda leaf: np.asarray(leaf)[None], values[0]))
        elif isinstance(values[0], np.ndarray):
            fields.append(np.array(values))
        else:
            leaves, structures = zip(*map(flatten, values), strict=True)
            fields.append(unflatten(structures[0], map(np.array, zip(*leaves, strict=True))))
    return type(trees[0])(*fields)


def _step(
    fixed: tuple[Method, Model, bool], carry: tuple[dict[str, Any], Any, Any], row: Row
) -> tuple[tuple[dict[str, Any], Any, Any], Any]:
    (method, model, whole), (numbers, options, state) = fixed, carry
    state, record = step((method, model._replace(**numbers), options, False), state, (row, 0.0))
    out = record._replace(extras={}) if whole else (record.log_likelihood, record.dof)
    return (numbers, options, state), out


def _part(done: Scanned, first: int, last: int) -> Pass:
    stops = {run - first: stop for run, stop in done.stops.items() if first <= run < last}
    return Pass(tree_map(lambda leaf: leaf[first:last], done.out), stops)
