"""The fixed-gain filter and the robust one."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import minimize

from tests.support import linear, small
from tests.support.errors import error_covariances

F, G, H = np.array([[1, 0.1], [0, 1]]), np.array([0.005, 0.1]), np.array([[1.0, 0]])
SIMON = {"states": ["x", "v"], "dynamics": ["x + 0.1*v", "v"], "Q": 0.04 * np.outer(G, G)}
SIMON |= {"R": [100]}


def first_gain(method, model, **options):
    return small.track(method, [1], options=options, **model).record.details.K[0, 0, :, 0]


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("method", "options"), [("fixed-gain", {}), ("robust", {"rho": 1})])
def test_in_steady_state_it_is_the_kalman_filter(method, options, time):
    y = np.random.default_rng(0).normal(size=(300, 2))
    problem = linear.problem(time).but(t=np.arange(1.0, 301), u=np.ones(300), y=y)
    ours, kalman = linear.record(problem, method, **options), linear.record(problem, "kf")
    np.testing.assert_allclose(ours.details.K[0, 0], kalman.details.K[0, -1], rtol=1e-8)
    np.testing.assert_allclose(ours.x[0, -1], kalman.x[0, -1], rtol=1e-8)
    np.testing.assert_allclose(ours.P[0, -1], kalman.P[0, -1], rtol=1e-8)


@pytest.mark.parametrize(("method", "options"), [("fixed-gain", {"P": [1, 2, 3]}), ("robust", {})])
def test_P_is_the_covariance_of_the_error(method, options):
    problem = linear.problem()
    record = linear.record(problem, method, traced=False, **options)
    linear.assert_moments(record, record.x[0], error_covariances(problem, method, **options))


def test_a_given_P_sets_the_gain():
    np.testing.assert_allclose(first_gain("fixed-gain", SIMON, P=[100, 25, 25, 9]), [0.5, 0.125])


def test_an_exact_measurement_has_a_steady_gain_of_one():
    np.testing.assert_allclose(first_gain("fixed-gain", {"R": [0]}), [1])


@pytest.mark.parametrize("scale", [1e-24, 1e24])
def test_the_steady_gain_depends_on_the_ratio_of_Q_to_R_alone(scale):
    scaled = SIMON | {"Q": scale * SIMON["Q"], "R": [scale * 100]}
    np.testing.assert_allclose(first_gain("fixed-gain", scaled), first_gain("fixed-gain", SIMON))


def test_simons_robust_gain():
    np.testing.assert_allclose(first_gain("robust", SIMON), [0.017824, 0.001603], atol=5e-7)
    np.testing.assert_allclose(first_gain("fixed-gain", SIMON), [0.019801, 0.001980], atol=5e-7)


@pytest.mark.parametrize(("rho", "sigma_Q", "sigma_R"), [(0.2, 3, 0.5), (0.7, 0, 2)])
def test_the_robust_gain_equals_a_direct_search_over_gains(rho, sigma_Q, sigma_R):
    def cost(log_gain):
        K = np.exp(log_gain)[:, None]
        A = np.eye(2) - K @ H
        a, b = (
            solve_discrete_lyapunov(A @ F, N).trace() for N in (A @ SIMON["Q"] @ A.T, 100 * K @ K.T)
        )
        return rho * (a + b) + (1 - rho) * ((sigma_Q * a) ** 2 + (sigma_R * b) ** 2)

    best = minimize(cost, np.log([0.02, 0.002]), method="Nelder-Mead", tol=1e-9)
    ours = first_gain("robust", SIMON, rho=rho, sigma_Q=sigma_Q, sigma_R=sigma_R)
    np.testing.assert_allclose(ours, np.exp(best.x), rtol=1e-5)


@pytest.mark.parametrize(
    ("changes", "given", "why"),
    [
        ({"Q": [0, 0]}, [], "no steady state"),
        ({"Q": [1, 0]}, [], "no steady state"),
        ({"measurements": {"y": "v"}}, [], "no steady state"),
        ({"measurements": {"y": "1/x"}}, [], "no steady state"),
        ({"measurements": {"y": "t*x"}}, [], "changes with time"),
        ({}, [1, 2, 3], "needs 2 variances"),
        ({}, [1, -2], "cannot be negative"),
        ({}, [1, 5, 5, 1], "not positive semi-definite"),
    ],
)
def test_it_says_why_there_is_no_gain(changes, given, why):
    experiment = small.experiment("fixed-gain", [1], options={"P": given}, **SIMON | changes)
    assert why in experiment.resolved_filters[0].objection
