"""A density carried by a one-to-one map: p′(z) = p(x) / |det ∂z/∂x|, where x maps to z."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..compiler import Array, Number, finite, log, map_rows, require, where, while_loop
from ..linalg import Matrix, Vector, cholesky
from ..model import Model, Motion, Row
from ..model.integrate import Parts, integrate, relative_square, runge_kutta
from .bayes import NEGLIGIBLE
from .fit import support
from .grid import Density, Grid, pulled

_NEWTON_STEPS = 40
_PATH_STEPS = 2_000  # far fewer than one estimate may take, because a grid has so many paths
_RUNAWAY = 1e12  # a point that has moved this many σ is on its way to infinity


def drift(motion: Motion, x: Vector, t: Number) -> tuple[Vector, Number]:
    """f, less the ½ Σ (∂g/∂x) g that moving along each column g of the noise adds (Itô)."""
    f, divergence = motion.f(x, t), motion.F(x, t).trace()
    model, G = motion.model, motion.model.equations.G
    if not (G and G.depends_on_state):
        return f, divergence
    g, slope, bend = (
        model.evaluate(part, x, t, motion.row.held)
        for part in (G, G.derivative, G.derivative.derivative)
    )
    gQ, turned = g @ model.Q, slope.transpose(0, 2, 1)  # turned[i, j, a] is ∂Gᵢₐ/∂xⱼ
    correction = (turned * gQ).sum(axis=(1, 2))
    change = (bend.diagonal(0, 0, 2).sum(axis=-1) * gQ.T).sum()
    change += ((turned @ model.Q) * turned.transpose(1, 0, 2)).sum()
    return f - correction / 2, divergence - change / 2


def _along(
    velocity: Callable[[Vector, Number], tuple[Vector, Number]],
    x: Vector,
    span: Number,
    sigma: Vector,
    landmarks: Callable[[Number], Iterable[Number]] = lambda s: (),
) -> tuple[Vector, Number]:
    """Follow a velocity for a time of either sign: the end, and the log of the gain in volume."""
    sign = where(span < 0, -1.0, 1.0)

    def rate(y: Parts, s: Number) -> Parts:
        v, divergence = velocity(y[0], sign * s)
        return v * sign, np.array([divergence * sign])

    def attempt(carry: tuple[Parts, Number], s: Number, h: Number) -> tuple[Any, Number]:
        old, steps = carry
        require(steps < _PATH_STEPS, "runs away")
        new, error = runge_kutta(rate, old, s, h)
        scale = sigma + 1e-3 * abs(x)
        require(finite(*old) & (relative_square(old[0] - x, scale) < _RUNAWAY**2), "runs away")
        square = relative_square(error[0], scale + abs(old[0] - x)) + (error[1][0] / 10) ** 2
        return (new, steps + 1.0), square

    def ahead(s: Number) -> list[Number]:
        return [sign * time for time in landmarks(sign * s)]

    start: Parts = (x, np.zeros(1))
    (end, gain), _ = integrate(attempt, (start, 0.0), 0.0, abs(span), ahead)[0]
    return end, gain[0]


def _drifted(given: tuple[Model, Row, Number, Number, Vector], x: Vector) -> tuple[Vector, Number]:
    model, row, t, span, sigma = given
    motion = Motion(model, row)
    return _along(
        lambda y, s: drift(motion, y, t + s), x, span, sigma, lambda s: motion.landmarks(t + s)
    )


def _kicked(given: tuple[Model, Row, Number, Vector, Vector], item: Any) -> tuple[Vector, Number]:
    (model, row, t, column, sigma), (x, w) = given, item
    G = model.equations.G
    assert G

    def velocity(y: Vector, s: Number) -> tuple[Vector, Number]:
        g, slope = (model.evaluate(part, y, t, row.held) for part in (G, G.derivative))
        return g @ column, slope.diagonal(0, 0, 2).sum(axis=-1) @ column

    return _along(velocity, x, w, sigma)


def kicked(motion: Motion, t: float, column: Vector, sigma: Vector, x: Array, w: Vector) -> Any:
    """Each point moved along G(x) @ column for its own time w, and the log gain in volume."""
    end, gain = map_rows(_kicked, (motion.model, motion.row, t, column, sigma), (x.T, w))
    return end.T, gain


def noise_columns(model: Model) -> list[Vector]:
    return [column for column in cholesky(model.Q).T if column.any()]


def drifted(grid: Grid, motion: Motion, t: float, span: float) -> Density:
    """The density after the drift alone has acted from time t: Liouville's equation."""
    sigma = np.sqrt(grid.moments[1].diagonal())

    def move(t: float, span: float, x: Array) -> Any:
        return map_rows(_drifted, (motion.model, motion.row, t, span, sigma), x.T)

    return _carried(grid, lambda x: move(t, span, x)[0].T, lambda z: move(t + span, -span, z))


def determinant(A: Array) -> Number:
    return A[0, 0] if len(A) == 1 else A[0, 0] * A[1, 1] - A[0, 1] * A[1, 0]


def _solve(A: Matrix, b: Vector) -> Vector:
    adjugate = np.eye(1) if len(A) == 1 else np.array([[A[1, 1], -A[0, 1]], [-A[1, 0], A[0, 0]]])
    return adjugate @ b / determinant(A)


def _preimage(given: tuple[Model, Row, Vector, Vector], z: Vector) -> tuple[Vector, Number]:
    """Newton's method on f(x) = z, from the density's mean."""
    model, row, mean, sigma = given
    motion, t = Motion(model, row), row.since

    def improve(carry: tuple[Vector, Number, Number]) -> tuple[Vector, Number, Number]:
        x, _, count = carry
        require(count < _NEWTON_STEPS, "no state leads here")
        step = _solve(motion.F(x, t), z - motion.f(x, t))
        return x + step, relative_square(step, sigma + 1e-6 * abs(x)), count + 1.0

    x = while_loop(lambda carry: carry[1] > 1e-14, improve, (mean, 1.0, 0.0))[0]
    return x, -log(abs(determinant(motion.F(x, t))))


def mapped(grid: Grid, motion: Motion) -> Density:
    """The density of f(x), for discrete dynamics that do not fold it."""
    mean, P = grid.moments
    given = (motion.model, motion.row, mean, np.sqrt(P.diagonal()))
    return _carried(
        grid, lambda x: motion.f(x, motion.row.since), lambda z: map_rows(_preimage, given, z.T)
    )


def folds(grid: Grid, motion: Motion) -> bool:
    """Whether f flattens the density, or lays one part of it over another."""
    stretch = determinant(motion.F(grid.points, motion.row.since))
    return bool(max(grid.weights @ (stretch > 0), grid.weights @ (stretch < 0)) < 1 - 1e-12)


def _carried(
    grid: Grid, forward: Callable[[Array], Array], back: Callable[[Array], Any]
) -> Density:
    def pullback(points: Array) -> tuple[Array, Array]:
        x, gain = back(points)
        return x.T, gain

    live = support(grid.points, grid.log.ravel(), grid.weights)
    points, weights = grid.points[:, live], grid.weights[live]
    images = forward(points)
    kept = surviving(images, weights)
    images, weights = images[:, kept], weights[kept]
    return pulled(grid.at, pullback, images[:, support(images, np.log(weights), weights)])


def surviving(images: Array, weights: Vector) -> Array:
    kept = np.asarray(np.isfinite(images).all(axis=0))
    require(
        weights[~kept].sum() < NEGLIGIBLE,
        "part of the density runs away, or goes where the dynamics are undefined or too stiff",
    )
    return kept
