import numpy as np
import pytest
from scipy import stats

import estimation
from estimation.analysis.consistency import verdict

SEEDS = 200
# A test at 5% fires this often in 200 seeds, in all but 2 of 1,000 such trials.
FEWEST, MOST = stats.binom.interval(0.998, SEEDS, 0.05)


def cart(Q=(0, 0.1), steps=30, true_x0="draw", filters=("kf",), **more):
    model = {"time": "discrete", "states": ["p", "v"], "dynamics": ["p + v", "v"]}
    model |= {"measurements": {"y": "p"}, "x0": [0, 1], "P0": [4, 1], "Q": Q, "R": [1]}
    model["true_x0"] = true_x0
    return estimation.create(model=model, schedule={"steps": steps}, filters=filters, **more)


def verdicts(experiment):
    studies = (estimation.study(experiment.changed(seed=seed), points=2) for seed in range(SEEDS))
    return [[verdict(one) for one in study.filters] for study in studies]


@pytest.mark.parametrize(
    ("Q", "runs", "start"),
    [([0, 0], 50, "draw"), ([0, 0.1], 50, "draw"), ([0, 0], 10, "draw"), ([0, 0], 50, [9, -2])],
)
def test_a_right_filter_is_blamed_one_time_in_twenty(Q, runs, start):
    found = verdicts(cart(Q, true_x0=start, runs=runs))
    for test in ("nees", "nis"):
        fired = sum(getattr(one, test).finding != "consistent" for (one,) in found)
        assert FEWEST <= fired <= MOST


def test_with_few_runs_a_right_filter_is_not_blamed_more_often():
    found = verdicts(cart([0, 0], runs=3))
    assert sum(one.nees.finding != "consistent" for (one,) in found) <= MOST
    assert FEWEST <= sum(one.nis.finding != "consistent" for (one,) in found) <= MOST


@pytest.mark.parametrize("Q", [[0, 0], [0, 0.1]])
def test_R_wrong_by_four_is_caught_in_200_measurements(Q):
    filters = [{"method": "kf", "R": [R]} for R in (0.25, 4)]
    small, large = zip(*verdicts(cart(Q, 200, filters=filters)), strict=True)
    assert np.mean([one.nis.finding == "overconfident" for one in small]) >= 0.95
    assert np.mean([one.nis.finding == "too cautious" for one in large]) >= 0.95


def test_a_fixed_start_is_allowed_for_and_does_not_excuse_a_wrong_filter():
    filters = ["kf", {"method": "kf", "R": [0.1]}, "rts", {"method": "rts", "R": [0.01]}]
    study = estimation.study(cart([0, 0], true_x0=[9, -2], runs=4000, filters=filters))
    right, wrong, smoother, wrong_smoother = map(verdict, study.filters)
    assert right.start_distance == pytest.approx(np.hypot(9 / 2, 3))
    np.testing.assert_allclose(2 * study["KF"].nees().value, 2 + right.excess.nees, rtol=0.06)
    np.testing.assert_allclose(study["KF"].nis().value, 1 + right.excess.nis, rtol=0.09)
    assert right.nees.mean.low > 3
    assert wrong.nees.finding == wrong_smoother.nees.finding == "overconfident"
    assert smoother.nees.finding == "undecided"


def test_a_filter_that_claims_to_know_exactly_is_overconfident():
    study = estimation.study(cart([0, 0], runs=20, assumed={"P0": [0, 0]}))
    assert verdict(study["KF"]).nees.finding == "overconfident"
