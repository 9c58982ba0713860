import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import estimation
from estimation.analysis.densities import (
    Slice,
    densities,
    distance,
    exact_filter,
    nonlinearity,
    sample_paths,
)
from estimation.analysis.walk import walk
from estimation.model.stratonovich import stratonovich


def opened(scenario, preset=None, **sections):
    experiment = estimation.create(scenario, preset, **sections)
    return experiment, exact_filter(experiment), estimation.sample(experiment)


def test_the_distance_between_gaussians_and_from_a_point():
    assert distance(Slice(0, 1), Slice(1, 1)) == pytest.approx(
        2 * stats.norm.cdf(0.5) - 1, abs=1e-4
    )
    assert distance(Slice(0, 1), Slice(1, 0)) == pytest.approx(stats.norm.cdf(1), abs=1e-9)
    assert distance(Slice(1, 0), Slice(1, 0)) == 0


@pytest.mark.parametrize(("scenario", "state"), [("random-walk", "x"), ("falling-body", "v")])
def test_the_kalman_filter_is_at_no_distance_on_a_linear_model(scenario, state):
    experiment, exact, sample = opened(scenario, filters=["kf"], schedule={"steps": 2})
    right, kf = (
        densities(f, sample, state).slices[1] for f in (exact, *experiment.resolved_filters)
    )
    assert distance(right, kf) < 2e-4
    assert right.mode == pytest.approx(kf.mean, abs=1e-5)


def test_a_samples_distance_is_the_kolmogorov_smirnov_statistic():
    experiment, _, sample = opened("random-walk", filters=["enkf"], schedule={"steps": 2})
    (enkf,) = experiment.resolved_filters
    found, members = densities(enkf, sample, "x").slices[1], walk(enkf, sample).kept[1][2].members
    statistic = stats.kstest(members[0], stats.norm(found.mean).cdf).statistic
    assert distance(found, Slice(found.mean, 1.0)) == pytest.approx(statistic, abs=1e-9)


@pytest.mark.parametrize(
    ("preset", "printed"),
    [("fig-9-1", 196e-4 / 0.09), ("fig-9-3", 196), ("fig-9-4", 64), ("fig-9-5", 6400)],
)
def test_the_measure_of_nonlinearity_is_the_books(preset, printed):
    experiment, _, sample = opened("riccati", preset, filters=["ekf"])
    track = estimation.track(experiment.resolved_filters[0], sample)
    assert nonlinearity(track, sample, sample.truth[0])[0] == pytest.approx(printed)


def test_sample_paths_solve_the_riccati_equation():
    _, exact, sample = opened("riccati", "fig-9-6")
    paths, t = sample_paths(exact, sample, 5)[:, 0], sample.timeline.t[:, None] - 1
    assert_allclose(1 / paths, 0.8 + (1 / paths[0] - 0.8) * np.exp(0.05 * t), rtol=1e-7)
    assert len(set(paths[0])) == 5


def test_stratonovichs_drift_for_several_noises_and_named_parts():
    model = {
        "time": "continuous",
        "states": ["p", "q"],
        "definitions": {"s": "sin(p)", "g": "s*q"},
        "dynamics": ["q", "-p"],
        "G": [["g", "1"], ["0", "p^2"]],
        "measurements": {"y": "p"},
        "x0": [0.7, 1.5],
        "P0": [1, 1],
        "Q": [[2, 0.5], [0.5, 3]],
        "R": [1],
    }
    read = stratonovich(estimation.create(model=model, schedule={"steps": 1}).world)
    p, q = read.x0
    g = q * np.sin(p)
    added = [q * np.cos(p) * (2 * g + 0.5) + np.sin(p) * 0.5 * p**2, 2 * p * (0.5 * g + 3)]
    assert_allclose(read.value(read.equations.f, read.x0, 0, []), [q, -p] + np.array(added) / 2)
