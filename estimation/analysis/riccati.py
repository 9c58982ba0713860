"""The matrix Riccati equation from several P0, its steady state, and the filter's poles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..compiler import Array, Number, Stop, finite, require, scan, tree_map, where
from ..errors import InputError
from ..filters.factored import Root, square_root
from ..filters.fixed_gain import NoDesignError, System, steady
from ..filters.gaussian import after_gain, gain
from ..linalg import (
    Matrix,
    Vector,
    cholesky,
    deviations,
    divide,
    ldl,
    solve_spd,
    symmetric,
    transformed,
    triangular,
)
from ..model import Model, Row, Sensor
from ..model.integrate import tolerance
from .linearised import Linearised, Side, followed

_CONSTANT = 1e-7  # the relative change from row to row that is round-off in the times
_UNDERFLOW = 1e-250
_MARGIN = 1e-7  # of the quickest pole: nearer than this to the imaginary axis is on it


class Solution(NamedTuple):
    prior: Array  # P before the update; in continuous time there is no before and after
    P: Array
    K: Array


class Riccati(NamedTuple):
    P0: Array  # (start, state, state)
    solution: Solution  # axes (start, row, ...); NaN from a stop on
    stops: dict[int, Stop]  # by start
    system: System  # by row; in continuous time F, G Q Gᵀ, H and R's spectral density
    continuous: bool
    last: int  # the last row with a measurement, or the last of all if there is none
    constant: bool  # whether the system stays the same up to that row
    steady: Solution | None  # the constant solution that makes the filter stable, if there is one

    def poles(self, K: Matrix) -> Array:
        """The eigenvalues of (I − KH)Φ, or of F − KH, with row `last`'s system and this gain."""
        A, _, H, _ = tree_map(lambda a: a[self.last], self.system)
        closed = A - K @ (H if self.continuous else H @ A)
        return np.linalg.eigvals(closed) if np.isfinite(closed).all() else np.full(len(A), np.nan)

    def forgotten(self, within: float = 0.01) -> int | None:
        """The row from which every σ is the same from all starts, to this share, up to `last`."""
        sigma = deviations(self.solution.P[:, : self.last + 1])
        apart = ~(sigma.max(axis=0) <= (1 + within) * sigma.min(axis=0)).all(axis=1)
        return None if apart[-1] else int(np.flatnonzero(np.append(True, apart))[-1])


def riccati(
    about: Linearised, scales: Sequence[float] = (1.0,), *, continuous: bool = False
) -> Riccati:
    """From the assumed P0 times each scale. `continuous` spreads each measurement over its gap."""
    side = about.assumed
    P0 = np.multiply.outer(np.asarray(scales, float), side.model.P0)
    if continuous:
        system, solution, stops = _in_continuous_time(side, P0)
    else:
        system, (solution, stops) = side.tangent.system, recursion(side.tangent.system, P0)
    measured = np.flatnonzero(~np.isnan(side.rows.y[0]).all(axis=1))
    last = int(measured[-1]) if len(measured) else len(about.t) - 1
    first = min(int(side.rows.gap[0, 0] == 0), last)  # data may begin with no prediction
    constant = all(np.allclose(a[first:last], a[last], _CONSTANT, 0) for a in system)
    found = steady_state(tree_map(lambda a: a[last], system), continuous) if constant else None
    return Riccati(P0, solution, stops, system, continuous, last, constant, found)


def recursion(system: System, P0: Array) -> tuple[Solution, dict[int, Stop]]:
    """The Kalman filter's P and K in each row of `system`, from each matrix in P0."""
    roots = np.array([cholesky(P) for P in P0])
    done = scan(_discrete, (), roots, tree_map(lambda a: a[None], system))
    return done.out or _blank(len(P0), system.H), done.stops


def _blank(starts: int, H: Array) -> Solution:
    rows, m, n = H.shape
    return Solution(*(np.full((starts, rows, n, columns), np.nan) for columns in (n, n, m)))


def _updated(prior: Matrix, H: Matrix, R: Matrix) -> Solution:
    K = gain(prior, H, R)[1]
    return Solution(prior, after_gain(prior, K, H, R), K)


