"""Error ellipses. In two dimensions a kσ ellipse holds less than a kσ interval does in one."""

import numpy as np

from ..compiler import Array
from ..linalg import Matrix, Vector, cholesky


def share_inside(radius: float) -> float:
    """The probability that a two-dimensional Gaussian falls within `radius` σ."""
    return float(1 - np.exp(-(radius**2) / 2))


def ellipse(x: Vector, P: Matrix, radius: float, points: int = 49) -> Array:
    """The outline, with a column for each point."""
    angle = np.linspace(0, 2 * np.pi, points)
    return x[:, None] + radius * cholesky(P) @ np.array([np.cos(angle), np.sin(angle)])
