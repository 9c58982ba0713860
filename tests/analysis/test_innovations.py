from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import acf

import estimation
from estimation.analysis.innovations import diagnose, ljung_box, normal_quantiles
from estimation.analysis.verdict import verdict
from tests.support import small

MOVING = {
    "time": "continuous",
    "states": ["x", "v"],
    "dynamics": ["v", "0"],
    "measurements": {"y": "x"},
    "x0": [0, 1],
    "P0": [10, 1],
    "R": [4],
}
TWO_SENSORS = {
    "measurements": {"y": "x", "speed": "v"},
    "R": [[4, 1], [1, 1]],
    "sensors": {"speed": {"every": 3}},
}


def diagnoses(q, runs=200, world=None, **assumed):
    model = MOVING | {"Q": [0, q]} | (world or {})
    experiment = estimation.create(
        model=model, assumed=assumed, schedule={"steps": 200}, filters=["kf"]
    )
    return of(experiment, runs)


def of(experiment, runs=1, number=0):
    sample = estimation.sample(experiment, range(runs))
    track = estimation.track(experiment.resolved_filters[number], sample)
    return [diagnose(track, sample, run) for run in range(runs)]


def given(z):
    """A filter that knows x = 0 exactly, so that its innovations are these."""
    return of(small.experiment("kf", z, P0=[0], Q=[0]))[0]


def about_five_percent(fired):
    low, high = stats.binom.interval(0.999, len(fired), 0.05)
    return low <= sum(fired) <= high


@pytest.mark.parametrize("world", [None, TWO_SENSORS])
@pytest.mark.parametrize("q", [0, 0.1])
def test_a_matched_filter_fails_about_one_time_in_twenty(q, world):
    found = diagnoses(q, 1000, world)
    fired = [verdict(one).kind != "consistent" for one in found]
    assert about_five_percent(fired[:200])
    assert about_five_percent(fired)
    for test in ("mean", "variance", "whiteness", "shape"):
        assert about_five_percent([one.channels[0].p[test] < 0.05 for one in found]), test


@pytest.mark.parametrize(("R", "cause"), [(1, "R small"), (16, "R large")])
@pytest.mark.parametrize("q", [0, 0.1])
def test_R_wrong_by_a_factor_of_four_is_caught(q, R, cause):
    kinds = Counter(verdict(one).kind for one in diagnoses(q, R=[R]))
    assert kinds["consistent"] <= 0.05 * 200
    assert kinds.most_common(1)[0][0] == cause


@pytest.mark.parametrize(
    ("q", "world", "assumed", "cause"),
    [
        (0.1, None, {"Q": [0, 0.005]}, "Q small"),
        (0.1, None, {"Q": [0, 10]}, "Q large"),
        (0.1, None, {"Q": [0, 0]}, "diverged"),
        (0.1, None, {"dynamics": ["v", "0.2"]}, "bias"),
        (0.1, {"true_x0": [60, 1]}, {"P0": [0.1, 0.1]}, "start"),
    ],
)
def test_the_likely_cause_is_usually_the_real_one(q, world, assumed, cause):
    kinds = Counter(verdict(one).kind for one in diagnoses(q, 50, world, **assumed))
    assert kinds[cause] >= 35, kinds


@pytest.mark.parametrize("n", [10, 37, 400])
def test_ljung_box_and_the_autocorrelation_equal_statsmodels(n):
    z = np.convolve(np.random.default_rng(n).normal(0.3, 1, n + 1), [1, 0.3], "valid")
    theirs = acorr_ljungbox(z).iloc[-1]  # at its default number of lags
    (channel,) = given(z).channels
    assert_allclose([channel.ljung_box, channel.p["whiteness"]], theirs, rtol=1e-11)
    assert_allclose(ljung_box(z, 4), acorr_ljungbox(z, lags=[4]).iloc[0], rtol=1e-11)
    assert_allclose(channel.correlations, acf(z, nlags=len(channel.correlations))[1:], atol=1e-13)
    assert_allclose(channel.p["mean"], stats.ttest_1samp(z, 0).pvalue, rtol=1e-10)


def test_it_says_when_divergence_set_in_and_tells_it_from_a_burst():
    for seed in range(10):
        z, t = np.random.default_rng(seed).normal(size=300), np.arange(1, 301)
        diverged = verdict(given(z * np.where(t > 180, 6, 1)))
        burst = verdict(given(z * np.where((t > 100) & (t <= 130), 6, 1)))
        assert (diverged.kind, burst.kind) == ("diverged", "burst")
        assert abs(diverged.onset - 181) <= 15
        assert abs(burst.onset - 101) <= 15
        assert f"from t = {diverged.onset:g}" in str(diverged)


@pytest.mark.parametrize(("first", "kind"), [(0, "start"), (2000, "burst"), (3970, "diverged")])
def test_a_mild_stretch_that_alone_fails_is_not_blamed_on_R(first, kind):
    z = np.random.default_rng(0).normal(size=4000)
    z[first : first + 30] = 2.1 * np.sign(z[first : first + 30])
    diagnosis = given(z)
    assert not diagnosis.fails_throughout
    assert verdict(diagnosis).kind == kind


def test_outliers_are_not_taken_for_divergence():
    z = np.random.default_rng(0).normal(size=300)
    z[[40, 170, 250]] = 12, -15, 14
    assert verdict(given(z)).kind == "shape"


def test_the_bands_hold_95_percent():
    z = np.random.default_rng(1).normal(size=(4000, 25))
    _, low, high = normal_quantiles(25, np.arange(1, 26))
    assert_allclose(((np.sort(z) > low) & (np.sort(z) < high)).mean(axis=0), 0.95, atol=0.015)
    ratio, low, high = given(z[:800].ravel()).running(10)
    assert ((ratio > low) & (ratio < high)).mean() == pytest.approx(0.95, abs=0.015)


def test_missing_few_and_constant_innovations():
    assert verdict(given([np.nan, np.nan])).kind == "untested"
    assert "1 update can show little" in str(verdict(given([np.nan, 1.0])))
    assert verdict(given(np.zeros(30))).kind == "R large"
    assert verdict(given(np.full(30, 1.0))).kind == "bias"
    assert verdict(given([1e200, -1e200] * 10)).kind != "consistent"


def test_a_failure_is_the_verdict():
    experiment = small.experiment("ekf", [1.0] * 30, dynamics=["x^2"], x0=[9], P0=[0], Q=[0])
    assert str(verdict(of(experiment)[0])).startswith("Failed at t = 9")


def test_only_the_scoring_window_is_tested():
    z = np.append(np.full(20, 9.0), stats.norm.ppf(np.linspace(0.1, 0.9, 9)))
    experiment = small.experiment("kf", z, P0=[0], Q=[0])
    assert of(experiment)[0].rejected
    assert not of(experiment.changed(scoring={"start": 21}))[0].rejected
