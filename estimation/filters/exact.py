"""The exact filter: the whole conditional density, on a grid that follows it."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ..compiler import Number, require
from ..density.bayes import condition, exact_measurement
from ..density.fit import fit, normal
from ..density.forward import at_rest, linearised, noise_varies, predicted
from ..density.grid import Density, Grid, circular_moments
from ..density.past import Past
from ..linalg import Matrix, Vector, cholesky
from ..method import Card, Extra, Family, Innovation, Method
from ..model import Model, Motion, Sensor
from ..options import Option
from . import gaussian

_FIRST_INSTANT = 1e-3  # of a gap: so short that noise spreads a point into a Gaussian


class Options(NamedTuple):
    tolerance: Annotated[
        float,
        Option(
            "Share of the probability that a step may misplace; ten times this with two states",
            1e-9,
            1e-4,
            log=True,
        ),
    ] = 1e-6


@dataclass(frozen=True, eq=False)
class Shape:
    """Not a tuple, so that the runner carries it whole, whatever the grid's size."""

    density: Density
    grid: Grid
    past: Past


class Conditional(NamedTuple):
    x: Vector
    P: Matrix
    shape: Shape | None = None  # None while the density is still N(x, P)


def _tolerance(belief: Conditional, options: Options) -> float:
    return options.tolerance * 10.0 ** (len(belief.x) - 1)


def shape_of(belief: Conditional, options: Options) -> Shape:
    if belief.shape:
        return belief.shape
    L = cholesky(belief.P)
    require(L.diagonal().all(), "the density lies on a line, which a grid cannot hold")
    density = normal(belief.x, L)
    return Shape(density, fit(density, _tolerance(belief, options)), Past(density.at))


def _summarised(density: Density, grid: Grid, before: Shape, model: Model) -> Conditional:
    angles = model.equations.state_angles
    x, P = circular_moments(grid.points, grid.weights, angles) if angles else grid.moments
    return Conditional(x, P, Shape(density, grid, before.past.then(density, grid)))


def start(model: Model, options: Options) -> Conditional:
    return Conditional(model.x0, model.P0)


def predict(belief: Conditional, motion: Motion, options: Options) -> Conditional:
    model, row = motion.model, motion.row
    if not motion.gap > 0:
        return belief
    if not belief.shape and not belief.P.any():
        gradual = motion.continuous and model.Q.any() and not model.equations.linear_dynamics
        h = motion.gap * (_FIRST_INSTANT if gradual else 1.0)
        x, _, Q, _ = linearised(belief.x, belief.P, motion, row.since, h)
        belief = Conditional(x, Q)
        rest = Motion(model, row._replace(since=row.since + h, gap=motion.gap - h))
        if gradual and not Q.any():
            x, _, Q, _ = linearised(x, Q, rest, rest.row.since, rest.gap)
            require(not Q.any(), "the noise starts inside a gap, while the density is one point")
            return Conditional(x, Q)
        return predict(belief, rest, options)
    shape = shape_of(belief, options)
    if at_rest(shape.grid, motion):
        return belief._replace(shape=shape)
    return _summarised(*predicted(shape.grid, motion, _tolerance(belief, options)), shape, model)


def update(belief: Conditional, sensor: Sensor, options: Options) -> tuple[Conditional, Innovation]:
    if not sensor.count or not belief.P.any():
        # Nothing was measured, or nothing is left to learn.
        return belief, gaussian.update(gaussian.Gaussian(belief.x, belief.P), sensor, None)[1]
    prior = shape_of(belief, options)
    density, grid, innovation = condition(
        prior.density, prior.grid, prior.past.at, sensor, _tolerance(belief, options)
    )
    return _summarised(density, grid, prior, sensor.model), innovation


def report(belief: Conditional) -> dict[str, Number]:
    return {"points": float(belief.shape.grid.log.size if belief.shape else 0)}


def objection(model: Model, options: Options) -> str | None:
    n = len(model.x0)
    if n > 2:
        return f"a grid is practical for one or two states, and this model has {n}"
    if model.P0.any() and not cholesky(model.P0).diagonal().all():
        return "P0 confines the density to a line, which a grid cannot hold"
    if any(part is not None and part.any() for part in (model.correlation, model.correlation_time)):
        return "it is exact only for noises that are white and independent of each other"
    if model.equations.state_cuts:
        return "the dynamics cut an angle in two; leave the wrapping to `angles`"
    if model.equations.continuous and model.equations.jumping_dynamics:
        return "its forward equation needs dynamics without jumps; min, max and abs are allowed"
    if n > 1 and model.equations.continuous and noise_varies(model):
        return "in continuous time, noise that depends on the state is solved for one state only"
    return exact_measurement(model)


METHODS = [
    Method(
        "exact",
        "Exact filter",
        "Exact",
        Family.DENSITY,
        Card(
            "Carries the whole conditional density, whatever its shape, on a grid that moves and "
            "refines to follow it. Its mean is the best estimate there is, so it is the yardstick "
            "for the other filters. K is shown for comparison only: the update uses no gain.",
            (
                r"\frac{\partial p}{\partial t} = -\sum_i \frac{\partial (p f_i)}{\partial x_i}"
                r" + \frac12 \sum_{i,j}"
                r" \frac{\partial^2 [\,p\,(GQG^T)_{ij}]}{\partial x_i \partial x_j}",
                r"\text{or, in discrete time,}\quad"
                r" p^-(x') = \int N(x';\, f(x),\, GQG^T)\, p(x)\, dx",
                r"p(x) = \frac{p(y \mid x)\, p^-(x)}{\int p(y \mid \xi)\, p^-(\xi)\, d\xi}",
            ),
            "Beyond two states, for cost. It stops, and says so, when the density has detail too "
            "fine for its grid or the data lead far into a tail that it has dropped. A spike in f "
            "or h that falls wholly between two nodes goes unseen, and at a jump "
            "the error can reach about 1% of σ.",
            "Jazwinski, Theorem 6.1 and §9.8",
        ),
        start,
        predict,
        update,
        Options,
        objection,
        report=report,
        extras={"points": Extra("Grid points")},
        traced=False,
    )
]
