import tracemalloc

import numpy as np
import pytest

import estimation
from estimation.compiler import in_one_thread, nbytes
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


def test_many_runs_are_smoothed_as_each_is_alone_and_keep_their_own_failures():
    model = {"time": "discrete", "states": ["x"], "dynamics": ["0.9*x"], "x0": [0]}
    model |= {"measurements": {"y": "x"}, "P0": [1], "Q": [1], "R": [1]}
    experiment = estimation.create(model=model, schedule={"steps": 20_000}, filters=["rts"])
    (rts,), sample = experiment.resolved_filters, estimation.sample(experiment, range(25))
    sample.y[20, 7] = np.inf
    together = estimation.track(rts, sample)
    assert {run: failure.row for run, failure in together.failures.items()} == {20: 7}
    for run in (0, 8, 24):
        alone = estimation.track(rts, estimation.sample(experiment, range(run, run + 1)))
        np.testing.assert_array_equal(together.record.x[run], alone.record.x[0])
        np.testing.assert_array_equal(together.record.P[run], alone.record.P[0])


def test_many_runs_take_little_more_room_than_their_result():
    experiment = estimation.create("tracking", schedule={"steps": 500}, filters=["rts"])
    (rts,), sample = experiment.resolved_filters, estimation.sample(experiment, range(600))
    tracemalloc.start()
    with in_one_thread():
        record = estimation.track(rts, sample, detailed=False).record
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * nbytes(record)
