"""The Kalman filter on factors of P, which span half as many orders of magnitude as P does."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler import Number, finfo, number_type, where
from ..linalg import (
    Matrix,
    Vector,
    cholesky,
    divide,
    gram,
    identity,
    ldl,
    log_normal,
    mahalanobis,
    solve_lower,
    symmetric,
    triangular,
)
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Sensor


class Root(NamedTuple):
    x: Vector
    L: Matrix

    @property
    def P(self) -> Matrix:
        return gram(self.L)


class UD(NamedTuple):
    x: Vector
    U: Matrix  # unit upper-triangular
    d: Vector

    @property
    def P(self) -> Matrix:
        return symmetric(self.U * self.d @ self.U.T)


def _resolved(rows: Matrix, d: Vector, scales: Vector) -> Matrix:
    """`rows`, with zeros for each whose variance Σ row² d is round-off beside its scale.

    This is the rule for a zero pivot. Without it, an exact measurement of what is already known
    exactly would take that round-off for information about the other states.
    """
    level = (2 * len(d) * float(finfo().eps)) ** 2
    pairs = zip(rows, scales, strict=True)
    return np.array([where(row * row @ d <= level * scale, 0 * row, row) for row, scale in pairs])


def _judged(residuals: Vector, variances: Vector) -> tuple[Number, tuple[Number, Number]]:
    """The log-likelihood of independent residuals, and their NIS with its degrees of freedom.

    These stay accurate where S, once formed, has lost its rank.
    """
    S = np.diag(variances)
    return log_normal(residuals, S), mahalanobis(residuals, S)


def start_root(model: Model, options: Any) -> Root:
    return Root(model.x0, cholesky(model.P0))


def predict_root(belief: Root, motion: Motion, options: Any) -> Root:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    return Root(x, triangular(np.hstack([Phi @ belief.L, cholesky(Q)])))


def update_root(belief: Root, sensor: Sensor, options: Any) -> tuple[Root, Innovation]:
    x = belief.x
    return square_root(belief, sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x)))


def square_root(belief: Root, H: Matrix, R: Matrix, residual: Vector) -> tuple[Root, Innovation]:
    """Factor the joint covariance of the measurement and the state."""
    (x, L), variances = belief, belief.P.diagonal()
    (m, n), ones = H.shape, np.ones(len(x))
    HL = _resolved(H @ L, ones, H * H @ variances)
    joint = triangular(np.block([[cholesky(R), HL], [np.zeros((n, m)), L]]))
    root_S, cross, L = joint[:m, :m], joint[m:, :m], _resolved(joint[m:, m:], ones, variances)
    whitened, sigma = solve_lower(root_S, residual), root_S.diagonal()
    K = cross @ solve_lower(root_S, identity(m))
    judged = _judged(whitened * sigma, sigma * sigma)
    innovation = Innovation(residual, gram(root_S), K, *judged)
    return Root(x + cross @ whitened, L), innovation


def udu(P: Matrix) -> tuple[Matrix, Vector]:
    """U and d with P = U diag(d) Uᵀ: `ldl`, from the last state to the first."""
    L, d = ldl(P[::-1, ::-1])
    return L[::-1, ::-1], d[::-1]


def thornton(W: Matrix, weights: Vector) -> tuple[Matrix, Vector]:
    """U and d for W diag(weights) Wᵀ, by weighted Gram-Schmidt from the last row up."""
    rows, scales = W.astype(number_type()), W * W @ weights
    U, d = identity(len(W)).astype(number_type()), np.zeros(len(W), number_type())
    for j in reversed(range(len(W))):
        (row,) = _resolved(rows[j : j + 1], weights, scales[j : j + 1])
        d[j] = row @ (row * weights)
        U[:j, j] = divide(rows[:j] @ (row * weights), d[j])
        rows[:j] -= np.outer(U[:j, j], row)
    return U, d


def bierman(U: Matrix, d: Vector, h: Vector, r: Number) -> tuple[Matrix, Vector, Vector, Number]:
    """For one scalar measurement: the new U and d, the gain, and the residual's variance."""
    variances = U * U @ d
    (f,) = _resolved((h @ U)[None], d, (h * h @ variances[:, None]))
    U, d, v = U.astype(number_type()), d.astype(number_type()), d * f
    cross, variance = np.zeros(len(d)), r  # P hᵀ and h P hᵀ + r, over the columns so far
    for j in range(len(d)):
        before, variance = variance, variance + f[j] * v[j]
        d[j] = d[j] * where(variance > 0, divide(before, variance), 1.0)
        U[:, j], cross = U[:, j] - cross * divide(f[j], before), cross + U[:, j] * v[j]
    U = identity(len(d)) + np.triu(_resolved(U, d, variances), 1)
    return U, d, divide(cross, variance), variance


