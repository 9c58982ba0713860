"""The limited-memory filter against least squares over its window, with no prior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag

import estimation
from tests.support import linear, small


def window_solve(problem, first, last):
    """The unknowns are the state at `first`, which has no prior, and the unit process noises."""
    n, steps = len(problem.x0), last - first
    mean, effect = np.zeros(n), np.eye(n, n * (steps + 1))
    design, target = [block_diag(np.zeros((n, n)), np.eye(n * steps))], [np.zeros(n * (steps + 1))]
    for i, k in enumerate(range(first, last + 1)):
        if i:
            Phi, b, Q = problem.transition(problem.t[k] - problem.t[k - 1])
            mean, effect = Phi @ mean + b * problem.u[k - 1], Phi @ effect
            effect[:, n * i : n * (i + 1)] = linear.root(Q)
        there = ~np.isnan(problem.y[k])
        whiten = np.linalg.inv(np.linalg.cholesky(problem.R[np.ix_(there, there)]))
        design.append(whiten @ problem.H[there] @ effect)
        target.append(whiten @ (problem.y[k, there] - problem.H[there] @ mean))
    factor = effect @ np.linalg.pinv(np.vstack(design))
    return mean + factor @ np.concatenate(target), factor @ factor.T


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("noise", "prior"), [(0, 1), (1, 1), (0, 1e-14), (0, 0)])
@pytest.mark.parametrize("N", [3, 5])
def test_equals_the_batch_solve_over_the_window(time, noise, prior, N):
    """A tiny P0 is where Theorem 7.10's subtraction loses every digit."""
    problem = linear.problem(time, rows=18)
    problem = problem.but(Q=noise * problem.Q, P0=prior * problem.P0)
    ours = linear.record(problem, "limited-memory", N=N)
    measured = np.flatnonzero(~np.isnan(problem.y).all(axis=1))
    for k in range(measured[N - 1], len(problem.t)):
        count = (measured <= k).sum()
        memory = N + count % N
        x, P = window_solve(problem, measured[count - memory], k)
        assert ours.extras["memory"][0, k] == memory
        assert_allclose(ours.x[0, k], x, rtol=1e-8)
        assert_allclose(ours.P[0, k], P, rtol=1e-8)


def test_a_batch_is_extended_until_it_determines_the_state():
    moving = {"states": ["x", "v"], "dynamics": ["x + v", "v"], "Q": [0, 0]}
    record = small.track("limited-memory", [1, 4, 9, 16], options={"N": 1}, **moving).record
    assert_array_equal(record.extras["memory"][0], [1, 2, 3, 2])
    assert_allclose(record.x[0, [1, 3]], [[4, 3], [16, 7]])


def test_round_off_does_not_pass_for_a_sight_of_an_unobservable_state():
    y = np.random.default_rng(0).normal(size=2000)
    model = {
        "states": ["a", "b"],
        "dynamics": ["a", "b"],
        "measurements": {"y": "0.3*a + 0.7*b"},
        "Q": [0.01, 0],
    }
    assert_allclose(
        small.moments("limited-memory", y, **model)[0], small.moments("kf", y, **model)[0]
    )


def test_a_state_that_the_dynamics_overwrite_need_not_be_observed():
    delay = {"states": ["x", "old"], "dynamics": ["x", "x"], "Q": [0, 0]}
    x, P = small.moments("limited-memory", [1, 2, 4, 8], options={"N": 2}, **delay)
    assert_allclose(x[-1], [6, 6])
    assert_allclose(P[-1], 0.5)


def test_objects_to_a_singular_R():
    with pytest.raises(estimation.InputError, match="R is singular"):
        small.track("limited-memory", [1], R=[0])


def test_stops_at_a_measurement_whose_noise_vanishes():
    track = small.track("limited-memory", [1, 2, 3], sensors={"y": {"noise": "2 - t"}})
    assert track.failures[0] == (1, 2.0, "a measurement has no noise")
