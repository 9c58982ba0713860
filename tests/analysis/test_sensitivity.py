import numpy as np
import pytest
from numpy.testing import assert_allclose

import estimation
from estimation.analysis.covariance_bounds import exceeds
from estimation.analysis.errors import series
from estimation.analysis.linearised import linearise
from estimation.analysis.sensitivity import sensitivity
from tests.support.matrices import covariance, experiment, linear

RUNS = 4000
WORLD = {
    "time": "continuous",
    "states": ["x", "v"],
    "dynamics": ["v", "-k*x - 0.3*v + push"],
    "measurements": {"y": "c*x + offset", "z": "v"},
    "parameters": {"k": 1.0, "push": 0.0, "c": 1.0, "offset": 0.0},
    "x0": [2, -1],
    "P0": [[1, 0.3], [0.3, 0.5]],
    "Q": [0, 0.4],
    "R": [0.3, 1],
    "sensors": {"z": {"every": 3}},
}
WRONG = {
    "F": {"parameters": {"k": 2.0}},
    "H": {"parameters": {"c": 1.5}},
    "Q": {"Q": [0, 0.01]},
    "R": {"R": [3, 0.1]},
    "P0": {"P0": [0.01, 0.01]},
    "bias": {"parameters": {"push": 0.8, "offset": 0.5}, "x0": [0, 0]},
    "all": {
        "parameters": {"k": 0.5, "c": 0.7, "push": -0.4, "offset": 0.3},
        "Q": [0.1, 0.1],
        "R": [1, 2],
        "P0": [4, 4],
        "x0": [1, 1],
    },
    "fewer states": {
        "states": ["x"],
        "dynamics": ["0"],
        "measurements": {"y": "x"},
        "x0": [2],
        "P0": [1],
        "Q": [1],
        "R": [0.3],
    },
    "more states": {"estimate": {"push": 1.0}, "parameters": {"push": 0.5}},
}


def oscillator(assumed, **world):
    schedule = {"dt": 0.5, "steps": 12}
    return estimation.create(
        model=WORLD | world, assumed=assumed, schedule=schedule, filters=["kf"]
    )


def assert_as_simulated(experiment, drawn=True):
    """Every mean and second moment at every row, within 4.5 standard errors."""
    found = sensitivity(linearise(experiment, 0), drawn=drawn)
    sample = estimation.sample(experiment, range(RUNS))
    track = estimation.track(experiment.resolved_filters[0], sample, detailed=False)
    errors = np.stack([one.error for one in series(track, sample).values()], axis=-1)
    squares = errors[..., None] * errors[..., None, :]
    for values, expected in ((errors, found.bias), (squares, found.actual)):
        assert (abs(values.mean(0) - expected) < 4.5 * values.std(0) / np.sqrt(RUNS)).all()
    return found, track


@pytest.mark.parametrize("wrong", WRONG)
def test_equals_monte_carlo(wrong):
    found, track = assert_as_simulated(oscillator(WRONG[wrong]))
    assert_allclose(found.computed, track.record.P[0], rtol=1e-9, atol=1e-14)
    assert not exceeds(found.optimal, found.actual).any()
    assert abs(found.actual - found.computed).max() > 0.2 * found.computed.min(axis=0).max()


def test_equals_monte_carlo_from_a_fixed_start():
    assert_as_simulated(oscillator(WRONG["all"], true_x0=[4, 1]), drawn=False)


def test_a_drawn_start_ignores_the_true_one_on_a_linear_model():
    given, drawn = (linearise(oscillator(WRONG["all"], true_x0=x)) for x in ([4, 1], "draw"))
    assert_allclose(sensitivity(given).actual, sensitivity(drawn).actual, rtol=1e-10)


@pytest.mark.parametrize("preset", ["coloured", "correlated"])
def test_equals_monte_carlo_and_the_special_filter_under_special_noise(preset):
    experiment = estimation.create("tracking", preset, schedule={"steps": 10})
    found, _ = assert_as_simulated(experiment)
    best = estimation.run(experiment).outcomes[1].track.record.P[0]
    assert_allclose(found.optimal, best, rtol=1e-8, atol=1e-9)


def test_follows_the_extended_filter_where_a_nonlinear_model_stays_near_its_path():
    small = {"P0": [1e-6, 1e-6], "Q": [0, 1e-6], "R": [1e-6, 1e-6]}
    world = WORLD | small | {"dynamics": ["v", "-k*sin(x) + push"], "x0": [1, 0]}
    assumed = {"parameters": {"k": 1.002}, "R": [4e-6, 1e-6]}
    schedule = {"dt": 0.5, "steps": 8}
    assert_as_simulated(
        estimation.create(model=world, assumed=assumed, schedule=schedule, filters=["ekf"])
    )


def test_bias_of_the_climbing_vehicle_is_the_closed_form():
    k = np.arange(1, 401)
    found = sensitivity(linearise(estimation.create("climbing-vehicle")))
    assert_allclose(found.bias[:, 0], -0.2 * k * ((k - 1) * 50 + 25) / (k * 100 + 25), rtol=1e-9)


def test_a_right_model_is_optimal_and_honest_even_if_chaotic():
    found = sensitivity(linearise(estimation.create("lorenz-63", assumed={"Q": [0, 0, 0]})))
    for P in (found.actual, found.optimal):
        assert_allclose(P.diagonal(0, 1, 2), found.computed.diagonal(0, 1, 2), rtol=1e-6)


def test_each_line_of_the_budget_is_the_error_with_that_source_alone():
    believed = WRONG["all"]
    budget = sensitivity(linearise(oscillator(believed))).budget
    quiet = {"P0": [0, 0], "Q": [0, 0], "R": [0, 0]}
    alone = {
        "initial error": {"P0": WORLD["P0"]},
        "process noise": {"Q": WORLD["Q"]},
        "noise in y": {"R": [0.3, 0]},
        "noise in z": {"R": [0, 1]},
    }
    assert list(budget) == [*alone, "bias"]
    for name, source in alone.items():
        actual = sensitivity(linearise(oscillator(believed, **quiet | source))).actual
        assert_allclose(budget[name] + budget["bias"], actual, rtol=1e-9, atol=1e-14)


def test_theorem_7_6_cautious_beliefs_bound_the_actual_covariance():
    rng = np.random.default_rng(0)
    for _ in range(40):
        sizes = {"Q": 3, "R": 2, "P0": 3}
        real = {key: covariance(rng, n, rng.integers(1, n + 1)) for key, n in sizes.items()}
        more = {key: A + covariance(rng, len(A), rng.integers(1, 3)) for key, A in real.items()}
        Phi, H = 0.7 * rng.normal(size=(3, 3)), rng.normal(size=(2, 3))
        cautious = sensitivity(linearise(experiment(linear(Phi, H, **real), assumed=more)))
        assert not exceeds(cautious.actual, cautious.computed).any()
        assert not exceeds(cautious.optimal, cautious.actual).any()
        bold = sensitivity(linearise(experiment(linear(Phi, H, **more), assumed=real)))
        assert exceeds(bold.actual, bold.computed).any()


def test_says_that_late_measurements_are_not_covered():
    with pytest.raises(estimation.InputError, match="arrive late"):
        sensitivity(linearise(estimation.create("tracking", "late")))
