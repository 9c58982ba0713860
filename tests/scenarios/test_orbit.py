import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import estimation
from estimation.analysis.errors import series, true_values

MU, RADIUS, J2 = 398600.4 * 3600**2, 6378.137, 1.08263e-3
TRUE = np.array([10758.236, 0.28427970, np.radians(-170), np.radians(5)])
PRIOR = np.array([10778.236, 0.28559740, np.radians(-173), np.radians(3)])
ONE_REVOLUTION = 98  # rows


def cartesian(elements):
    """Position and velocity as complex numbers, x + iz."""
    a, e, perigee, M = elements
    E = brentq(lambda E: E - e * np.sin(E) - M, -4, 4, xtol=1e-15)
    b, rate = a * np.sqrt(1 - e * e), np.sqrt(MU / a**3) / (1 - e * np.cos(E))
    along = [a * (np.cos(E) - e) + 1j * b * np.sin(E), rate * (1j * b * np.cos(E) - a * np.sin(E))]
    return np.exp(1j * perigee) * np.array(along)


def polar(position, velocity):
    turned = velocity * abs(position) / position
    return np.array([abs(position), np.angle(position), turned.real, turned.imag])


def gravity(t, state):
    p, r = state[0], abs(state[0])
    bulge, s = 1.5 * J2 * (RADIUS / r) ** 2, 5 * (p.imag / r) ** 2
    return [state[1], -MU / r**3 * (p + bulge * (p.real * (1 - s) + 1j * p.imag * (3 - s)))]


def compared(preset, name="a", runs=40, **sections):
    experiment = estimation.create("orbit", preset, **sections)
    sample = estimation.sample(experiment, range(runs))
    return [series(estimation.track(f, sample), sample)[name] for f in experiment.resolved_filters]


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_the_prior_is_the_books_in_polar_states():
    model = estimation.create("orbit").model
    np.testing.assert_allclose(model.true_x0, polar(*cartesian(TRUE)), rtol=1e-11)
    np.testing.assert_allclose(model.x0, polar(*cartesian(PRIOR)), rtol=1e-11)
    steps = 1e-4 * np.diag((PRIOR - TRUE) / 2)
    L = np.array([polar(*cartesian(PRIOR + s)) - polar(*cartesian(PRIOR - s)) for s in steps]).T
    np.testing.assert_allclose(model.P0, L @ L.T / 4e-8, rtol=1e-6)


def test_path_and_measurements_match_a_cartesian_integration():
    sample = estimation.sample(estimation.create("orbit", model={"R": [0] * 9}))
    t, truth = sample.timeline.t, true_values(sample)
    p, v = solve_ivp(gravity, [0, 10], cartesian(TRUE), "DOP853", t, rtol=1e-13, atol=1e-9).y
    np.testing.assert_allclose(truth["x"][0] + 1j * truth["z"][0], p, rtol=1e-7)
    np.testing.assert_allclose(truth["a"][0], 1 / (2 / abs(p) - abs(v) ** 2 / MU), rtol=1e-8)
    for i, place in enumerate(sample.experiment.view.stations.values()):
        up = np.exp(2j * np.pi * (i + 1) / 3)
        assert complex(*place) == pytest.approx(RADIUS * up, abs=0.01)
        sight, north = p - RADIUS * up, 1j * up * np.sign(up.real)
        unit = sight / abs(sight)
        y = np.array([abs(sight), (v / unit).real, (unit / north).real])
        y[:, (unit / up).real < np.sin(np.radians(5))] = np.nan
        sigma = np.array([0.2, 3.6, 0.005])
        np.testing.assert_allclose(sample.y[0, :, i::3] / sigma, y.T / sigma, atol=0.005)


def test_stations_see_the_satellite_for_as_long_as_in_the_book():
    y = estimation.sample(estimation.create("orbit")).y[0, : ONE_REVOLUTION + 1, :3]
    np.testing.assert_allclose(np.isfinite(y).sum(axis=0) / 32, [0.6, 0.4, 1.4], atol=0.1)


@pytest.mark.parametrize(("oblateness", "swing"), [(J2, 24), (0, 0)])
def test_oblateness_swings_the_semimajor_axis(oblateness, swing):
    (a,) = compared("oblateness", runs=1, model={"parameters": {"J2": oblateness}})
    assert np.ptp(a.truth) == pytest.approx(swing, rel=0.03, abs=1e-4)


def test_range_is_best_and_cosines_worst_and_all_agree_with_their_sigma():
    by_range, by_rate, by_cosine = each = compared("data-types")
    for row in (ONE_REVOLUTION, -1):
        assert rms(by_range.error[:, row]) < rms(by_rate.error[:, row])
        assert rms(by_rate.error[:, row]) < rms(by_cosine.error[:, row]) / 10
    for a in each:
        assert 0.7 < rms((a.error / a.sigma)[:, ONE_REVOLUTION:]) < 1.3
    np.testing.assert_allclose(by_range.sigma[0, [0, ONE_REVOLUTION, -1]], [10, 0.02, 25e-4], 0.02)


def test_more_stations_and_a_higher_rate_make_cosines_useful():
    (one, three), (_, fast) = compared("standard-rate", "r"), compared("high-rate", "r")
    assert one.sigma.min() > 5
    assert three.sigma[0, -1] == pytest.approx(1.5, rel=0.05)
    assert fast.sigma[0, -1] == pytest.approx(three.sigma[0, -1] / 4, rel=0.05)
    assert rms(fast.error[:, -1]) == pytest.approx(0.4, rel=0.3)


def test_cosines_from_the_horizon_lose_the_filter():
    sensors = {"cosine2": {"visible": "elevation2 > mask"}}
    _, three = compared("high-rate", "r", runs=16, model={"sensors": sensors})
    lost = np.mean(~(abs(three.error[:, 256]) < 5 * three.sigma[:, 256]))
    assert lost > 0.5


def test_cosines_add_nothing_to_range_and_range_rate_a_little():
    alone, with_cosines, with_both = (a.sigma[:, -1] for a in compared("combined", runs=8))
    np.testing.assert_allclose(with_cosines / alone, 1, atol=0.01)
    np.testing.assert_allclose(with_both / alone, 0.9, atol=0.05)


def test_iteration_brings_the_ekf_back_within_its_sigma():
    ekf, iterated, batch = (rms((a.error / a.sigma)[:, -1]) for a in compared("iteration"))
    assert ekf > 10
    assert max(iterated, batch) < 1.4
