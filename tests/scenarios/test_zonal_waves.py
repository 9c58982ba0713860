"""Denser sampling lowers the errors in amplitude and phase."""

import numpy as np
import pytest

import estimation


@pytest.mark.parametrize("seed", range(3))
def test_six_soundings_cut_the_errors_by_about_a_third(seed):
    sparse, dense = estimation.run(estimation.create("zonal-waves", seed=seed, runs=40)).outcomes
    for kind in ("A", "phi"):
        ratios = [
            dense.scores.rmse[f"{kind}{k}"] / sparse.scores.rmse[f"{kind}{k}"] for k in "123456"
        ]
        assert 0.58 < np.mean(ratios) < 0.75
    for outcome in (sparse, dense):
        assert outcome.scores.nees.value == pytest.approx(13, rel=0.1)


def test_what_the_covariances_show():
    sparse, dense = (
        estimation.run(estimation.create("zonal-waves", preset)).outcomes[0]
        for preset in ("sparse", "dense")
    )
    assert (dense.track.record.P[0, -1].diagonal() < sparse.track.record.P[0, -1].diagonal()).all()
    for outcome in (sparse, dense):
        # After half a day some combination is as unknown as ever; after a whole day none is.
        widest = np.linalg.eigvalsh(outcome.track.record.P[0, [6, 14]])[:, -1]
        assert widest[0] > 3.9 and widest[1] < 1
        amplitude, phase = outcome.series["A6"], outcome.series["phi6"]
        expected = amplitude.sigma / amplitude.estimate
        np.testing.assert_allclose(phase.sigma[0, 28:], expected[0, 28:], rtol=0.15)
