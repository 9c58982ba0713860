"""The Gaussian filter: Bayes' rule without approximation, on a prior taken to be Gaussian."""

from typing import Annotated, NamedTuple

import numpy as np

from .. import limits
from ..compiler import Array, map_rows
from ..density.bayes import condition, exact_measurement
from ..density.fit import fit, normal
from ..density.grid import circular_moments
from ..linalg import Matrix, Vector, cholesky, gram, identity, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Motion, Row, Sensor
from ..options import Option
from . import gaussian, unscented
from .gaussian import Gaussian


class Options(NamedTuple):
    tolerance: Annotated[
        float, Option("Share of the probability that the grid may misplace", 1e-9, 1e-3, log=True)
    ] = 1e-4


def _measured(model: Model) -> list[int]:
    """The states that the likelihood depends on."""
    equations = model.equations
    used = equations.h.uses | equations.noise.uses
    return [i for i, state in enumerate(equations.scope.states) if state in used]


def _split(P: Matrix, measured: list[int]) -> tuple[Matrix, Matrix]:
    """A and B with P = A Aᵀ + B Bᵀ, where B moves none of the measured states."""
    order = measured + [i for i in range(len(P)) if i not in measured]
    L = cholesky(P[np.ix_(order, order)])[np.argsort(order)]
    A, B = np.hsplit(L, [len(measured)])
    return A[:, A.any(axis=0)], B


def _predict(given: tuple[Model, Row], belief: Gaussian) -> Gaussian:
    return unscented.predict(belief, Motion(*given), unscented.Options())


def predict(belief: Gaussian, motion: Motion, options: Options) -> Gaussian:
    x, P = map_rows(_predict, (motion.model, motion.row), Gaussian(belief.x[None], belief.P[None]))
    return Gaussian(x[0], P[0])


def update(belief: Gaussian, sensor: Sensor, options: Options) -> tuple[Gaussian, Innovation]:
    """With x = x̂ + A ξ + B η, the measurement tells of ξ alone: Jazwinski (6.26) over that."""
    measured = _measured(sensor.model)
    A, B = _split(belief.P, measured)
    if not sensor.count or not A.size or _closed_form(sensor.model):
        return gaussian.update(belief, sensor, None)

    def state(xi: Array) -> Array:
        return belief.x[:, None] + A @ xi

    mean: Vector = np.zeros(A.shape[1])
    prior = normal(mean, identity(len(mean)))
    _, grid, innovation = condition(
        prior, fit(prior, options.tolerance), prior.at, sensor, options.tolerance, state
    )
    if angles := tuple(i for i in sensor.model.equations.state_angles if i in measured):
        # Under a wide prior the posterior has a peak in each turn, and they are all one heading.
        x, P = circular_moments(state(grid.points), grid.weights, angles)
        return Gaussian(x, P + gram(B)), innovation
    mean, covariance = grid.moments
    P = transformed(A, covariance) + gram(B)
    return Gaussian(belief.x + A @ mean, P), innovation


def _closed_form(model: Model) -> bool:
    """For a linear measurement that does not wrap, the integrals give the Kalman update."""
    return model.equations.linear_measurements and not model.equations.measurement_angles


def objection(model: Model, options: Options) -> str | None:
    if _closed_form(model):
        return None
    if (count := len(_measured(model))) > limits.INTEGRATED_STATES:
        most = limits.INTEGRATED_STATES
        return f"its integrals cover {most} states, and the measurements involve {count}"
    return exact_measurement(model)


METHODS = [
    Method(
        "gaussian",
        "Gaussian filter",
        "Gaussian",
        Family.DENSITY,
        Card(
            "Takes the prior to be Gaussian, finds the posterior's mean and covariance by "
            "integrating Bayes' rule, and forgets the rest of its shape. The integrals run over "
            "the states that h involves, three at most; the others follow by regression. The book "
            "uses it on static problems only: the prediction here is the unscented one.",
            (
                r"p(x) \propto p(y \mid x)\, N(x;\, \hat x^-, P^-)",
                r"\hat x = \int x\, p(x)\, dx,\quad"
                r" P = \int (x - \hat x)(x - \hat x)^T p(x)\, dx",
            ),
            "When the posterior is skewed or has several peaks, since the next step starts from "
            "one Gaussian. It stops, and says so, if its grid cannot resolve the posterior.",
            "Jazwinski, §9.8",
        ),
        gaussian.start,
        predict,
        update,
        Options,
        objection,
        traced=False,
    )
]
