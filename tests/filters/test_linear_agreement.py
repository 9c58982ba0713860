"""On a linear model, the Kalman filter and its nonlinear relatives equal a batch solve."""

import numpy as np
import pytest
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

from tests.support import linear

CASES = [
    ("kf", {}),
    ("kf", {"form": "short"}),
    ("kf", {"form": "sequential"}),
    ("lkf", {}),
    ("ekf", {}),
    ("iekf", {}),
    ("ifs", {}),
    ("second-order", {}),
    ("second-order", {"variant": "modified-truncated"}),
    ("ukf", {}),
    ("ukf", {"alpha": 0.1, "beta": 0.0, "kappa": 1.0}),
]


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("method", "options"), CASES)
def test_equals_the_batch_solve(method, options, time):
    linear.assert_equals_kf(linear.problem(time), method, **options)


@pytest.mark.parametrize(("method", "options"), CASES)
def test_with_no_process_noise_and_a_singular_prior(method, options):
    problem = linear.problem()
    columns = np.array([[1.0, 0.3], [0.7, -0.2], [0.1, 0.9]])
    linear.assert_equals_kf(problem.but(Q=0 * problem.Q, P0=columns @ columns.T), method, **options)


def test_kalman_filter_equals_statsmodels():
    problem = linear.problem("discrete")
    problem = problem.but(t=np.arange(12.0), B=np.zeros(3))
    peer = KalmanFilter(
        2, 3, design=problem.H, obs_cov=problem.R, transition=problem.F, state_cov=problem.Q
    )
    peer["selection"] = np.eye(3)
    peer.bind(problem.y)
    peer.initialize_known(problem.x0, problem.P0)
    theirs, ours = peer.filter(), linear.record(problem, "kf")
    linear.assert_moments(ours, theirs.filtered_state.T, theirs.filtered_state_cov.T, 1e-10)
    np.testing.assert_allclose(ours.log_likelihood[0], theirs.llf_obs, rtol=1e-10)
