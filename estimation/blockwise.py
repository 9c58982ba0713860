"""A job's runs taken a few at a time, for methods that need more room than their result."""

from collections.abc import Callable
from dataclasses import replace
from threading import Lock

import numpy as np

from .compiler import Stop, side_by_side, tree_map
from .runner import Job, Pass, Record


def in_blocks(run: Callable[[Job], Pass], job: Job, size: int) -> Pass:
    """`run(job)`, from calls on about `size` runs each."""
    runs = len(job.rows.y)
    if runs <= size:
        return run(job)
    whole: list[Record] = []  # the first block to finish tells its shapes
    stops: dict[int, Stop] = {}
    lock = Lock()

    def work(block: slice) -> None:
        rows = tree_map(lambda leaf: leaf[block] if len(leaf) > 1 else leaf, job.rows)
        part = run(replace(job, rows=rows))
        with lock:
            if not whole:
                whole.append(tree_map(lambda a: np.empty((runs, *a.shape[1:])), part.record))
            stops.update({block.start + i: stop for i, stop in part.stops.items()})
        tree_map(lambda into, leaf: np.copyto(into[block], leaf), whole[0], part.record)

    side_by_side(work, runs, size)
    return Pass(whole[0], dict(sorted(stops.items())))
