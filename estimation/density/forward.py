"""A density across one gap: Chapman-Kolmogorov, or Kolmogorov's forward equation."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..compiler import Array, FailedError, Number, at_most, map_rows, require, scan
from ..linalg import Matrix, Vector
from ..model import Model, Motion, Row
from ..model.motion import Transition
from .fit import DEPTH, WORST, fit, tabulated
from .grid import Density, Grid, Values
from .mixture import MOST_KERNELS, kernels_needed, mixed
from .noise import convolved, stirred
from .transport import drifted, folds, mapped, noise_columns

_FEW_KERNELS = 1024
_TIME_STEPS = 400  # tried in one gap
_TOO_MANY = f"the forward equation needed over {_TIME_STEPS} steps in one gap"
_TOO_LONG = (
    "the grid's points would need more integration steps than the limit: "
    "the gap is too long for the model's speed, or for its noise"
)
_RETRIES = 6  # in one gap, of a step whose drift alone was too much for a grid
_MOST_SPLITS = 4  # of one step
_HOPELESS = 0.05  # an error in the log density that further splits of that step will not cure
_DECAY = 5.0  # time constants in one step of linear dynamics


def predicted(grid: Grid, motion: Motion, tolerance: float) -> tuple[Density, Grid]:
    """The density after the gap, and its grid."""
    with at_most(limits.GRID_STEPS * motion.length, _TOO_LONG):
        return _predicted(grid, motion, tolerance)


def _predicted(grid: Grid, motion: Motion, tolerance: float) -> tuple[Density, Grid]:
    if not motion.continuous:
        density = _discrete(grid, motion, tolerance)
    elif not motion.model.Q.any():
        density = drifted(grid, motion, motion.row.since, motion.gap)
    elif motion.model.equations.linear_dynamics:
        density = tabulated(_linear(grid, motion, tolerance))
    else:
        grid = _nonlinear(grid, motion, tolerance)
        return tabulated(grid), grid
    return density, _conserved(fit(density, tolerance)).normalised()


def noise_varies(model: Model) -> bool:
    return bool(model.equations.G and model.equations.G.depends_on_state and model.Q.any())


def at_rest(grid: Grid, motion: Motion) -> bool:
    if motion.model.Q.any() or not motion.model.equations.autonomous:
        return False
    still = 0.0 if motion.continuous else grid.points
    return bool((motion.f(grid.points, motion.row.since) == still).all())


def _conserved(grid: Grid) -> Grid:
    require(abs(grid.log_mass) < WORST, "the grid lost part of the density in the prediction")
    return grid


def _discrete(grid: Grid, motion: Motion, tolerance: float) -> Density:
    model = motion.model
    if noise_varies(model) or folds(grid, motion):
        return mixed(grid, motion, tolerance)
    # Where f is nearly flat or jumps, f(x) has detail that the sum of kernels never has to resolve.
    n, equations = len(model.x0), model.equations
    affordable = MOST_KERNELS[n] if equations.switched_dynamics else _FEW_KERNELS
    if not equations.linear_dynamics and kernels_needed(grid, motion, DEPTH[n]) <= affordable:
        return mixed(grid, motion, tolerance)
    Q = motion.noise(grid.moments[0], motion.row.since)
    density = mapped(grid, motion)
    return tabulated(convolved(density, Q, tolerance)) if Q.any() else density


def _nonlinear(grid: Grid, motion: Motion, tolerance: float) -> Grid:
    """Nonlinear drift with noise, in steps whose length follows their error."""
    t, left = motion.row.since, motion.gap
    h, retries = left, _RETRIES
    for _ in range(_TIME_STEPS):
        try:
            new, excess = _extrapolated(grid, motion, t, h, tolerance)
        except FailedError:
            if not retries:
                raise
            h, retries = h / 4, retries - 1
            continue
        if excess <= 1:
            grid, t, left = new, t + h, left - h
            if left <= 0:
                return grid
        h *= np.clip(0.8 / (excess + 1e-300), 0.2, 4.0)
        h = left / np.ceil(left / h)
    raise FailedError(_TOO_MANY)


def _linear(grid: Grid, motion: Motion, tolerance: float) -> Grid:
    """Drift, then all its noise: exact, in steps only so that no decay squeezes the grid flat."""
    t = motion.row.since
    decay = -np.linalg.eigvals(motion.F(grid.moments[0], t)).real.min() * motion.gap
    steps = max(1, int(np.ceil(decay / _DECAY)))
    require(steps <= _TIME_STEPS, _TOO_MANY)
    h = motion.gap / steps
    for start in t + h * np.arange(steps):
        Q = linearised(*grid.moments, motion, start, h).Q
        grid = convolved(drifted(grid, motion, start, h), Q, tolerance)
    return grid


def _extrapolated(
    grid: Grid, motion: Motion, t: float, h: float, tolerance: float
) -> tuple[Grid, float]:
    """The density a time h later, and the factor by which h was too long for the tolerance.

    The step is crossed in 1, 2, … splittings, and the log density extrapolated to very many.
    """
    halved = _conserved(fit(_split(grid, motion, t, h, 2, tolerance), tolerance))
    known = Values(halved.log.ravel(), halved.doubt.ravel())

    def at_nodes(count: int) -> Values:
        log, doubt = _split(grid, motion, t, h, count, tolerance).at(halved.points)
        there = np.isfinite(log)
        return Values(np.where(there, log, known.log - DEPTH[1]), np.where(there, doubt, 1.0))

    row = [at_nodes(1).log]
    for count in range(2, 1 + (_MOST_SPLITS if motion.model.equations.smooth_dynamics else 2)):
        log, doubt = known if count == 2 else at_nodes(count)
        row = _neville(log, row)
        # Bounded, because far out in a tail they need not be close enough to extrapolate.
        change, error = (2 * np.tanh((row[-1] - lower) / 2) for lower in (log, row[-2]))
        # That is the error of one order less. The first extrapolation leaves far less of it.
        left, allowed = (error**2, tolerance ** (2 / 3)) if count == 2 else (abs(error), tolerance)
        measured = float(halved.weights @ abs(error))
        if measured <= allowed or measured > _HOPELESS:
            break
    doubt = np.minimum(np.maximum(doubt, known.doubt) + left, 1).reshape(halved.log.shape)
    better = replace(halved, log=(log + change).reshape(doubt.shape), doubt=doubt)
    return better.normalised(), (measured / allowed) ** (1 / (2 * count - 1))


def _neville(value: Array, above: list[Array]) -> list[Array]:
    """The next row of Neville's table, for errors that are a series in 1/count²."""
    row, count = [value], len(above) + 1
    for j, coarser in enumerate(above, 1):
        row.append(row[-1] + (row[-1] - coarser) / ((count / (count - j)) ** 2 - 1))
    return row


