"""Bayes' rule for a density, Jazwinski (6.8)."""

from collections.abc import Callable

import numpy as np

from ..compiler import Array, Number, map_rows, require
from ..linalg import Matrix, Vector, log_normal, solve_spd
from ..method import Innovation
from ..model import Model, Row, Sensor
from .fit import DEPTH, SIGNIFICANT, Product, fit, tabulated
from .grid import Density, Grid, Values, moments, pulled

NEGLIGIBLE = 1e-7  # a probability that may be lost where the model is not defined
_DOUBTFUL = 1e-2  # the posterior's mean doubt at which it is no longer reported


def exact_measurement(model: Model) -> str | None:
    if not model.singular_R:
        return None
    return "R is singular, so the posterior has no width for a grid to resolve"


def _likelihood(given: tuple[Model, Row], x: Vector) -> Number:
    return Sensor(*given).log_likelihood(x)


def _expectation(given: tuple[Model, Row], x: Vector) -> tuple[Vector, Matrix, Number]:
    sensor = Sensor(*given)
    return sensor.h(x), sensor.R(x), sensor.log_likelihood(x)


def condition(
    prior: Density,
    grid: Grid,
    tails: Callable[[Array], Values],
    sensor: Sensor,
    tolerance: float,
    state: Callable[[Array], Array] = np.asarray,
) -> tuple[Density, Grid, Innovation]:
    """The posterior, from the prior and its grid.

    `tails` is the prior again, slower but right further out. `state` turns points into states.
    """
    given = (sensor.model, sensor.row)
    product = Product(len(grid.log), lambda points: map_rows(_likelihood, given, state(points).T))

    def weighed(points: Array) -> tuple[Array, Array]:
        return points, product.likelihood(points)

    residual, S, K = _innovation(state(grid.points), grid.weights, sensor)
    found = fit(pulled(prior.at, weighed, prior.outline), tolerance, product=product)
    # No likelihood exceeds that of a zero residual. That bounds how far out in the prior's tail
    # a better explanation of y could lie than the one found.
    best = log_normal(np.zeros(len(S)), sensor.R(state(found.moments[0][:, None])[:, 0]))
    deeper = (best - found.log_mass + SIGNIFICANT) / DEPTH[grid.log.ndim]
    if deeper > 1 or _doubt(found) > 100 * tolerance:
        centre = grid.moments[0][:, None]
        outline = centre + (prior.outline - centre) * np.sqrt(max(1.0, deeper))
        found = fit(pulled(tails, weighed, outline), tolerance, product=product)
    evidence, posterior = found.log_mass, found.normalised()
    require(
        _doubt(found) < _DOUBTFUL,
        "the measurements have led so far into the density's tail that the grid no longer knows it",
    )

    def normalised(points: Array) -> tuple[Array, Array]:
        return points, weighed(points)[1] - evidence

    density = tabulated(posterior)._replace(pullback=normalised)
    return density, posterior, Innovation(residual, S, K, evidence)


def _doubt(grid: Grid) -> float:
    return float(grid.weights @ grid.doubt.ravel())


def _innovation(x: Array, weights: Vector, sensor: Sensor) -> tuple[Vector, Matrix, Matrix]:
    """y less its exact mean, its exact covariance, and the best linear gain, for comparison."""
    h, R, likelihood = map_rows(_expectation, (sensor.model, sensor.row), x.T)
    defined = ~np.isnan(likelihood)
    require(
        weights[~defined].sum() < NEGLIGIBLE,
        "the measurement is undefined, or has no noise, for states that the density includes",
    )
    x, h, R, weights = x[:, defined], h[defined].T, R[defined], weights[defined]
    centre, n = h[:, weights.argmax()], len(x)
    mean, joint = moments(np.vstack([x, sensor.difference(h, centre[:, None])]), weights)
    S = joint[n:, n:] + np.einsum("p,pij", weights, R)
    return sensor.residual(centre + mean[n:]), S, solve_spd(S, joint[n:, :n]).T
