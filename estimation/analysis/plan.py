"""How a study is cut into blocks. The experiment decides that alone, never the machine."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..checks import check_filters, recorded_numbers
from ..compiler import Array
from ..errors import InputError
from ..experiment import Experiment
from ..simulate import noise_parts
from ..world import Sample, sample
from .errors import true_values
from .scores import window
from .terms import quantities

POINTS = 256  # rows at which a study keeps its curves, unless told otherwise
_BINNED_ROWS, _HISTOGRAMS = 64, 4096  # the most of those rows with histograms, and the most in all
_BLOCK_NUMBERS = 2_000_000  # that one filter records, or the simulation draws, in one block
_LARGEST_BLOCK, _UNTRACED_BLOCK, _LANES = 104, 4, 8


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    traced: bool
    points: int
    first: Sample  # run 0
    size: int  # runs in a block
    names: tuple[str, ...]  # the quantities that have a truth and that some filter estimates
    rows: Array  # where curves are kept
    binned: Array  # which of those have a histogram

    @property
    def compiled(self) -> bool:
        """Compiled code releases the GIL, so only then do threads help."""
        return _compiled(self.experiment, self.traced)

    def blocks(self, done: int = 0) -> range:
        """The first run of each block that remains."""
        return range(done, self.experiment.runs, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the experiment's document, and builds the rest once."""
        return _rebuilt, (json.dumps(self.experiment.document()), self.traced, self.points)


@lru_cache(4)
def _rebuilt(document: str, traced: bool, points: int) -> Plan:
    return plan(Experiment.resolve(json.loads(document)), traced=traced, points=points)


def plan(experiment: Experiment, *, traced: bool = True, points: int = POINTS) -> Plan:
    check_filters(experiment)
    if experiment.data is not None:
        raise InputError("data", "a study simulates its runs, and given measurements are one run")
    if points < 2:
        raise InputError("points", f"must be at least 2, not {points}")
    filters, first = experiment.resolved_filters, sample(experiment)
    window(first)
    length, truths = len(first.timeline.t), true_values(first)
    numbers = max(length * max(map(recorded_numbers, filters)), simulated_numbers(first))
    most = _LARGEST_BLOCK if _compiled(experiment, traced) else _UNTRACED_BLOCK
    size = max(1, min(most, _BLOCK_NUMBERS // numbers))
    size -= size % _LANES if size > _LANES else 0
    names = dict.fromkeys(name for f in filters for name in quantities(f.model) if name in truths)
    rows = _spread(length, points)
    in_a_row = sum(len(quantities(f.model)) for f in filters)
    binned = _spread(len(rows), min(_BINNED_ROWS, max(2, _HISTOGRAMS // in_a_row)))
    return Plan(experiment, traced, points, first, size, tuple(names), rows, binned)


def simulated_numbers(first: Sample) -> int:
    """About how many numbers it takes to simulate one run."""
    experiment, world = first.experiment, first.experiment.world
    parts = 1
    if world.Q.any():
        parts = noise_parts(experiment.model, world, first.timeline, experiment.seed)
    return len(first.timeline.t) * (parts * len(world.x0) + len(world.R))


def _compiled(experiment: Experiment, traced: bool) -> bool:
    return traced and all(filter.method.traced for filter in experiment.resolved_filters)


def _spread(length: int, count: int) -> Array:
    return np.linspace(0, length - 1, min(length, count)).round().astype(int)
