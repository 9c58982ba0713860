"""The world: the true states and their measurements. Nothing that a filter believes gets here."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .compiler import Array, Number, Stop, finite, require, scan, where
from .linalg import Matrix, Vector, cholesky, wrapped
from .model import Model, Motion, Row, Sensor
from .model.spec import WorldSpec
from .timeline import Timeline

# Noise enters a nonlinear system in parts of a gap, each at most this share of its quickest time
# constant.
_SHARE, _MOST_PARTS, _MOST_ROWS = 0.02, 256, 2**20


class Stream(IntEnum):
    """Each use of chance in a run has its own stream, so that none shifts another."""

    START = 0
    PROCESS = 1
    MEASUREMENT = 2
    FILTER = 3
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


class Truth(NamedTuple):
    start: Array  # (run, state)
    x: Array  # (run, row, state); NaN from where a run blew up
    stops: dict[int, Stop]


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

    parts = _parts(spec, model, timeline, seed)
    z = _normals(seed, runs, Stream.PROCESS, length, 1, n)
    while z.shape[2] < parts:
        # A Brownian bridge: the halves add up to the whole, so a finer path is the same path.
        split = _normals(seed, runs, Stream.BRIDGE + z.shape[2].bit_length(), *z.shape[1:])
        z = np.stack([z + split, z - split], axis=3).reshape(len(runs), length, -1, n) / np.sqrt(2)
    return _follow(model, timeline, start, z.reshape(len(runs), -1, n), parts)


def _parts(spec: WorldSpec, model: Model, timeline: Timeline, seed: int) -> int:
    """How finely to cut each gap, judged from a coarse pass over run 0."""
    if not model.equations.continuous or model.equations.linear_dynamics:
        return 1
    first, n, length = range(1), len(model.x0), len(timeline.t)
    start = true_states(spec, model, timeline, seed, first, noisy=False).start
    x = _follow(model, timeline, start, _normals(seed, first, Stream.PROCESS, length, n), 1).x[0]
    at = np.linspace(0, length - 1, 50).astype(int)
    with np.errstate(all="ignore"):
        F = model.evaluate(model.equations.f.derivative, x[at].T, timeline.t[at], timeline.u[at].T)
    rates = abs(np.linalg.eigvals(np.nan_to_num(F.T, posinf=0, neginf=0))).max(axis=1)
    needed = np.clip((rates * timeline.gap[at]).max() / _SHARE, 1, _MOST_PARTS)
    return int(2 ** np.ceil(np.log2(min(needed, max(1, _MOST_ROWS // length)))))


def _follow(model: Model, timeline: Timeline, start: Array, z: Array, parts: int) -> Truth:
    rows = (timeline.divided(parts) if parts > 1 else timeline).rows(z[:1, :, :0])
    done = scan(_move, model, (start, np.zeros((1, *model.P0.shape))), (rows, z))
    x = np.full(z.shape, np.nan) if done.out is None else done.out
    stops = {run: Stop(stop.row // parts, stop.reason) for run, stop in done.stops.items()}
    return Truth(start, x[:, parts - 1 :: parts], stops)


def _move(
    model: Model, carry: tuple[Vector, Matrix], given: tuple[Row, Vector]
) -> tuple[tuple[Vector, Matrix], Vector]:
    (x, last_Q), (row, z) = carry, given
    # A zero gap costs nothing, so one compiled step serves with and without noise.
    noisy_gap = where(abs(model.Q).sum() > 0, row.gap, 0.0)
    x = Motion(model, row._replace(gap=row.gap - noisy_gap)).flow(x)
    x, _, Q, _ = Motion(model, row._replace(gap=noisy_gap)).linearised(x, last_Q)
    x = x + cholesky(Q) @ z
    require(finite(x), "the state is not finite")
    return (x, Q), x


def measurements(
    spec: WorldSpec, model: Model, timeline: Timeline, truth: Truth, seed: int, runs: range
) -> tuple[Array, dict[int, Stop]]:
    """y with axes (run, row, component), NaN where there is none; and the runs that blew up."""
    length, m = len(timeline.t), len(model.R)
    z = _normals(seed, runs, Stream.MEASUREMENT, length, m)
    scheduled = np.where(_scheduled(spec, timeline), 0.0, np.nan)[None]
    done = scan(_measure, model, (), (timeline.rows(scheduled), truth.x, z))
    stops = dict(done.stops)
    for run in stops:
        blown = truth.stops.get(run % len(truth.x))
        stops[run] = blown if blown and blown.row <= stops[run].row else stops[run]
    return np.full(z.shape, np.nan) if done.out is None else done.out, stops


def _scheduled(spec: WorldSpec, timeline: Timeline) -> Array:
    taken = np.ones((len(timeline.t), len(spec.measurements)), dtype=bool)
    for i, name in enumerate(spec.measurements):
        if sensor := spec.sensors.get(name):
            taken[:, i] = np.arange(1, len(taken) + 1) % sensor.every == 0
            for first, last in sensor.outages:
                taken[(first < timeline.t) & (timeline.t <= last), i] = False
    return taken


def _measure(
    model: Model, _: tuple[()], given: tuple[Row, Vector, Vector]
) -> tuple[Number, Vector]:
    row, x, z = given
    equations, marks = model.equations, list(row.y)
    visible = model.evaluate(equations.visible, x, row.t, row.u)
    for (name, _condition), value in zip(equations.text.visible, visible, strict=True):
        i = equations.measurements.index(name)
        marks[i] = where(value > 0, marks[i], np.nan)
    sensor = Sensor(model, row._replace(y=np.array(marks)))
    y = sensor.h(x) + cholesky(sensor.R(x)) @ z
    require(finite(x, y), "its measurement is not finite")
    return (), wrapped(y, equations.measurement_angles) + sensor.row.y