def _discrete(_: tuple[()], L: Matrix, system: System) -> tuple[Matrix, Solution]:
    """In square-root form, which stays right where round-off spoils the others."""
    Phi, Q, H, R = system
    prior = Root(np.zeros(len(L)), triangular(np.hstack([Phi @ L, cholesky(Q)])))
    require(finite((Phi @ L) * (Phi @ L), prior.P.diagonal()), "P is not finite")
    posterior, innovation = square_root(prior, H, R, np.zeros(len(R)))
    # Only a measurement without noise can take a variance to zero; anything else is round-off.
    exact = sum(where(pivot > 0, 0.0, row @ row) for pivot, row in zip(ldl(R)[1], H, strict=True))
    for before, after in zip(prior.P.diagonal(), posterior.P.diagonal(), strict=True):
        require((after > 0) | (before < _UNDERFLOW) | (exact > 0), "P is too large beside R")
    return posterior.L, Solution(prior.P, posterior.P, innovation.K)


def continuous_objection(model: Model) -> str | None:
    if not model.equations.continuous:
        return "the continuous equation needs dynamics in continuous time"
    if not ldl(model.R)[1].all():
        return "the continuous equation needs the inverse of R, which is singular"
    return None


def _in_continuous_time(side: Side, P0: Array) -> tuple[System, Solution, dict[int, Stop]]:
    if problem := continuous_objection(side.model):
        raise InputError("", problem)
    done = scan(_continuous, side.model, (side.start[None], P0), (side.rows, side.on[None]))
    system = scan(_rates, side.model, (), (side.rows, side.tangent.x[None])).out
    system = tree_map(lambda a: a[0], system)
    return system, done.out or _blank(len(P0), system.H), done.stops


def _densities(sensor: Sensor, x: Vector, t: Number) -> System:
    model, row, motion = sensor.model, sensor.row, sensor.motion
    now = Sensor(model, row._replace(t=t))
    R = now.R(x) * where(row.gap > 0, row.gap, model.dt)
    return System(motion.F(x, t), motion.noise(x, t), now.H(x), R)


def _rates(model: Model, _: tuple[()], given: tuple[Row, Vector]) -> tuple[tuple[()], System]:
    row, x = given
    return (), _densities(Sensor(model, row), x, row.t)


def _continuous(
    model: Model, carry: tuple[Vector, Matrix], given: tuple[Row, Vector]
) -> tuple[tuple[Vector, Matrix], Solution]:
    """dP/dt = FP + PFᵀ + GQGᵀ − PHᵀR⁻¹HP across one gap, Jazwinski (7.99)."""
    (x, P), (row, on) = carry, given
    sensor = Sensor(model, row)

    def rate(x: Vector, P: Matrix, t: Number) -> tuple[Vector, Matrix]:
        F, N, H, R = _densities(sensor, x, t)
        FP, HP = F @ P, H @ P
        return sensor.motion.f(x, t), symmetric(FP + FP.T + N - HP.T @ solve_spd(R, HP))

    H, R = sensor.H(x), sensor.R(x)
    sensor.require_noise(R, "a measurement has no noise, so the gain is infinite")
    fall = where(row.gap > 0, solve_spd(R, transformed(H, P)).trace(), 0.0)
    require(fall * tolerance() < 0.1, "P is too large beside R to integrate")
    moved, integrated = sensor.motion.moments(rate, x, P)
    # With no time to spread it over, a measurement acts at once.
    x, P = followed(on, moved), where(row.gap > 0, integrated, _updated(P, H, R).P)
    _, _, H, R = _densities(sensor, x, row.t)
    return (x, P), Solution(P, P, solve_spd(R, H @ P).T)


@np.errstate(all="ignore")
def steady_state(system: System, continuous: bool = False) -> Solution | None:
    """The solution of the algebraic Riccati equation that makes the filter stable, if any."""
    from scipy.linalg import solve_continuous_are

    F, N, H, R = system
    try:
        if not continuous:
            return _updated(steady(system), H, R)
        # The solver needs R and H of order one. A missing measurement has a zero row in both.
        weights = np.array([divide(1.0, sigma) for sigma in deviations(R)])
        unit_H, unit_R = H * weights[:, None], R * np.outer(weights, weights)
        size, unit_R = abs(unit_H).max() or 1.0, unit_R + np.diag(weights == 0)
        P = solve_continuous_are(F.T, unit_H.T / size, N * size**2, unit_R) / size**2
        K = solve_spd(R, H @ P).T
        poles = np.linalg.eigvals(F - K @ H)
    except (NoDesignError, ValueError):
        return None
    return Solution(P, P, K) if poles.real.max() < -_MARGIN * abs(poles).max() else None
