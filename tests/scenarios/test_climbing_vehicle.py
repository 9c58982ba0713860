"""The error follows Jazwinski (8.88); each cure bounds it; the right model removes it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.runs import compared, rms

S, P0, R = 0.2, 100, 25


def altitude(preset, **sections):
    *_, last = compared("climbing-vehicle", preset, **sections)[1].values()
    return last["h"]


def test_the_error_is_8_88_with_its_sign_reversed():
    sample, filters = compared("climbing-vehicle")
    h, k = filters["KF"]["h"], np.arange(1, 401)
    noise = (sample.y[..., 0] - h.truth).cumsum(axis=1)
    drift = S * k * ((k - 1) * P0 / 2 + R)
    assert_allclose(h.error, (P0 * noise - drift) / (k * P0 + R), atol=1e-9)
    assert_allclose(h.sigma[0] ** 2, P0 * R / (k * P0 + R))


# The steady gains: the root of a scalar Riccati equation, 1 − exp(−rate), and, for overweighting,
# the solution of P = (1 − K)²P + K²R with K = (P + cR)/(P + R), which is P = cR.
@pytest.mark.parametrize(
    ("preset", "K"),
    [
        ("fictitious-noise", (np.sqrt(0.5**2 + 4 * 0.5 * R) - 0.5) / (2 * R)),
        ("fading", 1 - np.exp(-0.15)),
        ("overweight", 2 * 0.1 / 1.1),
    ],
)
def test_a_steady_gain_leaves_a_steady_lag(preset, K):
    h = altitude(preset, schedule={"steps": 4000})
    assert_allclose(h.error[:, 200:].mean(), -S * (1 - K) / K, atol=0.06)


@pytest.mark.parametrize(
    "preset", ["fictitious-noise", "fading", "overweight", "adaptive", "limited-memory"]
)
def test_each_cure_bounds_the_error(preset):
    """Uncured, the error would be 400 by the end."""
    h = altitude(preset, schedule={"steps": 4000})
    assert rms(h.error[:, -200:]) < 2.5
    assert rms((h.error / h.sigma)[:, -200:]) < 1.5


def test_the_adaptive_filter_opens_further_for_a_steeper_climb():
    slow, steep = (altitude("adaptive", model={"parameters": {"s": s}}) for s in (0.2, 2))
    assert steep.sigma[:, 200:].mean() > 1.5 * slow.sigma[:, 200:].mean()
    assert rms((steep.error / steep.sigma)[:, 200:]) < 1.5


def test_with_the_climb_rate_as_a_state_there_is_no_lag():
    h = altitude("climb-rate", runs=400)
    assert abs(h.error[:, -1].mean()) < 3 * h.sigma[0, -1] / np.sqrt(400)
    assert_allclose(rms(h.error[:, -1]), np.sqrt(4 * R / 400), rtol=0.1)
