"""Jazwinski §9.8: Table 9.1, and what the figures show."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import estimation

TABLE_9_1 = {
    "exact": [4.019, 2.003, 0.998, 0.399, 0.200],
    "gaussian": [4.019, 2.007, 1.002, 0.400, 0.200],
    "iekf": [4.020, 2.004, 1.001, 0.400, 0.200],
    "second-order": [81.851, 3.295, 1.234, 0.431, 0.207],
    "ekf": [1.700, 1.132, 0.696, 0.331, 0.179],
}


def curves(preset, **sections):
    """Each method's mean and σ."""
    result = estimation.run(estimation.create("riccati", preset=preset, **sections))
    tracks = [outcome.track for outcome in result.outcomes]
    assert not any(track.failures for track in tracks)
    return {
        track.filter.method.id: (track.record.x[0, :, 0], np.sqrt(track.record.P[0, :, 0, 0]))
        for track in tracks
    }


@pytest.mark.parametrize("method", TABLE_9_1)
def test_table_9_1(method):
    _, sigma = curves("table-9-1", filters=[method])[method]
    assert_allclose(1e6 * sigma[[0, 1, 3, 9, 19]] ** 2, TABLE_9_1[method], rtol=0.015)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("preset", ["fig-9-3", "fig-9-4", "fig-9-5"])
def test_a_fine_sensor_biases_the_ekf_and_not_the_iterated_one(preset, seed):
    found = curves(preset, seed=seed)
    x, sigma = found["exact"]
    assert (abs(found["iekf"][0] - x) < 0.05 * sigma).all()
    assert (found["ekf"][0] - x > 3 * found["ekf"][1]).all()
    assert (found["ekf"][1] < sigma).all()
    assert found["second-order"][1][0] > 3 * sigma[0]


@pytest.mark.parametrize("seed", range(4))
def test_the_ekf_strays_further_as_the_noise_falls(seed):
    runs = [curves(f"fig-9-{k}", seed=seed) for k in (1, 2, 3)]
    coarse, middle, fine = (np.mean((r["ekf"][0] - r["exact"][0]) / r["ekf"][1]) for r in runs)
    assert round(coarse) == 1 and round(middle) == 3 and fine > 10


def test_a_wider_prior_widens_only_the_second_order_sigma():
    narrow, wide = curves("fig-9-4"), curves("fig-9-5")
    assert wide["second-order"][1][0] > 5 * narrow["second-order"][1][0]
    assert_allclose(wide["ekf"][1][0], narrow["ekf"][1][0], rtol=1e-3)


def test_the_long_prediction():
    found = curves("fig-9-6")
    runaway = 1 / (0.8 * (1 - np.exp(-1)))
    assert round(runaway, 2) == 1.98 and norm.sf(runaway, 1.3, 0.1) < 1e-11
    start = np.linspace(0.5, 1.9, 2001)
    end, weights = 1 / (0.8 - (0.8 - 1 / start) * np.e), norm.pdf(start, 1.3, 0.1)
    mean = np.average(end, weights=weights)
    assert_allclose(found["exact"][0][-1], mean, rtol=1e-6)
    assert_allclose(found["exact"][1][-1] ** 2, np.cov(end, aweights=weights, ddof=0), rtol=1e-4)
    assert abs(found["second-order"][0][-1] - mean) < 0.1 * (mean - found["ekf"][0][-1])
