"""What the cures for divergence share: they are the Kalman filter until they are turned on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import linear, small

NEUTRAL = [
    ("fading", {"rate": 0}),
    ("overweight", {"c": 0}),
    ("adaptive", {"rate": 0}),
    ("adaptive", {"rate": 0, "adapt_R": True}),
    ("limited-memory", {"N": 100}),
]
ACTIVE = [
    ("fading", {}),
    ("overweight", {}),
    ("adaptive", {}),
    ("adaptive", {"adapt_R": True}),
    ("limited-memory", {"N": 3}),
]


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("method", "options"), NEUTRAL)
def test_neutral_settings_give_the_kalman_filter(method, options, time):
    problem = linear.problem(time)
    linear.assert_equals_kf(problem, method, **options)
    singular = problem.but(Q=0 * problem.Q, P0=problem.H.T @ problem.H)
    linear.assert_equals_kf(singular, method, **options)


@pytest.mark.parametrize(("method", "options"), ACTIVE)
def test_compiled_equals_untraced(method, options):
    ours, plain = (linear.record(linear.problem(), method, t, **options) for t in (True, False))
    linear.assert_moments(ours, plain.x[0], plain.P[0], 1e-10)


@pytest.mark.parametrize(("method", "options"), ACTIVE)
def test_an_angle_is_filtered_across_the_cut_as_anywhere_else(method, options):
    y = np.array([0.1, -0.2, 0.3, 0.1, -0.1, 0.2, 0.4])
    across = np.angle(np.exp(1j * (y + np.pi)))
    keys = {"options": options, "angles": ["x", "y"], "traced": False, "R": [0.02]}
    x, P = small.moments(method, y, **keys)
    turned, same = small.moments(method, across, x0=[np.pi], **keys)
    assert_allclose(np.exp(1j * turned), -np.exp(1j * x), atol=1e-12)
    assert_allclose(same, P, rtol=1e-9)


@pytest.mark.parametrize(("method", "options"), NEUTRAL)
def test_known_faults(method, options):
    keys = {"options": options, "traced": False}
    huge = small.moments(method, [1], P0=[1e15], R=[1e-6], **keys)[1]
    assert_allclose(huge, 1e-6, rtol=1e-8)
    tangent_before_the_step = small.moments(method, [np.nan], dynamics=["x^2"], x0=[2], **keys)[1]
    assert_allclose(tangent_before_the_step, 17)
    assert_allclose(small.track(method, [3], t=[0], P0=[3], **keys).record.nis, 2.25)


@pytest.mark.parametrize(("method", "options"), ACTIVE[:-1])
def test_an_exact_measurement_is_believed_and_the_run_goes_on(method, options):
    two = {"states": ["x", "z"], "dynamics": ["x", "z"], "Q": [0, 0], "R": [0]}
    x, P = small.moments(method, [2, np.nan], t=[0, 0], options=options, traced=False, **two)
    assert_allclose(x[-1], [2, 0])
    assert_allclose(P[-1], np.diag([0, 1]))
