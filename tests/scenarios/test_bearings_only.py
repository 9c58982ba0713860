import numpy as np
import pytest

import estimation
from tests.support.studies import rms, study

BEFORE_TURN = 29  # the row at 15 min


def test_a_target_twice_as_far_gives_the_same_bearings_until_the_turn():
    near, ship = np.array([-8, 1.2, 0.02, -0.01]), np.array([0, 0, 0, 0.15])
    first, second = (
        estimation.sample(
            estimation.create("bearings-only", model={"true_x0": start, "Q": [0] * 4, "R": [0]})
        ).y.ravel()
        for start in (near, ship + 2 * (near - ship))
    )
    np.testing.assert_allclose(first[: BEFORE_TURN + 1], second[: BEFORE_TURN + 1], rtol=1e-12)
    assert abs(first - second)[-1] > 0.1


@pytest.mark.parametrize("label", ["EKF", "CKF"])
def test_range_is_learnt_only_after_the_turn(label):
    turn, straight = (study("bearings-only", p, 200)[label]["range"] for p in ("turn", "straight"))
    assert straight.sigma.mean(axis=0).min() > 0.95
    assert turn.sigma[:, BEFORE_TURN].mean() == pytest.approx(1.1, abs=0.15)
    assert turn.sigma[:, -1].mean() < 0.5
    assert rms(turn.error[:, -1]) < 0.4 * rms(straight.error[:, -1])


def test_bearings_cross_the_cut_and_an_unwrapped_filter_is_lost():
    y = estimation.sample(estimation.create("bearings-only"), range(200)).y[..., 0]
    assert (abs(np.diff(y)) > 6).any(axis=1).mean() > 0.95
    ranges = {k: s["range"] for k, s in study("bearings-only", "wrapping", 200).items()}
    lost = {k: (abs(s.error) > 5 * s.sigma)[:, -1].mean() for k, s in ranges.items()}
    assert lost["EKF"] < 0.02
    assert lost["EKF, unwrapped"] > 0.75
