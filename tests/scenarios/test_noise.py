import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.studies import rms, study


def test_the_fine_walk_has_the_band_of_the_coarse_one():
    coarse, fine = (study("noise", preset)["KF"]["x"].sigma[0] for preset in ("walk", "brownian"))
    assert_allclose(coarse, np.sqrt(np.arange(1, 17)))
    assert_allclose(fine[24::25], coarse)


@pytest.mark.parametrize("tau", [0.5, 0.05, 0.005])
def test_coloured_noise_and_its_integral_follow_their_closed_forms(tau):
    found = study("noise", "coloured", 200, model={"parameters": {"tau": tau}})["KF"]
    n, x, t = found["n"], found["x"], 0.01 * np.arange(1, 1601)
    once, twice = -np.expm1(-t / tau), -np.expm1(-2 * t / tau)
    assert_allclose(n.sigma[0] ** 2, twice / (2 * tau), rtol=1e-6)
    assert_allclose(x.sigma[0] ** 2, t - 2 * tau * once + tau * twice / 2, rtol=1e-6)
    assert rms(n.truth / n.sigma) == pytest.approx(1, abs=0.04)
    assert rms(x.truth / x.sigma) == pytest.approx(1, abs=0.12)
