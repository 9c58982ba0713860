"""The keys for correlated, coloured and late measurements: what is simulated, and what refused."""

import numpy as np
import pytest

import estimation
from estimation import InputError

RUNS = range(4000)
NOISE = 4 / np.sqrt(len(RUNS))  # of a sample covariance of unit variables


def world(sensors=None, dt=0.5, steps=4, **keys):
    model = {
        "time": "discrete",
        "states": ["x"],
        "dynamics": ["0"],
        "measurements": {"a": "x", "b": "x"},
        "x0": [0],
        "P0": [0],
        "Q": [4],
        "R": [9, 1],
        "sensors": sensors or {},
    }
    return estimation.create(model=model | keys, schedule={"dt": dt, "steps": steps})


def noises(experiment):
    drawn = estimation.sample(experiment, RUNS)
    return drawn.truth[..., 0], drawn.y - drawn.truth


@pytest.mark.parametrize(("step", "shift"), [("before", 0), ("after", 1)])
def test_discrete_correlation_is_with_one_step(step, shift):
    sensors = {"a": {"correlation": {"x": 0.8}}, "b": {"correlation": {"x": -0.5}}}
    w, v = noises(world(sensors, correlated_step=step))
    for k in range(3):
        expected = np.array([0.8, -0.5]) * (k == 1 + shift)
        np.testing.assert_allclose(w[:, k] / 2 @ v[:, 1] / [3, 1] / len(w), expected, atol=NOISE)
    np.testing.assert_allclose(np.cov((v[:, 1] / [3, 1]).T), np.eye(2), atol=1.5 * NOISE)


@pytest.mark.parametrize("dynamics", ["-2*x", "-2*x - 1e-9*x^3"])
def test_continuous_correlation_is_spread_over_the_gap(dynamics):
    sensors = {"a": {"correlation": {"x": 0.9}}}
    x, v = noises(world(sensors, dt=2, steps=1, time="continuous", dynamics=[dynamics]))
    # √Q ρ ∫ exp(−2 s) ds / √gap, and x has a variance near 1.
    expected = 2 * 0.9 * (1 - np.exp(-4)) / 2 / np.sqrt(2)
    found = np.cov(x[:, 0], v[:, 0, 0] / 3)
    np.testing.assert_allclose(found, [[1, expected], [expected, 1]], atol=1.5 * NOISE)


def test_coloured_noise_is_stationary_and_runs_on_through_missing_rows():
    sensors = {"a": {"correlation_time": 2, "every": 2}, "b": {"correlation_time": 1}}
    e = noises(world(sensors, R=[[9, 1.5], [1.5, 1]]))[1] / [3, 1]
    pairs = [(1, 0, 3, 0), (0, 1, 0, 1), (0, 1, 1, 1), (3, 0, 3, 1), (1, 0, 3, 1)]
    found = [np.mean(e[:, j, a] * e[:, k, b]) for j, a, k, b in pairs]
    expected = [np.exp(-0.5), 1, np.exp(-0.5), 0.5, 0.5 * np.exp(-1)]
    np.testing.assert_allclose(found, expected, atol=1.5 * NOISE)


@pytest.mark.parametrize(
    "sensor", [{"correlation": {"x": 0}}, {"correlation_time": 0}, {"delay": [0, 2]}]
)
def test_neutral_keys_and_delays_change_no_value(sensor):
    plain, other = (estimation.sample(world(s), range(3)) for s in ({}, {"a": sensor}))
    np.testing.assert_array_equal(other.truth, plain.truth)
    np.testing.assert_allclose(other.y, plain.y, rtol=1e-14)


def test_delays_are_uniform_and_belong_to_their_run():
    experiment = world({"a": {"delay": [1, 3]}, "b": {"delay": 0.25}})
    drawn = estimation.sample(experiment, range(500))
    delay = drawn.arrival - drawn.timeline.t[:, None]
    np.testing.assert_allclose(np.quantile(delay[..., 0], [0, 0.5, 1]), [1, 2, 3], atol=0.1)
    assert (delay[..., 1] == 0.25).all()
    alone = estimation.sample(experiment, range(7, 8))
    np.testing.assert_array_equal(alone.arrival[0], drawn.arrival[7])


def late_data(method, arrival="got", got=(0.1 + 0.2, 0.25, np.nan, 0.5, 9)):
    values = {"t": [0.1, 0.2, 0.4, 0.3, 0.5], "a": [1, 2, 4, 3, 5], "s": [1, 2, 4, 3, 5]}
    model = world(time="continuous", measurements={"a": "x"}, R=[1], Q=[0]).document()["model"]
    data = {"values": values | {"got": got}, "arrival": arrival, "sigma": {"a": "s"}}
    experiment = estimation.create(model=model, data=data, filters=[method])
    return estimation.run(experiment).outcomes[0].track.record.details


def test_a_plain_filter_takes_the_newest_arrival_for_a_new_measurement():
    # x is known to be 0, so the residuals are what the filter was given.
    details = late_data("kf")
    np.testing.assert_array_equal(details.residual.ravel(), [0, 0, 2, 4, 3])
    np.testing.assert_array_equal(details.S.ravel(), [0, 0, 4, 16, 9])


def test_a_smoother_has_every_measurement_in_its_place():
    np.testing.assert_array_equal(late_data("rts", {"a": "got"}).residual.ravel(), [1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"got": [0.1, 0.1, 1, 1, 1]}, "row 2, column 'got': .* arrives before"),
        ({"arrival": {"z": "got"}}, "data.arrival.*measurement"),
        ({"arrival": "gott"}, "data.arrival.*got"),
        ({"arrival": 3}, "data.arrival: expected a column's name"),
    ],
)
def test_bad_arrival_columns_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        late_data("kf", **keys)


STRONG, FULL = {"correlation": {"x": 0.8}}, [[1, 0.9], [0.9, 1]]
SLOW = {"correlation_time": 1}


@pytest.mark.parametrize(
    ("sensors", "keys", "message"),
    [
        ({"a": STRONG, "b": STRONG}, {}, "not positive semi-definite"),
        ({"a": {"correlation": {"x": 1.1}}}, {}, "sensors.a.correlation.x"),
        ({"a": STRONG}, {"G": [["1"]]}, "sensors.a.correlation.*w1"),
        ({"a": STRONG, "b": SLOW}, {}, "not both"),
        ({}, {"time": "continuous", "correlated_step": "after"}, "correlated_step"),
        ({"a": {"correlation_time": -1}}, {}, "sensors.a.correlation_time"),
        ({"a": SLOW}, {"measurement_time": "continuous"}, "needs discrete measurements"),
        ({"a": SLOW}, {"R": FULL}, "sensors.b.correlation_time"),
        ({"a": SLOW, "b": {"correlation_time": 9}}, {"R": FULL}, "different correlation times"),
        *[({"a": {"delay": d}}, {}, "a.delay: expected") for d in (-1, [2, 1], [1], "1", np.nan)],
    ],
)
def test_impossible_noise_is_refused(sensors, keys, message):
    with pytest.raises(InputError, match=message):
        world(sensors, **keys)


def test_correlation_survives_tuning_and_saving_but_not_other_states():
    experiment = world({"a": STRONG | {"delay": [0, 1]}})
    tuned = experiment.changed(assumed={"Q": [0], "R": [1e-9, 1e9]}, filters=["kf"])
    np.testing.assert_array_equal(tuned.resolved_filters[0].model.correlation, [[0.8, 0]])
    other = {"method": "kf", "states": ["z"], "measurements": {"a": "z"}, "R": [1]}
    assert experiment.changed(filters=[other]).resolved_filters[0].model.correlation is None
