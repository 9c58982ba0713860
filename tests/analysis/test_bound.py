import numpy as np
import pytest

import estimation
from estimation import InputError
from estimation.analysis.bound import cramer_rao


def scalar(f, h="x", steps=12, **keys):
    model = {"time": "discrete", "states": ["x"], "dynamics": [f], "measurements": {"y": h}}
    model |= {"x0": [0.5], "P0": [0.3], "Q": [0.2], "R": [0.5]} | keys
    return estimation.create(model=model, schedule={"steps": steps}, filters=["ukf"], runs=2000)


@pytest.mark.parametrize(
    "experiment",
    [
        estimation.create("falling-body"),
        estimation.create("falling-body-drag", "linear"),
        estimation.create("oscillator"),
        estimation.create("tracking", "plain"),
        estimation.create("zonal-waves"),
        scalar("0.9*x + sin(t)", "t*x", P0=[0], sensors={"y": {"every": 3}}),
    ],
)
def test_on_a_linear_model_it_is_the_kalman_covariance(experiment):
    experiment = experiment.changed(filters=["kf"], runs=1)
    P = estimation.run(experiment).outcomes[0].track.record.P[0]
    sigma = np.sqrt(np.diagonal(P, axis1=1, axis2=2))
    scale = sigma[:, None] * sigma[..., None]
    np.testing.assert_allclose(cramer_rao(experiment).P / scale, P / scale, atol=1e-9)


def test_it_is_the_corner_of_the_inverse_information_of_the_whole_path():
    model = {"time": "discrete", "states": ["a", "b"], "dynamics": ["0.8*a + sin(b)", "cos(a)"]}
    model |= {"measurements": {"y": "a*b"}, "x0": [0, 1], "P0": [1, 2], "R": [0.5]}
    Q = np.array([[0.3, 0.1], [0.1, 0.2]])
    experiment = estimation.create(model=model | {"Q": Q}, schedule={"steps": 6})
    runs = estimation.sample(experiment, range(200))
    a, b = np.concatenate([runs.true_start[:, None], runs.truth], axis=1).T
    J = np.zeros((14, 14))
    J[:2, :2] = np.diag([1, 0.5])
    for k in range(6):
        slope = np.zeros((200, 3, 14))  # of this step's w and v, by every state
        slope[:, 0, 2 * k], slope[:, 0, 2 * k + 1] = -0.8, -np.cos(b[k])
        slope[:, 1, 2 * k] = np.sin(a[k])
        slope[:, :2, 2 * k + 2 : 2 * k + 4] = np.eye(2)
        slope[:, 2, 2 * k + 2], slope[:, 2, 2 * k + 3] = b[k + 1], a[k + 1]
        weight = np.diag([0, 0, 2.0]) + np.pad(np.linalg.inv(Q), (0, 1))
        J += (slope.mT @ weight @ slope).mean(axis=0)
    np.testing.assert_allclose(cramer_rao(experiment).P[-1], np.linalg.inv(J)[-2:, -2:], rtol=1e-9)


def test_without_process_noise_it_is_van_trees_bound_on_a_function_of_the_start():
    experiment = scalar("x / (1 + x)", x0=[2], P0=[0.1], Q=[0])
    start, k = estimation.sample(experiment, range(200)).true_start, np.arange(1, 13)
    slope = (1 + k * start) ** -2  # of x = start / (1 + k start)
    expected = slope.mean(0) ** 2 / (1 / 0.1 + (slope**2).mean(0).cumsum() / 0.5)
    np.testing.assert_allclose(cramer_rao(experiment).P[:, 0, 0], expected, rtol=1e-9)


def test_a_good_filter_stays_just_above_it():
    experiment = scalar("0.8*x + 0.3*sin(x)", "x + 0.1*x^2")
    ratio = estimation.study(experiment)["UKF"].rms_error("x") / cramer_rao(experiment).sigma("x")
    assert 1 < ratio.mean() < 1.1


@pytest.mark.parametrize(
    ("experiment", "why"),
    [
        (scalar("x", R=[0]), "no noise"),
        (scalar("x", G=[["x"]]), "depends on the state"),
        (scalar("sign(x)"), "jump"),
        (scalar("x", sensors={"y": {"correlation_time": 2}}), "coloured"),
        (
            scalar(
                "", states=["x", "z"], dynamics=["x + z^2", "z"], x0=[0, 1], P0=[1, 1], Q=[0, 1]
            ),
            "no process noise",
        ),
    ],
)
def test_it_says_where_it_does_not_apply(experiment, why):
    with pytest.raises(InputError, match=why):
        cramer_rao(experiment)
