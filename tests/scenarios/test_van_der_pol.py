"""The Kalman-Bucy variants on the van der Pol oscillator, over many runs."""

import numpy as np
from scipy.integrate import solve_ivp

import estimation


def tracks(preset, runs=40, **sections):
    experiment = estimation.create("van-der-pol", preset, **sections)
    sample = estimation.sample(experiment, range(runs))
    return sample, [estimation.track(filter, sample) for filter in experiment.resolved_filters]


def errors(sample, done):
    return [np.sqrt(np.mean((t.record.x - sample.truth)[..., 0] ** 2, axis=1)) for t in done]


def test_under_a_large_prior_the_second_order_filter_is_usually_worse():
    sample, done = tracks("large-prior", 100)
    extended, second = errors(sample, done)
    assert np.mean(~(second < extended)) > 0.7
    assert 0.05 < np.mean(np.nanmax(abs(done[1].record.x[..., 1]), axis=1) > 1e4) < 0.25


def test_from_a_small_prior_only_the_linear_filter_is_lost():
    extended, second, linear = map(np.median, errors(*tracks("small-prior")))
    assert max(extended, second) < 0.2
    assert linear > 1


def test_with_a_strong_nonlinearity_the_second_order_filter_runs_away():
    for model in ({}, {"x0": [2, 0], "P0": [0.01, 0.01]}):
        _, (extended, second) = tracks("runaway", 8, model=model)
        assert abs(extended.record.x).max() < 100
        assert len(second.failures) == 8
        assert (np.nanmax(abs(second.record.x[..., 1]), axis=1) > 1e4).all()
    assert not any(track.failures for track in tracks("runaway", model={"R": [0.25]})[1])


def test_a_stiff_solver_shows_the_same_swings():
    def rate(t, values, y):
        x, v, a, b, c = values
        by_x, by_v, pull = -1 - 6 * x * v, 3 * (1 - x * x), (y - x) / 4
        return [
            v + a * pull,
            -x + by_v * v - 3 * (v * a + 2 * x * b) + b * pull,
            2 * b - a * a / 4,
            c + by_x * a + by_v * b - a * b / 4,
            2 * (by_x * b + by_v * c) + 0.001 - b * b / 4,
        ]

    for signal in estimation.sample(estimation.create("van-der-pol", "runaway"), range(3)).y:
        values = [0, 0, 25, 0, 25]
        for y in signal[:, 0]:
            values = solve_ivp(rate, (0, 0.02), values, "LSODA", args=(y,), rtol=1e-7).y[:, -1]
            if abs(values[1]) > 1e4:
                break
        assert abs(values[1]) > 1e4


def test_the_sampled_filter_comes_closer_as_the_step_shrinks():
    def distance(dt):
        _, (continuous, sampled) = tracks("sampled", schedule={"dt": dt, "steps": round(30 / dt)})
        return np.median(abs(continuous.record.x - sampled.record.x))

    assert distance(0.02) < 0.005
    assert distance(0.2) > 5 * distance(0.02)
