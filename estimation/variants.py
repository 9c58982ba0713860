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

from .compiler import (
    Array,
    Number,
    Scanned,
    in_one_thread,
    portion,
    reporter,
    require,
    scan,
    tree_map,
)
from .compiler.tree import flatten, unflatten
from .method import Belief, Method
from .model import Model, Row
from .runner import Job, Pass, Record, forward, step

_BLOCK_NUMBERS = 2_000_000  # recorded by one scan
_SUMMED_AT_ONCE = 4_096  # variants in a scan that records nothing
_WORTH_THREADS = 50_000  # points × rows × entries of Q; less takes no longer than waking one


class Variant(NamedTuple):
    model: Model
    options: Any


class _Lanes(NamedTuple):
    """What differs between the runs of a scan. A shared leaf has a run axis of length 1."""

    numbers: dict[str, Any]  # fields of the model
    options: Any
    state: Any  # the runner's carry


def in_lanes(method: Method) -> bool:
    return method.traced and not method.run and not method.random


def evidence(job: Job, variants: Sequence[Variant], floor: float = -np.inf) -> Array:
    """Each variant's log-likelihood of a job's one run, and the rank of S summed over its rows.

    Both are NaN where the filter fails or objects. It may be given up, too, once its sum so far is
    below `floor`: a filter that has run wild can take a hundred times as long to integrate.
    """
    sums = np.full((2, len(variants)), np.nan)

    def add(block: list[int], ready: list[Variant]) -> None:
        if in_lanes(job.method):
            sums[:, block] = _summed(job, _side_by_side(job, ready), floor)
        else:
            record = _alone(job, ready[0]).record
            with np.errstate(all="ignore"):
                sums[:, block] = np.sum((record.log_likelihood, record.dof), axis=2)

    _in_blocks(job, variants, _SUMMED_AT_ONCE, add)
    return sums


def evidence_by_noise(job: Job, given: Variant) -> Callable[[Array, Array, float], Array]:
    """`evidence` as a function of stacks of Q and R and the floor, which a fit calls many times.

    Most methods first look at Q and R in their steps. For those, no model is built for each point.
    """
    method, (model, options) = job.method, given

    def each_built(Q: Array, R: Array, floor: float) -> Array:
        models = [model._replace(Q=q, R=r) for q, r in zip(Q, R, strict=True)]
        return evidence(job, [Variant(one, options) for one in models], floor)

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
    shared = _stacked([options]), _first_state([job.model], [start])

    def at_once(Q: Array, R: Array, floor: float) -> Array:
        reporter()(0.0)  # a short scan never reports, and a fit must be able to pause
        with in_one_thread() if Q.size * job.rows.t.size < _WORTH_THREADS else nullcontext():
            return _summed(job, _Lanes({"Q": Q, "R": R}, *shared), floor)

    return at_once


def each_pass(job: Job, variants: Sequence[Variant], use: Callable[[int, Pass], None]) -> None:
    """Hand `use` each variant's number and its pass over the job's runs, unless it objects."""
    runs, n = len(job.rows.y), len(job.model.x0)

    def split(block: list[int], ready: list[Variant]) -> None:
        done = _recorded(job, _side_by_side(job, ready)) if in_lanes(job.method) else None
        for k, number in enumerate(block):
            if done is None or done.out is None:
                use(number, _alone(job, ready[k]))
            else:
                use(number, _part(done, k * runs, (k + 1) * runs))

    recorded = runs * job.rows.t.shape[1] * (n * n + n + 3)
    _in_blocks(job, variants, max(1, _BLOCK_NUMBERS // recorded), split)


def _in_blocks(
    job: Job,
    variants: Sequence[Variant],
    most: int,
    work: Callable[[list[int], list[Variant]], None],
) -> None:
    """Give `work` the variants that the method accepts, in blocks of `most` that share a scan."""
    method, count = job.method, len(variants)
    shapes = {flatten(v.options)[1] for v in variants if v.options is not variants[0].options}
    together = in_lanes(method) and shapes <= {flatten(variants[0].options)[1]}
    size = most if together else 1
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


def _side_by_side(job: Job, variants: list[Variant]) -> _Lanes:
    models, options = zip(*variants, strict=True)
    with np.errstate(all="ignore"):
        starts = [job.method.start(*variant) for variant in variants]
    # Q always has the full run axis, so that equal variants still get a run each.
    numbers = _stacked(models)._asdict() | {"Q": np.array([model.Q for model in models])}
    return _Lanes(numbers, _stacked(options), _first_state(models, starts))


def _first_state(models: Sequence[Model], starts: list[Belief]) -> tuple[Belief, Array]:
    return _stacked(starts), np.array([model.P0.diagonal() for model in models])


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


def _recorded(job: Job, lanes: _Lanes) -> Scanned:
    """Variant k has the k-th block of runs."""
    runs, rows, count = len(job.rows.y), job.rows, len(lanes.numbers["Q"])
    if runs > 1:
        lanes = tree_map(lambda a: np.repeat(a, runs, axis=0) if len(a) > 1 else a, lanes)
        rows = tree_map(lambda a: np.concatenate([a] * count) if len(a) > 1 else a, rows)
    return scan(_step, (job.method, job.model), lanes, rows, traced=job.traced, dtype=job.dtype)


def _step(fixed: tuple[Method, Model], lanes: _Lanes, row: Row) -> tuple[_Lanes, Record]:
    method, model = fixed[0], fixed[1]._replace(**lanes.numbers)
    state, record = step((method, model, lanes.options, False), lanes.state, (row, None))
    return lanes._replace(state=state), record._replace(extras={})


def _summed(job: Job, lanes: _Lanes, floor: float) -> Array:
    fixed, start = (job.method, job.model, floor), (lanes, np.zeros((1, 3)))
    done = scan(_add, fixed, start, job.rows, traced=job.traced, dtype=job.dtype)
    total, excess, rank = done.carry[1].T
    return np.array([total - excess, rank])


def _add(
    fixed: tuple[Method, Model, Number], carry: tuple[_Lanes, Array], row: Row
) -> tuple[tuple[_Lanes, Array], tuple[()]]:
    (method, model, floor), (lanes, (total, excess, rank)) = fixed, carry
    lanes, record = _step((method, model), lanes, row)
    # Kahan's sum, since a fit takes second differences of these totals.
    term = record.log_likelihood - excess
    new = total + term
    require(new > floor, "the likelihood is hopeless")
    return (lanes, np.array([new, new - total - term, rank + record.dof])), ()


def _part(done: Scanned, first: int, last: int) -> Pass:
    stops = {run - first: stop for run, stop in done.stops.items() if first <= run < last}
    return Pass(tree_map(lambda leaf: leaf[first:last], done.out), stops)
