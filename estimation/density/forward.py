"""A density across one gap: Chapman-Kolmogorov, or Kolmogorov's forward equation."""

from dataclasses import replace

import numpy as np

from ..compiler import FailedError, map_rows, require
from ..linalg import Matrix, Vector
from ..model import Model, Motion, Row
from ..model.motion import Transition
from .fit import DEPTH, WORST, fit, tabulated
from .grid import Density, Grid
from .mixture import MOST_KERNELS, kernels_needed, mixed
from .noise import convolved, stirred
from .transport import drifted, folds, mapped, noise_columns

_FEW_KERNELS = 1024
_TIME_STEPS = 400  # tried in one gap
_TOO_MANY = f"the forward equation needed over {_TIME_STEPS} steps in one gap"
_RETRIES = 6  # in one gap, of a step whose drift alone was too much for a grid
_DECAY = 5.0  # time constants in one step of linear dynamics


def predicted(grid: Grid, motion: Motion, tolerance: float) -> tuple[Density, Grid]:
    """The density after the gap, and its grid."""
    density = (_continuous if motion.continuous else _discrete)(grid, motion, tolerance)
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


def _continuous(grid: Grid, motion: Motion, tolerance: float) -> Density:
    t, left = motion.row.since, motion.gap
    if not motion.model.Q.any():
        return drifted(grid, motion, t, left)
    if motion.model.equations.linear_dynamics:
        return tabulated(_linear(grid, motion, tolerance))

    h, retries = left, _RETRIES
    for _ in range(_TIME_STEPS):
        try:
            new, error = _doubled(grid, motion, t, h, tolerance)
        except FailedError:
            if not retries:
                raise
            h, retries = h / 4, retries - 1
            continue
        # What is left after extrapolating is of higher order than the error measured.
        allowed = tolerance ** (2 / 3)
        if error <= allowed:
            grid, t, left = new, t + h, left - h
            if left <= 0:
                return tabulated(grid)
        h *= np.clip(0.8 * (allowed / (error + 1e-300)) ** (1 / 3), 0.2, 4.0)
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


def _doubled(
    grid: Grid, motion: Motion, t: float, h: float, tolerance: float
) -> tuple[Grid, float]:
    """Richardson's extrapolation from one step and two half steps, and the error of the latter."""
    fine = grid
    for start in (t, t + h / 2):
        fine = _conserved(fit(_split(fine, motion, start, h / 2, tolerance), tolerance))
    coarse = _split(grid, motion, t, h, tolerance).at(fine.points).log.reshape(fine.log.shape)
    # Bounded, because far out in a tail the two need not be close enough to extrapolate.
    change = np.tanh(np.nan_to_num(fine.log - coarse)) / 3
    better = replace(fine, log=fine.log + change, doubt=np.minimum(fine.doubt + change**2, 1))
    return better.normalised(), float(fine.weights @ abs(change).ravel())


def _split(grid: Grid, motion: Motion, t: float, h: float, tolerance: float) -> Density:
    """Strang's splitting: half the drift, all the noise, half the drift."""
    density, middle = drifted(grid, motion, t, h / 2), t + h / 2
    if noise_varies(motion.model):
        *others, last = (column * np.sqrt(h) for column in noise_columns(motion.model))
        halves = [column * np.sqrt(0.5) for column in others]
        for column in (*halves, last, *halves[::-1]):
            density = stirred(fit(density, tolerance), motion, middle, column)
        return drifted(fit(density, tolerance), motion, middle, h / 2)
    # The whole step's noise as seen from its middle, so that linear dynamics would be exact.
    x, P = grid.moments
    first = linearised(x, P, motion, t, h / 2)
    second = linearised(first.x, P, motion, middle, h / 2)
    back = np.linalg.pinv(second.Phi, 0.0)
    spread = convolved(density, first.Q + back @ second.Q @ back.T, tolerance)
    return drifted(spread, motion, middle, h / 2)


def _transition(given: tuple[Model, Row, Matrix], x: Vector) -> Transition:
    model, row, P = given
    return Motion(model, row).linearised(x, P)


def linearised(x: Vector, P: Matrix, motion: Motion, t: float, h: float) -> Transition:
    """`Motion.linearised` over a part of the gap, compiled."""
    given = (motion.model, motion.row._replace(since=t, gap=h), P)
    step = Transition(*(part[0] for part in map_rows(_transition, given, x[None])))
    require(np.isfinite(step.x).all(), "the prediction is not finite")
    return step
