import numpy as np
import pytest

from tests.support.studies import rms, study


def scores(preset, runs, steps, **sections):
    """DAPPER's measure: the RMS over the states, averaged over time after the first 16."""
    found = study("lorenz-63", preset, runs, schedule={"steps": steps}, **sections)
    return {
        label: rms(np.array([state.error[:, 64:] for state in states.values()]), 0).mean()
        for label, states in found.items()
    }


def test_100_members_reach_the_published_error_and_the_ekf_is_lost():
    found = scores("benchmark", 4, 1000)
    assert found["EnKF"] == pytest.approx(0.56, abs=0.03)
    assert found["EKF"] > 5


def test_three_members_need_inflation_to_reach_the_published_error():
    found = scores("inflation", 3, 1000)
    assert found["Inflation 1.3"] == pytest.approx(0.80, abs=0.1)
    assert found["No inflation"] > 2


def test_what_the_presets_show_at_their_own_length():
    def errors(preset):
        found = study("lorenz-63", preset, 10).values()
        return [rms(np.array([state.error for state in states.values()]), 0) for states in found]

    ekf, ensemble = errors("benchmark")
    ends_lost = rms(ekf[:, -20:], 1) > 4
    assert ekf[0].max() > 10 > ensemble.max() and not ends_lost[0] and ends_lost.mean() > 0.5
    plain, inflated = map(rms, errors("inflation"))
    assert inflated / plain == pytest.approx(1 / 3, abs=0.12)


def test_regularised_particles_halve_the_error_and_plain_ones_collapse():
    plain = {"method": "pf", "label": "plain", "options": {"regularise": "never"}}
    found = scores(None, 3, 250, filters=["enkf", "ukf", "pf", plain])
    assert found["UKF"] == pytest.approx(found["EnKF"], rel=0.15)
    assert found["PF"] < 0.6 * found["EnKF"]
    assert found["plain"] > 5
