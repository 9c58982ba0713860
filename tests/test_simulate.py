import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import estimation

RUNS = range(4000)


def world(runs=range(1), steps=5, dt=1.0, seed=0, **model):
    model = {
        "time": "continuous",
        "states": ["x"],
        "dynamics": ["-x"],
        "measurements": {"y": "x"},
    } | model
    n = len(model["states"])
    model = {"x0": [0] * n, "P0": [1] * n, "Q": [1] * n, "R": [1]} | model
    experiment = estimation.create(model=model, schedule={"steps": steps, "dt": dt}, seed=seed)
    return estimation.sample(experiment, runs)


def assert_mean(values, expected):
    assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(values.size)


def test_a_linear_world_has_the_right_moments():
    sample = world(RUNS, x0=[3], P0=[4], R=[0.25])
    x = sample.truth[..., 0]
    assert_mean(x[:, 0], 3 / np.e)
    assert_mean((x[:, 0] - 3 / np.e) ** 2, 4 / np.e**2 + (1 - np.e**-2) / 2)
    assert_mean((sample.y[..., 0] - x) ** 2, 0.25)


def test_a_double_well_reaches_its_stationary_density_across_long_gaps():
    x = world(range(1000), 8, dynamics=["x - x^3"]).truth[:, -1, 0]
    grid = np.linspace(-4, 4, 2001)
    density = np.exp(grid**2 - grid**4 / 2)
    assert_mean(x**2, (grid**2 * density).sum() / density.sum())


def test_noise_that_passes_through_a_square_within_one_gap():
    sample = world(RUNS, 1, states=["x", "z"], dynamics=["0", "x^2"], Q=[1, 0], true_x0=[0, 0])
    assert_mean(sample.truth[:, 0, 1], 0.5)


def test_noise_proportional_to_the_state_gives_a_lognormal():
    sample = world(RUNS, 1, dynamics=["0"], G=[["x"]], Q=[0.5], true_x0=[1])
    assert_mean(np.log(sample.truth[:, 0, 0]), -0.25)


def test_noise_depends_on_the_seed_and_the_run_alone():
    many = world(range(40), 9)
    assert_array_equal(world(range(17, 23), 9).y, many.y[17:23])
    assert_array_equal(world(range(17, 18), 4).y[0], many.y[17, :4])
    assert not np.allclose(world(range(1), 9, seed=1).y[0], many.y[0])


def test_the_true_noise_level_scales_the_same_draws():
    quiet, loud = world(R=[1]), world(R=[9])
    assert_array_equal(quiet.truth, loud.truth)
    assert_allclose(loud.y - loud.truth, 3 * (quiet.y - quiet.truth))


def test_tuning_leaves_the_world_alone():
    plain = estimation.create("random-walk")
    tuned = plain.changed(assumed={"P0": [9], "Q": [0], "R": [7], "x0": [5]}, filters=["ukf"])
    assert_array_equal(estimation.sample(plain).y, estimation.sample(tuned).y)


def test_sensors_have_rates_outages_and_visibility():
    sensors = {"a": {"every": 2, "outages": [[3, 6]]}, "b": {"visible": "x > 6.5"}}
    model = {"dynamics": ["1"], "Q": [0], "true_x0": [0], "R": [1, 1], "sensors": sensors}
    taken = ~np.isnan(world(steps=8, measurements={"a": "x", "b": "x"}, **model).y[0])
    assert [(np.flatnonzero(column) + 1).tolist() for column in taken.T] == [[2, 8], [7, 8]]


@pytest.mark.parametrize(
    "model", [{"dynamics": ["x^2"]}, {"dynamics": ["-0.4"], "measurements": {"y": "sqrt(x)"}}]
)
def test_a_truth_that_blows_up_is_not_the_filters_failure(model):
    experiment = world(
        **model, x0=[0.4], P0=[1e-6], Q=[0], true_x0=[0.4], steps=9, dt=0.45
    ).experiment
    result = estimation.run(experiment.changed(filters=["ekf"]))
    assert 1 < result.sample.blown_up[0].t < 3
    assert result.blown_up_runs == 1
    assert not result["EKF"].track.failures


def large(dynamics, **model):
    """x and v, among enough idle states for the noise to enter as kicks."""
    idle = [f"z{i}" for i in range(12)]
    states, dynamics = ["x", "v", *idle], dynamics + ["0"] * len(idle)
    return world(RUNS, 1, states=states, dynamics=dynamics, true_x0=[1] + [0] * 13, **model)


def test_a_large_model_has_the_right_moments():
    x, v, *_ = large(["v", "z0^2"], G=[[0], [1]] + [[0]] * 12, Q=[3]).truth[:, 0].T
    for values, expected in (((x - 1) ** 2, 1), ((x - 1) * v, 1.5), (v**2, 3)):
        assert_mean(values, expected)
    x, v, *_ = large(["0", "x^2"], G=[["x"]] + [[0]] * 13, Q=[0.5]).truth[:, 0].T
    assert_mean(np.log(abs(x)), -0.25)
    assert_mean(v, 2 * np.expm1(0.5))


def test_a_large_model_without_noise_follows_its_path():
    assert_allclose(large(["-x^2", "t"], Q=[0] * 14).truth[0, 0, :2], [0.5, 0.5], rtol=1e-8)


def test_a_large_model_too_stiff_for_kicks_keeps_its_variance():
    idle = [f"z{i}" for i in range(12)]
    model = {"states": ["x", *idle], "dynamics": ["-1000*x + z0^2", *["0"] * 12]}
    x = world(range(200), 1, Q=[2000] + [0] * 12, true_x0=[0] * 13, **model).truth[:, 0, 0]
    assert_mean(x**2, 1)


@pytest.mark.parametrize(
    ("rate", "G", "variance"),
    [("0", "sin(16*pi*t)", 1 / 2), ("0", "sin(16*pi*v)", 1 / 2), ("-200*t*x", "1", 1 / 400)],
)
def test_a_large_model_keeps_noise_that_changes_within_a_gap(rate, G, variance):
    x = large([rate, "1 + z0^2"], G=[[G]] + [[0]] * 13, Q=[1]).truth[:, 0, 0]
    assert_mean((x - x.mean()) ** 2, variance)


def test_the_parts_of_a_gap_share_its_integration_steps():
    """Each of the stiffer model's 256 parts would be within the limit on its own."""
    model = {"steps": 1, "true_x0": [1], "Q": [1e-6]}
    assert_allclose(world(dynamics=["1e3*(1 - x^3)"], **model).truth, 1, atol=1e-3)
    assert "integration steps" in world(dynamics=["1e5*(1 - x^3)"], **model).blown_up[0].reason


def test_one_part_may_take_half_of_a_gaps_steps_in_gap_after_gap():
    """A pulse pulls x to 1 in the middle of each gap, and it then decays for half a gap."""
    pulse = "1e6*exp(-(sin(pi*(t - 0.502))/0.003)^2)"
    x = world(steps=4, dynamics=[f"-5*x - x^3 - {pulse}*(x - 1)"], true_x0=[0], Q=[1e-6]).truth
    assert_allclose(x, (1.2 * np.exp(10 * 0.495) - 0.2) ** -0.5, rtol=0.02)
