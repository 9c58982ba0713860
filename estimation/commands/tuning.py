"""Fit the first filter's Q and R by maximum likelihood."""

import json
import sys
from argparse import ArgumentParser, Namespace

from ..analysis.tuning import Fit, first_run, fit
from ..checks import first_filter
from ..compiler import reporting_progress
from ..experiment import load
from ..files import write_all
from .paths import check_outputs, place
from .terminal import remark

NAME = "tune"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=place, metavar="FILE", help="the experiment, in TOML")
    parser.add_argument(
        "--json", type=place, metavar="OUT", help="write Q, R and the log-likelihood"
    )
    parser.add_argument("--no-intervals", action="store_true", help="skip them, which is quicker")
    parser.set_defaults(action=act)


def act(given: Namespace) -> None:
    experiment = load(given.file)
    check_outputs([given.json], given.file, experiment)
    filter, sample = first_filter(experiment), first_run(experiment)
    remark(sample.notes)
    try:
        with reporting_progress(lambda share: _say(f"Fitting… {share:.0%}")):
            found = fit(filter, sample, intervals=not given.no_intervals)
    finally:
        _say("")
    if given.json:
        summary = found.entries() | {"log_likelihood": found.log_likelihood}
        write_all({given.json: json.dumps(summary, indent=2) + "\n"})
    print(_table(found, intervals=not given.no_intervals))
    if not found.converged:
        remark(["The search did not settle; these are the best values it met."])


def _say(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text:<16}", end="\r", file=sys.stderr, flush=True)


def _table(found: Fit, *, intervals: bool) -> str:
    rows = [["variance", "fitted", "95% interval" if intervals else "", ""]]
    for v in found.variances:
        interval = f"{v.low:.3g} to {v.high:.3g}" if intervals else ""
        rows.append([f"{v.key} {v.name}", f"{v.value:.6g}", interval, v.remark])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, f"log-likelihood {found.log_likelihood:.7g}"])
