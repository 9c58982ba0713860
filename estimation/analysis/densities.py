"""Each filter's belief about one state through time, and its distance from the exact density."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..compiler import Array, map_rows, tree_map
from ..density.history import Snapshot, history
from ..experiment import Experiment, Filter, FilterSpec
from ..filters import particle
from ..filters.second_order import spread
from ..linalg import Matrix, Vector, deviations, divide
from ..method import Belief
from ..model import Model, Row, Sensor
from ..tracks import Track, job_for, track
from ..world import Sample
from . import marginal
from .marginal import Curve
from .step_shapes import samples
from .walk import walk, without_measurements

_SHARES = (np.arange(500) + 0.5) / 500  # at which a sample's quantiles are kept


class Slice(NamedTuple):
    """One state at one time."""

    mean: float
    sigma: float
    curve: Curve | None = None  # a grid's density or a sample's histogram; None for a Gaussian
    quantiles: Vector | None = None  # of a sample, at evenly spaced shares

    def density(self) -> Curve:
        return self.curve or marginal.of_gaussian(self.mean, self.sigma)

    @property
    def mode(self) -> float:
        if self.curve is None:
            return self.mean
        x, p = self.curve
        i = int(p.argmax())
        if self.quantiles is not None:  # the middle of the tallest bar
            return float(x[i : i + 2].mean())
        if not (0 < i < len(x) - 1 and p[i - 1 : i + 2].all()):
            return float(x[i])
        a, b, c = np.log(p[i - 1 : i + 2])  # the top of a parabola through three points
        return float(x[i] + (x[i + 1] - x[i]) * divide((c - a) / 2, 2 * b - a - c))

    def below(self, x: Vector) -> Vector:
        """The probability that the state is at most x."""
        from scipy.integrate import cumulative_simpson
        from scipy.special import ndtr

        if self.quantiles is not None:
            return self.quantiles.searchsorted(x, "right") / len(self.quantiles)
        if self.curve is None:
            return ndtr((x - self.mean) / self.sigma) if self.sigma else (x >= self.mean) * 1.0
        summed = cumulative_simpson(self.curve.density, x=self.curve.x, initial=0)
        return np.interp(x, self.curve.x, summed / summed[-1])


def distance(a: Slice, b: Slice) -> float:
    """Kolmogorov's: the most by which the two differ on the probability of being below a value."""
    x = np.concatenate([s.density().x if s.quantiles is None else s.quantiles for s in (a, b)])
    x = np.append(x, np.nextafter(x, -np.inf))  # both sides of a jump
    return float(abs(a.below(x) - b.below(x)).max())


@dataclass(frozen=True)
class Densities:
    track: Track
    slices: dict[int, Slice]  # by row, up to any failure


def exact_filter(experiment: Experiment) -> Filter:
    """The experiment's first exact filter that applies, or else one with the common beliefs."""
    own = (f for f in experiment.resolved_filters if f.method.id == "exact" and not f.objection)
    spec = FilterSpec(method="exact")
    return next(own, None) or experiment.resolve_filter(spec, experiment.common)


def densities(filter: Filter, sample: Sample, state: str, rows: range | None = None) -> Densities:
    """After the update at each of `rows`, or of all: a grid's marginal, a sample's histogram, or
    for any other method the Gaussian with its mean and variance."""
    i, rows = filter.model.equations.states.index(state), rows or range(len(sample.timeline.t))

    def report(belief: Belief) -> dict[str, Array]:
        cloud = samples(belief)
        assert cloud
        values, weights = cloud.x[i], cloud.weights
        if i in filter.model.equations.state_angles:
            values = belief.x[i] + belief.offsets[i]
        bars = np.array(marginal.of_sample(values, weights))
        return {"bars": bars, "quantiles": marginal.quantiles(values, weights, _SHARES)}

    method = filter.method
    snapshots: dict[int, Snapshot] = {}
    if method.id == "exact":
        done, snapshots = history(filter, sample, rows)
    else:
        reporting = replace(method, report=report) if method.random else method
        done = replace(track(filter._replace(method=reporting), sample), filter=filter)
    record, slices = done.record, {}
    for row in rows:
        found = Slice(float(record.x[0, row, i]), float(deviations(record.P[0, row])[i]))
        if not np.isfinite(found[:2]).all():
            continue
        if row in snapshots and (grid := snapshots[row].posterior):
            found = found._replace(curve=marginal.of_grid(grid, i))
        elif method.random:
            bars, quantiles = (record.extras[key][0, row] for key in ("bars", "quantiles"))
            found = found._replace(curve=Curve(*bars), quantiles=quantiles)
        slices[row] = _turned(found) if i in filter.model.equations.state_angles else found
    return Densities(done, slices)


def _turned(found: Slice) -> Slice:
    """An angle's curve, on the same turn as its wrapped mean."""
    if found.curve is None:
        return found
    shift = 2 * np.pi * np.round((found.mean - found.mode) / (2 * np.pi))
    quantiles = None if found.quantiles is None else found.quantiles + shift
    return found._replace(curve=found.curve._replace(x=found.curve.x + shift), quantiles=quantiles)


def nonlinearity(done: Track, sample: Sample, at: Array | None = None) -> Array:
    """Jazwinski (9.45) at each row: P² h″² / R with the prior's P, which matters from about 1.

    For several states that is tr(h″ P h″ P) / R, and for several measurements the largest. h″ is
    taken at the prior mean, or at the states `at`. NaN where nothing is measured.
    """
    job, own = job_for(done.filter, sample)
    details = done.record.details
    assert details
    rows = tree_map(lambda leaf: leaf[0] if own is None else leaf[0, own], job.rows)
    x = details.x_prior[0] if at is None else at
    curvature, noise = map_rows(_curvature, job.model, (rows, x, details.P_prior[0]))
    with np.errstate(all="ignore"):
        return np.fmax.reduce(curvature / noise, axis=1)


def _curvature(model: Model, item: tuple[Row, Vector, Matrix]) -> tuple[Vector, Vector]:
    row, x, P = item
    sensor = Sensor(model, row)
    return 2 * spread(sensor.hessians(x), P, gaussian=True).diagonal(), sensor.R(x).diagonal()


def sample_paths(filter: Filter, sample: Sample, count: int) -> Array:
    """Paths of the filter's model from its prior, with axes (row, state, path); NaN once lost.

    They are particles that are never weighted or resampled.
    """
    options = particle.Options(particles=count, threshold=0.0)
    free = filter._replace(method=particle.METHODS[0], options=options)
    paths = np.full((len(sample.timeline.t), len(filter.model.x0), count), np.nan)
    for row, (_, _, cloud) in walk(free, without_measurements(sample)).kept.items():
        paths[row] = np.where(np.isfinite(cloud.log_weights), cloud.points, np.nan)
    return paths
