"""Fading memory against a weighted batch solve; overweighting against the book's formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import linear, small


@pytest.mark.parametrize("time", ["continuous", "discrete"])
def test_fading_is_least_squares_with_weights_that_fall_with_age(time):
    problem, rate = linear.problem(time), 0.3
    problem = problem.but(Q=0 * problem.Q)
    ours = linear.record(problem, "fading", rate=rate)
    information = np.linalg.inv(problem.P0)
    target, Phi, driven = information @ problem.x0, np.eye(3), np.zeros(3)
    for k, gap in enumerate(np.diff(problem.t, prepend=0)):
        step, b, _ = problem.transition(gap)
        Phi, driven = step @ Phi, step @ driven + b * problem.u[max(k - 1, 0)]
        there, weight = ~np.isnan(problem.y[k]), np.exp(rate * problem.t[k])
        H, W = problem.H[there], weight * np.linalg.inv(problem.R[np.ix_(there, there)])
        information = information + (H @ Phi).T @ W @ H @ Phi
        target = target + (H @ Phi).T @ W @ (problem.y[k, there] - H @ driven)
        assert_allclose(ours.x[0, k], Phi @ np.linalg.solve(information, target) + driven, 1e-8)
        assert_allclose(ours.P[0, k], weight * Phi @ np.linalg.solve(information, Phi.T), 1e-8)


def test_fading_inflates_the_process_noise_too_as_in_8_92_and_8_93():
    x, P = small.moments("fading", [3], options={"rate": 0.5})
    K = 2 / (2 + np.exp(-0.5))
    assert_allclose([x.item(), P.item()], [3 * K, np.exp(0.5) * (1 - K) * 2])


def test_overweighting_a_scalar_is_8_103_and_8_104():
    problem, c = linear.problem(m=1), 0.4
    ours = linear.record(problem, "overweight", c=c)
    h, R = problem.H[0], problem.R.item()
    for k in np.flatnonzero(~np.isnan(problem.y[:, 0])):
        x, P = ours.details.x_prior[0, k], ours.details.P_prior[0, k]
        S = h @ P @ h + R
        assert_allclose(
            ours.x[0, k], x + (P @ h + c * R * h / (h @ h)) / S * (problem.y[k] - h @ x)
        )
        added = (c * R / (h @ h)) ** 2 * np.outer(h, h)
        assert_allclose(ours.P[0, k], P + (added - np.outer(P @ h, P @ h)) / S)


def test_full_overweighting_returns_every_component_of_the_measurement():
    problem = linear.problem()
    fitted, there = linear.record(problem, "overweight", c=1).x[0] @ problem.H.T, problem.y < np.inf
    assert_allclose(fitted[there], problem.y[there], rtol=1e-10)


def test_full_overweighting_weights_redundant_sensors_by_their_noise():
    twice = {"measurements": {"a": "x", "b": "x"}, "R": [1, 4]}
    x, P = small.moments("overweight", [[10, 20]], options={"c": 1}, **twice)
    assert_allclose([x.item(), P.item()], [12, 0.8])
