"""Filters whose gain comes from one matrix, chosen before the run: given, steady or robust."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler import FailedError
from ..errors import InputError
from ..linalg import Matrix, identity, transformed
from ..method import Card, Family, Innovation, Method
from ..model import Model, Row, Sensor
from ..model.spec import check_covariance, matrix
from ..options import Option
from .gaussian import gain
from .suboptimal import Designed, predict, update_with_gain

# A mode that no noise drives lies on the unit circle, and round-off moves it by about this much.
_MARGIN = 1e-7
_UNSETTLED = "the gain has no steady state, since some state is never seen or no noise drives it"


class FixedOptions(NamedTuple):
    P: Annotated[
        tuple[float, ...],
        Option("The fixed P: its diagonal, or all of it row by row; by default the steady one"),
    ] = ()


class RobustOptions(NamedTuple):
    rho: Annotated[float, Option("Weight of the nominal error; 1 gives Kalman's gain", 0.01, 1)] = (
        0.5
    )
    sigma_Q: Annotated[float, Option("Relative uncertainty of Q", 0, 10)] = 1.0
    sigma_R: Annotated[float, Option("Relative uncertainty of R", 0, 10)] = 1.0


class NoDesignError(Exception):
    """Says why this model and these options give no fixed P."""


class System(NamedTuple):
    """One step of dt, with every measurement present."""

    Phi: Matrix
    Q: Matrix
    H: Matrix
    R: Matrix


def nominal(model: Model) -> System:
    """The model's tangent at the prior mean."""
    equations, x = model.equations, model.x0
    parts = (equations.f.derivative, equations.h.derivative, equations.G, equations.noise)
    used = {symbol.name for part in parts if part for symbol in part.uses}
    if not used.isdisjoint(["t", *equations.text.inputs]):
        raise NoDesignError("the model changes with time, so the gain has no steady state")
    u = np.zeros(len(equations.text.inputs))
    row = Row(np.float64(0), model.dt, np.float64(model.dt), u, u, np.zeros(len(model.R)))
    sensor = Sensor(model._replace(anchor=x), row)
    try:
        _, Phi, Q, _ = sensor.motion.linearised(x, model.P0)
    except FailedError as failure:
        raise NoDesignError(f"at the prior mean, {failure}") from None
    return System(Phi, Q, sensor.H(x), sensor.R(x))


def steady(system: System) -> Matrix:
    """The predicted P to which the Kalman filter settles."""
    from scipy.linalg import solve_discrete_are

    Phi, Q, H, R = system
    # The solver balances the states against each other, but needs H and R to be of order one.
    sigma = np.sqrt((transformed(H, Q) + R).diagonal())
    sigma = np.where(sigma > 0, sigma, 1.0)
    H, R = H / sigma[:, None], R / np.outer(sigma, sigma)
    size = abs(H).max() or 1.0
    try:
        P: Matrix = solve_discrete_are(Phi.T, H.T / size, Q * size**2, R) / size**2
        modes = np.linalg.eigvals(Phi - Phi @ gain(P, H, R)[1] @ H)
    except ValueError:
        raise NoDesignError(_UNSETTLED) from None
    if abs(modes).max() > 1 - _MARGIN:
        raise NoDesignError(_UNSETTLED)
    return P


def fixed_design(model: Model, options: FixedOptions) -> Matrix:
    given, states = np.asarray(options.P), list(model.equations.states)
    n = len(states)
    if not given.size:
        return steady(nominal(model))
    if given.size not in (n, n * n):
        raise NoDesignError(f"the option P needs {n} variances or all {n} × {n} entries")
    entries = (given if given.size == n else given.reshape(n, n)).tolist()
    try:
        check_covariance("P", entries, states)
    except InputError as error:
        raise NoDesignError(f"the option {error}") from None
    return matrix(entries)


