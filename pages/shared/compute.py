"""The shown run of an experiment, for the pages: cached, and quick filters first."""

import hashlib
from dataclasses import dataclass, replace
from math import inf
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from estimation import Experiment, InputError, limits
from estimation.analysis.errors import series, true_values
from estimation.analysis.scores import Scores, score, window
from estimation.checks import check_size, filtered_rows, shown_sample
from estimation.compiler import Array, nbytes
from estimation.experiment import Filter
from estimation.options import declared
from estimation.result import Outcome, timed_track
from estimation.tracks import Track
from estimation.world import Sample, scheduled

from . import slow
from .kept import Kept, Pace
from .styles import Style, styles
from .visit import Visit
from .words import failed

SPARSE = 150  # up to this many rows, plots show what happens inside each gap
_POINTS_IN_A_GAP = 5
_FOLLOWS_A_DRAG = 0.1  # seconds
# A request waits this long in all for a world with no progress to show: it is compiling or reading.
_TO_COMPILE, _TO_READ = 5.0, 30.0

_samples: Kept[tuple[Sample, dict[str, Array]]] = Kept(
    64, lambda done: 3 * nbytes((done[0].y, done[0].truth))
)
# All the tracks of one experiment must fit, or its page would never be finished.
_tracks: Kept[tuple[Track, float]] = Kept(
    8 * limits.DASHBOARD_NUMBERS // 10**6, lambda done: nbytes((done[0].record, done[0].between))
)
_scores: Kept[Scores] = Kept(64)


def digest(value: Any) -> str:
    return hashlib.blake2b(repr(value).encode(errors="replace"), digest_size=12).hexdigest()


class World(NamedTuple):
    key: str
    sample: Sample
    truths: dict[str, Array]


def world(experiment: Experiment) -> World:
    """Raises `slow.UnfinishedError` while the truth is being simulated."""
    schedule = experiment.schedule
    if (steps := (schedule.steps or 0) + schedule.forecast) > limits.DASHBOARD_STEPS:
        most = f"the dashboard takes {limits.DASHBOARD_STEPS:,}, and the command line more"
        raise InputError("schedule.steps", f"{steps:,} steps are too many; {most}")
    sections = {"model", "schedule", "data", "seed", "shown_run"}
    key = digest(experiment.model_dump_json(include=sections))

    def simulate() -> tuple[Sample, dict[str, Array]]:
        sample = shown_sample(experiment, limits.DASHBOARD_NUMBERS)
        return sample, true_values(sample)

    given = experiment.data is not None
    pace = None if given else Pace((experiment.world.equations, steps.bit_length()))
    deadline = monotonic() + (_TO_READ if given else _TO_COMPILE) - slow.waited_seconds()
    while True:
        found, share = _samples.obtain(key, simulate, pace)
        if found is not None:
            break
        if (share and not given) or monotonic() > deadline:
            raise slow.UnfinishedError("Simulating the truth…", share or 0.0)
    check_size(experiment, filtered_rows(experiment, found[0].timeline), limits.DASHBOARD_NUMBERS)
    return World(key, replace(found[0], experiment=experiment), found[1])


def check(experiment: Experiment) -> None:
    """Raises `InputError` if it cannot be run, as far as that can be told in one request."""
    try:
        window(world(experiment).sample)
    except slow.UnfinishedError:
        if experiment.data is None:
            window(Sample(experiment, range(1), scheduled(experiment), np.empty(0)))


def applicable(experiment: Experiment) -> Experiment:
    """Without the filters that do not apply, which the library refuses. Labels stay."""
    pairs = zip(experiment.document().get("filters", []), experiment.resolved_filters, strict=True)
    specs = [spec | {"label": filter.label} for spec, filter in pairs if not filter.objection]
    return experiment.changed(filters=specs) if len(specs) < len(experiment.filters) else experiment


@dataclass
class Entry:
    """One filter on a page. Without an outcome, it has a sentence that says why."""

    filter: Filter
    style: Style
    outcome: Outcome | None = None
    trouble: str = ""  # it does not apply, or its run has failed
    waiting: str = ""
    progress: float | None = None

    @property
    def status(self) -> str:
        return self.trouble or self.waiting


def entries(visit: Visit) -> list[Entry]:
    experiment, dragging = visit.experiment, visit.request.dragging
    here, filters = world(experiment), experiment.resolved_filters
    found = [Entry(filter, style) for filter, style in zip(filters, styles(filters), strict=True)]
    paces = [pace_of(filter, here, dragging) for filter in filters]
    for entry, pace in sorted(zip(found, paces, strict=True), key=lambda p: _tracks.expected(p[1])):
        if objection := entry.filter.objection:
            entry.trouble = f"Does not apply: {objection}."
            continue
        entry.outcome, entry.progress = _outcome(entry.filter, here, pace)
        if entry.outcome:
            entry.trouble = failed(entry.outcome.track)
        elif entry.progress is None:
            entry.waiting = "Runs when you let go."
        else:
            entry.waiting = f"Running… {entry.progress:.0%}" if entry.progress else "Running…"
    return found


def pace_of(filter: Filter, here: World, dragging: bool) -> Pace:
    """Runs of one kind take about equally long."""
    shapes = tuple(
        int(value).bit_length() if option.kind == "whole" else value
        for option, value in zip(declared(filter.method.options), filter.options, strict=True)
        if option.kind in ("whole", "flag", "choice")
    )
    rows = len(here.sample.timeline.t).bit_length()
    kind = filter.method.id, filter.model.equations, shapes, filter.arithmetic.precision, rows
    guess = _FOLLOWS_A_DRAG if filter.method.traced else inf
    return Pace(kind, _FOLLOWS_A_DRAG if dragging else inf, guess)


def run_key(filter: Filter, here: World) -> str:
    """All that a filter's run depends on."""
    options = [getattr(option, "tolist", lambda o=option: o)() for option in filter.options]
    settings = (filter.method.id, options, filter.arithmetic, filter.spec.model_dump_json())
    return digest((here.key, settings, filter.gating))


def _outcome(filter: Filter, here: World, pace: Pace) -> tuple[Outcome | None, float | None]:
    key, sample = run_key(filter, here), here.sample

    def run() -> tuple[Track, float]:
        between = _POINTS_IN_A_GAP if len(sample.timeline.t) <= SPARSE else 0
        paused = slow.paused_seconds()
        track, seconds = timed_track(filter, sample, between=between)
        return track, seconds - (slow.paused_seconds() - paused)

    done, share = _tracks.obtain(key, run, pace)
    if done is None:
        return None, share
    track = replace(done[0], filter=filter)
    compared = series(track, sample, here.truths)
    scoring = key, repr(sample.experiment.scoring), sample.experiment.view.sigmas
    scores, share = _scores.obtain(
        scoring, lambda: score(track, sample, here.truths), Pace(pace.kind)
    )
    return (None if scores is None else Outcome(track, compared, scores, done[1])), share


def progress(found: list[Entry]) -> float | None:
    shares = [entry.progress for entry in found if entry.progress is not None]
    return sum(shares) / len(shares) if shares else None
