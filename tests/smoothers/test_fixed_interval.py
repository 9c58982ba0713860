import numpy as np
import pytest

from tests.support import linear, small

BASE = linear.problem()
RANK_TWO = np.array([[1.0, 0.3], [0.7, -0.2], [0.1, 0.9]])
CASES = {
    "continuous": BASE,
    "discrete": linear.problem("discrete"),
    "no process noise": BASE.but(Q=0 * BASE.Q),
    "singular prior": BASE.but(Q=0 * BASE.Q, P0=RANK_TWO @ RANK_TWO.T),
    "singular Q": BASE.but(Q=RANK_TWO @ RANK_TWO.T),
    "huge prior": BASE.but(P0=1e8 * np.eye(3)),
    "huge prior, no process noise": BASE.but(P0=1e8 * np.eye(3), Q=0 * BASE.Q),
}


@pytest.mark.parametrize("case", CASES)
def test_equals_the_batch_solve(case):
    linear.assert_equals_batch(CASES[case], "rts")


def test_overdamped_oscillator_where_the_textbook_recursion_is_11_percent_off():
    t = 0.5 * np.arange(1, 51)
    y = np.random.default_rng(0).normal(size=(50, 1))
    F, H = np.array([[0, 1], [-0.2, -2]]), np.array([[1.0, 0]])
    zero, one = np.zeros(2), np.eye(2)
    problem = linear.Problem("continuous", F, zero, H, zero, one, 0 * one, np.eye(1), t, 0 * t, y)
    linear.assert_equals_batch(problem, "rts")


def test_exact_measurements_give_a_brownian_bridge():
    x, P = small.moments("rts", [2, np.nan, np.nan, np.nan, 6], R=[0])
    np.testing.assert_allclose(x.ravel(), [2, 3, 4, 5, 6])
    np.testing.assert_allclose(P.ravel(), [0, 3 / 4, 1, 3 / 4, 0], atol=1e-15)


def test_rows_before_a_failure_are_smoothed_with_the_data_up_to_it():
    model = {"dynamics": ["x + where(t > 1.5, log(-1 - t), 0)"]}
    track = small.track("rts", [1, 2, 3], **model)
    assert track.failures[0].t == 3
    np.testing.assert_allclose(track.record.x[0, :2], small.moments("rts", [1, 2])[0])
    assert np.isnan(track.record.x[0, 2]).all()
