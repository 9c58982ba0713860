"""The falling body, with and without drag, and the reentry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimation
from tests.support.studies import rms, study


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


def ends_in_sigmas(*preset, **sections):
    return {
        label: [rms((state.error / state.sigma)[:, -1]) for state in states.values()]
        for label, states in study("falling-body-drag", *preset, runs=100, **sections).items()
    }


def test_the_drags_tangent_spoils_beta_and_the_ranges_the_altitude():
    assert min(ends_in_sigmas()["LKF"]) > 200
    altitude, _, beta = ends_in_sigmas("drag")["LKF"]
    assert altitude < 1.5 and beta > 10


def test_noise_does_not_cover_a_bad_tangent():
    found = (study("falling-body-drag", assumed={"Q": [q] * 3}) for q in (0, 1, 100))
    none, some, more = (one["LKF"]["x1"].error[0, -1] for one in found)
    assert 0 < none < some < more


def test_the_ekf_knows_its_altitude_and_is_overconfident_as_a_whole():
    altitude, _, beta = ends_in_sigmas()["EKF"]
    assert altitude == pytest.approx(1, abs=0.15) and 1.2 < beta < 2
    result = estimation.run(estimation.create("falling-body-drag", "second-order", runs=200))
    assert_allclose([one.scores.nees.value for one in result.outcomes], [7, 4], rtol=0.1)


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


def test_the_ukf_is_honest_until_alpha_and_beta_make_it_the_second_order_filter():
    close = {"method": "ukf", "label": "close", "options": {"alpha": 0.01, "beta": 0}}
    found = study("reentry", runs=100, filters=["second-order", "ukf", close])
    second, ukf, close = (states["x1"] for states in found.values())
    assert rms((ukf.error / ukf.sigma)[:, -1]) == pytest.approx(1, abs=0.2)
    near, far = (np.median(abs(x.estimate - second.estimate)[:, -1]) for x in (close, ukf))
    assert near < far / 10
