"""Bounds on P from the last few measurements alone, whatever P0 was: Jazwinski §7.6.

Lemmas 7.1 and 7.2 do not hold as printed for more than one state. So they come with the places
where they fail, and with two bounds that always hold, since a larger P stays larger: the P of
filters that start the window knowing nothing, and knowing everything.
"""

from typing import NamedTuple

import numpy as np

from .. import limits
from ..compiler import Array, scan, tree_map
from ..errors import InputError
from ..filters.fixed_gain import System
from ..filters.gaussian import after_gain, gain
from ..linalg import cholesky, deviations, identity, solve_lower, transformed
from .linearised import Linearised
from .observability import Sums, add, no_sums, nonzero, or_zero, precision_of, scaled_root, whitened
from .riccati import recursion

_WINDOWS = 80
_SLACK = 1e-6  # of a variance: by less than this, a bound is not broken


class Bounds(NamedTuple):
    """Matrices at each of `rows`; NaN if the window misses a state, or R is singular."""

    window: int
    rows: Array
    P: Array  # the filter's, at every row
    upper: Array  # J⁻¹ + C, Lemma 7.1
    lower: Array  # (J + C⁻¹)⁻¹, Lemma 7.2
    from_nothing: Array
    from_certainty: Array

    @property
    def above(self) -> Array:
        """Where Lemma 7.1 fails."""
        return exceeds(self.P[self.rows], self.upper)

    @property
    def below(self) -> Array:
        """Where Lemma 7.2 fails."""
        return exceeds(self.lower, self.P[self.rows])


@np.errstate(all="ignore")
def bounds(about: Linearised, window: int) -> Bounds:
    """For P(k|k), from the measurements k − N to k, with a `window` of N steps."""
    side, length = about.assumed, len(about.t)
    if not 0 <= window < length:
        raise InputError("window", f"must be from 0 to {length - 1}, not {window}")
    (steps, noisy), n = whitened(side), len(side.start)
    count = np.clip(limits.COVARIANCE_NUMBERS // (4 * (window + 1) * n * n), 2, _WINDOWS)
    rows = np.unique(np.linspace(window, length - 1, count).astype(int))
    steps = tree_map(lambda a: a[rows[:, None] + np.arange(-window, 1)], steps)
    steps.Phi[:, 0], steps.Q[:, 0] = np.eye(n), 0.0  # a window begins with a measurement
    sums, restarted = (scan(step, (), no_sums(side), steps).carry for step in (add, _filtered))

    least = precision_of(side) if noisy else np.inf
    inverse = _unknown_start(sums, least)
    upper = inverse + sums.C
    # (J + C⁻¹)⁻¹ = J⁻¹ (J⁻¹ + C)⁻¹ C, which needs no inverse of a singular C.
    unit = _units(deviations(upper))
    lower = inverse / unit @ np.linalg.pinv(or_zero(upper / unit), 1e-15) @ (sums.C / unit) * unit
    P = recursion(side.tangent.system, side.model.P0[None])[0].P[0]
    nothing = _unknown_start(restarted, least) + restarted.C
    certainty = np.where(np.isnan(nothing), np.nan, restarted.C)
    return Bounds(window, rows, P, upper, (lower + lower.mT) / 2, nothing, certainty)


def _filtered(_: tuple[()], sums: Sums, system: System) -> tuple[Sums, tuple[()]]:
    """The same sums for a filter that starts at P = 0: C is its P, and Φ its own transition."""
    Phi, Q, H, _R = system
    R = identity(len(H))
    S, K = gain(transformed(Phi, sums.C) + Q, H, R)
    sums = add((), sums, system._replace(H=solve_lower(cholesky(S), H)))[0]
    return sums._replace(Phi=sums.Phi - K @ (H @ sums.Phi), C=after_gain(sums.C, K, H, R)), ()


def _unknown_start(sums: Sums, least: float) -> Array:
    """The inverse of the information, moved to the window's end as in (7.172)."""
    root, scale = scaled_root(sums)
    sees = (np.linalg.svd(or_zero(root), compute_uv=False)[:, -1] > least)[:, None, None]
    root = np.where(sees, root, np.eye(root.shape[1]))
    factor = np.linalg.solve(root, (sums.Phi / scale[:, None, :]).mT)
    return np.where(sees, factor.mT @ factor, np.nan)


def _units(sigma: Array) -> Array:
    return nonzero(sigma)[:, :, None] * nonzero(sigma)[:, None, :]


@np.errstate(all="ignore")
def exceeds(A: Array, B: Array) -> Array:
    """For each pair, whether A ≤ B is false: some sum of states has more variance under A."""
    excess = or_zero((A - B) / _units(np.maximum(deviations(A), deviations(B))))
    return np.asarray(np.linalg.eigvalsh(excess)[:, -1] > _SLACK)
