import pytest

from tests.support.studies import rms, study


def angles(preset, runs=400):
    return {label: found["theta"] for label, found in study("pendulum", preset, runs).items()}


def test_with_the_books_values_the_ekf_is_as_good_as_sigma_points():
    errors = {label: rms(theta.error) for label, theta in angles("book", 100).items()}
    assert errors == pytest.approx(dict.fromkeys(errors, errors["EKF"]), rel=0.1)


def test_sparse_measurements_make_the_ekf_overconfident():
    found = angles("sparse", 2000)
    assert rms(found["UKF"].error) > 0.95 * rms(found["EKF"].error)
    beyond = {k: (abs(s.error) > 3 * s.sigma).mean() for k, s in found.items()}
    assert beyond["EKF"] > 0.1
    assert max(beyond["UKF"], beyond["GHKF"]) < 0.03


def test_from_a_vague_start_the_ekf_loses_the_swing_twice_as_often():
    lost = {k: (rms(s.error[:, -20:], 1) > 0.5).mean() for k, s in angles("vague").items()}
    assert (lost["EKF"], lost["UKF"]) == pytest.approx((0.2, 0.1), abs=0.05)


def test_waiting_helps_and_smoothing_halves_the_error():
    errors = {label: rms(theta.error) for label, theta in angles("smoothers", 100).items()}
    assert errors["EKF"] > errors["Fixed lag"] > errors["RTS"]
    assert (errors["RTS"], errors["URTS"]) == pytest.approx([errors["EKF"] / 2] * 2, rel=0.15)
