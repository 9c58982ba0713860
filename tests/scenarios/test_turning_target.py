"""The interacting bank beats any one model."""

import numpy as np
import pytest

import estimation


def miss(outcome):
    return np.hypot(outcome.scores.rmse["x"], outcome.scores.rmse["y"])


def misses(*preset, **sections):
    experiment = estimation.create("turning-target", *preset, runs=20, **sections)
    return [miss(outcome) for outcome in estimation.run(experiment).outcomes]


def test_the_truth_flies_straight_legs_and_half_circles():
    model = {"Q": [0] * 4, "true_x0": [0, 0, 100, 0]}
    truth = estimation.sample(estimation.create("turning-target", model=model)).truth[0]
    width = 2 * 100 / np.radians(6)
    corners = [(3000, 0), (3000, width), (0, width), (0, 2 * width), (3000, 2 * width)]
    np.testing.assert_allclose(truth[29::30, :2], corners, atol=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_the_imm_beats_each_member_and_the_best_tuned_straight_model(seed):
    *members, imm = misses(seed=seed)
    others = [{"parameters": {"omega": -6}}, *[{"Q": [0, 0, q, q]} for q in (30, 100, 300, 1000)]]
    right, *tuned = misses(seed=seed, filters=[{"method": "kf"} | keys for keys in others])
    assert 10 * imm < min(*members, right)
    assert imm < 0.8 * min(tuned) and min(tuned) < min(tuned[0], tuned[-1])


@pytest.mark.parametrize("seed", range(3))
def test_the_imm_follows_each_change_and_the_static_bank_lags(seed):
    experiment = estimation.create("turning-target", "probabilities", seed=seed)
    sample = estimation.sample(experiment, range(20))
    imm, static = (
        estimation.track(filter, sample).record.extras["probabilities"].mean(axis=0)
        for filter in experiment.resolved_filters
    )
    assert imm[37::30].argmax(axis=1).tolist() == [1, 0, 2, 0]  # 8 s after each change
    assert static[44, 0] > 0.99
    assert static[[59, 74]].argmax(axis=1).tolist() == [0, 1]  # the turn ends at 60 s


@pytest.mark.parametrize("seed", range(3))
def test_a_bank_of_noise_levels_beats_both_its_members(seed):
    quiet, agile, imm = misses("noise-levels", seed=seed)
    assert imm < agile < quiet
    quiet, agile, _ = misses("noise-levels", seed=seed, scoring={"end": 30})
    assert quiet < agile
