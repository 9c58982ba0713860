import numpy as np
import pytest
from numpy.testing import assert_array_equal
from statsmodels.datasets import nile
from statsmodels.tsa.statespace.structural import UnobservedComponents

import estimation
from estimation.analysis.innovations import diagnose
from estimation.analysis.tuning import tune
from estimation.analysis.verdict import verdict


def test_the_data_and_the_likelihood_are_statsmodels():
    result, table = estimation.run(estimation.create("nile")), nile.load().data
    assert result.sample.truth is None
    assert_array_equal(result.sample.timeline.t, table.year)
    assert_array_equal(result.sample.y[0, :, 0], table.volume)
    theirs = UnobservedComponents(table.volume.to_numpy(), "local level", loglikelihood_burn=0)
    theirs.ssm.initialize_known([1000.0], [[1e9]])
    theirs.ssm.loglikelihood_burn = 0
    assert result.outcomes[0].log_likelihood == pytest.approx(theirs.loglike([15099, 1469]), 1e-9)


def test_the_gain_and_the_intervals_are_as_the_notes_say():
    experiment = estimation.create("nile")
    K = estimation.run(experiment).outcomes[0].track.record.details.K
    assert K[0, -1, 0, 0] == pytest.approx(0.27, abs=0.005)
    for variance, factor in zip(tune(experiment).variances, (6, 1.6), strict=True):
        worst = max(variance.high / variance.value, variance.value / variance.low)
        assert 0.9 * factor < worst < factor


@pytest.mark.parametrize(("preset", "right"), [("fitted", 1), ("untuned", 0), ("constant", 0)])
def test_the_innovations_tell_a_tuned_filter_from_the_others(preset, right):
    result = estimation.run(estimation.create("nile", preset))
    found = verdict(diagnose(result.outcomes[0].track, result.sample))
    assert (found.kind == "consistent") == right


def test_the_filter_follows_the_drop_late_and_the_smoother_begins_it_early():
    result = estimation.run(estimation.create("nile", "smoothed"))
    filtered, smoothed = (outcome.series["level"].estimate[0] for outcome in result.outcomes)
    before, after = np.searchsorted(result.sample.timeline.t, [1898, 1900])
    assert smoothed[before] < 1020 < 1100 < filtered[before]
    assert filtered[after] > 950 > result.sample.y[0, after:, 0].mean()
