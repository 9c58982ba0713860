import numpy as np
import pytest

import estimation
from tests.support import linear, small

BASE = linear.problem()
RANK_TWO = np.array([[1.0, 0.3], [0.7, -0.2], [0.1, 0.9]])
CASES = {
    "continuous": BASE,
    "discrete": linear.problem("discrete"),
    "singular prior, no process noise": BASE.but(Q=0 * BASE.Q, P0=RANK_TWO @ RANK_TWO.T),
    "huge prior": BASE.but(P0=1e8 * np.eye(3)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("method", "options"), [("urts", {}), ("fixed-lag", {"lag": 1000})])
def test_equals_the_batch_solve(method, options, case):
    linear.assert_equals_batch(CASES[case], method, **options)


@pytest.mark.parametrize(("lag", "traced"), [*((k, True) for k in (0, 1, 2, 5, 11)), (3, False)])
def test_fixed_lag_equals_the_solve_on_the_data_that_it_has_seen(lag, traced):
    solves = [BASE.batch(k + 1 + lag) for k in range(len(BASE.t))]
    x, P = (np.array([solve[i][k] for k, solve in enumerate(solves)]) for i in (0, 1))
    linear.assert_moments(linear.record(BASE, "fixed-lag", traced, lag=lag), x, P)


def test_fixed_lag_treats_each_of_many_runs_as_it_would_one():
    experiment = estimation.create("reentry", filters=["fixed-lag"])
    together, alone = (
        estimation.track(experiment.resolved_filters[0], estimation.sample(experiment, runs))
        for runs in (range(3), range(2, 3))
    )
    np.testing.assert_allclose(together.record.x[2], alone.record.x[0], rtol=1e-9)


def test_unscented_smoother_equals_the_textbook_recursion_on_a_nonlinear_model():
    y, weights = [1.2, 0.4, 1.9, 1.1], np.array([2 / 3, 1 / 6, 1 / 6])

    def transform(g, mean, variance):
        offsets = np.sqrt(3 * variance) * np.array([0, 1, -1])
        images = g(mean + offsets)
        spread = images - weights @ images
        return weights @ images, weights @ spread**2 + 1, weights @ (offsets * spread)

    x, P, steps = 0.0, 1.0, []
    for value in y:
        prior, P_prior, D = transform(lambda x: np.sin(x) + 1, x, P)
        steps.append((x, P, prior, P_prior, D / P_prior))
        expected, S, C = transform(lambda x: x + x**2 / 4, prior, P_prior)
        x, P = prior + C / S * (value - expected), P_prior - C**2 / S
    smoothed = [(x, P)]
    for before, P_before, prior, P_prior, A in steps[:0:-1]:
        x, P = before + A * (x - prior), P_before + A**2 * (P - P_prior)
        smoothed.insert(0, (x, P))

    model = {"dynamics": ["sin(x) + 1"], "measurements": {"y": "x + x^2/4"}}
    x, P = small.moments("urts", y, options={"beta": 0, "kappa": 2}, **model)
    np.testing.assert_allclose(np.c_[x, P[:, 0]], smoothed, rtol=1e-12)


def test_unscented_smoother_reports_a_negative_variance_and_does_not_clip_it():
    track = small.track("urts", [1], options={"beta": 0, "kappa": -0.9}, dynamics=["x^2"], Q=[0])
    assert "negative variance" in track.failures[0].reason


@pytest.mark.parametrize("method", ["urts", "fixed-lag"])
class TestKnownFaults:
    def test_the_transition_comes_from_the_right_step(self, method):
        x, P = small.moments(method, [0, 13], t=[0, 1], dynamics=["where(t < 0.5, 3, 1)*x"])
        assert (x[0].item(), P[0].item()) == pytest.approx((3, 2 / 13))

    def test_the_input_is_remembered(self, method):
        x, _ = small.moments(method, [0, -10], t=[0, 1], u=[-10, 0], dynamics=["x + u"])
        assert x[0].item() == pytest.approx(0, abs=1e-14)

    def test_rows_before_a_failure_are_smoothed_with_the_data_up_to_it(self, method):
        track = small.track(method, [1, 2, 3], dynamics=["x + where(t > 1.5, log(-1 - t), 0)"])
        np.testing.assert_allclose(track.record.x[0, :, 0], [1, 1.5, np.nan])


def test_fixed_lag_predicts_with_f_and_not_its_tangent():
    x, _ = small.moments("fixed-lag", [np.nan, 4], t=[0, 1], dynamics=["x^2"], x0=[2])
    assert x[0].item() == pytest.approx(2)
