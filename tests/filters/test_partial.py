"""The consider filter and the reduced-order filter."""

import numpy as np
import pytest

import estimation
from tests.support import linear, small
from tests.support.errors import error_covariances

BIASED = {"states": ["x", "b"], "dynamics": ["x", "b"], "measurements": {"y": "x + b"}}
BIASED |= {"P0": [1.6, 1], "Q": [1, 0], "y": np.zeros(21), "t": range(21)}


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize("method", ["schmidt", "reduced"])
def test_with_every_state_estimated_it_is_the_kalman_filter(method, time):
    linear.assert_equals_kf(linear.problem(time), method)


@pytest.mark.parametrize("options", [{}, {"considered": ["b"]}])
def test_simons_considered_bias(options):
    _, P = small.moments("schmidt", options=options, **BIASED)
    np.testing.assert_allclose(P[[0, 1, 20], 0, 0], [0.888889, 1.193416, 1.618034], atol=5e-7)
    assert (P[:, 1, 1] == 1).all()
    assert small.moments("kf", **BIASED)[1][20, 0, 0] == pytest.approx(1.307285, abs=5e-7)


@pytest.mark.parametrize("noise", [{"Q": [1]}, {"Q": [1], "G": [["1"]]}])
def test_an_estimated_parameter_is_considered_by_default(noise):
    model = {"measurements": {"y": "x + b"}, "parameters": {"b": 2}, "estimate": {"b": 1}}
    x, P = small.moments("schmidt", [5.6], [0], P0=[1.6], **model, **noise)
    np.testing.assert_allclose([*x[0], P[0, 0, 0]], [1.6, 2, 8 / 9])


def test_a_model_of_constants_alone_is_estimated():
    x, _ = small.moments("schmidt", [2], Q=[0])
    assert x[0, 0] == 1


def test_simons_reduced_order_example():
    model = {"states": ["a", "b"], "dynamics": ["0.9*a + 0.1*b", "0.2*a + 0.7*b"], "Q": [0.1, 0]}
    model |= {"measurements": {"y": "b"}, "y": np.sin(np.arange(400))}
    record = small.track("reduced", options={"kept": ["a"]}, **model).record
    K, (before, after) = record.details.K[0, -1, 0, 0], record.x[0, -2:, 0]
    assert pytest.approx(0.142018, abs=5e-7) == K
    assert after == pytest.approx(0.9 * before + K * np.sin(399))
    assert record.P[0, -1, 0, 0] ** 0.5 == pytest.approx(0.726, abs=5e-4)
    assert small.moments("kf", **model)[1][-1, 0, 0] ** 0.5 == pytest.approx(0.697, abs=5e-4)


@pytest.mark.parametrize(
    ("method", "options"),
    [("schmidt", {"considered": ["x1"]}), ("reduced", {"kept": ["x0", "x2"]})],
)
def test_P_is_the_covariance_of_the_error(method, options):
    problem = linear.problem()
    record = linear.record(problem, method, **options)
    linear.assert_moments(record, record.x[0], error_covariances(problem, method, **options))
    untraced = linear.record(problem, method, traced=False, **options)
    linear.assert_moments(record, untraced.x[0], untraced.P[0], 1e-12)


@pytest.mark.parametrize(("name", "why"), [("z", "'z'"), ("k", "k has no variance")])
def test_what_is_not_a_state_cannot_be_considered(name, why):
    model = {"dynamics": ["k*x"], "parameters": {"k": 1}}
    with pytest.raises(estimation.InputError, match=why):
        small.track("schmidt", [1], options={"considered": [name]}, **model)
