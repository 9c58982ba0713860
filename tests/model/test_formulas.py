"""Every function against Python's own, and its derivatives against finite differences."""

import math

import numpy as np
import pytest

import estimation
from estimation.compiler import map_rows
from estimation.errors import InputError
from estimation.model.functions import CALLABLE
from estimation.model.stratonovich import stratonovich
from estimation.scenarios import scenarios
from tests.support import small
from tests.support.expressions import formulas

OWN = {
    "abs": abs,
    "sign": np.sign,
    "mod": lambda a, b: a % b,
    "min": min,
    "max": max,
    "where": lambda condition, a, b: a if condition else b,
}
PYTHON = {name: OWN.get(name) or getattr(math, name) for name in CALLABLE}
# The arguments as text, and as Python.
ARGUMENTS = {
    1: ("x*y", lambda x, y: (x * y,)),
    2: ("x*y, y - x^2", lambda x, y: (x * y, y - x**2)),
    3: ("x < y, x^2*y, y^3", lambda x, y: (x < y, x**2 * y, y**3)),
}
POINTS = np.array([(0.3, 0.8), (0.9, 0.35), (-0.7, -0.6), (-0.4, 0.9), (0.55, -0.75)])


def differences(function, x, step=1e-5):
    slopes = [(function(x + d) - function(x - d)) / (2 * step) for d in step * np.eye(len(x))]
    return np.stack(slopes, axis=-1)


def check(text, expected, points):
    f = formulas(text, "xy")
    for x in points:
        assert f(x, [0.0])[0] == pytest.approx(expected(*x), rel=1e-14)
        for lower in (f, f.derivative):
            numeric = differences(lambda x, lower=lower: lower(x, [0.0]), x)
            np.testing.assert_allclose(lower.derivative(x, [0.0]), numeric, rtol=1e-6, atol=1e-8)
    one_by_one = np.array([f.derivative(x, [0.0]) for x in points])
    batch = np.moveaxis(f.derivative(points.T, [0.0]), -1, 0)
    compiled = map_rows(evaluate, f.derivative, points)
    np.testing.assert_allclose([batch, compiled], [one_by_one] * 2, rtol=1e-13)


def evaluate(f, x):
    return f(x, [0.0])


@pytest.mark.parametrize("name", CALLABLE)
def test_each_function(name):
    text, arguments = ARGUMENTS[CALLABLE[name][1]]
    points = POINTS[:3] if name in ("log", "log10", "sqrt") else POINTS
    check(f"{name}({text})", lambda x, y: PYTHON[name](*arguments(x, y)), points)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x^y", lambda x, y: x**y),
        ("x^(x*y)", lambda x, y: x ** (x * y)),
        ("2^x/y^3", lambda x, y: 2**x / y**3),
        ("(x + y)^-1.5 + x^(1/3)", lambda x, y: (x + y) ** -1.5 + x ** (1 / 3)),
        ("x*y*(x + 1)/(3*y + x)", lambda x, y: x * y * (x + 1) / (3 * y + x)),
        ("tan(x + pi/2)*exp(1)", lambda x, y: -math.e / math.tan(x)),
        ("sqrt((x - y)^2)", lambda x, y: abs(x - y)),
        ("mod(5*x, y)", lambda x, y: 5 * x % y),
    ],
)
def test_powers_and_products(text, expected):
    check(text, expected, POINTS[:2])


@pytest.mark.parametrize(("text", "slope"), [("x^n", 0), ("x*abs(x)", 0), ("x*(1 + x)^n", 1)])
def test_slopes_that_exist_at_zero_are_finite_there(text, slope):
    with np.errstate(all="ignore"):
        assert formulas(text, "xn").derivative(np.array([0.0, 2.0]), [0.0])[0, 0] == slope


def test_a_slope_that_is_not_real_is_nan():
    with np.errstate(all="ignore"):
        assert np.isnan(formulas("(-2)^x", "x").derivative(np.array([2.0]), [0.0])).all()


@pytest.mark.parametrize("name", scenarios())
def test_the_jacobians_of_each_scenario(name):
    model = estimation.create(name).world
    scale = np.sqrt(model.P0.diagonal()).clip(1e-4 * abs(model.x0) + 1e-6, 0.1 * abs(model.x0) + 1)
    x = model.x0 + 0.3 * scale
    for f in (model.equations.f, model.equations.h):
        at = lambda z, f=f: model.evaluate(f, x + z * scale, 0.7, [])  # noqa: E731
        numeric, exact = differences(at, 0 * x, 1e-4), model.slope(f, x, 0.7, []) * scale
        allowed = 1e-6 * abs(exact) + 1e-10 * abs(at(0))[:, None] + 1e-14
        assert (abs(exact - numeric) <= allowed).all()


@pytest.mark.parametrize(
    ("text", "g"),
    [
        ("tanh(x)", np.tanh),
        ("cosh(x)", np.cosh),
        ("atan2(x, 2)", lambda x: np.arctan(x / 2)),
        ("exp(1/2)*x", lambda x: np.exp(0.5) * x),
        ("tan(x + pi/2)", lambda x: np.tan(x + np.pi / 2)),
    ],
)
def test_stratonovichs_reading_takes_every_smooth_function(text, g):
    read = stratonovich(small.experiment("ekf", [0], time="continuous", G=[[text]]).world)
    drift = read.value(read.equations.f, np.array([0.7]), 0, [])
    np.testing.assert_allclose(drift, 0.7 + g(0.7) * g(0.7 + 1e-20j).imag / 2e-20, rtol=1e-13)


def test_stratonovichs_reading_refuses_a_corner():
    with pytest.raises(InputError, match="smooth G"):
        stratonovich(small.experiment("ekf", [0], time="continuous", G=[["abs(x)"]]).world)
