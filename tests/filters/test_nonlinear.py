"""What tells each nonlinear filter from its neighbours, against SciPy and closed forms."""

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import estimation
from tests.support.small import moments, track

PENDULUM = {
    "time": "continuous",
    "states": ["a", "w"],
    "dynamics": ["w", "-4*sin(a) - 0.1*w*cos(t)"],
    "measurements": {"y": "sin(a) + w^2/10"},
    "x0": [1.0, 0.3],
    "P0": [[0.09, 0.02], [0.02, 0.2]],
    "Q": [[0.01, 0.005], [0.005, 0.1]],
    "R": [0.01],
}
X0, P0, Q = (np.array(PENDULUM[key]) for key in ("x0", "P0", "Q"))
TIMES, Y = [0.1, 0.15, 1.0, 7.0, 7.0, 7.5], [0.9, 0.8, 0.1, 0.5, 0.45, -0.2]


def f(t, x):
    return np.array([x[1], -4 * np.sin(x[0]) - 0.1 * x[1] * np.cos(t)])


def F(t, x):
    return np.array([[0, 1], [-4 * np.cos(x[0]), -0.1 * np.cos(t)]])


def h(x):
    return np.sin(x[0]) + x[1] ** 2 / 10


def solve(rate, start, t0, t1):
    return solve_ivp(rate, (t0, t1), start, "DOP853", rtol=1e-12, atol=1e-14).y[:, -1]


def textbook(method):
    """The state is (reference, deviation from it, P); the EKF moves its reference each time."""

    def rate(t, z):
        A, P = F(t, z[:2]), z[4:].reshape(2, 2)
        bias = [0, 2 * np.sin(z[0]) * P[0, 0]] if method == "second-order" else 0
        return np.concatenate([f(t, z[:2]) + bias, A @ z[2:4], (A @ P + P @ A.T + Q).ravel()])

    z, since = np.concatenate([X0, [0, 0], P0.ravel()]), 0
    for t, y in zip(TIMES, Y, strict=True):
        z, since = solve(rate, z, since, t), t
        x, dx, P = z[:2], z[2:4], z[4:].reshape(2, 2)
        H = np.array([np.cos(x[0]), x[1] / 5])
        curved = np.diag([-np.sin(x[0]), 0.2]) @ P * (method == "second-order")
        S = H @ P @ H + 0.01 + np.trace(curved @ curved) / 2
        K = P @ H / S
        dx, P = dx + K * (y - h(x) - H @ dx - np.trace(curved) / 2), P - np.outer(K, K) * S
        yield x + dx, P
        z = np.concatenate([x, dx, P.ravel()] if method == "lkf" else [x + dx, [0, 0], P.ravel()])


@pytest.mark.parametrize("method", ["lkf", "ekf", "second-order"])
def test_equals_a_textbook_filter_on_solve_ivp(method):
    x, P = map(np.array, zip(*textbook(method), strict=True))
    ours = moments(method, Y, TIMES, **PENDULUM)
    assert_allclose(ours[0], x, rtol=0, atol=1e-7)
    assert_allclose(ours[1], P, rtol=0, atol=1e-7)


def test_the_kalman_filter_keeps_the_tangent_at_the_prior_mean():
    curved = {"time": "continuous", "dynamics": ["-x^2"], "measurements": {"y": "x^3"}, "x0": [2]}
    tangent = curved | {"dynamics": ["-4 - 4*(x - 2)"], "measurements": {"y": "8 + 12*(x - 2)"}}
    for ours, theirs in zip(
        moments("kf", Y, TIMES, **curved), moments("ekf", Y, TIMES, **tangent), strict=True
    ):
        assert_allclose(ours, theirs, rtol=1e-12)


