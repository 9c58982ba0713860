"""Every scenario through the Run page's request cycle, and every estimator on every scenario.

Times are the server's. Opening includes reading the model and compiling its default filters. The
table of all pairs is in [speed-pairs.md](speed-pairs.md).
"""

from pathlib import Path
from time import perf_counter

import numpy as np

import estimation
from estimation.catalogue import METHODS
from estimation.compiler import compiling_seconds
from estimation.result import timed_track
from estimation.scenarios import scenarios
from pages import PAGES
from pages.shared.update import update
from pages.shared.visit import Edit, Request

from .timing import Timing

PAGE = Path(__file__).parents[1] / "docs" / "speed-pairs.md"
_HEAD = """# Every estimator on every scenario

`python -m benchmarks pairs` writes this page, on the machine named in [speed.md](speed.md). A cell
is the milliseconds to compile, then for one run, at default options. † marks a reported filter
failure, and a dash a method that does not apply. Where methods share compiled code, the first pays.
"""


def _served(request: Request) -> float:
    began = perf_counter()
    while update(request, PAGES)["progress"] is not None:
        pass
    return perf_counter() - began


def _cell(experiment: estimation.Experiment, method: str) -> str:
    (filter,) = experiment.changed(filters=[method]).resolved_filters
    if filter.objection:
        return "–"
    sample, before = estimation.sample(experiment), compiling_seconds()
    track, seconds = timed_track(filter, sample)
    if seconds < 0.1:
        seconds = min(timed_track(filter, sample)[1] for _ in range(3))
    end = track.failures[0].row if track.failures else None
    if not np.isfinite(track.record.x[0, :end]).all():
        raise ArithmeticError(
            f"{method} on {experiment.scenario} is not finite, and did not say so"
        )
    compiling = 1e3 * (compiling_seconds() - before)
    return f"{compiling:.0f} / {float(f'{1e3 * seconds:.2g}'):g}{'†' * bool(track.failures)}"


def measure() -> list[Timing]:
    timings = []
    for name in scenarios():
        request = Request(query=f"scenario={name}")
        timings.append(Timing(f"Open `{name}`", _served(request), within=2))
        slider = next(
            w
            for w in update(request, PAGES)["values"]
            if w.startswith("assumed.R") and w.endswith("~")
        )
        moves = [
            request.model_copy(update={"edits": [Edit(name=slider, value=k)]}) for k in (1, 2, 3)
        ]
        timings.append(
            Timing(f"A slider on `{name}`", np.median([*map(_served, moves)]), within=0.3)
        )

    parts, names = [_HEAD], list(scenarios())
    for group in (names[i : i + 6] for i in range(0, len(names), 6)):
        experiments = [estimation.create(name) for name in group]
        rows = [["Method", *group], ["---", *["--:"] * len(group)]]
        rows += [[f"`{method}`", *[_cell(e, method) for e in experiments]] for method in METHODS]
        parts.append("".join("| " + " | ".join(row) + " |\n" for row in rows))
    PAGE.write_text("\n".join(parts), "utf-8")
    return timings
