"""The bank finds the true model."""

import numpy as np
import pytest
from scipy.linalg import expm

import estimation


def probabilities(*preset, **sections):
    experiment = estimation.create("oscillator", *preset, **sections)
    sample = estimation.sample(experiment, range(400))
    return estimation.track(experiment.resolved_filters[0], sample).record.extras["probabilities"]


def test_the_equations_solve_the_oscillator_over_one_step():
    model = estimation.create("oscillator", model={"parameters": {"w2": 4.8}}).world
    F = model.slope(model.equations.f, model.x0, 0.0, np.zeros(0))
    np.testing.assert_allclose(F, expm(0.1 * np.array([[0, 1], [-4.8, -0.2 * np.sqrt(4.8)]])))


@pytest.mark.parametrize("seed", range(3))
def test_the_least_likely_model_wins(seed):
    sure = (probabilities(seed=seed)[..., 0] > 0.95).mean(axis=0)
    assert 0.4 < sure[199] < 0.6 and sure[-1] > 0.9
    doubtful = probabilities(seed=seed, assumed={"R": [100, 100]})
    assert (doubtful[:, 199, 0] > 0.95).mean() < sure[199]


def test_with_no_right_candidate_it_is_sure_of_the_nearest():
    assert probabilities("none-right")[:, -1, 0].min() > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_an_ekf_estimates_the_frequency(seed):
    w2 = estimation.run(estimation.create("oscillator", "estimated", seed=seed))["EKF"].series["w2"]
    assert abs(w2.error[0, -1]) < 3 * w2.sigma[0, -1] < 0.3
