"""What the measurements can see and what the noise can reach, Jazwinski §7.5."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, scan, tree_map
from ..filters.fixed_gain import System
from ..linalg import Matrix, Vector, deviations, transformed, triangular
from .linearised import Linearised, Side

_LOOKS = 200  # rows at which a rank is judged, beside the first hundred


class Sums(NamedTuple):
    """Over the rows so far. The sizes are the diagonals that would result if nothing cancelled."""

    Phi: Matrix  # from the first state to the present one
    root: Matrix  # root rootᵀ is the information about the first state, (7.171)
    seen_size: Vector
    C: Matrix  # the controllability matrix, (7.157)
    driven_size: Vector


class Rank(NamedTuple):
    rows: Array  # where the matrix was looked at
    strengths: Array  # (look, state): the singular values of its scaled square root
    threshold: float  # a strength below this is zero
    rank: int  # the highest at any look
    reached: int  # the row of the first look with that rank
    missing: Array  # (n − rank, state): a basis of the null space, each with a 1 of its own
    at: int  # the row at which the null space was taken
    matrix: Matrix  # over all rows


class Observability(NamedTuple):
    seen: Rank  # `missing` are changes of the first state that no measurement shows
    driven: Rank  # `missing` are the weights of sums of states that no process noise moves


@np.errstate(all="ignore")
def observability(about: Linearised) -> Observability:
    """The ranks of the assumed model's information and controllability matrices."""
    side, length = about.assumed, len(about.t)
    steps = tree_map(lambda a: a[None], whitened(side)[0])
    sums: Sums = tree_map(lambda a: a[0], scan(_each, (), no_sums(side), steps).out)
    early = np.arange(min(length, _LOOKS // 2))
    rows = np.union1d(early, np.linspace(0, length - 1, _LOOKS).astype(int))
    looks: Sums = tree_map(lambda a: a[rows], sums)
    precision = precision_of(side)

    seen, seen_scale = scaled_root(looks)
    driven_scale = nonzero(np.sqrt(looks.driven_size))
    driven = looks.C / driven_scale[:, :, None] / driven_scale[:, None, :]
    information = sums.root[-1] @ sums.root[-1].T
    return Observability(
        _rank(rows, seen, seen_scale, precision, 1.0, information),
        # C is summed as it is, so its square root has half its digits.
        _rank(rows, driven, driven_scale, precision / 10, 0.5, sums.C[-1]),
    )


def precision_of(side: Side) -> float:
    """What errors in Φ add up to: round-off, or the tolerance of the integration."""
    integrated = side.model.equations.continuous and not side.model.time_invariant_linear
    return 1e-7 if integrated else 1e-11


def nonzero(scale: Array) -> Array:
    return np.where(scale > 0, scale, 1.0)


def scaled_root(sums: Sums) -> tuple[Array, Array]:
    """A change of a state's unit scales its row of the root and its size alike."""
    scale = nonzero(np.sqrt(sums.seen_size))
    return sums.root / scale[..., None], scale


def or_zero(matrices: Array) -> Array:
    """Zero in place of any matrix that has overflowed, which then counts for nothing."""
    return np.where(np.isfinite(matrices).all(axis=(1, 2), keepdims=True), matrices, 0.0)


def _rank(
    rows: Array, scaled: Array, scale: Array, precision: float, power: float, matrix: Matrix
) -> Rank:
    """The highest rank counts, since a growing mode hides in round-off what was seen before it."""
    values = np.linalg.svd(or_zero(scaled), compute_uv=False)
    ranks = (values > precision).sum(axis=1)
    rank = int(ranks.max())
    best = int(np.where(ranks == rank, values[:, rank - 1], -1).argmax())
    null = np.linalg.svd(or_zero(scaled)[best])[0][:, rank:].T
    noise = precision / values[best, rank - 1] if rank else precision
    missing = _plainest(null, scale[best], min(noise, 1e-4))
    reached = int(rows[ranks.argmax()])
    strengths, threshold = values**power, precision**power
    return Rank(rows, strengths, threshold, rank, reached, missing, int(rows[best]), matrix)


def _plainest(basis: Array, scale: Vector, noise: float) -> Array:
    """The same space in reduced echelon form and in the states' units, so that it can be named."""
    basis, pivots = basis.copy(), []
    for i in range(len(basis)):
        sizes = np.linalg.norm(basis[i:], axis=0)
        j = int((sizes > 0.1 * sizes.max()).argmax())
        largest = i + int(abs(basis[i:, j]).argmax())
        basis[[i, largest]] = basis[[largest, i]]
        row = basis[i] / basis[i, j]
        basis -= np.outer(basis[:, j], row)
        basis[i] = row
        pivots.append(j)
    basis = np.where(abs(basis) > noise, basis, 0.0) / scale * scale[pivots, None]
    return np.asarray(basis[np.argsort(pivots)])


def whitened(side: Side) -> tuple[System, bool]:
    """The system with H for measurements of unit noise, and whether every one of them has noise.

    An exact measurement is weighed by its spread under P0. Its weight does not affect a rank.
    """
    _, _, H, R = system = side.tangent.system
    sigma, eye = deviations(R), np.eye(R.shape[1])
    scale = nonzero(np.where(sigma > 0, sigma, np.sqrt(H**2 @ side.model.P0.diagonal())))
    correlations = np.where(eye, 1.0, R / scale[:, :, None] / scale[:, None, :])
    regular = np.linalg.eigvalsh(correlations)[:, 0] > 1e-13
    L = np.linalg.cholesky(np.where(regular[:, None, None], correlations, eye))
    noisy = regular.all() and not ((sigma == 0) & H.any(axis=2)).any()
    return system._replace(H=np.linalg.solve(L, H / scale[:, :, None]), R=R[:, :0]), bool(noisy)


def no_sums(side: Side) -> Sums:
    n = len(side.start)
    matrix, vector = np.zeros((1, n, n)), np.zeros((1, n))
    return Sums(np.eye(n)[None], matrix, vector, matrix, vector)


def add(_: tuple[()], sums: Sums, system: System) -> tuple[Sums, tuple[()]]:
    Phi, Q, H, _R = system
    whole, size = Phi @ sums.Phi, abs(H) @ abs(Phi) @ abs(sums.Phi)
    return Sums(
        whole,
        triangular(np.hstack([sums.root, (H @ whole).T])),
        sums.seen_size + (size * size).sum(axis=0),
        transformed(Phi, sums.C) + Q,
        (Phi * Phi) @ abs(sums.C.diagonal()) + abs(Q.diagonal()),
    ), ()


def _each(_: tuple[()], sums: Sums, system: System) -> tuple[Sums, Sums]:
    sums = add((), sums, system)[0]
    return sums, sums
