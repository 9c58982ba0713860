"""The Kalman-Bucy filter, against closed forms, SciPy and the discrete filters' limits."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_are

import estimation
from tests.support import joint, linear, small

CONTINUOUS = {"time": "continuous", "measurement_time": "continuous"}


@pytest.mark.parametrize("variant", ["linear", "extended", "second-order"])
def test_scalar_variance_has_its_closed_form(variant):
    a, q, r, P0, t = -0.7, 2.0, 0.3, 1e4, np.array([0.01, 0.3, 0.35, 2.0])
    beta = np.sqrt(a * a + q / r)
    tanh = np.tanh(beta * t)
    expected = (P0 * beta + (a * P0 + q) * tanh) / (beta + (P0 / r - a) * tanh)
    model = CONTINUOUS | {"dynamics": ["-0.7*x"], "P0": [P0], "Q": [q], "R": [r]}
    track = small.track("kalman-bucy", [1, 2, 3, 4], t, {"variant": variant}, **model)
    np.testing.assert_allclose(track.record.P.ravel(), expected, rtol=1e-8)
    np.testing.assert_allclose(track.record.extras["gain"].ravel(), expected / r, rtol=1e-8)


def test_a_constant_is_estimated_as_by_the_kalman_filter_whatever_the_gaps():
    problem = linear.problem()
    problem = problem.but(F=0 * problem.F, Q=0 * problem.Q)
    for traced in (True, False):
        linear.assert_moments(linear.record(problem, "kalman-bucy", traced), *problem.filtered())


@pytest.mark.parametrize("rho", [0.0, 0.3])
def test_steady_state_solves_the_riccati_equation(rho):
    problem = linear.problem(rows=60)
    problem = problem.but(y=np.nan_to_num(problem.y), t=2 * problem.t)
    C = np.zeros((3, 2))
    C[0, 0] = rho * np.sqrt(problem.Q[0, 0] * problem.R[0, 0])
    experiment = joint.experiment(
        problem, "kalman-bucy", [{"correlation": {"x0": rho}}], **CONTINUOUS
    )
    expected = solve_continuous_are(problem.F.T, problem.H.T, problem.Q, problem.R, s=C)
    np.testing.assert_allclose(joint.record(experiment).P[0, -1], expected, rtol=1e-7)


def test_it_is_the_limit_of_the_kalman_filter():
    problem, errors = linear.problem(), []
    for steps in (100, 1000):
        t = np.arange(1, steps + 1) / steps
        y = np.c_[np.sin(3 * t), np.where(t > 0.5, np.nan, t)]
        fine = problem.but(t=t, y=y, u=np.ones(steps))
        ours, kalman = (
            joint.record(joint.experiment(fine, m, **CONTINUOUS)) for m in ("kalman-bucy", "kf")
        )
        errors.append([abs(ours.x - kalman.x).max(), abs(ours.P - kalman.P).max()])
    np.testing.assert_allclose(np.divide(*errors), 10, rtol=0.1)


CURVED = CONTINUOUS | {"dynamics": ["-x^3"], "measurements": {"y": "x + x^2"}, "x0": [1]}


@pytest.mark.parametrize("variant", ["extended", "second-order"])
def test_a_smooth_signal_gives_the_differential_equations(variant):
    def rate(t, values):
        (x, P), half = values, 0.5 * (variant == "second-order")
        K = P * (1 + 2 * x)
        dx = -(x**3) - half * 6 * x * P + K * (np.cos(t) - x - x**2 - half * 2 * P)
        return [dx, -6 * x**2 * P + 1 - K * K]

    expected = solve_ivp(rate, (0, 1), [1, 1], rtol=1e-11, atol=1e-13).y[:, -1]
    ends = []
    for steps in (1000, 2000):
        t = np.arange(1, steps + 1) / steps
        x, P = small.moments("kalman-bucy", np.cos(t), t, {"variant": variant}, **CURVED)
        ends.append(np.array([x[-1, 0], P[-1, 0, 0]]))
    np.testing.assert_allclose(2 * ends[1] - ends[0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("variant", "discrete"),
    [("linear", "kf"), ("extended", "ekf"), ("second-order", "second-order")],
)
def test_on_white_noise_it_has_the_discrete_filters_limit(variant, discrete):
    """Read in Stratonovich's sense, the equations would have another limit."""
    t = np.arange(1, 20_001) / 20_000
    y = 1 + np.random.default_rng(0).normal(size=len(t)) / np.sqrt(t[0])
    ours, _ = small.moments("kalman-bucy", y, t, {"variant": variant}, **CURVED)
    np.testing.assert_allclose(ours, small.moments(discrete, y, t, **CURVED)[0], atol=2e-3)


def test_a_steady_motion_is_followed_without_lag_and_across_the_cut():
    t = np.arange(1.0, 9)
    model = CONTINUOUS | {"dynamics": ["1"], "angles": ["x", "y"]}
    angle = np.angle(np.exp(1j * t))
    np.testing.assert_allclose(small.moments("kalman-bucy", angle, t, **model)[0][:, 0], angle)


def test_what_it_cannot_do_is_said():
    for model, why in (({}, "continuous time"), (CONTINUOUS | {"R": [0]}, "singular")):
        with pytest.raises(estimation.InputError, match=why):
            small.track("kalman-bucy", [1], **model)
    for model, why in (
        ({"P0": [1e15]}, "too large"),
        ({"sensors": {"y": {"noise": 0}}}, "no noise"),
    ):
        assert (
            why
            in small.track("kalman-bucy", [1], traced=False, **CONTINUOUS, **model)
            .failures[0]
            .reason
        )
