"""Prediction is accurate whatever the gap."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.small import moments, track

GAP = [np.nan]


def predicted(gap, dynamics, method="ekf", **model):
    states = list("xvaj")[: len(dynamics)]
    x, P = moments(method, GAP, [gap], time="continuous", states=states, dynamics=dynamics, **model)
    return x[0], P[0]


@pytest.mark.parametrize("gap", [1e-6, 0.1, 10, 1e4])
def test_a_nonlinear_decay(gap):
    x, P = predicted(gap, ["-x^2"], x0=[1], Q=[0.3])
    s = 1 + gap
    assert_allclose([x.item(), P.item()], [1 / s, 1 / s**4 + 0.3 * (s**5 - 1) / (5 * s**4)], 1e-8)


def test_the_covariance_is_controlled_where_the_state_stands_still():
    _, P = predicted(20, ["v", "-sin(x)"], P0=[1, 0], Q=[0, 0])
    assert_allclose(P, np.outer(*[[np.cos(20), -np.sin(20)]] * 2), atol=1e-7)


def test_a_stiff_linear_model_keeps_its_slow_mode():
    x, P = predicted(100, ["-1e9*x", "-1e-3*v"], x0=[1, 1], P0=[1, 0])
    assert_allclose(x, [0, np.exp(-0.1)], rtol=1e-13, atol=1e-15)
    assert_allclose(P.diagonal(), [0.5e-9, -np.expm1(-0.2) / 2e-3], rtol=1e-12)


@pytest.mark.parametrize("jerk", ["0", "1e-300*x^2*t"])
def test_noise_through_a_chain_of_integrators_from_zero(jerk):
    _, P = predicted(2, ["v", "a", "j", jerk], P0=[0] * 4, Q=[0, 0, 0, 1])
    assert_allclose(P.diagonal(), [2**7 / 252, 2**5 / 20, 2**3 / 3, 2], rtol=1e-8)


def test_a_jump_in_the_dynamics():
    x, _ = predicted(1, ["v", "where(t < 0.37, 0, 2)"])
    assert_allclose(x, [0.63**2, 1.26], rtol=1e-7)


@pytest.mark.parametrize(
    ("forcing", "area"),
    [
        ("where(t > 4 and t < 4.1, 1, 0)", 0.1),
        ("where(abs(t - 4.5) < 0.5, 1, 0)", 1),
        ("max(0, 1 - abs(9 - 2*t))", 0.5),
        ("exp(-20*(t - 4.5)^2)", np.sqrt(np.pi / 20)),
        ("where(mod(t - 0.35, 1) < 0.05, 1, 0)", 0.5),
        ("where(mod(0.4 - t, 1) < 0.05, 1, 0)", 0.5),
        ("cos(8*pi*t)", 0),
    ],
)
def test_no_step_passes_over_a_pulse_or_a_whole_wave(forcing, area):
    x, _ = predicted(10, [forcing], x0=[1])
    assert_allclose(x, 1 + area, rtol=1e-6)


@pytest.mark.parametrize("method", ["ukf", "second-order", "enkf", "pf", "exact"])
def test_every_way_to_predict_meets_a_burn_between_measurements(method):
    burn = {"parameters": {"at": 4}, "definitions": {"late": "t - at"}, "P0": [1e-6], "Q": [0]}
    x, _ = predicted(10, ["where(late > 0 and late < 1, 1, 0)"], method, **burn)
    assert_allclose(x, 1, rtol=1e-3)


@pytest.mark.parametrize("method", ["ekf", "ukf", "second-order"])
def test_settling_at_an_equilibrium_does_not_stall_the_integrator(method):
    x, _ = predicted(
        300, ["v", "sin(1.1) - sin(x) - v"], method, x0=[1, 0], P0=[1e-3] * 2, Q=[0, 0]
    )
    assert_allclose(x, [1.1, 0], atol=1e-8)


@pytest.mark.parametrize(
    ("dynamics", "reason"), [("x^2", "not finite"), ("-1e9*sin(x - t)", "integration steps")]
)
def test_an_impossible_prediction_is_a_reported_failure(dynamics, reason):
    done = track("ekf", GAP * 3, [1e-9, 2, 3], time="continuous", dynamics=[dynamics], x0=[1])
    assert done.failures[0].t == 2
    assert reason in done.failures[0].reason
    assert np.isfinite(done.record.x[0]).ravel().tolist() == [True, False, False]