def robust_design(model: Model, options: RobustOptions) -> Matrix:
    """The cost's gradient is a ∇tr X₁ + b ∇tr X₂, which vanishes at Kalman's gain for (aQ, bR).

    So the search is for one number, log(a/b). Raising it lowers X₁ and raises X₂, which lowers the
    a/b that the cost asks for: there is one root, between 0 and what is asked for at 0.
    """
    from scipy.linalg import solve_discrete_lyapunov
    from scipy.optimize import brentq

    system = Phi, Q, H, R = nominal(model)
    rho, *sigmas = options

    @cache
    def design(log_ratio: float) -> Matrix:
        return steady(system._replace(Q=Q * np.exp(log_ratio)))

    def excess(log_ratio: float) -> float:
        K = gain(design(log_ratio), H, R)[1]
        A = identity(len(Q)) - K @ H
        # tr X = tr(W N) for X = A Φ X (A Φ)ᵀ + N, so one W serves both sources of noise.
        W = solve_discrete_lyapunov((A @ Phi).T, identity(len(Q)), "bilinear")
        traces = np.array([(W * transformed(A, Q)).sum(), (W * transformed(K, R)).sum()])
        a, b = rho + 2 * (1 - rho) * np.square(sigmas) * traces
        return float(np.log(a / b) - log_ratio)

    asked = excess(0.0)
    return design(brentq(excess, 0.0, asked) if asked * excess(asked) < 0 else asked)


Design = Callable[[Model, Any], Matrix]


def start(design: Design, model: Model, options: Any) -> Designed:
    return Designed(model.x0, model.P0, design(model, options))


def update(belief: Designed, sensor: Sensor, options: Any) -> tuple[Designed, Innovation]:
    """Jazwinski (8.94). With this row's H and R, the gain suits the components that are there."""
    return update_with_gain(belief, sensor, lambda H, R: gain(belief.design, H, R)[1])


def objection(design: Design, model: Model, options: Any) -> str | None:
    try:
        with np.errstate(all="ignore"):
            design(model, options)
    except NoDesignError as error:
        return str(error)
    return None


METHODS = [
    Method(
        "fixed-gain",
        "Fixed-gain filter",
        "Fixed gain",
        Family.LINEAR,
        Card(
            "Computes every gain from one fixed matrix: the Kalman filter's steady predicted P for "
            "steps of dt, or one of your own, which needs no steady state. A nonlinear model's "
            "steady state is that of its tangent at the prior mean. The σ shown is the true one "
            "under that gain.",
            (
                r"\bar P = \Phi\,[\bar P - \bar PH^T(H\bar PH^T + R)^{-1}H\bar P]\,\Phi^T + Q_d",
                r"K = \bar PH^T(H\bar PH^T + R)^{-1}",
                r"P = (I - KH)P^-(I - KH)^T + KRK^T",
            ),
            "It is slow to remove a large initial error and to recover from an outage. A fixed P "
            "of your own can make it unstable.",
            "Jazwinski, (8.94) to (8.96)",
        ),
        partial(start, fixed_design),
        predict,
        update,
        FixedOptions,
        partial(objection, fixed_design),
    ),
    Method(
        "robust",
        "Filter robust to uncertain Q and R",
        "Robust",
        Family.SPECIAL,
        Card(
            "A fixed gain that gives up a little accuracy at the stated Q and R, so that the error "
            "changes less when their sizes are wrong. It turns out to be the steady Kalman gain "
            "for another ratio of Q to R. The σ shown is the true one at the stated Q and R.",
            (
                r"A = I - KH,\quad X_1 = A(\Phi X_1\Phi^T + Q_d)A^T,"
                r"\quad X_2 = A\Phi X_2\Phi^TA^T + KRK^T",
                r"\min_K\ \rho\,(\operatorname{tr}X_1 + \operatorname{tr}X_2) + (1 - \rho)"
                r"\,[\sigma_Q^2(\operatorname{tr}X_1)^2 + \sigma_R^2(\operatorname{tr}X_2)^2]",
            ),
            "When the noise that it guards against turns out smaller than stated. The cost adds "
            "variances to their squares, so the gain depends on the states' units.",
            "Simon, chapter 10",
        ),
        partial(start, robust_design),
        predict,
        update,
        RobustOptions,
        partial(objection, robust_design),
    ),
]
