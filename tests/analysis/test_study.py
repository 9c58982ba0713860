import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import estimation
from estimation.analysis.errors import series
from estimation.analysis.histogram import Histogram
from estimation.analysis.ranking import gap, ranking
from estimation.analysis.study import begin
from estimation.compiler.tree import flatten

CART = {
    "time": "discrete",
    "states": ["p", "v"],
    "dynamics": ["p + v", "v"],
    "measurements": {"y": "p"},
    "outputs": {"ahead": "p + 3*v"},
    "sensors": {"y": {"outages": [[4, 7]]}},
    "x0": [0, 1],
    "P0": [4, 1],
    "Q": [0.1, 0.2],
    "R": [1],
}
FILTERS = ["kf", {"method": "kf", "label": "wrong", "R": [3]}]


def cart(runs=250, filters=FILTERS, **more):
    return estimation.create(model=CART, schedule={"steps": 20}, runs=runs, filters=filters, **more)


def everything(experiment):
    """All runs at once, for plain NumPy and SciPy to reduce."""
    sample = estimation.sample(experiment, range(experiment.runs))
    tracks = [estimation.track(filter, sample) for filter in experiment.resolved_filters]
    return sample, tracks, [series(track, sample) for track in tracks]


def test_statistics_equal_those_of_all_runs_held_at_once():
    experiment = cart(scoring={"start": 3})
    study, (sample, tracks, compared) = estimation.study(experiment), everything(experiment)
    assert len(study.plan.blocks()) == 3
    for one, track, by_name in zip(study.filters, tracks, compared, strict=True):
        for name, s in by_name.items():
            np.testing.assert_allclose(one.rms_error(name), (s.error**2).mean(0) ** 0.5)
            np.testing.assert_allclose(one.sigma(name), (s.sigma**2).mean(0) ** 0.5)
            np.testing.assert_allclose(
                one.bias(name)[1:], stats.ttest_1samp(s.error, 0).confidence_interval()
            )
            squares = (s.error[:, 2:] ** 2).mean(1)
            assert one.rmse(name).value == pytest.approx(squares.mean() ** 0.5)
            assert one.scores.rmse[name] == pytest.approx(squares.mean() ** 0.5)
            assert one.worst_run(name) == squares.argmax() + 1
        e = track.record.x - sample.truth
        nees = np.einsum("rki,rkij,rkj->rk", e, np.linalg.inv(track.record.P), e)
        np.testing.assert_allclose(one.nees().value, nees.mean(0) / 2)
        np.testing.assert_allclose(one.nees().high, stats.chi2.ppf(0.975, 500) / 500)
        assert one.scores.nees.value == pytest.approx(nees[:, 2:].mean())
        inside = abs(e) <= np.sqrt(np.diagonal(track.record.P, axis1=2, axis2=3))
        assert one.scores.inside.value == pytest.approx(inside[:, 2:].mean())
        nis = np.where(np.isnan(sample.y[..., 0]), np.nan, track.record.nis)
        np.testing.assert_allclose(one.nis().value, nis.mean(0))
        assert one.scores.nis.value == pytest.approx(np.nanmean(nis[:, 2:]))

    right, wrong = ((c["p"].error[:, 2:] ** 2).mean(1) for c in compared)
    paired = np.array(stats.ttest_rel(wrong, right).confidence_interval())
    scale = right.mean() ** 0.5 + wrong.mean() ** 0.5
    np.testing.assert_allclose(gap(study, "p", "KF", "wrong").excess[1:], paired / scale)


def binned(law):
    values = law.rvs((4000, 3), random_state=1)
    histogram = Histogram.empty(3)
    for block in np.split(values, [4, 100, 2000]):
        histogram = histogram.plus(block, np.ones(3))
    return values, histogram


def test_at_a_sharp_edge_a_percentile_is_within_one_bin():
    values, histogram = binned(stats.lognorm(2))
    for percent in (1, 5, 50, 95):
        exact = np.percentile(values, percent, axis=0)
        width = 0.1 * np.hypot(exact - histogram.centre, histogram.scale)
        assert (abs(histogram.percentile(percent) - exact) < width).all()


