"""Small-matrix algebra that traces, and that treats singular covariances as valid."""

from functools import cache, partial
from typing import TypeAlias

import numpy as np

from .compiler import (
    Array,
    Number,
    by_columns,
    finfo,
    floor,
    log,
    number_type,
    product,
    sqrt,
    where,
)

Vector: TypeAlias = Array
Matrix: TypeAlias = Array


def identity(n: int) -> Matrix:
    return np.eye(n)


@cache
def _lower(n: int) -> Array:
    return np.tri(n, dtype=bool)


def symmetric(A: Matrix) -> Matrix:
    """A's lower triangle, mirrored. Compiled code then never computes the upper one."""
    return np.where(_lower(len(A)), A, A.T)


def transformed(A: Matrix, P: Matrix) -> Matrix:
    """A P Aᵀ: the covariance of A x."""
    return symmetric(product(product(A, P), A.T))


def gram(A: Matrix) -> Matrix:
    """A Aᵀ."""
    return symmetric(product(A, A.T))


def divide(a: Number, pivot: Number) -> Number:
    """a / pivot for a positive pivot, and 0 for a zero one."""
    return a / where(pivot > 0, pivot, np.inf)


def ldl(A: Matrix, eps: float | None = None) -> tuple[Matrix, Vector]:
    """Unit lower-triangular L and pivots d with A = L diag(d) Lᵀ, for semi-definite A.

    A pivot at round-off level is zero, and so is the column below it. The level is relative to
    the pivot's own diagonal entry, so the decision does not depend on units. `eps` is A's
    precision, if that is less than the arithmetic's.
    """
    n = len(A)
    L, d = identity(n).astype(number_type()), np.zeros(n, number_type())
    round_off = 4 * n * (eps or float(finfo().eps))
    for j in range(n):
        column = A[j:, j] - L[j:, :j] @ (d[:j] * L[j, :j]) if j else A[:, 0]
        d[j] = where(column[0] <= (round_off * abs(A[j, j]) if j else 0.0), 0.0, column[0])
        L[j + 1 :, j] = divide(column[1:], d[j])
    return L, d


def cholesky(A: Matrix) -> Matrix:
    """Lower-triangular L with A = L Lᵀ, for semi-definite A."""
    L, d = ldl(A)
    return np.asarray(L * sqrt(d))


def solve_lower(L: Matrix, B: Array) -> Array:
    """X with L X = B. Where L's diagonal is zero, so is that row of X."""
    X = B.astype(number_type())
    for i in range(len(L)):
        X[i] = divide(X[i] - L[i, :i] @ X[:i] if i else X[i], L[i, i])
    return X


def solve_spd(A: Matrix, B: Array) -> Array:
    """X with A X = B, for semi-definite A; by a generalised inverse if A is singular."""
    L, d = ldl(A)

    def solved(B: Array) -> Array:
        X = solve_lower(L, B)
        for i in range(len(A)):
            X[i] = divide(X[i], d[i])
        return solve_lower(L.T[::-1, ::-1], X[::-1])[::-1]

    return by_columns(solved, B) if B.ndim == 2 else solved(B)


def triangular(A: Matrix) -> Matrix:
    """Lower-triangular L with L Lᵀ = A Aᵀ, found without forming that product.

    This is QR by modified Gram-Schmidt on A's rows, whose triangular factor is as accurate as
    Householder's. A row that depends on those above it gets a zero column, as in `cholesky`.
    """
    L = np.zeros((len(A), len(A)), number_type())
    round_off = (2 * A.shape[1] * float(finfo().eps)) ** 2
    # The rows that are left, as columns and last first: each then keeps its vector lane.
    left = A[::-1].T.astype(number_type())
    for j in range(len(A)):
        row = left[:, -1]
        dots = product(row, left)
        square = where(dots[-1] <= round_off * (A[j] @ A[j]), 0.0, dots[-1])
        shares = by_columns(partial(divide, pivot=square), dots[:-1])
        L[j:, j] = np.append(1.0, shares[::-1]) * sqrt(square)
        left = by_columns(partial(_less, row), left[:, :-1], shares)
    return L


def _less(row: Vector, columns: Matrix, shares: Vector) -> Matrix:
    return np.asarray(columns - np.outer(row, shares))


def mahalanobis(residual: Vector, S: Matrix, eps: float | None = None) -> tuple[Number, Number]:
    """residualᵀ S⁻¹ residual, and its degrees of freedom: the rank of S."""
    L, d = ldl(S, eps)
    z = solve_lower(L, residual)
    square = sum(divide(z[i] * z[i], d[i]) for i in range(len(d)))
    return square, sum(where(pivot > 0, 1.0, 0.0) for pivot in d)


def log_normal(residual: Vector, S: Matrix) -> Number:
    """log N(residual; 0, S), over the components that the earlier ones do not determine."""
    square, rank = mahalanobis(residual, S)
    log_determinant = sum(log(where(pivot > 0, pivot, 1.0)) for pivot in ldl(S)[1])
    return -0.5 * (square + log_determinant + rank * np.log(2 * np.pi))


def principal(angle: Number) -> Number:
    """The same angle in [−π, π)."""
    return angle - 2 * np.pi * floor(angle / (2 * np.pi) + 0.5)


def wrapped(values: Array, angles: tuple[int, ...]) -> Array:
    """`values` with the given rows brought into [−π, π)."""
    if not angles:
        return values
    values = values.copy()
    for i in angles:
        values[i] = principal(values[i])
    return values


def deviations(P: Array) -> Array:
    """The σ of each state, for covariances on the last two axes. Round-off below zero is zero."""
    return np.sqrt(np.maximum(np.diagonal(P, axis1=-2, axis2=-1), 0.0))
