"""The Gaussian filter: its integrals against closed forms and brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import estimation
from tests.support import linear, small
from tests.support.disguise import disguised
from tests.support.weighted import assert_moments, normal_points


def static(n):
    names = list("xvabc"[:n])
    return {"states": names, "dynamics": names}


@pytest.mark.parametrize("time", ["continuous", "discrete"])
def test_equals_the_kalman_filter(time):
    linear.assert_equals_kf(linear.problem(time, n=5), "gaussian")


@pytest.mark.parametrize(("n", "rank"), [(1, 1), (2, 2), (3, 3), (3, 2)])
def test_its_integrals_equal_the_kalman_filter_too(n, rank):
    problem = linear.problem(n=n)
    if rank < n:
        columns = np.array([[1.0, 0.3], [0.7, -0.2], [0.1, 0.9]])
        problem = problem.but(Q=0 * problem.Q, P0=columns @ columns.T)
    experiment = disguised(problem.experiment("gaussian"))
    ours, kalman = estimation.run(experiment).outcomes[0].track.record, linear.record(problem, "kf")
    linear.assert_moments(ours, *problem.filtered(), 1e-6)
    assert_allclose(ours.log_likelihood, kalman.log_likelihood, atol=1e-6)
    assert_allclose(ours.details.K, kalman.details.K, atol=1e-6)


def test_a_state_that_is_not_measured_follows_by_regression():
    x0, P0 = [0.5, 2, 1], [[1, 0.6, 0.2], [0.6, 1, 0.3], [0.2, 0.3, 0.5]]
    model = {"measurements": {"y": "v*a"}, "x0": x0, "P0": P0} | static(3)
    done = small.track("gaussian", [3], [0], **model)
    x, log = normal_points(x0, P0, 101)
    log = log + norm.logpdf(3, x[1] * x[2])
    assert_moments(done, 0, x, log, 1e-5)
    assert_allclose(done.record.log_likelihood, np.log(np.exp(log).sum()), atol=1e-5)


def test_a_range_in_three_dimensions():
    model = {"measurements": {"y": "sqrt(x^2 + v^2 + a^2)"}, "x0": [6, 4, 2]} | static(3)
    x, log = normal_points([6, 4, 2], np.eye(3), 81)
    log = log + norm.logpdf(8, np.linalg.norm(x, axis=0), 0.3)
    assert_moments(small.track("gaussian", [8], [0], R=[0.09], **model), 0, x, log, 1e-5)


def test_it_forgets_the_shape_that_the_exact_filter_keeps():
    model = {"measurements": {"y": "x^2"}, "Q": [0], "R": [0.1], "x0": [0.2]}
    done = small.track("gaussian", [2, 2.5], **model)
    x0, P0 = [0.2], [[1]]
    for row, y in enumerate([2, 2.5]):
        x, log = normal_points(x0, P0, 2001)
        assert_moments(done, row, x, log + norm.logpdf(y, x[0] ** 2, np.sqrt(0.1)))
        x0, P0 = done.record.x[0, row], done.record.P[0, row]
    assert abs(small.moments("exact", [2, 2.5], **model)[1][-1] - P0) > 0.1


def test_an_exact_linear_measurement_leaves_a_singular_covariance():
    x, P = small.moments("gaussian", [2, np.nan], Q=[0, 0], R=[0], **static(2))
    assert_allclose(x[1], [2, 0])
    assert_allclose(P[1], np.diag([0, 1]), atol=1e-15)


def test_angles_meet_across_the_cut():
    model = {"angles": ["x", "y"], "P0": [0.01], "R": [0.01], "x0": [np.radians(359)]}
    assert_allclose(small.moments("gaussian", [np.radians(1)], [0], **model)[0], 0, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ({"measurements": {"y": "x*v*a*b"}} | static(5), "involve 4"),
        ({"measurements": {"y": "x^2"}, "R": [0]}, "R is singular"),
    ],
)
def test_objects(model, reason):
    assert reason in small.experiment("gaussian", [1], **model).resolved_filters[0].objection


def test_an_unknown_heading_is_found_on_the_circle():
    x, P = small.moments("gaussian", [3], [0], P0=[100], R=[0.01], angles=["x", "y"])
    assert_allclose([x.item(), P.item()], [3, 0.01], rtol=1e-3)
