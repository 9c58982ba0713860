import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import lognorm

import estimation
from estimation.analysis.densities import densities, distance, exact_filter, sample_paths
from estimation.model.stratonovich import stratonovich

Q = 0.1


def both_readings(preset=None, **sections):
    """The last slice in Itô's sense, and in Stratonovich's."""
    experiment = estimation.create("noisy-growth", preset, **sections)
    ito, sample = exact_filter(experiment), estimation.sample(experiment)
    last = len(sample.timeline.t) - 1
    filters = ito, ito._replace(model=stratonovich(ito.model))
    return [densities(f, sample, "x", range(last, last + 1)).slices[last] for f in filters]


def test_from_a_known_start_both_readings_are_lognormal():
    model = {"P0": [0], "parameters": {"a": 0.2}}
    readings = both_readings(model=model, schedule={"forecast": 10})
    for found, drift in zip(readings, (0.2 - Q / 2, 0.2), strict=True):
        right = lognorm(Q**0.5, scale=np.exp(drift))
        assert_allclose(found.curve.density, right.pdf(found.curve.x), atol=1e-4)
        assert_allclose([found.mean, found.sigma], [right.mean(), right.std()], rtol=1e-4)
        assert found.mode == pytest.approx(np.exp(drift - Q), rel=1e-3)


def test_the_second_order_moments_are_exact_and_the_ekfs_variance_is_not():
    result = estimation.run(estimation.create("noisy-growth", filters=["second-order", "ekf"]))
    t, (second, ekf) = result.sample.timeline.t, (o.track.record for o in result.outcomes)
    assert_allclose([second.x.ravel(), ekf.x.ravel()], 1)
    assert_allclose(second.P.ravel(), 1.0025 * np.exp(Q * t) - 1, rtol=1e-7)
    assert_allclose(ekf.P.ravel(), 0.0025 + Q * t, rtol=1e-7)


def test_sample_paths_are_itos():
    experiment, count = estimation.create("noisy-growth"), 4000
    ends = sample_paths(exact_filter(experiment), estimation.sample(experiment), count)[-1, 0]
    assert np.log(ends).mean() == pytest.approx(-Q, abs=4 * (2 * Q / count) ** 0.5)


def test_measurements_hold_the_two_readings_together():
    alone = distance(*both_readings())
    for seed in (1, 2, 3):
        assert distance(*both_readings("measured", seed=seed)) < alone
