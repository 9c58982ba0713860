"""Error ellipses. In two dimensions a kσ ellipse holds less than a kσ interval does in one."""

import numpy as np

from ..compiler import Array
from ..linalg import Matrix, Vector, cholesky, identity, transformed
from ..timeline import Timeline
from ..tracks import Track


def share_inside(radius: float) -> float:
    """The probability that a two-dimensional Gaussian falls within `radius` σ."""
    return float(1 - np.exp(-(radius**2) / 2))


def ellipse(x: Vector, P: Matrix, radius: float, points: int = 49) -> Array:
    """The outline, with a column for each point."""
    angle = np.linspace(0, 2 * np.pi, points)
    return x[:, None] + radius * cholesky(P) @ np.array([np.cos(angle), np.sin(angle)])


def marginal(track: Track, timeline: Timeline, row: int, names: list[str]) -> tuple[Vector, Matrix]:
    """The first run's mean and covariance of these states or, to first order, derived outputs."""
    model, x = track.filter.model, track.record.x[0, row]
    equations, at = model.equations, (timeline.t[row], timeline.inputs_of(model)[row])
    values, slopes = x, identity(len(x))
    if equations.outputs:
        with np.errstate(all="ignore"):
            values = np.append(x, model.evaluate(equations.derived, x, *at))
            slopes = np.vstack([slopes, model.evaluate(equations.derived.derivative, x, *at)])
    chosen = [(*equations.states, *equations.outputs).index(name) for name in names]
    return values[chosen], transformed(slopes[chosen], track.record.P[0, row])
