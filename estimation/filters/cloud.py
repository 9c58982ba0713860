"""What the ensemble and particle filters share: a cloud of points, one in each column."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import limits
from ..compiler import Array, Number, at_most, finite, map_rows, require, sqrt
from ..linalg import Matrix, Vector, cholesky, divide, solve_spd, symmetric, wrapped
from ..method import Innovation
from ..model import Model, Motion, Row, Sensor
from ..model.integrate import integrate, tolerance

# The bias that one part of a gap may have, as a share of the σ that it is judged against: that of
# the part's own noise, plus this share of the cloud's.
_BIAS, _OF_CLOUD = 0.002, 0.1
_TOO_STIFF = (
    "the points would need more integration steps than the limit: "
    "they are running away, or the gap is too long for the model's speed"
)
_TOO_NOISY = "the gap would need more parts than the limit: it is too long for noise so strong"


def generator(model: Model) -> np.random.Generator:
    if model.rng is None:
        raise ValueError("a method that draws samples must be declared with random=True")
    return model.rng


def drawn(model: Model, covariance: Matrix, count: int) -> Array:
    """Points from N(0, covariance)."""
    z = generator(model).standard_normal((len(covariance), count))
    return cholesky(covariance).dot(z)  # for a single state, several times as fast as @


def too_large(model: Model, count: float) -> str | None:
    most = limits.CLOUD_NUMBERS // max(len(model.x0), len(model.Q), len(model.R))
    return f"a model of this size may have {most:,} points at most" if count > most else None


def centred(points: Array, weights: Vector, angles: tuple[int, ...]) -> tuple[Vector, Array]:
    """The weighted mean, and each point's offset from it; the short way round for `angles`."""
    origin = points[:, weights.argmax()].copy()
    for i in angles:
        turn = points[i] - origin[i]
        origin[i] += np.arctan2(np.sin(turn) @ weights, np.cos(turn) @ weights)
    offsets = wrapped(points - origin[:, None], angles)
    shift = offsets @ weights
    return origin + shift, offsets - shift[:, None]


def linear_fit(
    sensor: Sensor, expected: Vector, dx: Array, dy: Array, weights: Number, R: Matrix
) -> Innovation:
    """The residual, S and K that the cloud's offsets in x and in h(x) give."""
    weighted = dy * weights
    S = symmetric(weighted @ dy.T) + R
    return Innovation(sensor.residual(expected), S, solve_spd(S, weighted @ dx.T).T)


def for_each(function: Callable[[Any, Any], Any], model: Model, row: Row, *items: Array) -> Any:
    """`function((model, row), item)`, compiled, with a row of results for each column of items."""
    # Compiled code is cached on all that is not a number, so the generator must stay out.
    results = map_rows(function, (model._replace(rng=None), row), tuple(a.T for a in items))
    require(results is not None, "the model cannot be evaluated at any of the points")
    return results


def moved(points: Array, P: Matrix, motion: Motion) -> Array:
    """Each point across the gap with noise of its own; not finite for one that ran away."""
    model, row = motion.model, motion.row
    if row.gap == 0:
        return points
    if not motion.continuous:
        return motion.f(points, row.since) + _step_noise(points, motion)
    if model.equations.linear_dynamics:
        origin = points[:, :1]
        x, Phi, Q = (part[0] for part in for_each(_linearised, model, row, origin, P[..., None]))
        return x[:, None] + Phi @ (points - origin) + drawn(model, Q, points.shape[1])
    steps = max(limits.CLOUD_STEPS, limits.POINT_STEPS * points.shape[1])
    with at_most(steps * motion.length, _TOO_STIFF):
        if not model.Q.any():
            return for_each(_flow, model, row, points).T
        return _diffused(points, P, motion)


def _step_noise(points: Array, motion: Motion) -> Array:
    model, row, G = motion.model, motion.row, motion.model.equations.G
    w = drawn(model, model.Q, points.shape[1])
    if not G:
        return w
    if not G.depends_on_state:
        return model.evaluate(G, points[:, 0], row.since, row.held) @ w
    return for_each(_gained, model, row, points, w).T


def _gained(given: tuple[Model, Row], item: tuple[Vector, Vector]) -> Vector:
    (model, row), (x, w) = given, item
    assert model.equations.G
    return model.evaluate(model.equations.G, x, row.since, row.held) @ w


def _linearised(given: tuple[Model, Row], item: tuple[Vector, Matrix]) -> tuple[Array, ...]:
    return Motion(*given).linearised(*item)[:3]


def _flow(given: tuple[Model, Row], item: tuple[Vector]) -> Vector:
    return Motion(*given).flow(*item)


def _diffused(points: Array, P: Matrix, motion: Motion) -> Array:
    """Noise on nonlinear dynamics. As in the simulator, the gap is crossed in parts, and each part
    adds the Gaussian noise gathered along the point's own path. Here the parts are kept so short
    that the dynamics are nearly linear across that noise.
    """
    model, rng = motion.model, generator(motion.model)
    tried = 0

    def attempt(old: Array, t: Number, h: Number) -> tuple[Array, Number]:
        nonlocal tried
        tried += 1
        require(tried <= limits.CLOUD_PARTS * motion.length, _TOO_NOISY)
        spread = P if old is points else np.diag(np.nanvar(old, axis=1))
        row, z = motion.row._replace(since=t, gap=h), rng.standard_normal(old.shape)
        spreads = np.broadcast_to(spread[..., None], (*P.shape, old.shape[1]))
        new, bias = for_each(_part, model, row, old, spreads, z)
        require(np.isfinite(new).all(axis=1).any(), "the prediction is not finite")
        # The verdict does not depend on z, so trying again favours no draw.
        share = np.minimum(np.nan_to_num(bias), 1.0).mean() / _BIAS
        # It grows as h^1.5, and `integrate` expects a square that grows as h^8.
        return new.T, tolerance() ** 2 * share ** (8 / 1.5)

    return integrate(attempt, points, motion.row.since, motion.gap, motion.landmarks)[0]


def _part(given: tuple[Model, Row], item: tuple[Vector, Matrix, Vector]) -> tuple[Vector, Number]:
    """One point's next state, and the relative size of what its tangent leaves out."""
    motion, (x, P, z) = Motion(*given), item
    h, end = motion.gap, motion.row.since + motion.gap
    require(finite(x), "the point is lost")
    x, _, Q, _ = motion.linearised(x, P)
    root, variances = cholesky(Q), abs(Q.diagonal()) + _OF_CLOUD**2 * P.diagonal()
    bend, swell = motion.tangent_errors(x, end, root.T)
    shares = zip(bend * (h / 2), swell * (h / 4), variances, strict=True)
    return x + root @ z, sum(divide(b, sqrt(v) + b) + divide(s, v + s) ** 2 for b, s, v in shares)
