from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimation
from estimation.analysis.sweep import likelihood_map, sweep
from estimation.analysis.tuning import tune
from estimation.compiler import compiling_seconds
from tests.support import small


def swept(experiment, grid, runs=1):
    return sweep(experiment, experiment.resolved_filters[0], grid, runs)


def mapped(experiment, grid):
    return likelihood_map(experiment, experiment.resolved_filters[0], grid)


@pytest.mark.parametrize("method", ["kf", "fixed-gain", "adaptive", "rts", "enkf"])
def test_each_point_is_what_a_run_with_those_settings_gives(method):
    experiment = estimation.create("random-walk", filters=[method], schedule={"steps": 12}, runs=3)
    grid = {"Q": [0.2, 3], "R": [0.5, 4, 30]}
    scores, likelihood = swept(experiment, grid, 3), mapped(experiment, grid)
    for (i, Q), (j, R) in product(*map(enumerate, grid.values())):
        (alone,) = estimation.run(experiment.changed(assumed={"Q": [Q], "R": [R]})).outcomes
        ours = scores.rmse["x"][i, j], scores.nees[i, j], likelihood[i, j]
        theirs = alone.scores.rmse["x"], alone.scores.nees.value, alone.log_likelihood
        assert_allclose(ours, theirs, rtol=1e-10)


def test_the_map_and_the_fit_are_of_the_same_run_whichever_is_shown():
    experiment = estimation.create("random-walk", filters=["kf"], shown_run=3)
    found = tune(experiment, intervals=False)
    assert_allclose(mapped(experiment, found.entries()), found.log_likelihood, 1e-10)


@pytest.mark.parametrize(
    ("name", "value", "sections"),
    [
        ("P0", 3, {"assumed": {"P0": [30, 3]}}),
        ("Q.v", 0.5, {"assumed": {"Q": [0, 0.5]}}),
        ("x0.z", 90, {"assumed": {"x0": [90, 1]}}),
        ("parameters.g", 2, {"assumed": {"parameters": {"g": 2}}}),
        (
            "true.parameters.g",
            2,
            {"model": {"parameters": {"g": 2}}, "assumed": {"parameters": {"g": 1}}},
        ),
        ("true.R", 9, {"model": {"R": [9]}, "assumed": {"R": [1]}}),
        ("schedule.dt", 0.5, {"schedule": {"dt": 0.5}}),
    ],
)
def test_every_kind_of_setting(name, value, sections):
    experiment = estimation.create("falling-body", filters=["kf"], runs=2)
    (alone,) = estimation.run(experiment.changed(**sections)).outcomes
    found = swept(experiment, {name: [1, value]}, 2)
    assert found.rmse["z"][1] == pytest.approx(alone.scores.rmse["z"], rel=1e-10)


def test_an_option_is_swept_within_its_range():
    y = [1.0, 3, 2, 5]
    experiment = small.experiment("ukf", y, dynamics=["sin(x)"])
    alone = estimation.run(small.experiment("ukf", y, options={"alpha": 0.3}, dynamics=["sin(x)"]))
    found = mapped(experiment, {"options.alpha": [1, 0.3]})
    assert found[1] == pytest.approx(alone.outcomes[0].log_likelihood, rel=1e-10)
    with pytest.raises(estimation.InputError, match="alpha"):
        mapped(experiment, {"options.alpha": [-1]})


def test_the_true_ratio_of_Q_to_R_has_the_least_error_and_other_values_compile_nothing():
    experiment = estimation.create("random-walk")
    found = swept(experiment, {"R": 4 * 3.0 ** np.arange(-2, 3)}, 400)
    assert found.rmse["x"].argmin() == 2
    assert found.nees[2] == pytest.approx(1, abs=0.05)
    before = compiling_seconds()
    swept(experiment, {"Q": [0, 1, 2], "P0": [1, 2]}, 400)
    assert compiling_seconds() == before


def test_a_point_that_fails_leaves_its_neighbours_alone():
    keys = {"dynamics": ["x * sqrt(a)"], "parameters": {"a": 1}, "true_x0": [0]}
    experiment, grid = small.experiment("ekf", [1.0, 2], **keys), {"parameters.a": [1, -1, 4]}
    assert np.isfinite(mapped(experiment, grid)).tolist() == [True, False, True]
    assert swept(experiment, grid).failed_runs.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"P": [1]}, "did you mean 'P0'"),
        ({"Q": [-1]}, "not negative"),
        ({"Q": []}, "from 1 to"),
        ({"Q": [np.nan]}, "finite"),
        ({"true.R": [1, 2]}, "different measurements"),
    ],
)
def test_a_bad_grid_is_refused(grid, words):
    with pytest.raises(estimation.InputError, match=words):
        mapped(estimation.create("random-walk"), grid)
