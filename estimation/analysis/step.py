"""One predict and update, opened up: its numbers, and which of Kalman's equations they satisfy."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler import Array, FailedError, map_rows
from ..density.forward import linearised
from ..filters.gaussian import Gaussian
from ..filters.iterated import Iterated
from ..linalg import Matrix, Vector, deviations, wrapped
from ..method import Belief, Family, Method
from ..model import Model, Motion, Row, Sensor
from .walk import Update, Walk

_WITHOUT_TANGENTS = ("ukf", "ckf", "ghkf", "urts", "enkf", "pf", "exact", "gaussian")
_AGREES = {"float64": 1e-7, "float32": 1e-4}


class Step(NamedTuple):
    """Beliefs have a mean `.x` and a covariance `.P`, and their particles or grid if any."""

    t: float
    last: Belief | None  # None for a smoother, whose record holds no filtered estimate
    prior: Belief
    posterior: Belief  # of a smoother: the smoothed estimate
    sensor: Sensor  # `.row.y` is the measurement, and `.h` the model that the method sees
    residual: Vector
    S: Matrix
    K: Matrix
    R: Matrix
    failure: str = ""
    point: Vector | None = None  # where the tangent of h was taken
    H: Matrix | None = None
    Phi: Matrix | None = None
    Q: Matrix | None = None  # the noise gathered over the gap
    iterates: Array | None = None  # a column for each pass, starting with the prior mean
    holds: frozenset[str] = frozenset()  # the `EQUATIONS` that these numbers satisfy


EQUATIONS = {
    "flow": "x⁻ = φ(x̄) + Φ (x − x̄), where x̄ is x unless the filter has a reference",
    "propagation": "P⁻ = Φ P Φᵀ + Q",
    "residual": "residual = y − h(point) − H (x⁻ − point)",
    "S": "S = H P⁻ Hᵀ + R",
    "K": "K = P⁻ Hᵀ S⁻¹",
    "mean": "x = x⁻ + K residual",
    "covariance": "P = P⁻ − K S Kᵀ",
    "joseph": "P = (I − K H) P⁻ (I − K H)ᵀ + K R Kᵀ",
}


def step(walk: Walk, row: int, y: Vector | None = None) -> Step:
    """The step at a row, counted from 0; with y, as if that had been its measurement."""
    method, model = walk.job.method, walk.job.model
    update, given = walk.update(row, y), walk.row(row)
    sensor = Sensor(model, given if y is None else given._replace(y=y))
    last = None if method.family is Family.SMOOTHER else walk.before(row)
    prior, posterior, (residual, S, K, *_), _, failure = update
    if failure or not np.isfinite(posterior.x).all():  # the truth may be what was lost
        return Step(float(given.t), last, prior, posterior, sensor, residual, S, K, S, failure)

    with np.errstate(all="ignore"):
        iterates = _iterates(walk, last, update, sensor) if "passes" in update.extras else None
        point = prior.x if model.anchor is None else model.anchor
        point = point if iterates is None else iterates[:, -2]
        point = point if walk.reference is None else walk.reference[row]
        R = sensor.R(prior.x if model.anchor is not None else point)
        found = Step(float(given.t), last, prior, posterior, sensor, residual, S, K, R)
        sides = {
            "mean": (_apart(posterior.x, prior.x, model), K @ residual, _size(prior)),
            "covariance": (posterior.P, prior.P - K @ S @ K.T, _scale(prior.P)),
        }
        if method.id not in _WITHOUT_TANGENTS:
            found = found._replace(point=point, H=sensor.H(point), iterates=iterates)
            sides |= _update_sides(found)
            if last is not None:
                about = last.x if walk.reference is None or not row else walk.reference[row - 1]
                x, Phi, Q = _transition(sensor.motion, about, last.P)
                found = found._replace(Phi=Phi, Q=Q)
                x = x + Phi @ _apart(last.x, about, model)
                sides["flow"] = _apart(prior.x, x, model), 0.0, _size(prior)
                sides["propagation"] = prior.P, Phi @ last.P @ Phi.T + Q, _scale(prior.P)
        allowed = _AGREES[walk.job.dtype]
        holds = {
            name for name, (a, b, size) in sides.items() if (abs(a - b) <= allowed * size).all()
        }
    if last is None:  # at the last row a smoother is its filter, but only there
        holds -= {"mean", "covariance", "joseph"}
    return found._replace(holds=frozenset(holds))


def _update_sides(found: Step) -> dict[str, tuple[Array, Any, Array]]:
    """Each equation's two sides, and the size against which their difference is judged."""
    sensor, point, H, S, K, R = found.sensor, found.point, found.H, found.S, found.K, found.R
    assert point is not None and H is not None
    x, P = found.prior.x, found.prior.P
    expected = sensor.h(point) + H @ _apart(x, point, sensor.model)
    A, sigma = np.eye(len(x)) - K @ H, deviations(S)
    return {
        "residual": (found.residual, sensor.residual(expected), sigma + 0.01 * abs(expected)),
        "S": (S, H @ P @ H.T + R, _scale(S)),
        "K": (K @ S, P @ H.T, np.outer(deviations(P), sigma)),
        "joseph": (found.posterior.P, A @ P @ A.T + K @ R @ K.T, _scale(found.posterior.P)),
    }


def _apart(a: Vector, b: Vector, model: Model) -> Vector:
    return wrapped(a - b, model.equations.state_angles)


def _size(belief: Belief) -> Vector:
    return deviations(belief.P) + 0.01 * abs(belief.x)


def _scale(P: Matrix) -> Matrix:
    return np.outer(deviations(P), deviations(P))


def _transition(motion: Motion, x: Vector, P: Matrix) -> tuple[Vector, Matrix, Matrix]:
    try:
        return linearised(x, P, motion, motion.row.since, motion.gap)[:3]
    except FailedError:  # the method has come by another path
        return x * np.nan, P * np.nan, P * np.nan


def _iterates(walk: Walk, last: Belief, update: Update, sensor: Sensor) -> Array:
    """The method's own update, stopped after one pass, two passes, and so on."""
    job, prior = walk.job, update.prior
    belief = Iterated(prior.x, prior.P, 0.0, Gaussian(last.x, last.P))
    passes = np.arange(1.0, update.extras["passes"] + 1)
    means = map_rows(_stopped, (job.method, job.options, belief, job.model, sensor.row), passes)
    return np.column_stack([prior.x, means.T])


def _stopped(given: tuple[Method, Any, Iterated, Model, Row], passes: Any) -> Vector:
    method, options, belief, model, row = given
    return method.update(belief, Sensor(model, row), options._replace(iterations=passes))[0].x