def start_ud(model: Model, options: Any) -> UD:
    return UD(model.x0, *udu(model.P0))


def predict_ud(belief: UD, motion: Motion, options: Any) -> UD:
    x, Phi, Q, _ = motion.linearised(belief.x, belief.P)
    G, q = udu(Q)
    return UD(x, *thornton(np.hstack([Phi @ belief.U, G]), np.concatenate([belief.d, q])))


def update_ud(belief: UD, sensor: Sensor, options: Any) -> tuple[UD, Innovation]:
    """One component at a time. With R = L D Lᵀ, those of L⁻¹y have independent noise."""
    x, U, d = belief
    H, R, residual = sensor.H(x), sensor.R(x), sensor.residual(sensor.h(x))
    L, noise = ldl(R)
    K, shift, left, variances = np.zeros(H.T.shape), np.zeros(len(x)), [], []
    for h, picks, r in zip(solve_lower(L, H), solve_lower(L, identity(len(R))), noise, strict=True):
        U, d, k, variance = bierman(U, d, h, r)
        new = picks - h @ K  # takes from the residual what the earlier components leave open
        K = K + np.outer(k, new)
        # K's entries may be huge and cancel, so x moves by each component in turn.
        left.append(picks @ residual - h @ shift)
        shift = shift + k * left[-1]
        variances.append(variance)
    judged = _judged(np.array(left), np.array(variances))
    HU = H @ belief.U
    innovation = Innovation(residual, symmetric(HU * belief.d @ HU.T) + R, K, *judged)
    return UD(x + shift, U, d), innovation


_FAILS = (
    "It guards against round-off alone, and a wrong model misleads it like any Kalman filter. "
    "It too loses accuracy once the σ of two directions differ by nearly all the digits there are."
)

METHODS = [
    Method(
        "sqrt",
        "Square-root filter",
        "Square root",
        Family.LINEAR,
        Card(
            "The Kalman filter for a triangular L with P = LLᵀ, moved by rotations Θ. P cannot go "
            "negative, and keeps about twice the digits. On a nonlinear model it is the EKF.",
            (
                r"\begin{bmatrix}\Phi L & Q_d^{1/2}\end{bmatrix}\Theta"
                r" = \begin{bmatrix}L^- & 0\end{bmatrix}",
                r"\begin{bmatrix}R^{1/2} & HL^-\\ 0 & L^-\end{bmatrix}\Theta"
                r" = \begin{bmatrix}S^{1/2} & 0\\ KS^{1/2} & L\end{bmatrix}",
            ),
            _FAILS,
            "Jazwinski, §8.13",
        ),
        start_root,
        predict_root,
        update_root,
    ),
    Method(
        "ud",
        "UD filter (Bierman and Thornton)",
        "UD",
        Family.LINEAR,
        Card(
            "The Kalman filter for P = UDUᵀ, with U unit triangular and D diagonal. It is as safe "
            "as the square-root filter and takes no square roots. On a nonlinear model it is the "
            "EKF.",
            (
                r"U^-D^-(U^-)^T = \begin{bmatrix}\Phi U & I\end{bmatrix}"
                r"\operatorname{diag}(D, Q_d)\begin{bmatrix}\Phi U & I\end{bmatrix}^T",
                r"f = hU^-,\quad \alpha_0 = r,\quad \alpha_j = \alpha_{j-1} + d_j^-f_j^2",
                r"d_j = d_j^-\,\alpha_{j-1}/\alpha_j",
            ),
            _FAILS,
            "A form of the factoring in Jazwinski, §8.13",
        ),
        start_ud,
        predict_ud,
        update_ud,
    ),
]
