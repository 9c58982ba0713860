"""One run has its matrices' columns in the vector lanes; many runs have a lane each."""

import numpy as np
import pytest

import estimation


@pytest.mark.parametrize("method", ["ekf", "ukf", "rts"])
@pytest.mark.parametrize("scenario", ["pendulum", "falling-body-drag", "orbit"])
def test_a_run_gives_the_same_bits_alone_as_among_others(scenario, method):
    experiment = estimation.create(scenario, filters=[method], schedule={"steps": 20})
    (filter,) = experiment.resolved_filters
    alone, among = (
        estimation.track(filter, estimation.sample(experiment, range(runs))).record
        for runs in (1, 3)
    )
    assert np.isfinite(alone.P).all()
    np.testing.assert_array_equal(alone.x[0], among.x[0])
    np.testing.assert_array_equal(alone.P[0], among.P[0])
