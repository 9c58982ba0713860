"""The EKF leaves its σ on a turning orbit and the adaptive filter does not, Jazwinski §8.11."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.runs import compared, rms

LATE = slice(748, None)  # after two revolutions


@pytest.fixture(scope="module")
def turning():
    return compared("eccentric-orbit", "noise-everywhere")


def in_sigmas(series):
    return (series.error / series.sigma)[:, LATE]


def test_the_true_orbit_has_the_books_elements_and_turns_rigidly(turning):
    sample, filters = turning
    for name, first, change in (
        ("a", 16.37317, 0),
        ("e", 0.9370696, 0),
        ("i", 33.33961, 0),
        ("omega", 133.1376, 0.0014),
        ("Omega", -101.6029, -0.0010),
    ):
        truth = filters["EKF"][name].truth[0]
        assert_allclose(truth[0], first, atol=1e-6)
        assert_allclose(truth[-1] - truth[0], change, rtol=1e-3, atol=2e-9)
    assert (~np.isnan(sample.y[0])).sum() == 1200


def test_the_prior_has_the_books_initial_errors():
    prior = compared("eccentric-orbit", runs=1, assumed={"R": [1e30] * 4}, filters=["ekf"])
    errors = [prior[1]["EKF"][name].error[0, 0] for name in ("a", "e", "i", "omega", "Omega")]
    assert_allclose(errors, [0.1336430, 0.0004206, -0.0004442, 0.1266091, -0.0912469], rtol=1e-4)


@pytest.mark.parametrize(("name", "sigmas"), [("Omega", 10), ("omega", 15)])
def test_the_ekf_diverges_and_the_adaptive_filter_stays_consistent(turning, name, sigmas):
    ekf, adaptive, everywhere = (one[name] for one in turning[1].values())
    assert_allclose(rms(in_sigmas(ekf)[:, -1]), sigmas, rtol=0.1)
    assert abs(in_sigmas(ekf)[:, -1]).min() > 5
    assert (abs(in_sigmas(adaptive)) < 2).mean() > 0.75
    assert rms(adaptive.error[:, -1]) < rms(ekf.error[:, -1]) / 2
    assert rms(in_sigmas(everywhere)) > 3


def test_only_noise_on_every_state_blurs_the_semimajor_axis(turning):
    ekf, adaptive, everywhere = (one["a"] for one in turning[1].values())
    assert max(rms(in_sigmas(ekf)), rms(in_sigmas(adaptive))) < 1.5
    assert rms(everywhere.error[:, LATE]) > 10 * rms(adaptive.error[:, LATE])


def test_with_no_turning_the_ekf_is_consistent_and_the_more_accurate():
    ekf, adaptive = compared("eccentric-orbit", "no-turning")[1].values()
    for name in ("Omega", "omega", "a", "e", "i"):
        assert 0.6 < rms(in_sigmas(ekf[name])) < 1.4
    assert rms(ekf["omega"].error[:, LATE]) < rms(adaptive["omega"].error[:, LATE])
