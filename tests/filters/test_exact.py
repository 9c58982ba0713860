"""The exact filter with one state, against closed forms and brute force on a fixed grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad, solve_ivp
from scipy.linalg import expm
from scipy.stats import norm

import estimation
from estimation.density.history import history
from tests.support import linear, small
from tests.support.weighted import assert_moments

GROWTH = {
    "dynamics": ["x/2 + 25*x/(1 + x^2) + 8*cos(1.2*t)"],
    "measurements": {"y": "x^2/20"},
    "P0": [5],
}


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("Q", "P0"), [(1, 1), (1e-3, 1), (1e-9, 1), (0, 1), (1e4, 1e8), (1, 0)])
def test_equals_the_kalman_filter(time, Q, P0):
    problem = linear.problem(time, n=1)
    linear.assert_equals_kf(problem.but(Q=Q * problem.Q, P0=P0 * problem.P0), "exact", 1e-6)


@pytest.mark.parametrize(("Q", "R"), [(10, 1), (1, 0.1)])
def test_follows_two_peaks(Q, R):
    def f(x, t):
        return x / 2 + 25 * x / (1 + x**2) + 8 * np.cos(1.2 * t)

    rng, truth, y = np.random.default_rng(0), 0.1, []
    for t in range(8):
        truth = f(truth, t) + np.sqrt(Q) * rng.normal()
        y.append(truth**2 / 20 + np.sqrt(R) * rng.normal())
    done = small.track("exact", y, Q=[Q], R=[R], **GROWTH)

    x, dx = np.linspace(-30, 30, 2001, retstep=True)
    p = norm.pdf(x, 0, np.sqrt(5))
    for t in range(8):
        live = p > 1e-20
        p = norm.pdf(x[:, None], f(x[live], t), np.sqrt(Q)) @ p[live] * dx
        p *= norm.pdf(y[t], x**2 / 20, np.sqrt(R))
        assert_allclose(done.record.log_likelihood[0, t], np.log(p.sum() * dx), atol=1e-5)
        p /= p.sum() * dx
        assert_moments(done, t, x, np.log(p + 1e-300), 1e-5)


@pytest.mark.parametrize(
    ("x0", "P0", "R", "y"),
    [
        (2.3, 0.01, 1e-4, [12.0, 12.01]),  # 200 times narrower than the prior, and 3σ out
        (1.3, 1e-6, 1e-4, [2.0] * 6),  # each posterior is far in the last one's tail
        (1.3, 0.01, 1e-7, [2.01, 1.98, 2.02]),  # measurements 100σ apart
        (-0.7, 0.01, 1e-4, [2.0]),  # a false peak under the prior, and the true one 17σ away
        (0.0, 1.0, 1e-4, [0.1, 0.1]),  # three narrow peaks
    ],
)
def test_finds_a_narrow_posterior(x0, P0, R, y):
    model = {"measurements": {"y": "x^2 + x^3"}, "x0": [x0], "P0": [P0], "Q": [0], "R": [R]}
    x = np.linspace(-1.5, 2.5, 400_001)
    log = -((x - x0) ** 2) / (2 * P0) - sum((each - x**2 - x**3) ** 2 for each in y) / (2 * R)
    assert_moments(small.track("exact", y, **model), -1, x, log)


def test_without_noise_it_follows_the_closed_form_path():
    t, y = np.array([0.5, 1.0, 3.0]), np.array([0.4, 0.5, 0.9])
    model = {"time": "continuous", "dynamics": ["x*(1 - x)"], "x0": [0.3], "P0": [9e-4], "Q": [0]}
    start = np.linspace(0.01, 0.6, 4001)[:, None]
    x = 1 / (1 + (1 / start - 1) * np.exp(-t))
    log = norm.logpdf(start[:, 0], 0.3, 0.03) + norm.logpdf(y, x, 0.05).sum(axis=1)
    assert_moments(small.track("exact", y, t, R=[0.0025], **model), -1, x[:, -1], log, 1e-5)


@pytest.mark.parametrize("Q", [0, 1e-8, 1e-4, 1])
def test_a_one_to_one_map_with_little_noise(Q):
    x, P = small.moments("exact", [np.nan], dynamics=["x + x^3/10"], Q=[Q])
    assert_allclose([x[0, 0], P[0, 0, 0]], [0, 1 + 0.6 + 0.15 + Q], atol=1e-5)


def test_moments_of_a_square():
    x, P = small.moments("exact", [np.nan], dynamics=["x^2"], x0=[2])
    assert_allclose([x[0, 0], P[0, 0, 0]], [5, 16 + 2 + 1], rtol=1e-6)


@pytest.mark.parametrize(
    ("f", "mean", "square", "rtol"),
    [
        ("abs(x)", 2 * norm.pdf(0.3) + 0.3 * (2 * norm.cdf(0.3) - 1), 1.09, 1e-5),
        ("where(x > 0, 1, 0)", norm.cdf(0.3), norm.cdf(0.3), 1e-3),
    ],
)
def test_a_map_with_a_kink_or_a_jump(f, mean, square, rtol):
    x, P = small.moments("exact", [np.nan], dynamics=[f], x0=[0.3], Q=[0.1])
    assert_allclose([x[0, 0], P[0, 0, 0]], [mean, square - mean**2 + 0.1], rtol=rtol)


@pytest.mark.parametrize("P0", [0.1, 0])
def test_a_double_well_against_finite_differences(P0):
    t, y = [0.5, 1.5], [0.3, 0.8]
    model = {"time": "continuous", "dynamics": ["x - x^3"], "measurements": {"y": "x^2"}}
    done = small.track("exact", y, t, x0=[0.2], P0=[P0], Q=[0.5], R=[0.1], **model)

    x, dx = np.linspace(-3, 3, 301, retstep=True)

    def derivative(weights):
        return sum(w * np.eye(len(x), k=k) for k, w in enumerate(weights, -2)) / 12

    forward = -derivative([1, -8, 0, 8, -1]) / dx * (x - x**3)
    forward += 0.25 * derivative([-1, 16, -30, 16, -1]) / dx**2
    p = norm.pdf(x, 0.2, np.sqrt(P0)) if P0 else 1.0 * np.isclose(x, 0.2)
    for row, gap in enumerate([0.5, 1.0]):
        p = expm(forward * gap) @ p * norm.pdf(y[row], x**2, np.sqrt(0.1))
        assert_moments(done, row, x, np.log(abs(p) + 1e-300), 1e-4)


@pytest.mark.parametrize("P0", [0.01, 0])
def test_geometric_brownian_motion(P0):
    model = {"time": "continuous", "dynamics": ["0.1*x"], "G": [["x"]], "x0": [1], "Q": [0.09]}
    x, P = small.moments("exact", [np.nan], P0=[P0], **model)
    assert_allclose(x[0, 0], np.exp(0.1), rtol=1e-5)
    assert_allclose(P[0, 0, 0], (1 + P0) * np.exp(0.29) - np.exp(0.2), rtol=1e-4)


def test_two_noises_of_which_one_depends_on_the_state():
    model = {"time": "continuous", "dynamics": ["-x"], "G": [["1", "x"]], "x0": [1], "P0": [0.1]}
    x, P = small.moments("exact", [np.nan], [0.5], Q=[[0.2, 0.05], [0.05, 0.1]], **model)

    def rate(t, m):
        return [-m[0], -2 * m[1] + 0.2 + 0.1 * m[0] + 0.1 * m[1]]

    mean, square = solve_ivp(rate, (0, 0.5), [1, 1.1], rtol=1e-10, atol=1e-12).y[:, -1]
    assert_allclose([x[0, 0], P[0, 0, 0]], [mean, square - mean**2], rtol=1e-4)


def test_discrete_noise_that_depends_on_the_state():
    x, P = small.moments("exact", [np.nan], G=[["sqrt(1 + x^2)"]], x0=[1], Q=[0.5])
    assert_allclose([x[0, 0], P[0, 0, 0]], [1, 1 + 0.5 * 3], rtol=1e-6)


def test_measurement_noise_that_depends_on_the_state():
    done = small.track("exact", [2], [0], sensors={"y": {"noise": "exp(x/4)"}})
    x = np.linspace(-9, 9, 2001)
    assert_moments(done, 0, x, norm.logpdf(x) + norm.logpdf(2, x, np.exp(x / 4)))


def test_a_sensor_with_a_jump():
    x, _ = small.moments("exact", [1], [0], measurements={"y": "sign(x)"}, R=[0.01])
    assert_allclose(x[0, 0], 2 * quad(lambda x: x * norm.pdf(x), 0, 10)[0], rtol=1e-3)


def test_the_innovation_has_the_exact_moments_of_the_measurement():
    details = small.track("exact", [4], [0], measurements={"y": "x^2"}, x0=[1]).record.details
    assert_allclose(np.ravel([details.residual[..., None], details.S, details.K]), [2, 7, 2 / 7])


@pytest.mark.parametrize(("t", "expected"), [(0, (1, 1 / 2)), (1, (4 / 3, 2 / 3))])
def test_the_prior_holds_at_the_start(t, expected):
    x, P = small.moments("exact", [2], [t])
    assert_allclose([x[0, 0], P[0, 0, 0]], expected)


def test_a_decay_much_faster_than_the_gap():
    x, P = small.moments("exact", [np.nan], time="continuous", dynamics=["100*(2 - x)"])
    assert_allclose([x[0, 0], P[0, 0, 0]], [2, 1 / 200], rtol=1e-6)


def test_a_huge_prior_and_a_fine_sensor():
    assert_allclose(small.moments("exact", [3], [0], P0=[1e15], R=[1e-6])[1], 1e-6, rtol=1e-6)


def test_a_likelihood_that_would_underflow():
    done = small.track("exact", [100], [0])
    assert_allclose(done.record.x, 50)
    assert_allclose(done.record.log_likelihood, norm.logpdf(100, 0, np.sqrt(2)))


def test_a_known_state_stays_known():
    x, P = small.moments("exact", [0, 0], dynamics=["x^2"], x0=[2], P0=[0], Q=[0])
    assert x.ravel().tolist() == [4, 16] and not P.any()


def test_angles_meet_across_the_cut():
    model = {"angles": ["x", "y"], "P0": [0.01], "R": [0.01]}
    x, P = small.moments("exact", [np.radians(-177)], [0], x0=[np.radians(179)], **model)
    assert_allclose([np.degrees(x[0, 0]), P[0, 0, 0]], [-179, 0.005])


def test_an_angle_is_one_peak_however_many_turns_the_prior_covers():
    x, P = small.moments("exact", [1], [0], angles=["x", "y"], P0=[100], R=[0.01])
    assert_allclose([x[0, 0], P[0, 0, 0]], [1, 0.01], rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (GROWTH | {"Q": [0]}, "fold"),
        ({"measurements": {"y": "x^2"}, "R": [1e-12]}, "too fine"),
        ({"measurements": {"y": "sin(1000*x)"}, "R": [1e-4]}, "too fine"),
        ({"measurements": {"y": "sqrt(x)"}}, "undefined"),
        ({"time": "continuous", "dynamics": ["x^2"], "Q": [0]}, "runs away"),
        ({"x0": [1], "P0": [1e-30], "Q": [0]}, "too narrow"),
        ({"dynamics": ["x + sin(x)/2"], "P0": [0.1], "Q": [1e-6], "R": [1e-6], "x0": [30]}, "tail"),
    ],
)
def test_says_when_it_cannot_resolve_the_density(model, reason):
    assert reason in small.track("exact", [0.5], **model).failures[0].reason


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ({"R": [0]}, "R is singular"),
        ({"time": "continuous", "dynamics": ["-sign(x)"]}, "without jumps"),
        ({"sensors": {"y": {"correlation_time": 2}}}, "white"),
        ({"states": ["x", "v"], "dynamics": ["x", "v"], "P0": [1, 0]}, "to a line"),
        ({"states": ["x", "b", "c"], "dynamics": ["x", "b", "c"]}, "this model has 3"),
        ({"angles": ["x"], "dynamics": ["mod(x, 2*pi)"]}, "cut an angle"),
    ],
)
def test_objects(model, reason):
    assert reason in small.experiment("exact", [1], **model).resolved_filters[0].objection


def test_history_gives_the_density_at_each_row():
    experiment = small.experiment("exact", [2, 1, 3], [1, 4, 5])
    _, rows = history(experiment.resolved_filters[0], estimation.sample(experiment), range(2))
    assert [row.t for row in rows.values()] == [1, 4]
    x = np.linspace(-3, 3, 7)
    assert_allclose(rows[0].posterior.at(x[None]).log, norm.logpdf(x, 4 / 3, np.sqrt(2 / 3)))
    assert_allclose(rows[1].prior.at(x[None]).log, norm.logpdf(x, 4 / 3, np.sqrt(11 / 3)))


def test_a_drift_with_a_corner_has_the_stationary_density_of_its_potential():
    model = {"time": "continuous", "dynamics": ["-max(x, 2*x)"], "Q": [1]}
    x = np.linspace(-6, 6, 4001)
    log = -x * np.maximum(x, 2 * x)
    done = small.track(
        "exact", [np.nan], [5], x0=[-0.16], P0=[0.37], options={"tolerance": 3e-5}, **model
    )
    assert_moments(done, 0, x, log, 1e-3)
