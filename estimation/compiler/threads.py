"""Shares blocks of runs among the processor's cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar

from .heed import handed_on, portion, reporter, reporting_progress

WORKERS = os.cpu_count() or 1
_POOL = ThreadPoolExecutor(WORKERS, "scan")
_alone: ContextVar[bool] = ContextVar("alone", default=False)


@contextmanager
def in_one_thread() -> Iterator[None]:
    """Keep scans in the calling thread, for a caller that shares out the work itself."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def side_by_side(work: Callable[[slice], None], runs: int, size: int) -> None:
    """Give `work` all the runs, about `size` at a time. Compiled code releases the GIL."""
    # A last run on its own would be compiled for anew, without lanes.
    starts = range(0, max(runs - 1, 1), size)
    if len(starts) == 1:
        return work(slice(0, runs))
    blocks = [slice(*ends) for ends in zip(starts, [*starts[1:], runs], strict=True)]

    def one(block: slice, report: Callable[[float], None]) -> None:
        shares = block.start / runs, block.stop / runs
        with reporting_progress(report), in_one_thread(), portion(*shares):
            work(block)

    if _alone.get():
        for block in blocks:
            one(block, reporter())
        return None
    futures: list[Future[None]] = []
    try:
        with handed_on() as report:
            futures += (_POOL.submit(one, block, report) for block in blocks)
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
    finally:
        wait([future for future in futures if not future.cancel()])  # they write into our arrays
