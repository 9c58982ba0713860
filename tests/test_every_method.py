"""What must hold for every estimator, found through the catalogue so that none is forgotten."""

import numpy as np
import pytest

import estimation
from estimation.catalogue import METHODS
from estimation.compiler import compiling_seconds, tree_map
from estimation.options import declared
from estimation.scenarios import scenarios

TRACED = [name for name, method in METHODS.items() if method.traced]
SWING = {
    "time": "continuous",
    "states": ["a", "w"],
    "dynamics": ["w", "-k*sin(a) - 0.3*w"],
    "measurements": {"y": "sin(a)", "z": "w*exp(a/5)"},
    "parameters": {"k": 2.0},
    "x0": [0.5, 0],
    "P0": [[0.04, 0.01], [0.01, 0.09]],
    "Q": [0.001, 0.02],
    "R": [0.01, 0.04],
    "sensors": {"z": {"every": 2}},
}
SPRING = SWING | {
    "dynamics": ["w", "-k*a - 0.3*w"],
    "measurements": {"y": "a", "z": "w"},
    "sensors": {},
}
DRIFT = SPRING | {"time": "discrete", "dynamics": ["a + 0.1*w", "0.9*w - 0.1*k*a"]}


def applicable(method):
    for model in (SWING, SPRING, DRIFT):
        experiment = estimation.create(
            model=model, schedule={"dt": 0.1, "steps": 8}, filters=[method]
        )
        if not experiment.resolved_filters[0].objection:
            return experiment
    raise AssertionError(f"{method} applies to none of the models")


def assert_same(ours, theirs):
    tree_map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-8, atol=1e-11), ours, theirs)


@pytest.mark.parametrize("method", TRACED)
def test_compiled_equals_untraced_alone_and_in_lanes(method):
    experiment = applicable(method)
    (filter,), last = experiment.resolved_filters, estimation.sample(experiment, range(10, 11))
    alone, untraced = estimation.track(filter, last), estimation.track(filter, last, traced=False)
    many = estimation.track(filter, estimation.sample(experiment, range(11)))
    assert not alone.failures
    assert_same(alone.record, untraced.record)
    assert_same(tree_map(lambda a: a[-1:], many.record), untraced.record)


@pytest.mark.parametrize("method", TRACED)
def test_no_slider_compiles(method):
    experiment = applicable(method)
    estimation.run(experiment)
    options = {
        option.name: option.default + 1 if option.kind == "whole" else 0.9 * option.default
        for option in declared(METHODS[method].options)
        if not option.compiles and option.default < (option.option.high or np.inf)
    }
    before = compiling_seconds()
    estimation.run(
        experiment.changed(
            model={"parameters": {"k": 2.5}, "R": [0.02, 0.02]},
            assumed={"P0": [1, 1], "Q": [0.5, 0.1], "R": [1, 2], "x0": [0.1, 0.2]},
            schedule={"dt": 0.15, "steps": 11},
            filters=[{"method": method, "options": options | {"round_off": 1e-9}}],
            seed=5,
        )
    )
    assert compiling_seconds() == before


@pytest.mark.parametrize("scenario", scenarios())
def test_every_pair_gives_finite_results_a_failure_or_a_reason(scenario):
    """Untraced and for a few short steps. The benchmarks compile and run every pair whole."""
    experiment = estimation.create(scenario)
    if experiment.data is None:
        experiment = experiment.changed(
            schedule={"steps": 2, "forecast": 1, "dt": experiment.schedule.dt / 20},
            scoring={"start": -1e300},
        )
    sample = estimation.sample(experiment)
    for method in METHODS:
        (filter,) = experiment.changed(filters=[method]).resolved_filters
        if filter.objection or (method == "exact" and len(filter.model.x0) > 1):
            continue
        track = estimation.track(filter, sample, traced=False)
        end = track.failures[0].row if track.failures else None
        assert np.isfinite(track.record.x[0, :end]).all(), method
        assert np.isfinite(track.record.P[0, :end]).all(), method


@pytest.mark.parametrize("method", ["kf", "rts", "batch", "delayed"])
def test_single_precision_without_compiled_code_fails_with_the_reason(method):
    filters = [{"method": method, "options": {"precision": "single"}}]
    experiment = estimation.create("falling-body", filters=filters)
    (filter,) = experiment.resolved_filters
    track = estimation.track(filter, estimation.sample(experiment), traced=False)
    assert "only compiled code has single precision" in track.failures[0].reason
    assert np.isnan(track.record.x).all()
