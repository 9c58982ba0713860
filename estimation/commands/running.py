"""Run an experiment file and print each filter's scores."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import export
from ..analysis.cluster import cluster
from ..editing.finite import not_finite
from ..experiment import Experiment, load
from ..files import write_all
from ..result import Result, run
from .paths import check_outputs, place
from .terminal import printable, remark

NAME = "run"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=place, metavar="FILE", help="the experiment, in TOML")
    for flag, what in (
        ("--csv", "the shown run's estimates (the first, unless shown_run says)"),
        ("--full-csv", "that run with y, x and P before and after, residual, S and K"),
        ("--json", "each filter's scores"),
    ):
        parser.add_argument(flag, type=place, metavar="OUT", help=f"write {what}")
    help = "send the blocks of runs to this Dask scheduler, such as tcp://127.0.0.1:8786"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=help)
    parser.set_defaults(action=act)


def act(given: Namespace) -> None:
    experiment = load(given.file)
    check_outputs([given.csv, given.full_csv, given.json], given.file, experiment)
    with cluster(given.scheduler) as executor, _progress_bar(experiment) as progress:
        result = run(experiment, executor=executor, progress=progress)
    writers: dict[Path | None, Callable[[], str]] = {
        given.csv: lambda: export.to_csv(result.frame()),
        given.full_csv: lambda: export.to_csv(result.full_frame()),
        given.json: lambda: json.dumps(result.summary(), indent=2) + "\n",
    }
    write_all({path: write() for path, write in writers.items() if path})
    print(_table(result))
    remark(_notices(result))


@contextmanager
def _progress_bar(experiment: Experiment) -> Iterator[Callable[[int], object] | None]:
    if experiment.runs == 1 or experiment.data is not None or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=experiment.runs, unit=" runs", leave=False, file=sys.stderr) as bar:
        yield bar.update


def _table(result: Result) -> str:
    names = list(dict.fromkeys(name for o in result.outcomes for name in o.series))
    names = [n for n in names if any(o.scores.rmse.get(n) is not None for o in result.outcomes)]
    rows = [["filter", *[f"RMSE {n}" for n in names], "NEES", "NIS", "log-likelihood", "failed"]]
    for outcome in result.outcomes:
        scores = outcome.scores
        values = [*map(scores.rmse.get, names), scores.nees.value, scores.nis.value]
        cells = [_cell(value, 4) for value in values] + [_cell(outcome.log_likelihood, 7)]
        rows.append([printable(outcome.label), *cells, f"{scores.failed_runs:.0f}"])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in rows)


def _cell(value: float | None, digits: int) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def _notices(result: Result) -> Iterator[str]:
    number, timeline = result.sample.runs.start + 1, result.sample.timeline
    yield from result.sample.notes
    at_the_start = []
    for outcome in result.outcomes:
        for row, t, reason in outcome.track.failures.values():
            yield f"{outcome.label!r} failed in run {number} at t = {t:g}: {reason}."
            if row == 0 and (cause := not_finite(outcome.track.filter.model, timeline)):
                at_the_start.append(f"{cause}.")
    yield from dict.fromkeys(at_the_start)
    yield from filter(None, (outcome.collapse_verdict(timeline.t) for outcome in result.outcomes))
    yield from filter(None, (outcome.gate_verdict(timeline.t) for outcome in result.outcomes))
    for _, t, reason in result.sample.blown_up.values():
        yield f"The truth of run {number} blew up at t = {t:g}: {reason}."
    if result.blown_up_runs:
        yield f"The truth blew up in {result.blown_up_runs} run(s), which are not scored."
