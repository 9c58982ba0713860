"""The world: the true states and their measurements. Nothing that a filter believes gets here."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .compiler import (
    Array,
    Number,
    Stop,
    finite,
    map_rows,
    require,
    scan,
    sqrt,
    tree_map,
    where,
)
from .linalg import Matrix, Vector, cholesky, divide, solve_lower, wrapped
from .model import Model, Motion, Row, Sensor
from .model.noise import colour, cross_covariance, deviations
from .model.sensor import correlations
from .model.spec import WorldSpec
from .timeline import Timeline

# Noise enters a nonlinear system in parts of a gap, each at most this share of its quickest time
# constant, and so short that the tangent's error is about this share of the gap's noise.
_SHARE, _MOST_PARTS, _MOST_ROWS = 0.02, 256, 2**20


class Stream(IntEnum):
    """Each use of chance in a run has its own stream, so that none shifts another."""

    START = 0
    PROCESS = 1
    MEASUREMENT = 2
    FILTER = 3
    DELAY = 4
    BRIDGE = 8  # and up: one for each halving of the gap


def generator(seed: int, run: int, stream: int) -> np.random.Generator:
    return np.random.Generator(
        np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(run, stream)))
    )


def _normals(seed: int, runs: range, stream: int, *shape: int) -> Array:
    drawn = np.empty((len(runs), *shape))
    for values, run in zip(drawn, runs, strict=True):
        generator(seed, run, stream).standard_normal(out=values)
    return drawn


class Shared(NamedTuple):
    """The part of the unit measurement noise that the process noise of a row determines."""

    e: Array
    covariance: Array


class Truth(NamedTuple):
    start: Array  # (run, state)
    x: Array  # (run, row, state); NaN from where a run blew up
    stops: dict[int, Stop]
    shared: Shared | None = None


def true_states(
    spec: WorldSpec, model: Model, timeline: Timeline, seed: int, runs: range, *, noisy: bool = True
) -> Truth:
    """The run axis has length 1 if chance plays no part."""
    n, length = len(model.x0), len(timeline.t)
    if spec.true_x0 == "draw":
        start = model.x0 + _normals(seed, runs, Stream.START, n) @ cholesky(model.P0).T
    else:
        start = np.append(spec.true_x0, model.x0[len(spec.true_x0) :])[None]
    if not (noisy and model.Q.any()):
        return _follow(model._replace(Q=0 * model.Q), timeline, start, np.zeros((1, length, n)), 1)

    parts = noise_parts(spec, model, timeline, seed)
    z = _normals(seed, runs, Stream.PROCESS, length, 1, n)
    while z.shape[2] < parts:
        # A Brownian bridge: the halves add up to the whole, so a finer path is the same path.
        split = _normals(seed, runs, Stream.BRIDGE + z.shape[2].bit_length(), *z.shape[1:])
        z = np.stack([z + split, z - split], axis=3).reshape(len(runs), length, -1, n) / np.sqrt(2)
    return _follow(model, timeline, start, z.reshape(len(runs), -1, n), parts)


def noise_parts(spec: WorldSpec, model: Model, timeline: Timeline, seed: int) -> int:
    """How finely to cut each gap, judged from a coarse pass over run 0."""
    if not model.equations.continuous or model.equations.linear_dynamics:
        return 1
    first, n, length = range(1), len(model.x0), len(timeline.t)
    start = true_states(spec, model, timeline, seed, first, noisy=False).start
    x = _follow(model, timeline, start, _normals(seed, first, Stream.PROCESS, length, n), 1).x[0]
    at = np.unique(np.linspace(0, length - 1, 50).astype(int))
    points, rows = np.vstack([start, x])[at], timeline.rows(np.zeros((1, length, 0)))
    F, roughness = map_rows(_roughness, model, (points, tree_map(lambda a: a[0, at], rows)))
    rates = abs(np.linalg.eigvals(np.nan_to_num(F, posinf=0, neginf=0))).max(axis=1)
    worst = max((rates * timeline.gap[at]).max(), np.nan_to_num(roughness).max())
    needed = np.clip(worst / _SHARE, 1, _MOST_PARTS)
    return int(2 ** np.ceil(np.log2(min(needed, max(1, _MOST_ROWS // length)))))


def _roughness(model: Model, item: tuple[Vector, Row]) -> tuple[Matrix, Number]:
    """F, and how much f bends and the noise changes across the noise of one gap, as shares."""
    x, row = item
    motion, t, gap = Motion(model, row), row.since, row.gap
    F, noise = motion.F(x, t), motion.noise(x, t)
    kicks = cholesky(noise * gap).T
    bend, swell = (error * gap for error in motion.tangent_errors(x, t, kicks))
    variances = noise.diagonal() * gap + sum((F @ w * gap) ** 2 for w in kicks)
    shares = zip(bend, swell, variances, strict=True)
    return F, sum(divide(b, sqrt(v) + b) + divide(s, v + s) for b, s, v in shares)


def _follow(model: Model, timeline: Timeline, start: Array, z: Array, parts: int) -> Truth:
    rows = (timeline.divided(parts) if parts > 1 else timeline).rows(z[:1, :, :0])
    done = scan(_move, model, (start, np.zeros((1, *model.P0.shape))), (rows, z))
    x, shared = done.out or (np.full(z.shape, np.nan), None)
    if shared is not None:
        e, covariance = (a.reshape(len(a), -1, parts, *a.shape[2:]).sum(axis=2) for a in shared)
        shared = Shared(e / np.sqrt(parts), covariance / parts)
    stops = {run: Stop(stop.row // parts, stop.reason) for run, stop in done.stops.items()}
    return Truth(start, x[:, parts - 1 :: parts], stops, shared)


def _move(
    model: Model, carry: tuple[Vector, Matrix], given: tuple[Row, Vector]
) -> tuple[tuple[Vector, Matrix], tuple[Vector, Shared | None]]:
    (x, last_Q), (row, z) = carry, given
    # A zero gap costs nothing, so one compiled step serves with and without noise.
    noisy_gap = where(abs(model.Q).sum() > 0, row.gap, 0.0)
    x = Motion(model, row._replace(gap=row.gap - noisy_gap)).flow(x)
    motion = Motion(model, row._replace(gap=noisy_gap))
    mean, _, Q, _ = motion.linearised(x, last_Q)
    L, shared = cholesky(Q), None
    if model.correlation is not None:
        slope = solve_lower(L, cross_covariance(motion, x, Q)).T  # of e on z
        shared = Shared(slope @ z, slope @ slope.T)
    x = mean + L @ z
    require(finite(x), "the state is not finite")
    return (x, Q), (x, shared)


def measurements(
    spec: WorldSpec, model: Model, timeline: Timeline, truth: Truth, seed: int, runs: range
) -> tuple[Array, dict[int, Stop]]:
    """y with axes (run, row, component), NaN where there is none; and the runs that blew up."""
    length, m = len(timeline.t), len(model.R)
    z = _normals(seed, runs, Stream.MEASUREMENT, length, m)
    scheduled = np.where(_scheduled(spec, timeline), 0.0, np.nan)[None]
    e = _unit_noise(model, timeline, truth.shared, z)
    done = scan(_measure, model, (), (timeline.rows(scheduled), truth.x, z, e))
    stops = dict(done.stops)
    for run in stops:
        blown = truth.stops.get(run % len(truth.x))
        stops[run] = blown if blown and blown.row <= stops[run].row else stops[run]
    return np.full(z.shape, np.nan) if done.out is None else done.out, stops


def _unit_noise(model: Model, timeline: Timeline, shared: Shared | None, z: Array) -> Array | None:
    """e in v = σ e, unless it is white and independent. It runs on through missing measurements."""
    if model.correlation_time is not None and model.correlation_time.any():
        gaps = np.append(np.inf, timeline.gap[1:])  # the first has nothing to remember
        return np.asarray(scan(_coloured, model, np.zeros_like(z[:1, 0]), (gaps[None], z)).out)
    if shared is None:
        return None
    if model.correlated_step == "after":
        shared = tree_map(lambda a: np.concatenate([a[:, 1:], 0 * a[:, :1]], axis=1), shared)
    return np.asarray(scan(_correlated, model, (), (tree_map(np.nan_to_num, shared), z)).out)


def _coloured(model: Model, e: Vector, given: tuple[Number, Vector]) -> tuple[Vector, Vector]:
    gap, z = given
    psi, U = colour(model, gap)
    e = psi * e + cholesky(U) @ z
    return e, e


def _correlated(model: Model, _: tuple[()], given: tuple[Shared, Vector]) -> tuple[Number, Vector]:
    shared, z = given
    return (), shared.e + cholesky(correlations(model.R) - shared.covariance) @ z


def arrivals(spec: WorldSpec, timeline: Timeline, seed: int, runs: range) -> Array | None:
    """When each measurement arrives, with axes (run, row, component); None if all do at once."""
    shortest, longest = np.array([np.resize(s.delay or 0.0, 2) for s in spec.every_sensor()]).T
    if not longest.any():
        return None
    shape = (len(timeline.t), len(longest))
    shares = np.array([generator(seed, run, Stream.DELAY).random(shape) for run in runs])
    return np.asarray(timeline.t[:, None] + (shortest + shares * (longest - shortest)))


def _scheduled(spec: WorldSpec, timeline: Timeline) -> Array:
    taken = np.ones((len(timeline.t), len(spec.measurements)), dtype=bool)
    for i, name in enumerate(spec.measurements):
        if sensor := spec.sensors.get(name):
            taken[:, i] = np.arange(1, len(taken) + 1) % sensor.every == 0
            for first, last in sensor.outages:
                taken[(first < timeline.t) & (timeline.t <= last), i] = False
    return taken


def _measure(
    model: Model, _: tuple[()], given: tuple[Row, Vector, Vector, Vector | None]
) -> tuple[Number, Vector]:
    row, x, z, e = given
    equations, marks = model.equations, list(row.y)
    visible = model.evaluate(equations.visible, x, row.t, row.u)
    for (name, _condition), value in zip(equations.text.visible, visible, strict=True):
        i = equations.measurements.index(name)
        marks[i] = where(value > 0, marks[i], np.nan)
    sensor = Sensor(model, row._replace(y=np.array(marks)))
    y = sensor.h(x) + (cholesky(sensor.R(x)) @ z if e is None else deviations(sensor, x) * e)
    require(finite(x, y), "its measurement is not finite")
    return (), wrapped(y, equations.measurement_angles) + sensor.row.y