def mode(predicted):
    whiten = np.linalg.inv(np.linalg.cholesky(P0))

    def residuals(x):
        return np.append(whiten @ (x - X0), (0.3 - h(predicted(x))) / 0.1)

    return least_squares(residuals, X0, "3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15).x


def test_the_iterated_filter_finds_the_posterior_mode():
    x, _ = moments("iekf", [0.3], [0], options={"iterations": 200}, **PENDULUM)
    assert_allclose(x[0], mode(lambda x: x), atol=1e-7)


def test_the_filter_smoother_finds_the_mode_of_the_two_time_density():
    x, _ = moments("ifs", [0.3], [0.4], options={"iterations": 200}, **PENDULUM | {"Q": [0, 0]})
    assert_allclose(x[0], solve(f, mode(lambda x: solve(f, x, 0, 0.4)), 0, 0.4), atol=1e-7)


def test_the_filter_smoother_with_process_noise():
    x, _ = moments("ifs", [9], dynamics=["x^2"], measurements={"y": "x^3/3"}, x0=[1.5], Q=[0.25])

    def residuals(z):
        return [z[0] - 1.5, (z[1] - z[0] ** 2) / 0.5, 9 - z[1] ** 3 / 3]

    best = least_squares(residuals, [1.5, 2], "3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15).x
    assert_allclose(x.item(), best[1], rtol=1e-8)


@pytest.mark.parametrize("method", ["iekf", "ifs"])
def test_one_iteration_is_the_ekf(method):
    once = moments(method, Y, TIMES, options={"iterations": 1}, **PENDULUM)
    for ours, theirs in zip(once, moments("ekf", Y, TIMES, **PENDULUM), strict=True):
        assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("method", ["ukf", "second-order"])
def test_the_mean_of_a_quadratic_is_exact(method):
    model = {"states": ["a", "b"], "dynamics": ["a*b", "a^2 + b"], "measurements": {"y": "a"}}
    x, _ = moments(method, [np.nan], x0=[1, 2], P0=[[2, 0.5], [0.5, 1]], **model)
    assert_allclose(x[0], [1 * 2 + 0.5, 1 + 2 + 2])


@pytest.mark.parametrize("method", ["ukf", "second-order"])
def test_the_variance_of_a_square_is_exact_for_one_state(method):
    _, P = moments(method, [np.nan], dynamics=["x^2"], x0=[3], P0=[2], Q=[0])
    assert_allclose(P, 4 * 9 * 2 + 2 * 2**2)


@pytest.mark.parametrize(
    ("alpha", "beta", "kappa"), [(1.0, 2.0, 0.0), (0.3, 0.0, 1.0), (1.5, 1.0, -1.0)]
)
def test_the_ukf_equals_the_usual_weighted_sums(alpha, beta, kappa):
    spread = alpha**2 * (2 + kappa)
    mean_weights = np.array([1 - 2 / spread, *[0.5 / spread] * 4])
    weights = mean_weights + np.eye(5)[0] * (1 - alpha**2 + beta)

    def points(x, P):
        root = np.linalg.cholesky(spread * P).T
        return np.vstack([x, x + root, x - root])

    moved = np.array([solve(f, point, 0, 0.5) for point in points(X0, P0)])
    x = mean_weights @ moved
    P = (moved - x).T * weights @ (moved - x)
    drawn = points(x, P)
    dy = h(drawn.T) - mean_weights @ h(drawn.T)
    S = weights @ dy**2 + 0.01
    K = (drawn - x).T @ (weights * dy) / S
    options = {"alpha": alpha, "beta": beta, "kappa": kappa}
    ours = moments("ukf", [0.7], [0.5], options=options, **PENDULUM | {"Q": [0, 0]})
    assert_allclose(ours[0][0], x + K * (0.7 - mean_weights @ h(drawn.T)), atol=1e-8)
    assert_allclose(ours[1][0], P - np.outer(K, K) * S, atol=1e-8)


SQUARE = {"measurements": {"y": "x^2"}, "x0": [1], "P0": [0.2], "R": [0.5]}


def test_the_unmodified_gaussian_variance_is_a_regression_on_the_residual():
    nodes, weights = hermegauss(12)
    weights = np.outer(weights, weights) / weights.sum() ** 2
    dx, v = np.meshgrid(np.sqrt(0.2) * nodes, np.sqrt(0.5) * nodes)
    residual = (1 + dx) ** 2 - 1.2 + v
    Y = (weights * residual**2).sum()
    squares = (dx - (weights * dx * residual).sum() / Y * residual) ** 2
    C, D = (weights * squares).sum(), (weights * squares * residual).sum() / Y
    _, P = moments("second-order", [2], [0], options={"variant": "gaussian"}, **SQUARE)
    assert_allclose(P, C + D * (2 - 1.2))


def test_the_truncated_filters_follow_the_books_formulas():
    """(9.37), (9.41) and (9.43), with h′ = h″ = 2."""
    P, R = 0.2, 0.5
    Y = 4 * P + R - P**2
    D = -(P**2) / Y * (1 - 12 * P / Y - 4 * P / Y**2 * (R + P**2) + 32 * P**2 / Y**2)
    for variant, forcing in (("modified-truncated", 0), ("truncated", D * 0.8)):
        ours = moments("second-order", [2], [0], options={"variant": variant}, **SQUARE)
        assert_allclose([m.item() for m in ours], [1 + 2 * P / Y * 0.8, P - 4 * P**2 / Y + forcing])


@pytest.mark.parametrize("variant", ["modified-truncated", "truncated"])
def test_a_negative_variance_is_a_reported_failure(variant):
    failed = track("second-order", [2], [0], options={"variant": variant}, **SQUARE | {"P0": [2]})
    assert "variance of x is negative" in failed.failures[0].reason


def test_second_order_moments_are_exact_for_noise_proportional_to_the_state():
    model = {"time": "continuous", "dynamics": ["0.1*x"], "G": [["x"]], "x0": [2], "P0": [0]}
    x, P = moments("second-order", [np.nan], [3], Q=[0.2], **model)
    assert_allclose([x.item(), P.item()], [2 * np.exp(0.3), 4 * np.exp(0.6) * np.expm1(0.6)], 1e-8)


def test_round_off_noise_is_added_at_each_prediction():
    _, P = moments("ekf", [np.nan] * 2, [0, 1], options={"round_off": 0.01}, x0=[300], Q=[0])
    assert_allclose(P.ravel(), [1, 1 + 3**2])


def test_the_lkf_drifts_from_the_ekf_under_drag():
    for seed in range(5):
        result = estimation.run(estimation.create("falling-body-drag", seed=seed))
        lkf, ekf = (outcome.series["x1"] for outcome in result.outcomes)
        assert abs(lkf.error[0, -1]) > 100 * lkf.sigma[0, -1]
        assert abs(ekf.error[0, -1]) < 4 * ekf.sigma[0, -1]


@pytest.mark.parametrize("R", [0, 0.1])
@pytest.mark.parametrize(
    ("method", "options"),
    [("ukf", {"beta": 0, "kappa": -0.5}), ("second-order", {"variant": "modified-truncated"})],
)
def test_a_negative_residual_variance_is_reported_also_for_an_exact_measurement(method, options, R):
    failed = track(method, [1], [0], options=options, measurements={"y": "x^2"}, R=[R])
    assert failed.failures[0].reason == "the variance of the residual of y is negative"
