"""The world: the true states and their measurements. Nothing that a filter believes gets here."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .compiler import (
    Array,
    Number,
    Stop,
    finite,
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
_SHARE, _MOST_PARTS = 0.02, 256
_MOST_ROWS = 2**20  # parts in a whole run
# With more states, a part's noise is one kick, given this many parts, each at most this share of
# the quickest time constant. A state that the noise drives then lacks under 0.2% of a gap's
# variance, and one that is three integrations away 0.7%.
_FEW_STATES, _FEWEST_KICKS, _KICK_SHARE = 12, 16, 0.1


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


class _Cut(NamedTuple):
    """How the noise of one gap enters the truth."""

    parts: int
    kicked: bool  # as a kick in the middle of each part, and not gathered along it


def true_states(
    spec: WorldSpec, model: Model, timeline: Timeline, seed: int, runs: range, *, noisy: bool = True
) -> Truth:
    """The run axis has length 1 if chance plays no part."""
    start = _start(spec, model, seed, runs)
    if not (noisy and model.Q.any()):
        quiet, cut = model._replace(Q=0 * model.Q), _Cut(1, _large(model))
        return _follow(quiet, timeline, start, np.zeros((1, *_shape(model, timeline, cut))), cut)
    cut = _cut(spec, model, timeline, seed)
    return _follow(model, timeline, start, _increments(model, timeline, seed, runs, cut), cut)


@np.errstate(all="ignore")  # the truth may overflow
def noise_parts(spec: WorldSpec, model: Model, timeline: Timeline, seed: int) -> int:
    """Into how many parts the simulation cuts each gap."""
    return _cut(spec, model, timeline, seed).parts


def _start(spec: WorldSpec, model: Model, seed: int, runs: range) -> Array:
    if spec.true_x0 == "draw":
        return model.x0 + _normals(seed, runs, Stream.START, len(model.x0)) @ cholesky(model.P0).T
    return np.append(spec.true_x0, model.x0[len(spec.true_x0) :])[None]


def _shape(model: Model, timeline: Timeline, cut: _Cut) -> tuple[int, int]:
    return len(timeline.t), len(model.Q if cut.kicked else model.x0)


def _increments(model: Model, timeline: Timeline, seed: int, runs: range, cut: _Cut) -> Array:
    """Unit normals with axes (run, part, component)."""
    length, n = _shape(model, timeline, cut)
    z = _normals(seed, runs, Stream.PROCESS, length, 1, n)
    while z.shape[2] < cut.parts:
        # A Brownian bridge: the halves add up to the whole, so a finer path is the same path.
        split = _normals(seed, runs, Stream.BRIDGE + z.shape[2].bit_length(), *z.shape[1:])
        z = np.stack([z + split, z - split], axis=3).reshape(len(runs), length, -1, n) / np.sqrt(2)
    return z.reshape(len(runs), -1, n)


def _large(model: Model) -> bool:
    """Whether kicks may stand in for integrating an n × n covariance across every part.

    They look at G once in a part, and would miss whatever it does in between.
    """
    equations = model.equations
    curved = equations.continuous and not equations.linear_dynamics
    if not curved or len(model.x0) <= _FEW_STATES or model.correlation is not None:
        return False
    return equations.steady_noise or not model.Q.any()


def _cut(spec: WorldSpec, model: Model, timeline: Timeline, seed: int) -> _Cut:
    """Judged from a coarse pass over run 0."""
    if not model.equations.continuous or model.equations.linear_dynamics:
        return _Cut(1, False)
    first, length, coarse = range(1), len(timeline.t), _Cut(1, _large(model))
    start, z = _start(spec, model, seed, first), _increments(model, timeline, seed, first, coarse)
    x = _follow(model, timeline, start, z, coarse).x[0]
    at = np.unique(np.linspace(0, length - 1, 50).astype(int))
    given = tree_map(
        lambda a: a[:, at], (np.vstack([start, x])[None], timeline.rows(np.zeros((1, length, 0))))
    )
    # So few points of a large model take longer to compile than to compute.
    F, roughness = scan(_roughness, model, (), given, traced=not coarse.kicked).out
    rates = abs(np.linalg.eigvals(np.nan_to_num(F[0], posinf=0, neginf=0))).max(axis=1)
    quickest = (rates * timeline.gap[at]).max()
    needed = max(quickest, np.nan_to_num(roughness).max()) / _SHARE
    needed = np.clip(needed, _FEWEST_KICKS if coarse.kicked else 1, _MOST_PARTS)
    parts = int(2 ** np.ceil(np.log2(min(needed, max(1, _MOST_ROWS // length)))))
    return _Cut(parts, coarse.kicked and parts >= max(_FEWEST_KICKS, quickest / _KICK_SHARE))


def _roughness(
    model: Model, _: tuple[()], item: tuple[Vector, Row]
) -> tuple[tuple[()], tuple[Matrix, Number]]:
    """F, and how much f bends and the noise changes across the noise of one gap, as shares."""
    x, row = item
    motion, t, gap = Motion(model, row), row.since, row.gap
    F, noise = motion.F(x, t), motion.noise(x, t)
    kicks = cholesky(noise * gap).T
    bend, swell = (error * gap for error in motion.tangent_errors(x, t, kicks))
    variances = noise.diagonal() * gap + sum((F @ w * gap) ** 2 for w in kicks)
    shares = zip(bend, swell, variances, strict=True)
    return (), (F, sum(divide(b, sqrt(v) + b) + divide(s, v + s) for b, s, v in shares))


def _follow(model: Model, timeline: Timeline, start: Array, z: Array, cut: _Cut) -> Truth:
    parts = cut.parts
    rows = (timeline.divided(parts) if parts > 1 else timeline).rows(z[:1, :, :0])
    # The parts of a gap share its limit on integration steps, so each hands its count on.
    goes_on, tried = np.arange(z.shape[1])[None] % parts > 0, np.zeros(1)
    if cut.kicked:
        done = scan(_kick, (model, cholesky(model.Q)), (start, tried), (rows, z, goes_on))
    else:
        carry = (start, np.zeros((1, *model.P0.shape)), tried)
        done = scan(_move, model, carry, (rows, z, goes_on))
    x, shared = done.out or (np.full((*z.shape[:2], len(model.x0)), np.nan), None)
    if shared is not None:
        e, covariance = (a.reshape(len(a), -1, parts, *a.shape[2:]).sum(axis=2) for a in shared)
        shared = Shared(e / np.sqrt(parts), covariance / parts)
    stops = {run: Stop(stop.row // parts, stop.reason) for run, stop in done.stops.items()}
    return Truth(start, x[:, parts - 1 :: parts], stops, shared)


def _move(
    model: Model, carry: tuple[Vector, Matrix, Number], given: tuple[Row, Vector, Number]
) -> tuple[tuple[Vector, Matrix, Number], tuple[Vector, Shared | None]]:
    (x, last_Q, tried), (row, z, goes_on) = carry, given
    # A zero gap costs nothing, so one compiled step serves with and without noise.
    noisy_gap = where(abs(model.Q).sum() > 0, row.gap, 0.0)
    x = Motion(model, row._replace(gap=row.gap - noisy_gap)).flow(x)
    motion = Motion(model, row._replace(gap=noisy_gap), tried * goes_on)
    mean, _, Q, _ = motion.linearised(x, last_Q)
    L, shared, tried = cholesky(Q), None, motion.tried
    if model.correlation is not None:
        slope = solve_lower(L, cross_covariance(motion, x, Q)).T  # of e on z
        shared = Shared(slope @ z, slope @ slope.T)
    x = mean + L @ z
    require(finite(x), "the state is not finite")
    return (x, Q, tried), (x, shared)


def _kick(
    fixed: tuple[Model, Matrix], carry: tuple[Vector, Number], given: tuple[Row, Vector, Number]
) -> tuple[tuple[Vector, Number], tuple[Vector, None]]:
    """Half the part's drift, all its noise, and the other half."""
    (model, root), (x, tried), (row, z, goes_on) = fixed, carry, given
    middle = row.since + row.gap / 2
    first = Motion(model, row._replace(gap=row.gap / 2), tried * goes_on)
    x = first.flow(x)
    w, G = root @ z * sqrt(row.gap), model.equations.G
    x = x + (model.evaluate(G, x, middle, row.held) @ w if G else w)
    second = Motion(model, row._replace(since=middle, gap=row.gap / 2), first.tried)
    x = second.flow(x)
    require(finite(x), "the state is not finite")
    return (x, second.tried), (x, None)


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
