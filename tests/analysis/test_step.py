from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import estimation
from estimation.analysis import marginal, step_shapes
from estimation.analysis.step import EQUATIONS, step
from estimation.analysis.walk import walk

SHORT = {"schedule": {"steps": 4}}


def walked(scenario, method, preset=None, **sections):
    experiment = estimation.create(scenario, preset, filters=[method], **sections)
    sample = estimation.sample(experiment)
    return walk(experiment.resolved_filters[0], sample), sample


def test_the_first_step_of_table_8_2_by_hand():
    found = step(walked("falling-body", "kf", "book")[0], 0)
    assert_allclose(found.Phi, [[1, 1], [0, 1]])
    assert_allclose(found.prior.x, [95.5, 0], atol=1e-12)
    assert_allclose(found.prior.P, [[11, 1], [1, 1]])
    assert_allclose([found.residual[0], found.S[0, 0], *found.K[:, 0]], [4.5, 12, 11 / 12, 1 / 12])
    assert found.holds == set(EQUATIONS)


@pytest.mark.parametrize("method", ["ekf", "ukf", "rts", "pf", "enkf", "exact"])
def test_a_step_is_the_runs_and_a_moved_one_is_that_of_a_run_on_the_moved_data(method):
    done, sample = walked("growth-model", method, **SHORT)
    moved = replace(sample, y=sample.y + np.array([0, 0, 1.5, 0])[:, None])
    for data, y in ((sample, None), (moved, moved.y[0, 2]), (moved, moved.y[0, 2])):
        record, found = estimation.track(done.track.filter, data).record, step(done, 2, y)
        ours = (*found.prior[:2], found.residual, found.S, found.K, *found.posterior[:2])
        for a, b in zip(ours, (*record.details, record.x, record.P), strict=True):
            assert_array_equal(a, b[0, 2])


@pytest.mark.parametrize(
    ("scenario", "method", "broken"),
    [
        ("pendulum", "ekf", set()),
        ("pendulum", "lkf", set()),
        ("pendulum", "kf", set()),
        ("pendulum", "iekf", set()),
        ("falling-body", "fading", {"propagation"}),
        ("falling-body", "overweight", {"K", "covariance"}),
        ("falling-body", "rts", {"flow", "propagation", "mean", "covariance", "joseph"}),
        ("growth-model", "pf", set(EQUATIONS)),
        ("growth-model", "exact", set(EQUATIONS)),
    ],
)
def test_only_the_equations_that_a_method_obeys_hold(scenario, method, broken):
    assert step(walked(scenario, method, **SHORT)[0], 2).holds == set(EQUATIONS) - broken


def test_iterates_go_from_the_prior_by_the_ekf_to_the_mode():
    found, ekf = (step(walked("riccati", method)[0], 0) for method in ("iekf", "ekf"))
    y = found.sensor.row.y[0]
    mode = minimize_scalar(
        lambda x: (x - 1.3) ** 2 / 0.01 + (y - x**2 - x**3) ** 2 / 1e-4, (1, 1.1)
    )
    assert_allclose(found.iterates[0, [0, 1, -1]], [1.3, ekf.posterior.x[0], mode.x], rtol=1e-7)
    assert_allclose(found.iterates[:, -1], found.posterior.x, rtol=1e-14)


@pytest.mark.parametrize(
    ("method", "weights"),
    [
        ("ukf", [0, 0.25, 0.25, 0.25, 0.25]),
        ("ckf", [0.25] * 4),
        ("ghkf", np.outer([1, 4, 1], [1, 4, 1]).ravel() / 36),
    ],
)
def test_the_sigma_points_give_the_methods_prediction_and_residual(method, weights):
    done, _ = walked("pendulum", method, **SHORT)
    found = step(done, 2)
    moved = step_shapes.carried(found, step_shapes.sigma_points(done, found, "f"))
    assert_allclose(moved @ weights, found.prior.x, rtol=1e-8)
    expected = np.sin(step_shapes.sigma_points(done, found, "h")[0]) @ weights
    assert_allclose(found.sensor.row.y - expected, found.residual)


@pytest.mark.parametrize("state", [0, 1])
def test_prior_times_likelihood_is_the_posterior_for_a_state_measured_or_not(state):
    found = step(walked("falling-body", "kf", "book")[0], 1)
    x = found.prior.x[state] + np.linspace(-2, 2, 9)
    prior, posterior = (
        norm.logpdf(x, b.x[state], b.P[state, state] ** 0.5) for b in (found.prior, found.posterior)
    )
    evidence = norm.logpdf(found.residual[0], 0, found.S[0, 0] ** 0.5)
    assert_allclose(
        prior + step_shapes.log_likelihood(found, [state], x[None]) - evidence, posterior
    )


@pytest.mark.parametrize("state", [0, 1])
def test_a_two_state_grids_marginal_is_the_kalman_filters(state):
    exact, kf = (
        step(walked("falling-body", m, schedule={"steps": 2})[0], 1) for m in ("exact", "kf")
    )
    x, density = marginal.of_grid(step_shapes.grid_of(exact.posterior), state)
    right = norm.pdf(x, kf.posterior.x[state], kf.posterior.P[state, state] ** 0.5)
    assert_allclose(density, right, atol=1e-6)


def test_a_discrete_model_steps_through_a_gap_in_the_data():
    data = {"values": {"t": [1, 4], "y": [1.0, 3.0]}}
    done, _ = walked("growth-model", "pf", data=data, schedule={"start": 0})
    found = step(done, 1)
    assert (found.t, found.sensor.row.y[0]) == (4, 3)
    assert_allclose(found.posterior.points @ found.posterior.weights, done.track.record.x[0, 1])
