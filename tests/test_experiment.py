import tomllib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import estimation
from estimation import Experiment, InputError
from estimation.scenarios import scenarios
from tests.support import small

PRESETS = [(name, preset) for name, s in scenarios().items() for preset in s.presets]


def test_each_layer_overrides_the_one_before():
    experiment = estimation.create(
        "falling-body-drag",
        "drag",
        model={"parameters": {"g": 30}, "R": [50]},
        assumed={"parameters": {"k": 2e4}, "R": [4]},
        filters=["ekf", {"method": "ekf", "R": [9], "parameters": {"g": 1}}],
    )
    first, second = (filter.spec for filter in experiment.resolved_filters)
    assert experiment.model.parameters == {"rho0": 3.4e-3, "k": 22000, "g": 30, "r1": 0, "r2": 0}
    assert second.parameters == experiment.model.parameters | {"k": 2e4, "g": 1}
    assert (experiment.model.R, first.R, second.R) == ([50], [4], [9])
    assert [filter.label for filter in experiment.resolved_filters] == ["EKF", "EKF 2"]


@pytest.mark.parametrize(("scenario", "preset"), PRESETS)
def test_a_saved_file_holds_the_whole_experiment(scenario, preset):
    experiment = estimation.create(scenario, preset)
    saved = tomllib.loads(experiment.to_toml())
    assert Experiment.resolve(saved).to_toml() == experiment.to_toml()
    del saved["scenario"], saved["preset"]
    alone = Experiment.resolve(saved)
    assert [f.spec for f in alone.resolved_filters] == [f.spec for f in experiment.resolved_filters]


def test_a_filter_with_other_states_and_measurements_is_compared_by_name():
    world = {"measurements": {"y": "z", "speed": "v"}, "R": [1, 0.25]}
    own = {
        "states": ["v"],
        "dynamics": ["-g"],
        "measurements": {"speed": "v"},
        "x0": [0],
        "P0": [1e12],
        "Q": [0],
    }
    result = estimation.run(
        estimation.create("falling-body", model=world, filters=[{"method": "kf", **own}])
    )
    speed = result["KF"].series["v"]
    assert_allclose(speed.truth[0], -np.arange(1, 7))
    assert_allclose(speed.error[0, -1], (result.sample.y[0, :, 1] - speed.truth[0]).mean())
    assert_allclose(speed.sigma[0, -1] ** 2, 0.25 / 6)


def test_a_parameter_can_be_estimated_as_a_state():
    filter = {"method": "kf", "parameters": {"g": 3}, "estimate": {"g": 100}}
    result = estimation.run(
        estimation.create("falling-body", schedule={"steps": 60}, filters=[filter])
    )
    g = result["KF"].series["g"]
    assert g.truth[0, -1] == 1
    assert abs(g.error[0, -1]) < 4 * g.sigma[0, -1] < 0.01


def test_a_derived_output_has_its_first_order_sigma():
    result = estimation.run(
        estimation.create("falling-body", model={"outputs": {"E": "g*z + v^2/2"}})
    )
    (_, v), P = result["KF"].track.record.x[0, -1], result["KF"].track.record.P[0, -1]
    energy = result["KF"].series["E"]
    assert_allclose(energy.truth, 100)
    assert_allclose(energy.sigma[0, -1] ** 2, [1, v] @ P @ [1, v])


def test_an_input_holds_from_its_row_and_the_first_holds_before_it():
    x, _ = small.moments("kf", [np.nan] * 3, [2, 5, 6], u=[1, 10, 100], dynamics=["x + u + t/100"])
    assert_allclose(x.ravel(), [2.01, 5.10, 15.15])


def test_a_sigma_column_replaces_r_where_it_is_given():
    experiment = small.experiment("kf", [0, 0], [0, 0], R=[4], P0=[1e15])
    values = experiment.data.values | {"s": [0.5, np.nan]}
    record = estimation.run(experiment.changed(data={"values": values, "sigma": {"y": "s"}}))[
        "KF"
    ].track.record
    assert_allclose(record.P.ravel(), [0.25, 1 / (4 + 0.25)])


def test_the_full_table_lets_a_student_redo_each_update():
    table = estimation.run(estimation.create("falling-body", "book")).full_frame()
    assert_allclose(table["residual[y]"], table["y[y]"] - table["x_prior[z]"])
    assert_allclose(table["K[v:y]"], table["P_prior[z:v]"] / table["S[y:y]"])
    assert_allclose(table["x[v]"], table["x_prior[v]"] + table["K[v:y]"] * table["residual[y]"])


def test_a_request_cannot_name_a_file():
    with pytest.raises(InputError, match="cannot be opened from here"):
        Experiment.resolve({"scenario": "falling-body", "data": {"file": "log.csv"}})


def test_looking_between_measurements_changes_no_result():
    experiment = estimation.create("reentry", filters=["ukf", "ifs"])
    sample = estimation.sample(experiment)
    for filter in experiment.resolved_filters:
        plain, looked = (
            estimation.track(filter, sample),
            estimation.track(filter, sample, between=4),
        )
        np.testing.assert_array_equal(plain.record.P, looked.record.P)


def test_sigma_between_measurements_is_the_closed_form():
    experiment = estimation.create("falling-body")
    between = estimation.track(
        experiment.resolved_filters[0], estimation.sample(experiment), between=3
    ).between
    assert_allclose(between.P[0, 0, :, 0, 0], 10 + between.t[0, 0] ** 2)


def test_a_filter_with_some_of_the_inputs_finds_them_by_name():
    walk = small.experiment("kf", [0]).changed(
        model={"inputs": ["a", "b"], "outputs": {"sum": "x + b"}, "true_x0": [1]},
        data={"values": {"t": [1], "y": [0], "a": [5], "b": [7]}},
        filters=[{"method": "kf", "inputs": ["b"]}],
    )
    outcome = estimation.run(walk).outcomes[0]
    assert outcome.series["sum"].estimate.item() == 7
    assert outcome.scores.rmse["sum"] == 1


def test_a_run_that_ends_before_its_scenarios_window_is_scored_whole():
    short = estimation.create("eccentric-orbit", schedule={"steps": 6}, filters=["ekf"])
    whole = short.changed(scoring={"start": 0})
    assert estimation.run(short).summary() == estimation.run(whole).summary()


def test_python_may_give_data_as_a_frame_a_range_or_a_path(tmp_path):
    table = pd.DataFrame({"t": [1, 2], "y": [100, None]})
    table.to_csv(tmp_path / "log.csv", index=False)
    columns = {"t": range(1, 3), "y": table["y"]}
    for data in ({"values": table}, {"values": columns}, {"file": tmp_path / "log.csv"}):
        given = estimation.sample(estimation.create("falling-body", data=data))
        assert_allclose([given.timeline.t, given.y.ravel()], [[1, 2], [100, np.nan]])


def test_it_is_told_when_the_truth_beside_given_data_blows_up():
    given = estimation.sample(small.experiment("kf", [1, 2], [1, 9], dynamics=["1/x"], true_x0=[0]))
    assert given.notes == ("The path from true_x0 is lost at t = 1: the state is not finite.",)


def test_a_filter_that_reorders_the_measurements_keeps_each_ones_variance():
    world = {"measurements": {"y": "z", "speed": "v"}, "R": [1, 0.25]}
    filters = ["kf", {"method": "kf", "measurements": {"speed": "v", "y": "z"}}]
    first, second = estimation.run(
        estimation.create("falling-body", model=world, filters=filters)
    ).outcomes
    assert_allclose(second.track.record.x, first.track.record.x)
