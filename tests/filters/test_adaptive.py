"""The adaptive filter against Jazwinski (8.110), the likelihood's slope and known noise levels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimation
from tests.support import linear, small


@pytest.mark.parametrize(("y", "q"), [(5, (25 - 4 - 1) / 4), (2, 0)])
def test_one_residual_gives_8_110(y, q):
    model = {"measurements": {"y": "2*x"}, "Q": [0]}
    record = small.track("adaptive", [y], options={"rate": 1}, **model).record
    K = 2 * (1 + q) / (4 * (1 + q) + 1)
    assert_allclose(record.extras["Q"], q)
    assert_allclose([record.x.item(), record.P.item()], [K * y, (1 - 2 * K) * (1 + q)])
    assert_allclose(record.nis, y**2 / 5)


def test_its_gradient_is_the_slope_of_the_kalman_filters_likelihood(monkeypatch):
    from estimation.filters import adaptive

    problem, gradients, evidence = linear.problem(), [], adaptive.evidence

    def spy(*args):
        gradients.append(evidence(*args)[0])
        return evidence(*args)

    monkeypatch.setattr(adaptive, "evidence", spy)
    linear.record(problem, "adaptive", traced=False, rate=0, adapt_R=True)
    for key, ours in zip("QR", np.transpose(gradients), strict=True):
        up, down = (
            linear.record(problem.but(**{key: getattr(problem, key) * f}), "kf").log_likelihood[0]
            for f in (1 + 1e-5, 1 - 1e-5)
        )
        assert_allclose(ours, (up - down) / 2e-5, atol=1e-8)


@pytest.mark.parametrize(
    ("Q", "R", "adapt_R"), [(0, 4, False), (50, 4, False), (0.001, 40, True), (50, 0.4, True)]
)
def test_finds_the_true_noise_of_a_tracked_vehicle(Q, R, adapt_R):
    """The noise reaches the measurement only a step later, where (8.110) would divide by zero."""
    experiment = estimation.create(
        model={
            "time": "discrete",
            "states": ["x", "v"],
            "dynamics": ["x + v", "v"],
            "measurements": {"y": "x"},
            "G": [[0], [1]],
            "x0": [0, 0],
            "P0": [10, 1],
            "Q": [0.5],
            "R": [4],
        },
        assumed={"Q": [Q], "R": [R]},
        schedule={"steps": 6000},
        filters=[{"method": "adaptive", "options": {"rate": 0.005, "adapt_R": adapt_R}}],
    )
    track = estimation.track(
        experiment.resolved_filters[0], estimation.sample(experiment, range(20))
    )
    assert not track.failures
    for key, truth in (("Q", 0.5), ("R", 4)):
        assert_allclose(track.record.extras[key][:, 3000:].mean(), truth, rtol=0.05)


@pytest.mark.parametrize("R", [0, 1e-8])
@pytest.mark.parametrize("Q", [0, 50])
def test_a_fine_sensor_does_not_stall_it(Q, R):
    """The first residual, small beside P0, takes q to 0 in about half the runs."""
    model = small.experiment("adaptive", [0], Q=[0.5], R=[R]).document()["model"]
    experiment = estimation.create(
        model=model, assumed={"Q": [Q]}, schedule={"steps": 400}, filters=["adaptive"]
    )
    sample = estimation.sample(experiment, range(20))
    record = estimation.track(experiment.resolved_filters[0], sample).record
    assert_allclose(record.x, sample.truth, atol=1e-3)
    assert_allclose(record.extras["Q"][:, 200:].mean(axis=1), 0.5, rtol=0.4)
