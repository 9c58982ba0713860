"""The falling body, with and without drag, and the reentry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimation


def test_table_8_2_recomputed():
    record = estimation.run(estimation.create("falling-body", "book"))["KF"].track.record
    table = [
        [99.6250, 98.4333, 95.2143, 92.3550, 87.6848, 82.2216],
        [0.3750, -1.1583, -2.9048, -3.6945, -4.8436, -5.8749],
        [0.9167, 0.6667, 0.6571, 0.6125, 0.5528, 0.4958],
        [0.9167, 0.5833, 0.2952, 0.1513, 0.0842, 0.0507],
    ]
    assert_allclose(
        [*record.x[0].T, record.P[0, :, 0, 0], record.P[0, :, 1, 1]], table, atol=5e-5, rtol=0
    )


@pytest.mark.parametrize(
    ("scenario", "end", "digits"),
    [
        ("falling-body-drag", [5771.211, -6108.199], [5e-4, 5e-4]),
        ("reentry", [26732.31, 104.462], [5e-3, 5e-4]),
    ],
)
def test_the_truth_at_the_end(scenario, end, digits):
    truth = estimation.sample(estimation.create(scenario)).truth[0, -1, :2]
    np.testing.assert_array_less(abs(truth - end), digits)


@pytest.mark.parametrize("seed", range(3))
def test_without_drag_three_filters_coincide_and_the_smoother_ends_with_them(seed):
    kf, lkf, ekf, rts = (
        outcome.track.record
        for outcome in estimation.run(
            estimation.create("falling-body-drag", "linear", seed=seed)
        ).outcomes
    )
    for other in (lkf, ekf):
        assert_allclose(other.x, kf.x, rtol=1e-10)
        assert_allclose(other.P, kf.P, rtol=1e-8, atol=1e-12)
    assert_allclose(rts.x[0, -1], kf.x[0, -1], rtol=1e-10)
    assert (kf.x[0, :, 2] == 2500).all()


@pytest.mark.parametrize("seed", range(3))
def test_one_tangent_holds_the_altitude_with_an_impossible_drag(seed):
    result = estimation.run(estimation.create("falling-body-drag", "one-tangent", seed=seed))
    assert result["KF"].scores.rmse["x1"] < 10
    assert result["KF"].series["x3"].estimate[0, -1] < -10_000
    assert result["KF"].scores.nees.value > 1000 * result["EKF"].scores.nees.value


@pytest.mark.parametrize("seed", range(3))
def test_reentry_bias_and_overconfidence(seed):
    experiment = estimation.create("reentry", filters=["ekf", "second-order", "ukf"], seed=seed)
    sample = estimation.sample(experiment, range(2000))
    ekf, second, ukf = (estimation.track(f, sample) for f in experiment.resolved_filters)
    errors = [track.record.x[:, -1, 0] - sample.truth[0, -1, 0] for track in (ekf, second)]
    # About −110 and −13 ft over 200 runs, which have a sampling error of about 10 and 6 ft.
    assert -135 < errors[0].mean() < -85
    assert -28 < errors[1].mean() < 2
    for track, error in zip((ekf, second), errors, strict=True):
        assert (error**2 / track.record.P[:, -1, 0, 0]).mean() > 4
    assert len(ukf.failures) < 0.005 * 2000
