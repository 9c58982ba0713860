"""Small inputs on which other filter software has gone wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.small import moments, track

FIRST_ORDER = ["kf", "lkf", "ekf", "iekf", "ifs", "rts"]
ALL = [*FIRST_ORDER, "second-order", "ukf"]
TWO = {"states": ["a", "b"], "dynamics": ["a", "b"], "measurements": {"y": "a"}}
GAP = np.nan


@pytest.mark.parametrize("method", ALL)
class TestEveryMethod:
    def test_a_singular_covariance_does_not_stop_it(self, method):
        x, P = moments(method, [2, GAP], **TWO, Q=[0, 0], R=[0])
        assert_allclose(x, [[2, 0]] * 2, atol=1e-15)
        assert_allclose(P, [np.diag([0, 1])] * 2, atol=1e-15)

    @pytest.mark.parametrize(
        ("t", "y", "x", "P"), [(0, 2, 1, 1 / 2), (1, 2, 4 / 3, 2 / 3), (1, 3, 2, 2 / 3)]
    )
    def test_noise_is_added_only_if_time_has_passed(self, method, t, y, x, P):
        assert_allclose([m.item() for m in moments(method, [y], [t])], [x, P])

    def test_an_angle_residual_is_wrapped(self, method):
        x, _ = moments(method, [np.radians(1)], [0], x0=[np.radians(359)], angles=["x", "y"])
        assert_allclose(x, 0, atol=1e-14)

    def test_a_missing_component_does_not_drop_the_row(self, method):
        model = TWO | {"measurements": {"y": "a", "z": "b"}, "P0": [[1, 0.5], [0.5, 1]]}
        record = track(method, [[2, GAP]], [0], **model).record
        assert_allclose(record.x[0, 0], [1, 0.5])
        assert_allclose(record.P[0, 0], [[0.5, 0.25], [0.25, 0.875]])
        assert record.dof[0, 0] == 1

    def test_q_follows_the_gap_exactly(self, method):
        model = TWO | {"time": "continuous", "dynamics": ["b", "0"], "P0": [0, 0], "Q": [0, 1]}
        assert_allclose(moments(method, [GAP, GAP], [1, 3], **model)[1][1], [[9, 4.5], [4.5, 3]])
        x, P = moments(method, [GAP], [2], time="continuous", dynamics=["-x"], x0=[1], P0=[0])
        assert_allclose([x.item(), P.item()], [np.exp(-2), (1 - np.exp(-4)) / 2], rtol=1e-13)

    def test_a_huge_prior(self, method):
        assert_allclose(
            moments(method, [1], [0], P0=[1e15], R=[1e-6])[1],
            1e-6,
            rtol=1e-4 if method == "rts" else 1e-9,
        )

    def test_a_list_q_is_a_diagonal(self, method):
        assert_allclose(moments(method, [GAP], **TWO, Q=[1, 2])[1][0], np.diag([2, 3]), atol=1e-15)

    def test_a_correlated_prior_comes_back_the_same(self, method):
        assert_allclose(
            moments(method, [GAP], [0], **TWO, P0=[[4, 2], [2, 2]])[1][0], [[4, 2], [2, 2]]
        )

    def test_nis_uses_the_predicted_covariance(self, method):
        assert_allclose(track(method, [3], [0], P0=[3]).record.nis, 2.25)

    def test_exact_measurements_of_a_known_state_are_no_failure(self, method):
        model = TWO | {"time": "continuous", "dynamics": ["b", "-0.3*a"], "Q": [0, 0], "R": [0]}
        t = 0.37 * np.arange(1, 40)
        x, _ = moments(method, np.cos(np.sqrt(0.3) * t), t, **model)
        assert_allclose(x[:, 0], np.cos(np.sqrt(0.3) * t), atol=1e-9)


@pytest.mark.parametrize("method", FIRST_ORDER)
def test_the_jacobian_is_taken_before_the_state_moves(method):
    assert_allclose(moments(method, [GAP], dynamics=["x^2"], x0=[2])[1], 17)


def test_default_sigma_points_give_no_negative_variance():
    states = ["a", "b", "c", "d"]
    model = {"states": states, "dynamics": states, "measurements": {"y": "a^2+b^2+c^2+d^2"}}
    details = track("ukf", [0], [0], **model, R=[0]).record.details
    assert_allclose(details.residual, -4)
    assert details.S.item() >= 0


@pytest.mark.parametrize("h", ["x", "atan2(sin(x), cos(x))"])
@pytest.mark.parametrize(
    ("mean", "sigma", "alpha"), [(np.radians(179), np.radians(5), 1.0), (0, 2, 0.1)]
)
def test_angles_are_not_averaged_across_the_cut(h, mean, sigma, alpha):
    model = {"dynamics": [h], "measurements": {"y": h}, "x0": [mean], "P0": [sigma**2], "Q": [0]}
    details = track(
        "ukf", [mean], options={"alpha": alpha}, angles=["x", "y"], **model
    ).record.details
    assert_allclose([details.x_prior.item(), details.residual.item()], [mean, 0], atol=1e-12)
    assert_allclose([details.P_prior.item(), details.S.item()], [sigma**2, sigma**2 + 1])


def test_the_smoother_takes_f_from_the_right_step():
    x, P = moments("rts", [0, 13, GAP], [0, 1, 2], dynamics=["where(t < 0.5, 3, 1) * x"])
    assert_allclose([x[0].item(), P[0].item()], [3, 2 / 13])


def test_the_smoother_remembers_the_input():
    x, _ = moments("rts", [0, -10], [0, 1], u=[-10, 0], dynamics=["x + u"])
    assert_allclose(x[0], 0, atol=1e-15)


def test_the_smoother_predicts_with_f():
    assert_allclose(moments("rts", [GAP, 4], [0, 1], dynamics=["x^2"], x0=[2])[0][0], 2)


@pytest.mark.parametrize("method", ["iekf", "ifs"])
def test_iteration_does_not_reuse_the_measurement(method):
    x, P = moments(method, [4], [0], x0=[1], measurements={"y": "x^2"})
    assert_allclose([x.item(), P.item()], [1.93854, 0.06238], atol=5e-6)


@pytest.mark.parametrize("method", [*ALL, "batch"])
def test_dynamics_that_wrap_an_angle_give_the_same_estimates(method):
    model = {"x0": [3], "P0": [0.04], "Q": [1e-3], "R": [1e-3], "measurements": {"y": "sin(x)"}}
    plain, cut = (
        moments(method, np.sin([3.2, 3.3, 3.4]), dynamics=[f], angles=["x"], **model)[0]
        for f in ("x + 0.1", "atan2(sin(x + 0.1), cos(x + 0.1))")
    )
    assert_allclose(cut, plain, rtol=1e-9)
