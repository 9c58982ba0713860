"""The world and one filter's beliefs as two linear systems, along the world's noise-free path."""

from typing import NamedTuple

import numpy as np

from .. import limits
from ..checks import shown_sample
from ..compiler import Array, Stop, finite, require, scan, tree_map, where
from ..errors import InputError
from ..experiment import Experiment
from ..filters.fixed_gain import System
from ..linalg import Matrix, Vector, wrapped
from ..model import Model, Row, Sensor
from ..model.noise import colour, cross_covariance, deviations
from ..timeline import spread
from ..world import Failure, Sample


class UnitNoise(NamedTuple):
    """Measurement noise v = σ e that is not white or not independent: e′ = ψ e + u."""

    sigma: Vector
    psi: Vector
    U: Matrix  # the covariance of u
    cross: Matrix  # of the process noise with u


class Tangent(NamedTuple):
    """A model about the path. Each array has a leading axis of rows."""

    system: System  # a missing measurement has zeros in H and R
    x: Array  # the path
    shift: Array  # where this model takes the path's last point, less the path's next one
    h: Array
    noise: UnitNoise | None


class Side(NamedTuple):
    model: Model
    rows: Row  # with a run axis, as `scan` takes them; y only tells what is measured
    start: Vector  # of the path, in this model's states
    on: Array  # (row, state): the path where the world sets it, else NaN
    tangent: Tangent


class Linearised(NamedTuple):
    experiment: Experiment
    start: float
    t: Array
    real: Side
    assumed: Side
    cut: Failure | None  # why the rows end before the run does

    @property
    def exact(self) -> bool:
        """Whether both models are linear, so that the path does not matter."""
        return self.real.model.equations.linear and self.assumed.model.equations.linear


def linearise(source: Experiment | Sample, filter: int | None = None) -> Linearised:
    """For the beliefs of the filter with this index, or for those that the filters have in common.

    The path starts at the true start if one is given, else at the world's prior mean. Measurements
    are present where they are in the sample, or in the experiment's shown run.
    """
    first = source if isinstance(source, Sample) else shown_sample(source)
    experiment, world = first.experiment, first.experiment.world
    spec = experiment.common if filter is None else experiment.resolved_filters[filter].spec
    model = spec.build(experiment.schedule.dt)
    rows = _rows(first, world.equations.continuous and model.equations.continuous)
    length, size = rows.t.shape[1], len(world.x0) + len(model.x0) + len(world.R)
    if length > (most := limits.COVARIANCE_NUMBERS // size**2):
        problem = f"{length:,} steps are too many; this model's covariance analysis takes {most:,}"
        raise InputError("schedule.steps", problem)

    given = [] if experiment.model.true_x0 == "draw" else experiment.model.true_x0
    start = np.append(given, world.x0[len(given) :])
    real, lost = _side(world, rows, start, np.full((length, len(start)), np.nan))
    path = np.vstack([start, real.tangent.x])
    on = _by_name(world, path, model.equations.states)
    start = np.where(np.isnan(on[0]), model.x0, on[0])
    assumed, stop = _side(model, _own_columns(rows, world, model), start, on[1:])
    if _same_dynamics(world, model):
        # Two integrations differ within their tolerance, which unstable dynamics would magnify.
        system = assumed.tangent.system._replace(Phi=real.tangent.system.Phi)
        tangent = assumed.tangent._replace(system=system, shift=real.tangent.shift)
        assumed = assumed._replace(tangent=tangent)

    t, cut = rows.t[0], None
    if stop := min((s for s in (lost, stop) if s), default=None):
        cut = Failure(stop.row, float(t[stop.row]), stop.reason)
        if not cut.row:
            raise InputError("", f"the model cannot be linearised at its start: {cut.reason}")
        t, real, assumed = t[: cut.row], _until(real, cut.row), _until(assumed, cut.row)
    return Linearised(experiment, first.timeline.start, t, real, assumed, cut)


def _rows(first: Sample, continuous: bool) -> Row:
    timeline, measured = first.timeline, (first.y[:1], first.sigma)
    if not continuous and first.experiment.data is not None:
        timeline, own = timeline.by_steps(first.experiment.schedule.dt, first.lines)
        measured = tree_map(lambda values: spread(values, own), measured)
    return timeline.rows(*measured)


def _own_columns(rows: Row, world: Model, model: Model) -> Row:
    measured = [world.equations.measurements.index(n) for n in model.equations.measurements]
    inputs = [world.equations.text.inputs.index(n) for n in model.equations.text.inputs]
    y, sigma = tree_map(lambda a: a[..., measured], (rows.y, rows.sigma))
    return rows._replace(y=y, sigma=sigma, held=rows.held[..., inputs], u=rows.u[..., inputs])


def _by_name(world: Model, path: Array, names: tuple[str, ...]) -> Array:
    """The world's states and parameters that have these names; NaN for any other name."""
    known = dict(zip(world.equations.text.parameters, world.parameters, strict=True))
    known |= dict(zip(world.equations.states, path.T, strict=True))
    return np.column_stack([np.broadcast_to(known.get(name, np.nan), len(path)) for name in names])


def _same_dynamics(a: Model, b: Model) -> bool:
    def dynamics(model: Model) -> tuple[object, ...]:
        text, used = model.equations.text, {symbol.name for symbol in model.equations.f.uses}
        values = {n: v for n, v in zip(text.parameters, model.parameters, strict=True) if n in used}
        return text.continuous, text.states, text.dynamics, text.definitions, values

    return dynamics(a) == dynamics(b)


def _side(model: Model, rows: Row, start: Vector, on: Array) -> tuple[Side, Stop | None]:
    done = scan(_tangent, model, start[None], (rows, on[None]))
    if done.out is None:
        raise InputError("", f"the model cannot be linearised at its start: {done.stops[0].reason}")
    return Side(model, rows, start, on, tree_map(lambda a: a[0], done.out)), done.stops.get(0)


def _until(side: Side, row: int) -> Side:
    on, tangent = tree_map(lambda a: a[:row], (side.on, side.tangent))
    return side._replace(rows=tree_map(lambda a: a[:, :row], side.rows), on=on, tangent=tangent)


def followed(on: Vector, own: Vector) -> Vector:
    """The path's next point: the world's, and for a state that the world lacks, the model's own."""
    return np.array([where(a == a, a, b) for a, b in zip(on, own, strict=True)])


def _tangent(model: Model, x: Vector, given: tuple[Row, Vector]) -> tuple[Vector, Tangent]:
    row, on = given
    sensor = Sensor(model, row)
    # Φ must be accurate in every direction, also in one that this P0 takes as known.
    scale = np.diag([where(variance > 0, variance, 1.0) for variance in model.P0.diagonal()])
    moved, Phi, Q, _ = sensor.motion.linearised(x, scale)
    new = followed(on, moved)
    system, h, noise = System(Phi, Q, sensor.H(new), sensor.R(new)), sensor.h(new), None
    require(finite(moved, h, *system), "the path or the model's slope on it is not finite")
    if model.correlation is not None or model.correlation_time is not None:
        cross = cross_covariance(sensor.motion, x, scale)
        noise = UnitNoise(deviations(sensor, new), *colour(model, row.gap), cross)
    return new, Tangent(system, new, wrapped(moved - new, model.equations.state_angles), h, noise)
