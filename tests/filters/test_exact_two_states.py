"""The exact filter with two states, against the Kalman filter and against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.stats import norm

import estimation
from tests.support import linear, small
from tests.support.disguise import disguised
from tests.support.weighted import assert_moments, normal_points

PENDULUM = {
    "time": "continuous",
    "states": ["a", "w"],
    "dynamics": ["w", "-9.81*sin(a)"],
    "measurements": {"y": "sin(a)"},
    "x0": [1.5, 0],
    "P0": [0.1, 0.1],
    "R": [0.1],
}
TIMES, SINES = [0.2, 0.4, 0.6], [1.1, 0.5, -0.2]


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize("noise", ["full", "slight", "singular", "none"])
def test_equals_the_kalman_filter(time, noise):
    problem = linear.problem(time, n=2)
    Q = {"full": problem.Q, "slight": 1e-4 * problem.Q, "singular": np.outer([1, 0.5], [1, 0.5])}
    linear.assert_equals_kf(problem.but(Q=Q.get(noise, 0 * problem.Q)), "exact", 1e-6)


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize("n", [1, 2])
def test_its_nonlinear_steps_equal_the_kalman_filter_too(time, n):
    problem = linear.problem(time, n=n)
    track = estimation.run(disguised(problem.experiment("exact"))).outcomes[0].track
    linear.assert_moments(track.record, *problem.filtered(), 1e-6)


def test_falling_body():
    result = estimation.run(estimation.create("falling-body", filters=["exact", "kf"]))
    exact, kalman = (outcome.track.record for outcome in result.outcomes)
    linear.assert_moments(exact, kalman.x[0], kalman.P[0])


def test_constant_velocity_from_a_known_start():
    model = {"time": "continuous", "states": ["x", "v"], "dynamics": ["v", "0"]}
    _, P = small.moments("exact", [np.nan] * 2, [1, 3], P0=[0, 0], Q=[0, 1], **model)
    assert_allclose(P[1], [[9, 4.5], [4.5, 3]], rtol=1e-6)


def test_a_pendulum_without_noise_against_its_paths():
    done = small.track("exact", SINES, TIMES, Q=[0, 0], **PENDULUM)
    start, log = normal_points([1.5, 0], 0.1 * np.eye(2), 61)

    def rate(t, x):
        a, w = x.reshape(2, -1)
        return np.concatenate([w, -9.81 * np.sin(a)])

    paths = solve_ivp(rate, (0, 0.6), start.ravel(), "DOP853", TIMES, rtol=1e-10, atol=1e-10).y
    for row, x in enumerate(paths.T.reshape(3, 2, -1)):
        log = log + norm.logpdf(SINES[row], np.sin(x[0]), np.sqrt(0.1))
        assert_moments(done, row, x, log, 1e-5)
    assert_allclose(done.record.log_likelihood.sum(), np.log(np.exp(log).sum()), atol=1e-5)


def test_a_noisy_pendulum_against_a_spectral_solution():
    done = small.track("exact", SINES, TIMES, Q=[0, 0.5], **PENDULUM)
    size, h = 192, 0.002
    a, w = np.meshgrid(np.linspace(-3, 5, size), np.linspace(-9, 5, size), indexing="ij")
    ka = 2 * np.pi * np.fft.rfftfreq(size, 8 / (size - 1))[:, None]
    kw = 2 * np.pi * np.fft.rfftfreq(size, 14 / (size - 1))
    coast = np.exp(-1j * ka * w[0] * h / 2)
    kick = np.exp((1j * kw * 9.81 * np.sin(a[:, :1]) - 0.25 * kw**2) * h)
    p = norm.pdf(a, 1.5, np.sqrt(0.1)) * norm.pdf(w, 0, np.sqrt(0.1))
    for row, y in enumerate(SINES):
        for factor, axis in [(coast, 0), (kick, 1), (coast, 0)] * 100:
            p = np.fft.irfft(np.fft.rfft(p, axis=axis) * factor, axis=axis)
        p *= norm.pdf(y, np.sin(a), np.sqrt(0.1))
        assert_moments(done, row, [a.ravel(), w.ravel()], np.log(abs(p.ravel()) + 1e-300), 1e-4)


def test_a_discrete_pendulum_against_a_sum_over_its_noises():
    model = PENDULUM | {"time": "discrete", "dynamics": ["a + 0.2*w", "w - 2*sin(a)"]}
    done = small.track("exact", SINES[:2], Q=[0, 0.05], **model)
    (a, w, *noises), log = normal_points([1.5, 0, 0, 0], np.diag([0.1, 0.1, 0.05, 0.05]), 25)
    for row, noise in enumerate(noises):
        a, w = a + 0.2 * w, w - 2 * np.sin(a) + noise
        log = log + norm.logpdf(SINES[row], np.sin(a), np.sqrt(0.1))
        assert_moments(done, row, [a, w], log, 1e-5)


def test_a_map_that_folds_the_plane():
    model = {"states": ["x", "v"], "dynamics": ["x^2/4 + v", "v"], "x0": [1, 0], "P0": [1, 0.25]}
    x, P = small.moments("exact", [np.nan], Q=[[1, 0.2], [0.2, 0.5]], **model)
    assert_allclose(x[0], [0.5, 0], atol=1e-5)
    assert_allclose(P[0], [[6 / 16 + 1.25, 0.45], [0.45, 0.75]], rtol=1e-5)


def test_a_range_leaves_an_arc_and_a_second_leaves_two_points():
    ranges = {"y": "hypot(x, v)", "z": "hypot(x - 3, v)"}
    model = {"states": ["x", "v"], "dynamics": ["x", "v"], "x0": [1, 0.3], "Q": [0, 0]}
    y = [[2, np.nan], [np.nan, 2.5]]
    done = small.track("exact", y, measurements=ranges, R=[0.01, 0.01], **model)
    (x, v), log = normal_points([1, 0.3], np.eye(2), 501)
    for row, (station, measured) in enumerate([(0, 2), (3, 2.5)]):
        log = log + norm.logpdf(measured, np.hypot(x - station, v), 0.1)
        assert_moments(done, row, [x, v], log, 1e-5)


def test_says_when_noise_leaves_the_density_on_a_line():
    done = small.track("exact", [1], states=["x", "v"], dynamics=["x", "v"], P0=[0, 0], Q=[1, 0])
    assert "on a line" in done.failures[0].reason


def test_a_pendulum_drawn_out_into_a_thin_curve_against_particles():
    particles = {"method": "pf", "options": {"particles": 40_000, "regularise": "never"}}
    experiment = estimation.create(
        "pendulum", "sparse", schedule={"steps": 12}, filters=["exact", particles]
    )
    exact, cloud = (outcome.track.record for outcome in estimation.run(experiment).outcomes)
    linear.assert_moments(exact, cloud.x[0], cloud.P[0], 0.1)
