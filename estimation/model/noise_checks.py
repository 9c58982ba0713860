"""Whether the correlations that a model's sensors declare can all hold at once."""

import numpy as np

from ..errors import InputError
from ..linalg import Matrix, Vector
from .sensor import correlations

ROUND_OFF = 1e-10  # allowed in the symmetry and the eigenvalues of a correlation matrix


def check_correlation(correlation: Matrix, Q: Matrix, R: Matrix) -> None:
    """A zero variance counts as any other, so that raising it cannot make the model invalid."""
    joint = np.block([[correlations(Q), correlation], [correlation.T, correlations(R)]])
    if np.linalg.eigvalsh(joint)[0] < -ROUND_OFF:
        raise InputError(
            "sensors",
            "the correlations are too strong to hold together: the joint covariance of process "
            "and measurement noise is not positive semi-definite",
        )


def check_colour(times: Vector, R: Matrix, names: list[str]) -> None:
    """R − Ψ R Ψ must be a covariance for every gap. It is, if it is for the shortest."""
    coloured, correlation = times > 0, correlations(R)
    for i, j in np.argwhere((correlation != 0) & np.outer(coloured, ~coloured)):
        problem = f"R correlates the coloured noise of {names[i]} with the white of {names[j]}"
        raise InputError(f"sensors.{names[j]}.correlation_time", f"is needed, because {problem}")
    roots = np.sqrt(times[coloured])
    ratios = roots[:, None] / roots
    driving = correlation[np.ix_(coloured, coloured)] * (ratios + ratios.T) / 2
    if coloured.any() and not np.linalg.eigvalsh(driving.clip(-2, 2))[0] >= -ROUND_OFF:
        raise InputError(
            "sensors",
            "noises with such different correlation times cannot be as correlated as R says",
        )
