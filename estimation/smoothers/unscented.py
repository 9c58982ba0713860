"""The fixed-interval smoother with lines fitted through sigma points in place of tangents."""

from ..compiler import finfo, require
from ..filters import unscented
from ..filters.unscented import Options, Regression
from ..linalg import cholesky
from ..method import Card, Family, Innovation, Method
from ..model import Motion, Sensor
from .fixed_interval import Linked, predict_with, report, smooth, start, update_with


def _factorable(fit: Regression) -> Regression:
    """A negative centre weight can leave noise with no square root, which must not be clipped."""
    root, slack = cholesky(fit.noise), float(finfo().eps) ** 0.5
    clipped = (root * root).sum(axis=1) - fit.noise.diagonal()
    for excess, variance in zip(clipped, fit.covariance.diagonal(), strict=True):
        require(
            (excess <= slack * abs(variance)) | (excess != excess),
            "the sigma points give a negative variance; raise beta or kappa",
        )
    return fit


def predict(belief: Linked, motion: Motion, options: Options) -> Linked:
    return predict_with(_factorable(unscented.through_motion(belief.x, belief.L, motion, options)))


def update(belief: Linked, sensor: Sensor, options: Options) -> tuple[Linked, Innovation]:
    fit = unscented.through_sensor(belief.x, belief.L, sensor, options)
    return update_with(belief, _factorable(fit), sensor)


METHODS = [
    Method(
        "urts",
        "Unscented smoother",
        "URTS",
        Family.SMOOTHER,
        Card(
            "Runs the UKF forward, then carries later measurements back with the covariance "
            "between each state and the next, which the sigma points also give.",
            (
                r"D_k = \textstyle\sum w_j(\chi_j - \hat x_k)(f(\chi_j) - \hat x^-_{k+1})^T,"
                r"\quad A_k = D_k(P^-_{k+1})^{-1}",
                r"\hat x_{k|N} = \hat x_k + A_k(\hat x_{k+1|N} - \hat x^-_{k+1})",
                r"P_{k|N} = P_k + A_k(P_{k+1|N} - P^-_{k+1})A_k^T",
            ),
            "Wherever the UKF does: its points are placed by the filter's belief, and are not "
            "moved when later data show that belief to be wrong.",
            "Särkkä",
        ),
        start,
        predict,
        update,
        Options,
        unscented.objection,
        report=report,
        run=smooth,
    )
]
