"""Three models for dynamax and FilterPy, each advanced by one RK4 step for each measurement."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import estimation


class Case(NamedTuple):
    """`f` and `h` take the array library, so that one text serves NumPy and JAX."""

    name: str
    experiment: estimation.Experiment
    f: Callable[[Any, Any], Any]
    h: Callable[[Any, Any], Any]

    def step(self, xp: Any, x: Any) -> Any:
        dt = self.experiment.schedule.dt
        a = self.f(xp, x)
        b = self.f(xp, x + dt / 2 * a)
        c = self.f(xp, x + dt / 2 * b)
        return x + dt / 6 * (a + 2 * b + 2 * c + self.f(xp, x + dt * c))


def _drag(xp: Any, x: Any) -> Any:
    return xp.array([x[1], 3.4e-3 * xp.exp(-x[0] / 22000) * x[1] ** 2 / (2 * x[2]) - 32.2, 0.0])


def _projectile(xp: Any, x: Any) -> Any:
    braking = 2e-4 * xp.sqrt(x[3:] @ x[3:])
    return xp.concatenate([x[3:], -braking * x[3:] - xp.array([0, 0, 9.81])])


def _radar(xp: Any, x: Any) -> Any:
    level = xp.sqrt(x[0] ** 2 + x[1] ** 2)
    return xp.array([xp.sqrt(x[:3] @ x[:3]), xp.arctan2(x[1], x[0]), xp.arctan2(x[2], level)])


PROJECTILE = {
    "time": "continuous",
    "states": ["x", "y", "z", "u", "v", "w"],
    "definitions": {"k": "2e-4*sqrt(u^2 + v^2 + w^2)"},
    "dynamics": ["u", "v", "w", "-k*u", "-k*v", "-k*w - 9.81"],
    "measurements": {
        "range": "sqrt(x^2 + y^2 + z^2)",
        "azimuth": "atan2(y, x)",
        "elevation": "atan2(z, hypot(x, y))",
    },
    "x0": [3000, 1000, 100, 150, 40, 200],
    "P0": [400, 400, 400, 25, 25, 25],
    "Q": [0, 0, 0, 0.1, 0.1, 0.1],
    "R": [25, 1e-5, 1e-5],
}
DRAG = Case(
    "falling-body-drag",
    estimation.create("falling-body-drag"),
    _drag,
    lambda xp, x: xp.sqrt(1e6 + (x[:1] - 100) ** 2),
)
CASES = [
    DRAG,
    Case(
        "pendulum",
        estimation.create("pendulum", schedule={"steps": 1000}),
        lambda xp, x: xp.array([x[1], -9.81 * xp.sin(x[0])]),
        lambda xp, x: xp.sin(x[:1]),
    ),
    Case(
        "a six-state projectile",
        estimation.create(model=PROJECTILE, schedule={"dt": 0.02, "steps": 1000}),
        _projectile,
        _radar,
    ),
]


def dynamax(case: Case, method: str, *, many: bool) -> Callable[[np.ndarray], Any]:
    """Jitted, in float64: y to the means and covariances, with the likelihood."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp
    from dynamax import nonlinear_gaussian_ssm as peer

    model = case.experiment.world
    # Its prior holds at the first measurement, and ours one step before.
    Phi = jax.jacfwd(lambda x: case.step(jnp, x))(model.x0)
    Q = model.Q * model.dt
    parameters = peer.ParamsNLGSSM(
        case.step(jnp, model.x0),
        Phi @ model.P0 @ Phi.T + Q,
        lambda x: case.step(jnp, x),
        Q,
        lambda x: case.h(jnp, x),
        model.R,
    )
    fields = ["filtered_means", "filtered_covariances"]

    def estimate(y: Any) -> Any:
        if method == "rts":
            done = peer.extended_kalman_smoother(parameters, y)
            return done.smoothed_means, done.smoothed_covariances, done.marginal_loglik
        if method == "ukf":
            hyper = peer.UKFHyperParams(1.0, 2.0, 0.0)
            done = peer.unscented_kalman_filter(parameters, y, hyper, output_fields=fields)
        else:
            done = peer.extended_kalman_filter(parameters, y, output_fields=fields)
        return done.filtered_means, done.filtered_covariances, done.marginal_loglik

    compiled = jax.jit(jax.vmap(estimate) if many else estimate)
    return lambda y: jax.block_until_ready(compiled(y))


def filterpy(method: str, y: np.ndarray, R: float = 100.0) -> tuple[np.ndarray, np.ndarray]:
    """FilterPy's EKF or UKF on the falling body with drag."""
    from filterpy import kalman

    model = DRAG.experiment.world
    if method == "ukf":
        points = kalman.MerweScaledSigmaPoints(3, 1.0, 2.0, 0.0)
        peer = kalman.UnscentedKalmanFilter(
            3, 1, model.dt, lambda x: DRAG.h(np, x), lambda x, dt: DRAG.step(np, x), points
        )
    else:
        peer = kalman.ExtendedKalmanFilter(3, 1)
        peer.predict_x = lambda u=0: setattr(peer, "x", DRAG.step(np, peer.x))
    peer.x, peer.P, peer.Q, peer.R = model.x0.copy(), model.P0.copy(), model.Q, np.array([[R]])
    means, covariances = [], []
    for row in y:
        if method == "ukf":
            peer.predict()
            peer.update(row)
        else:
            x = peer.x
            drag = _drag(np, x)[1] + 32.2
            F = model.dt * np.array(
                [[0, 1, 0], [-drag / 22000, 2 * drag / x[1], -drag / x[2]], [0, 0, 0]]
            )
            peer.F = np.eye(3) + F + F @ F / 2
            peer.predict()
            peer.update(
                row,
                lambda x: np.array([[(x[0] - 100) / DRAG.h(np, x)[0], 0, 0]]),
                lambda x: DRAG.h(np, x),
            )
        means.append(peer.x.copy())
        covariances.append(peer.P.copy())
    return np.array(means), np.array(covariances)
