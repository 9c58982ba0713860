"""The gain settles, and has the lecture's limits."""

import numpy as np
import pytest

import estimation
from tests.support.studies import rms, study


def gains(*preset, **sections):
    result = estimation.run(estimation.create("random-walk", *preset, **sections))
    return [outcome.track.record.details.K.ravel() for outcome in result.outcomes]


def steady_gain(R):
    predicted = (1 + np.sqrt(1 + 4 * R)) / 2
    return predicted / (predicted + R)


@pytest.mark.parametrize(("seed", "P0"), [(0, 0), (1, 100), (2, 1e6)])
def test_the_gain_settles_within_ten_steps_from_any_start(seed, P0):
    kalman, fixed = gains("settling", seed=seed, assumed={"P0": [P0]})
    np.testing.assert_allclose(kalman[9:], 0.390, atol=5e-4)
    np.testing.assert_allclose([kalman[-1], *fixed], steady_gain(4), rtol=1e-12)


def test_too_large_an_r_wins_about_one_run_in_a_hundred():
    right, _, slow = (rms(f["x"].error, 1) for f in study("random-walk", "limits", 2000).values())
    assert slow[0] < right[0] and 0.005 < np.mean(slow < right) < 0.02


def test_the_limits_for_large_and_small_R():
    np.testing.assert_allclose([K[-1] for K in gains("limits")], [0.39, 0.96, 0.05], atol=5e-3)
    for R, limit in ((1e6, 1e-3), (1e-6, 1)):
        (K,) = gains(assumed={"R": [R]}, schedule={"steps": 10_000})
        assert K[-1] == pytest.approx(limit, rel=1e-3)