def _split(
    grid: Grid, motion: Motion, t: float, span: float, count: int, tolerance: float
) -> Density:
    """Strang's splitting, `count` times: half the drift, all the noise, half the drift."""
    h, varies = span / count, noise_varies(motion.model)
    noises = None if varies else _seen_from_middles(*grid.moments, motion, t, h, count)
    density = drifted(grid, motion, t, h / 2)
    for k in range(count):
        middle = t + (k + 0.5) * h
        if noises is None:
            grid = _stirred(density, motion, middle, h, tolerance)
        else:
            grid = convolved(density, noises[k], tolerance)
        density = drifted(grid, motion, middle, h if k < count - 1 else h / 2)
    return density


def _stirred(density: Density, motion: Motion, t: float, h: float, tolerance: float) -> Grid:
    """Each source of noise in turn, in an order that reads the same backwards."""
    *others, last = (column * np.sqrt(h) for column in noise_columns(motion.model))
    halves = [column * np.sqrt(0.5) for column in others]
    for column in (*halves, last, *halves[::-1]):
        density = stirred(fit(density, tolerance), motion, t, column)
    return fit(density, tolerance)


def _seen_from_middles(
    x: Vector, P: Matrix, motion: Motion, t: float, h: float, count: int
) -> Array:
    """Each step's whole noise as seen from its middle, so that linear dynamics would be exact."""
    starts = t + h / 2 * np.arange(2 * count)
    done = scan(_onward, (motion.model, motion.row._replace(gap=h / 2), P), x[None], starts[None])
    require(np.isfinite(done.carry).all(), "the prediction is not finite")
    Phi, Q = (part[0] for part in done.out)
    back = np.linalg.pinv(Phi[1::2], 0.0)
    return np.asarray(Q[::2] + back @ Q[1::2] @ back.mT)


def _onward(
    given: tuple[Model, Row, Matrix], x: Vector, since: Number
) -> tuple[Vector, tuple[Matrix, Matrix]]:
    model, row, P = given
    x, Phi, Q, _ = Motion(model, row._replace(since=since)).linearised(x, P)
    return x, (Phi, Q)


def _transition(given: tuple[Model, Row, Matrix], x: Vector) -> Transition:
    model, row, P = given
    return Motion(model, row).linearised(x, P)


def linearised(x: Vector, P: Matrix, motion: Motion, t: float, h: float) -> Transition:
    """`Motion.linearised` over a part of the gap, compiled."""
    given = (motion.model, motion.row._replace(since=t, gap=h), P)
    step = Transition(*(part[0] for part in map_rows(_transition, given, x[None])))
    require(np.isfinite(step.x).all(), "the prediction is not finite")
    return step