@pytest.mark.parametrize("law", [stats.norm(1e6, 1e-3), stats.cauchy()])
def test_percentiles_of_a_smooth_density_fall_at_the_right_rank(law):
    values, histogram = binned(law)
    for percent in (5, 25, 50, 95):
        below = (values < histogram.percentile(percent)).mean(axis=0)
        np.testing.assert_allclose(100 * below, percent, atol=0.5)


def results(study):
    tallies = tuple(tally._replace(seconds=0.0) for tally in study.sums.tallies)
    return np.concatenate(flatten(study.sums._replace(tallies=tallies))[0], axis=None)


def test_no_bit_depends_on_how_the_work_was_split():
    experiment = cart(runs=700)
    whole, stepwise = estimation.study(experiment), begin(experiment)
    while stepwise.runs < 700:
        stepwise = stepwise.continued(1)
    with ThreadPoolExecutor(5) as pool:
        pooled = estimation.study(experiment, executor=pool)
    np.testing.assert_array_equal(results(stepwise), results(whole))
    np.testing.assert_array_equal(results(pooled), results(whole))
    assert estimation.run(experiment)["wrong"].scores == whole["wrong"].scores


def test_untraced_equals_compiled():
    compiled, untraced = (estimation.study(cart(runs=9), traced=t) for t in (True, False))
    np.testing.assert_allclose(untraced["KF"].rmse("p"), compiled["KF"].rmse("p"), rtol=1e-10)


def test_memory_does_not_grow_with_the_runs():
    def peak(runs):
        study = begin(cart(runs=runs))
        tracemalloc.start()
        while study.runs < runs:
            study = study.continued(1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    estimation.study(cart())
    assert peak(2080) < 1.2 * peak(312)


def test_the_ranking_says_which_filters_cannot_be_told_apart():
    places = ranking(estimation.study(cart(filters=[*FILTERS, "ukf", "rts"])), "p")
    assert [place.rank for place in places] == [1, 2, 2, 4]
    assert [place.performance.label for place in places[::3]] == ["RTS", "wrong"]
    assert places[2].behind.same
    assert places[3].behind.clear


def test_failed_runs_are_counted_and_can_be_opened():
    model = {"time": "discrete", "states": ["x"], "dynamics": ["x"], "measurements": {"y": "x"}}
    model |= {"x0": [1], "P0": [1], "Q": [0], "R": [0.1]}
    fragile = {"method": "ekf", "label": "fragile", "dynamics": ["sqrt(x)^3 / sqrt(x + 1e-9)"]}
    experiment = estimation.create(
        model=model, schedule={"steps": 5}, runs=300, filters=["ekf", fragile]
    )
    study, (_, (_, track), (_, compared)) = estimation.study(experiment), everything(experiment)
    one = study["fragile"]
    assert 20 < one.scores.failed_runs == len(track.failures) < 100
    assert study["EKF"].first_failed_run is None
    assert one.first_failed_run == min(track.failures) + 1
    survivors = np.delete(compared["x"].error, list(track.failures), axis=0)
    np.testing.assert_allclose(one.rms_error("x"), (survivors**2).mean(0) ** 0.5)
    opened = estimation.run(experiment.changed(runs=1, shown_run=one.first_failed_run))
    assert opened["fragile"].track.failures[0] == track.failures[min(track.failures)]


def test_the_shown_run_is_the_one_exported():
    experiment = cart(runs=20)
    table = estimation.run(experiment.changed(shown_run=17)).frame()
    shown = table.query("filter == 'KF' and state == 'v'")
    np.testing.assert_allclose(shown.estimate, everything(experiment)[2][0]["v"].estimate[16])


@pytest.mark.parametrize("seed", range(5))
def test_reentry_ranks_as_jazwinski_reports(seed):
    study = estimation.study(estimation.create("reentry", runs=200, seed=seed))
    ekf, second, ifs = study.filters
    assert abs(second.bias("x1").value).mean() < 0.5 * abs(ekf.bias("x1").value).mean()
    assert ekf.bias("x1").high[20:].max() < 0
    assert gap(study, "x1", ifs.label, ekf.label).clear
    # Two standard errors of 200 runs are about 8% and 18%.
    assert ifs.rmse("x1").value == pytest.approx(210, rel=0.1)
    assert ekf.rmse("x1").value == pytest.approx(305, rel=0.2)
