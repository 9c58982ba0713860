import numpy as np
import pytest

from tests.support.studies import rms, study


@pytest.fixture(scope="module")
def found():
    filters = [
        *("ekf", "ukf", "pf"),
        {"method": "exact", "label": "exact"},
        {"method": "ghkf", "options": {"order": 20}},
        {"method": "enkf", "options": {"members": 1000}},
        {"method": "pf", "label": "16 times", "options": {"particles": 16_000}},
    ]
    return {k: s["x"] for k, s in study("growth-model", runs=12, filters=filters).items()}


def test_particles_follow_the_exact_filter_and_gaussians_cannot(found):
    exact = found["exact"]
    gaps = {k: np.mean(abs(s.estimate - exact.estimate) / exact.sigma) for k, s in found.items()}
    assert gaps["PF"] < 0.1
    assert gaps["16 times"] == pytest.approx(gaps["PF"] / 4, rel=0.35)
    assert np.mean(abs(found["16 times"].sigma / exact.sigma - 1)) < 0.03
    assert min(gaps["EKF"], gaps["UKF"], gaps["GHKF"], gaps["EnKF"]) > 5 * gaps["PF"]


def test_in_the_first_run_the_ekf_is_sure_of_the_wrong_sign_from_step_38(found):
    x = found["EKF"]
    wrong = (x.estimate * x.truth < 0) & (abs(x.error) > 3 * x.sigma)
    assert wrong[0].argmax() + 1 == 38 and wrong.any(axis=1).all()


def test_the_errors_rank_as_the_notes_say(found):
    errors = {label: rms(x.error) for label, x in found.items()}
    assert errors["exact"] == pytest.approx(4.5, abs=0.5)
    assert errors["PF"] < errors["EnKF"] < errors["UKF"]
    assert errors["UKF"] > 1.5 * errors["PF"]
    assert errors["EKF"] > 3 * errors["PF"]
