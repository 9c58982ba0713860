"""The H-infinity filter keeps its bound, and says when it cannot."""

import numpy as np
import pytest

import estimation
from tests.support import linear, small
from tests.support.errors import error_covariances, error_map

WEIGHTS = np.array([1.0, 0.2, 3.0])


@pytest.mark.parametrize("time", ["continuous", "discrete"])
def test_it_tends_to_the_kalman_filter(time):
    linear.assert_equals_kf(linear.problem(time), "hinf", theta=1e-11)


def test_P_is_the_covariance_of_the_error():
    problem = linear.problem()
    record = linear.record(problem, "hinf", traced=False)
    linear.assert_moments(record, record.x[0], error_covariances(problem, "hinf"))


def test_at_the_largest_theta_it_accepts_the_worst_error_meets_the_bound():
    problem = linear.problem("discrete")

    def worst(method, **options):
        effects = error_map(problem, method, **options)[~np.isnan(problem.y).all(axis=1)]
        return np.linalg.norm(np.vstack(np.sqrt(WEIGHTS)[:, None] * effects), 2) ** 2

    low, high = 0.0, 4.0
    for _ in range(24):
        theta = (low + high) / 2
        filter = {"method": "hinf", "options": {"theta": theta, "weights": WEIGHTS}}
        failures = estimation.run(problem.experiment(filter)).outcomes[0].track.failures
        low, high = (low, theta) if failures else (theta, high)
    assert 0.9999 < low * worst("hinf", theta=low, weights=WEIGHTS) < 1 < low * worst("kf")


def test_bounding_the_predicted_error_gives_simons_gain():
    """K = P [I − θWP + HᵀR⁻¹HP]⁻¹ HᵀR⁻¹, and P′ = P [I − θWP + HᵀR⁻¹HP]⁻¹ + Q."""
    P, gains = 2.0, []
    for _ in range(5):
        gains.append(P / (1 - 0.1 * P + P))
        P = gains[-1] + 1
    options = {"theta": 0.1, "weights": [1], "bounds": "predicted"}
    track = small.track("hinf", np.zeros(5), options=options)
    np.testing.assert_allclose(track.record.details.K.ravel(), gains)


def test_simons_equations_hold_for_several_states():
    problem, theta = linear.problem("discrete"), 0.02
    problem = problem.but(t=np.arange(1.0, 13), y=np.nan_to_num(problem.y), u=0 * problem.u)
    record = linear.record(problem, "hinf", theta=theta, weights=WEIGHTS, bounds="predicted")
    F, H, HR = problem.F, problem.H, problem.H.T @ np.linalg.inv(problem.R)
    x, P = problem.x0, problem.P0
    for y, ours in zip(problem.y, record.x[0], strict=True):
        x, P = F @ x, F @ P @ F.T + problem.Q
        P = P @ np.linalg.inv(np.eye(3) - theta * np.diag(WEIGHTS) @ P + HR @ H @ P)
        x = x + P @ HR @ (y - H @ x)
        np.testing.assert_allclose(ours, x, rtol=1e-10)


def test_it_stops_where_simons_condition_holds_but_no_prediction_can_keep_the_bound():
    """P⁻¹ − θ + 1/R = 1/2 − 0.6 + 1 > 0, yet the first predicted error alone can be 2 > 1/θ."""
    options = {"theta": 0.6, "weights": [1], "bounds": "predicted"}
    assert "lower theta" in small.track("hinf", [0], options=options).failures[0].reason


@pytest.mark.parametrize("traced", [True, False])
def test_an_infeasible_bound_is_reported(traced):
    """After the first update M⁻¹ = 1/2 + 1 − θ, and after the second 1/(1 + M) + 1 − θ."""
    track = small.track("hinf", np.zeros(5), options={"theta": 1.4}, traced=traced)
    assert track.failures[0].row == 1
    assert "lower theta" in track.failures[0].reason


def test_the_weights_must_match_the_states():
    experiment = small.experiment("hinf", [0], options={"weights": [1, 2]})
    assert "each of 1 states" in experiment.resolved_filters[0].objection
