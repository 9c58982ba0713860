"""The information, square-root and UD forms."""

import numpy as np
import pytest

from tests.support import linear, small

FACTORED = ["sqrt", "ud"]
FORMS = ["information", *FACTORED]
TWO = {"states": ["a", "b"], "dynamics": ["a", "b"], "measurements": {"y": "a"}, "Q": [0, 0]}


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize("method", FORMS)
def test_equals_the_kalman_filter(method, time):
    problem = linear.problem(time)
    linear.assert_equals_kf(problem, method)
    linear.assert_equals_kf(problem, method, traced=False)
    ours, kalman = (linear.record(problem, name).details for name in (method, "kf"))
    np.testing.assert_allclose(ours.K, kalman.K, atol=1e-12)


@pytest.mark.parametrize("method", FACTORED)
def test_with_no_process_noise_and_a_singular_prior(method):
    problem = linear.problem()
    columns = np.array([[1.0, 0.3], [0.7, -0.2], [0.1, 0.9]])
    linear.assert_equals_kf(problem.but(Q=0 * problem.Q, P0=columns @ columns.T), method)


@pytest.mark.parametrize("method", FACTORED)
@pytest.mark.parametrize("h", ["a", "b", "c", "0.3*a + 0.7*b - 1.1*c"])
def test_repeating_an_exact_measurement_adds_nothing(method, h):
    model = {"states": ["a", "b", "c"], "dynamics": ["a", "b", "c"], "Q": [0, 0, 0], "R": [0, 0]}
    model |= {"measurements": {"y": h, "z": h}, "y": np.ones((4, 2))}
    for seed in range(10):
        P0 = linear.problem(seed=seed).P0
        H = np.array([0.3, 0.7, -1.1]) if len(h) > 1 else np.eye(3)["abc".index(h)]
        K = P0 @ H / (H @ P0 @ H)
        x, P = small.moments(method, P0=P0, **model)
        np.testing.assert_allclose(x, [K] * 4, atol=1e-12)
        np.testing.assert_allclose(P, [P0 - np.outer(K, H @ P0)] * 4, atol=1e-12)


@pytest.mark.parametrize("method", FORMS)
def test_a_huge_prior_does_not_swamp_a_fine_measurement(method):
    _, P = small.moments(method, [0], P0=[1e15], R=[1e-6])
    assert P.item() == pytest.approx(1e-6, rel=1e-9)


@pytest.mark.parametrize("method", FORMS)
def test_the_prior_survives_factoring(method):
    track = small.track(method, [0], [0], P0=[[4, 2], [2, 2]], **TWO)
    np.testing.assert_allclose(track.record.details.P_prior[0, 0], [[4, 2], [2, 2]])


@pytest.mark.parametrize("key", ["P0", "R"])
def test_the_information_form_refuses_exact_knowledge(key):
    experiment = small.experiment("information", [0], **{key: [0]})
    assert experiment.resolved_filters[0].objection.startswith(f"{key} is singular")


@pytest.mark.parametrize(
    ("model", "why"),
    [({"dynamics": ["0"], "Q": [0]}, "predicted P"), ({"sensors": {"y": {"noise": "x"}}}, "R has")],
)
def test_the_information_form_stops_at_exact_knowledge(model, why):
    assert why in small.track("information", [0], **model).failures[0].reason


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *[(method, {}) for method in (*FORMS, "schmidt", "reduced")],
        *[(method, {"values": [1, 1]}) for method in ("mmae", "imm")],
        ("hinf", {"theta": 0}),
    ],
)
def test_on_a_nonlinear_model_it_is_the_ekf(method, options):
    """The Jacobian is that of the step's start, and the residual goes the short way round."""
    model = {"dynamics": ["x^2"], "x0": [2], "angles": ["y"], "R": [17], "options": options}
    x, P = small.moments(method, [5 - 2 * np.pi], **model)
    np.testing.assert_allclose([x.item(), P.item()], [4.5, 8.5])
