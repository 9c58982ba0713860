"""Each special filter beats the plain one in its own case, over many runs."""

import numpy as np
import pytest

import estimation


def scores(preset, **sections):
    """Each filter's position error, and its mean NEES for each state."""
    result = estimation.run(estimation.create("tracking", preset, runs=100, **sections))
    assert not any(outcome.scores.failed_runs for outcome in result.outcomes)
    every = [outcome.scores for outcome in result.outcomes]
    errors = [np.hypot(s.rmse["x"], s.rmse["y"]) for s in every]
    return errors, [s.nees.value / s.nees_dof.value for s in every]


def test_the_kalman_filter_is_honest_when_its_assumptions_hold():
    (filtered, smoothed), nees = scores("plain")
    assert smoothed < filtered
    assert nees == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    ("preset", "share", "overconfident"),
    [
        ("bias", 0.5, True),
        ("coloured", 0.97, True),
        ("correlated", 0.8, False),
        ("late", 0.4, True),
    ],
)
def test_the_special_filter_is_better_and_honest(preset, share, overconfident, seed):
    errors, nees = scores(preset, seed=seed)
    assert errors[1] < share * errors[0]
    assert nees[1] == pytest.approx(1, abs=0.1)
    assert (nees[0] > 2) == overconfident


def test_estimating_the_bias_beats_considering_it():
    (_, considered, estimated), _ = scores("bias")
    assert estimated < 0.7 * considered


def test_a_negative_correlation_gives_little():
    sensors = {"east": {"correlation": {"vx": -0.9}}, "north": {"correlation": {"vy": -0.9}}}
    (plain, correlated), _ = scores("correlated", model={"sensors": sensors})
    assert 0.9 * plain < correlated < plain


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_robust_gain_wins_if_r_is_larger_and_loses_if_q_is(seed):
    (plain, robust), nees = scores("uncertain", seed=seed)
    assert robust < plain
    assert min(nees) > 1.5
    world = {"Q": [0, 0, 4, 4], "R": [100, 100]}
    (plain, robust), _ = scores("uncertain", seed=seed, model=world, assumed={"Q": [0, 0, 1, 1]})
    assert robust > plain


def test_an_unobservable_variance_grows_steadily_and_honestly():
    P = estimation.run(estimation.create("tracking", "unobservable"))["KF"].track.record.P[0]
    assert P[-1, 1, 1] - P[-2, 1, 1] == pytest.approx(9, rel=0.02)
    assert P[-1, 0, 0] == pytest.approx(P[-2, 0, 0])
    assert scores("unobservable")[1] == pytest.approx([1], abs=0.15)
