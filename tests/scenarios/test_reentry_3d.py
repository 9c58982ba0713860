import numpy as np
import pytest
from scipy.integrate import solve_ivp

import estimation
from estimation.analysis.errors import series

MU, RADIUS, OMEGA = 1.407644e16, 2.0902e7, 7.292115e-5
POLE = np.array([0.0, 0.0, 1.0])


def axes(latitude, longitude):
    """East, north and up."""
    lat, lon = np.radians([latitude, longitude])
    up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    east = np.cross(POLE, up) / np.cos(lat)
    return np.array([east, np.cross(up, east), up])


def inertial(state, t):
    v, gamma, psi, h, phi, theta = state
    frame, (gamma, psi) = axes(phi, theta + np.degrees(OMEGA * t)), np.radians([gamma, psi])
    p = (RADIUS + h) * frame[2]
    heading = np.array([np.cos(gamma) * np.cos(psi), np.cos(gamma) * np.sin(psi), np.sin(gamma)])
    return np.concatenate([p, v * heading @ frame + OMEGA * np.cross(POLE, p)])


def drag(p, wind):
    return 0.0027 * np.exp((RADIUS - np.linalg.norm(p)) / 23500) * (wind @ wind) / (2 * 5.5)


def newton(t, state, bank):
    """In a frame that does not turn, so with none of the model's rotation terms."""
    p, v = state[:3], state[3:]
    wind = v - OMEGA * np.cross(POLE, p)
    forward, left = (a / np.linalg.norm(a) for a in (wind, np.cross(p, wind)))
    lift = np.cos(bank) * np.cross(forward, left) + np.sin(bank) * left
    return [*v, *(drag(p, wind) * (0.9 * lift - forward) - MU * p / np.linalg.norm(p) ** 3)]


def tracks(preset, runs=24, **sections):
    experiment = estimation.create("reentry-3d", preset, **sections)
    sample = estimation.sample(experiment, range(runs))
    tracked = [estimation.track(filter, sample) for filter in experiment.resolved_filters]
    return [(track, series(track, sample)) for track in tracked]


def rms(values):
    return np.linalg.norm(values) / np.sqrt(values.size)


@pytest.mark.parametrize("bank", [0, 20])
def test_path_matches_an_inertial_integration(bank):
    experiment = estimation.create("reentry-3d", model={"parameters": {"bank": bank}})
    sample = estimation.sample(experiment)
    t, start = sample.timeline.t, inertial(sample.true_start[0], 0)
    path = solve_ivp(
        newton, [0, t[-1]], start, "DOP853", t, args=[np.radians(bank)], rtol=1e-12, atol=1e-8
    ).y.T
    ours = np.array(list(map(inertial, sample.truth[0], t)))
    np.testing.assert_allclose(ours[:, :3], path[:, :3], rtol=0, atol=0.1)
    np.testing.assert_allclose(ours[:, 3:], path[:, 3:], rtol=0, atol=1e-3)


def test_measurements_are_those_of_whichever_radar_has_it_in_view():
    sample = estimation.sample(estimation.create("reentry-3d", model={"R": [0] * 5}))
    radars = [axes(lat, lon) for lon, lat in sample.experiment.view.stations.values()]
    used = set()
    for state, y in zip(sample.truth[0], sample.y[0], strict=True):
        p, expected = inertial(state, 0)[:3], [np.nan] * 3
        for i, frame in enumerate(radars):
            east, north, up = sight = frame @ p - [0, 0, RADIUS]
            distance = np.linalg.norm(sight)
            if up > distance * np.sin(np.radians(2)):
                expected = [distance, np.arctan2(east, north), np.arcsin(up / distance)]
                used.add(i)
        D = drag(p, state[:1])
        np.testing.assert_allclose(y, [*expected, D, 0.9 * D], rtol=1e-9)
    assert used == {0, 1, 2}


def test_one_reference_is_useless_and_the_ekf_holds():
    lkf, ekf = (compared["h"] for _, compared in tracks("one-reference"))
    assert abs(lkf.error[:, -1]).min() > 2 * 5280
    assert abs(ekf.error[:, -1]).max() < 100
    assert rms(ekf.error[:, -1] / ekf.sigma[:, -1]) > 10


def test_global_iteration_improves_the_start():
    ((repeated, again),) = tracks("ekf-passes")
    (_, once), (batch, best) = tracks("reference-passes")
    assert not repeated.failures
    assert not batch.failures
    errors = [rms(compared["h"].error[:, 0]) for compared in (once, again, best)]
    np.testing.assert_allclose(errors, [300, 60, 29], rtol=0.35)
    assert best["h"].sigma[0, 0] == pytest.approx(29, abs=0.5)
    assert np.isnan(batch.record.extras["offset"][..., 4:]).all()
    for name in once:
        assert rms(again[name].error[:, 0]) < rms(once[name].error[:, 0])
        assert 0.7 < rms(best[name].error / best[name].sigma) < 1.3


def test_iteration_from_the_priors_own_path_diverges_and_says_so():
    filters = [{"method": "batch", "options": {"first": "reference"}}]
    ((track, _),) = tracks(None, runs=4, filters=filters)
    assert len(track.failures) == 4


def test_tracking_is_worth_more_than_telemetry():
    telemetry, tracking, both = (compared for _, compared in tracks("data-types", runs=1))
    assert telemetry["psi"].sigma.min() > 0.6  # of 1° at the start
    for name in ("v", "psi"):
        assert both[name].sigma[0, -1] < tracking[name].sigma[0, -1]
        assert tracking[name].sigma[0, -1] < telemetry[name].sigma[0, -1] / 10
