"""A study for the pages: a few more blocks with each request, whose sums the browser holds."""

import base64
import zlib
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from estimation import Experiment, InputError, Study
from estimation.analysis.blocks import THREADS
from estimation.analysis.bound import Bound, cramer_rao
from estimation.analysis.consistency import Verdict, verdict
from estimation.analysis.study import begin
from estimation.compiler import nbytes, reporter
from estimation.compiler.tree import flatten, unflatten

from . import compute, slow
from .cache import Cache
from .kept import Kept
from .visit import Visit

USUAL_RUNS = 200  # if the experiment names no number, and the most that follow a drag
_WORKING, _PATIENCE = 0.25, 0.35  # seconds
_LARGEST_WORK = 4 * 2**20  # characters; larger sums stay in this process alone


class Stage(NamedTuple):
    """A study as far as it has got."""

    study: Study
    verdicts: list[Verdict]


class Progress(NamedTuple):
    stage: Stage | None  # None before the first block
    wanted: int  # runs
    switch: str  # the name of the toggle that stops this study
    running: bool
    work: Any = None

    @property
    def done(self) -> int:
        return self.stage.study.runs if self.stage else 0


_stages: Cache[Stage] = Cache(48)
_begun: Kept[Study] = Kept(32, lambda study: _size(study))
_bounds: Kept[Bound | str] = Kept(32, lambda found: 0 if isinstance(found, str) else nbytes(found))


def wanted_runs(experiment: Experiment) -> int:
    return experiment.runs if experiment.runs > 1 else USUAL_RUNS


def progress(visit: Visit) -> Progress:
    experiment, request = visit
    wanted = wanted_runs(experiment)
    runs = min(wanted, USUAL_RUNS) if request.dragging else wanted
    key = compute.digest((runs, experiment.model_dump_json(exclude={"runs", "view", "shown_run"})))
    switch, stage, line = f"stop.{key}", _stages.get(key), key
    if request.dragging and not all(f.method.traced for f in experiment.resolved_filters):
        return Progress(stage, wanted, switch, False)

    if stage is None or stage.study.runs < runs:
        study = stage.study if stage else None
        study = study or _begun.obtain(key, partial(_begin, experiment, runs))[0]
        if study is None:
            return Progress(None, wanted, switch, switch not in request.opened, request.work)
        held = _unpacked(request.work, key, study)
        if held and held.runs > study.runs:
            # What a browser sent is kept apart, so that it never reaches another.
            study, line = held, compute.digest(request.work)
            stage = _stages.get(line) or _staged(line, held)
            study = stage.study
        if study.runs < runs and switch not in request.opened:
            slow.advance(line, partial(_advanced, line, study), _PATIENCE, long=runs > USUAL_RUNS)
            stage = _stages.get(line)
    running = (stage is None or stage.study.runs < runs) and switch not in request.opened
    work = _packed(key, stage.study) if stage and not request.dragging else None
    return Progress(stage, wanted, switch, running, work)


def _begin(experiment: Experiment, runs: int) -> Study:
    return begin(compute.applicable(experiment).changed(runs=runs))


def _advanced(line: str, study: Study) -> Stage:
    deadline = monotonic() + _WORKING
    while True:
        reporter()(0.0)  # waits for its turn
        study = study.continued(THREADS if study.plan.compiled and not slow.crowded() else 1)
        if not study.plan.blocks(study.runs) or monotonic() > deadline:
            return _staged(line, study)


def _staged(line: str, study: Study) -> Stage:
    stage = Stage(study, [verdict(one) for one in study.filters])
    return _stages.put(line, stage, _size(study))


def _size(study: Study) -> int:
    return nbytes(study.sums) + 8 * nbytes(study.plan.first.truth)


def _packed(key: str, study: Study) -> dict[str, Any] | None:
    numbers = np.concatenate(flatten(study.sums)[0], axis=None).astype("<f8")
    text = base64.b64encode(zlib.compress(numbers.tobytes(), 1)).decode()
    return {"key": key, "runs": study.runs, "sums": text} if len(text) < _LARGEST_WORK else None


def _unpacked(work: Any, key: str, like: Study) -> Study | None:
    """The browser's sums, if they are whole, of this study, and further on than `like`."""
    if not isinstance(work, dict) or work.get("key") != key:
        return None
    runs, plan = work.get("runs"), like.plan
    if runs != plan.experiment.runs and runs not in plan.blocks(like.runs)[1:]:
        return None
    leaves, structure = flatten(like.sums)
    ends = np.cumsum([np.size(leaf) for leaf in leaves])
    try:
        reader = zlib.decompressobj()
        raw = reader.decompress(base64.b64decode(work["sums"]), 8 * int(ends[-1]) + 1)
        parts = np.split(np.frombuffer(raw, "<f8").reshape(ends[-1]), ends[:-1])
    except (KeyError, TypeError, ValueError, zlib.error):
        return None
    shaped = [part.reshape(np.shape(leaf))[()] for part, leaf in zip(parts, leaves, strict=True)]
    sums = unflatten(structure, shaped)
    return Study(plan, sums) if reader.eof and sums.runs == runs else None


def bound(visit: Visit) -> Bound | str | None:
    """The Cramér-Rao bound, or why there is none; None while it is being computed."""
    key = compute.world(visit.experiment).key

    def find() -> Bound | str:
        try:
            return cramer_rao(visit.experiment)
        except InputError as error:
            return error.problem

    return _bounds.obtain(key, find, patience=0.03 if visit.request.dragging else slow.PATIENCE)[0]
