"""The first run of an experiment, for the pages: cached, and quick filters first."""

import hashlib
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, NamedTuple

from estimation import Experiment, InputError, limits
from estimation.analysis.errors import true_values
from estimation.compiler import Array, nbytes
from estimation.experiment import Filter
from estimation.options import declared
from estimation.result import Outcome, first_sample, outcome, timed_track
from estimation.tracks import Track
from estimation.world import Sample

from . import slow
from .cache import Cache
from .styles import Style, styles
from .visit import Visit

SPARSE = 150  # up to this many rows, plots show what happens inside each gap
_POINTS_IN_A_GAP = 5
_QUICK, _FOLLOWS_A_DRAG, _PATIENCE = 0.02, 0.1, 0.25  # seconds

_samples: Cache[tuple[Sample, dict[str, Array]]] = Cache(64)
_tracks: Cache[tuple[Track, float]] = Cache(128)
_seconds: Cache[float] = Cache(64)  # what each kind of run took last time


def digest(value: Any) -> str:
    return hashlib.blake2b(repr(value).encode(errors="replace"), digest_size=12).hexdigest()


class World(NamedTuple):
    key: str
    sample: Sample
    truths: dict[str, Array]


def world(experiment: Experiment) -> World:
    schedule = experiment.schedule
    if (steps := (schedule.steps or 0) + schedule.forecast) > limits.DASHBOARD_STEPS:
        most = f"the dashboard takes {limits.DASHBOARD_STEPS:,}, and the command line more"
        raise InputError("schedule.steps", f"{steps:,} steps are too many; {most}")
    sections = {"model", "schedule", "data", "seed", "shown_run"}
    key = digest(experiment.model_dump_json(include=sections))
    found = _samples.get(key)
    if found is None:
        sample = first_sample(experiment, limits.DASHBOARD_NUMBERS)
        found = _samples.put(
            key, (sample, true_values(sample)), 3 * nbytes((sample.y, sample.truth))
        )
    return World(key, replace(found[0], experiment=experiment), found[1])


@dataclass
class Entry:
    """One filter on a page. It has an outcome, or else a `status` that says why not."""

    filter: Filter
    style: Style
    outcome: Outcome | None = None
    status: str = ""
    progress: float | None = None


def entries(visit: Visit) -> list[Entry]:
    experiment, dragging = visit.experiment, visit.request.dragging
    here, filters = world(experiment), experiment.resolved_filters
    found = [Entry(filter, style) for filter, style in zip(filters, styles(filters), strict=True)]
    deadline = monotonic() + _PATIENCE
    for entry in sorted(found, key=lambda entry: _seconds.get(_kind(entry.filter, here)) or 1.0):
        if objection := entry.filter.objection:
            entry.status = f"Does not apply: {objection}."
        else:
            _fill(entry, here, dragging, deadline)
    return found


def _kind(filter: Filter, here: World) -> tuple[Any, ...]:
    """Runs of one kind take about equally long."""
    shapes = tuple(
        int(value).bit_length() if option.kind == "whole" else value
        for option, value in zip(declared(filter.method.options), filter.options, strict=True)
        if option.kind in ("whole", "flag", "choice")
    )
    rows = len(here.sample.timeline.t).bit_length()
    return filter.method.id, filter.model.equations, shapes, filter.arithmetic.precision, rows


def run_key(filter: Filter, here: World) -> str:
    """All that a filter's run depends on."""
    options = [getattr(option, "tolist", lambda o=option: o)() for option in filter.options]
    settings = (filter.method.id, options, filter.arithmetic, filter.spec.model_dump_json())
    return digest((here.key, settings, filter.gating))


def _fill(entry: Entry, here: World, dragging: bool, deadline: float) -> None:
    filter, sample = entry.filter, here.sample
    key, kind = run_key(filter, here), _kind(filter, here)

    def compute() -> tuple[Track, float]:
        between = _POINTS_IN_A_GAP if len(sample.timeline.t) <= SPARSE else 0
        track, seconds = timed_track(filter, sample, between=between)
        seconds -= slow.paused_seconds()
        _seconds.put(kind, seconds)
        return _tracks.put(key, (track, seconds), nbytes((track.record, track.between)))

    done, expected = _tracks.get(key), _seconds.get(kind)
    if done is None and expected is not None and expected < _QUICK:
        done = compute()
    elif done is None and dragging and (expected is None or expected > _FOLLOWS_A_DRAG):
        entry.status = "Runs when you let go."
    elif done is None:
        done, share = slow.advance(key, compute, max(deadline - monotonic(), 0.02))
        if done is None:
            entry.status, entry.progress = f"Running… {share:.0%}" if share else "Running…", share
    if done is not None:
        entry.outcome = outcome(replace(done[0], filter=filter), done[1], sample, here.truths)


def progress(found: list[Entry]) -> float | None:
    shares = [entry.progress for entry in found if entry.progress is not None]
    return sum(shares) / len(shares) if shares else None
