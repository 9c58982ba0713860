"""One block of runs, simulated, filtered and reduced; and many blocks, side by side."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from time import thread_time
from typing import NamedTuple

import numpy as np

from ..compiler import (
    Array,
    compiling_seconds,
    handed_on,
    in_one_thread,
    reporting_progress,
    tree_map,
)
from ..experiment import Filter
from ..tracks import Track, track
from ..world import Sample, sample
from .errors import true_values
from .moments import Moments
from .plan import Plan
from .scores import Scores, by_run
from .terms import Terms, terms_at

THREADS = min(os.cpu_count() or 1, 8)  # each holds a block in memory
_AHEAD_ON_A_CLUSTER = 256  # blocks; only their small results come back


class Part(NamedTuple):
    """One filter's share of a block."""

    scores: Scores  # of each run
    curves: Terms  # of `Moments`, with axes (point, ...)
    errors: Array  # (run, histogram, quantity), of the runs that did not fail
    seconds: float  # of processor time for one run


class Block(NamedTuple):
    runs: range
    blown_up: int
    parts: list[Part]


def block(plan: Plan, start: int) -> Block:
    runs = range(start, min(start + plan.size, plan.experiment.runs))
    with in_one_thread():
        world = sample(plan.experiment, runs)
        truths = true_values(world)
        parts = [_part(plan, f, world, truths) for f in plan.experiment.resolved_filters]
    return Block(runs, len(world.blown_up), parts)


def _part(plan: Plan, filter: Filter, world: Sample, truths: dict[str, Array]) -> Part:
    tracked, seconds = _timed(plan, filter, world)
    terms = terms_at(tracked, world, truths, plan.rows)
    if lost := [*tracked.failures, *world.blown_up]:
        terms = tree_map(lambda leaf: np.delete(leaf, lost, axis=0), terms)
    curves = Terms(*map(Moments.of, terms))
    errors = terms.error[:, plan.binned]
    return Part(by_run(tracked, world, truths), curves, errors, seconds / len(world.runs))


def _timed(plan: Plan, filter: Filter, world: Sample) -> tuple[Track, float]:
    compiled, began = compiling_seconds(), thread_time()
    tracked = track(filter, world, detailed=False, traced=plan.traced)
    if compiling_seconds() > compiled and world.runs.start == 0:
        # Compiling is no part of the cost, and the first block may be the only one.
        del tracked
        began = thread_time()
        tracked = track(filter, world, detailed=False, traced=plan.traced)
    return tracked, thread_time() - began


def in_order(plan: Plan, starts: range, executor: Executor | None = None) -> Iterator[Block]:
    """These blocks, in this order, however they finish. Only a few are ever waiting."""
    if executor is None and not (plan.compiled and len(starts) > 1):
        yield from (block(plan, start) for start in starts)
        return
    ahead = _AHEAD_ON_A_CLUSTER if executor else 2 * THREADS
    waiting: deque[Future[Block]] = deque()

    def in_a_thread(plan: Plan, start: int) -> Block:
        with reporting_progress(report):
            return block(plan, start)

    threads = nullcontext(executor) if executor else ThreadPoolExecutor(THREADS, "study")
    with threads as pool, handed_on() as report:
        try:
            for start in starts:
                waiting.append(pool.submit(block if executor else in_a_thread, plan, start))
                if len(waiting) >= ahead:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()
