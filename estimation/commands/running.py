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
from ..errors import InputError
from ..experiment import Experiment, load
from ..files import write_all
from ..result import Result, run
from .paths import place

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
    for line in _notices(result):
        print(line, file=sys.stderr)


@contextmanager
def _progress_bar(experiment: Experiment) -> Iterator[Callable[[int], object] | None]:
    if experiment.runs == 1 or experiment.data is not None or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=experiment.runs, unit=" runs", leave=False, file=sys.stderr) as bar:
        yield bar.update


def check_outputs(outputs: list[Path | None], file: Path, experiment: Experiment) -> None:
    """No output may replace an input or another output."""
    taken = [file.resolve()]
    if experiment.data and experiment.data.file:
        taken.append((file.parent / experiment.data.file).resolve())
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError("", f"{path} is an input or another output; choose another name")
        taken.append(path.resolve())


def _table(result: Result) -> str:
    names = list(dict.fromkeys(name for o in result.outcomes for name in o.series))
    names = [n for n in names if any(o.scores.rmse.get(n) is not None for o in result.outcomes)]
    rows = [["filter", *[f"RMSE {n}" for n in names], "NEES", "NIS", "log-likelihood", "failed"]]
    for outcome in result.outcomes:
        scores = outcome.scores
        values = [*map(scores.rmse.get, names), scores.nees.value, scores.nis.value]
        cells = [_cell(value, 4) for value in values] + [_cell(outcome.log_likelihood, 7)]
        rows.append([_printable(outcome.label), *cells, f"{scores.failed_runs:.0f}"])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in rows)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def _cell(value: float | None, digits: int) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def _notices(result: Result) -> list[str]:
    number = result.sample.runs.start + 1
    notices = [_printable(note) for note in result.sample.notes]
    notices += [
        f"{outcome.label!r} failed in run {number} at t = {failure.t:g}: {failure.reason}."
        for outcome in result.outcomes
        for failure in outcome.track.failures.values()
    ]
    causes = (
        not_finite(outcome.track.filter.model, result.sample.timeline)
        for outcome in result.outcomes
        if any(failure.row == 0 for failure in outcome.track.failures.values())
    )
    notices += dict.fromkeys(_printable(f"{cause}.") for cause in causes if cause)
    notices += filter(None, (o.collapse_verdict(result.sample.timeline.t) for o in result.outcomes))
    verdicts = (outcome.gate_verdict(result.sample.timeline.t) for outcome in result.outcomes)
    notices += [_printable(verdict) for verdict in verdicts if verdict]
    for failure in result.sample.blown_up.values():
        notices.append(f"The truth of run {number} blew up at t = {failure.t:g}: {failure.reason}.")
    if result.blown_up_runs:
        notices.append(f"The truth blew up in {result.blown_up_runs} run(s), which are not scored.")
    return notices
