"""Compiled code against NumPy itself."""

import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

from estimation.compiler import (
    FUNCTIONS,
    Stop,
    by_columns,
    exp,
    floor,
    jit,
    map_rows,
    product,
    require,
    scan,
    sqrt,
    trace,
    when,
    where,
    while_loop,
)
from estimation.compiler.scan import _address

AWKWARD = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 1e-310, 709.7, 710.0, -744.0, -1e9]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def every_function(_, x):
    two = ("arctan2", "power")
    return {name: f(x, 0.7) if name in two else f(x) for name, f in FUNCTIONS.items()}


def one_by_one(function, carry, x):
    return carry, function(None, x)


@pytest.mark.parametrize("in_lanes", [False, True])
def test_functions_equal_numpy_to_a_few_ulps(in_lanes, rng):
    x = np.concatenate([AWKWARD, rng.normal(size=500), rng.uniform(-740, 709, 3000)])
    if in_lanes:
        results = map_rows(every_function, None, x)
    else:
        results = {k: v[0] for k, v in scan(one_by_one, every_function, (), x[None]).out.items()}
    with np.errstate(all="ignore"):
        for name, expected in every_function(None, x).items():
            np.testing.assert_allclose(results[name], expected, 9e-16, 5e-324, err_msg=name)


def ulps_off(name, exact, *args):
    found = map_rows(lambda _, item: FUNCTIONS[name](*item), None, args)
    with mpmath.workprec(200):
        errors = [float(exact(*at) - value) for value, *at in zip(found, *args, strict=True)]
    return abs(errors / np.spacing(found)).max()


def test_inline_functions_are_within_two_ulps_of_the_exact_values(rng):
    right_angles = np.pi / 2 * np.append(np.arange(1, 300), rng.integers(300, 45_000, 500))
    spread = rng.normal(size=(2, 2000)) * 10 ** rng.uniform(-9, 9, (2, 2000))
    x = np.concatenate([right_angles, rng.uniform(-7, 7, 2000), spread[0], [1e22, -1e300]])
    assert ulps_off("sin", mpmath.sin, x) < 2
    assert ulps_off("cos", mpmath.cos, x) < 2
    assert ulps_off("exp", mpmath.exp, rng.uniform(-740, 709, 2000)) < 2
    assert ulps_off("arctan2", mpmath.atan2, *np.hstack([spread, rng.normal(size=(2, 3000))])) < 2


def test_arctan2_of_awkward_pairs_equals_numpy():
    y, x = (grid.ravel() for grid in np.meshgrid(*[[*AWKWARD, 1.7e308, -1e308, 5e-324]] * 2))
    found = map_rows(lambda _, pair: FUNCTIONS["arctan2"](*pair), None, (y, x))
    np.testing.assert_allclose(found, np.arctan2(y, x), 5e-16, 5e-324)


def in_columns(A, carry, B):
    def each(B):
        AB = A @ B
        waves = FUNCTIONS["sin"](AB * 3e4) + FUNCTIONS["tanh"](AB) / exp(B[0])
        positive = np.greater(AB, 0.0, dtype=AB.dtype if AB.dtype == object else None)
        return where(A[0, 0] > 0, where(positive, waves, A[1, 1]), waves * 2)

    mixed = np.vstack([B[:1], np.arange(B.shape[1])[None], np.ones_like(B[:1])])
    return carry, by_columns(each, by_columns(each, mixed) * 0.5 + by_columns(each, B))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("columns", [3, 4, 8, 13])
def test_columns_in_lanes_give_the_same_bits_as_runs_in_lanes(columns, dtype, rng):
    A, B = abs(rng.normal(size=(3, 3))) / 1e3, rng.normal(size=(2, 9, 3, columns))
    B[:, 0] *= 1e4  # out of the range of the inline functions
    together = scan(in_columns, A, (), B, dtype=dtype).out
    np.testing.assert_array_equal(scan(in_columns, A, (), B[:1], dtype=dtype).out[0], together[0])
    if dtype == "float64":
        expected = scan(in_columns, A, (), B, traced=False).out
        np.testing.assert_allclose(together[:, 1:], expected[:, 1:], atol=1e-9)


def products(_, carry, row):
    A, B, flag = row
    AB = product(where(flag > 0, A, np.eye(*A.shape)), B)
    return carry, product((np.eye(*AB.shape) - AB).T, AB + A[:, :1])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("shape", [(2, 3, 5), (9, 9, 9), (5, 9, 17), (20, 12, 3)])
def test_products_equal_numpy_and_do_not_depend_on_the_number_of_runs(shape, dtype, rng):
    A, B = rng.normal(size=(2, 2, *shape[:2])), rng.normal(size=(2, 2, *shape[1:]))
    rows = (A, B, np.array([[1.0, 0.0]]))
    together = scan(products, None, (), rows, dtype=dtype).out
    alone = scan(products, None, (), tuple(leaf[:1] for leaf in rows), dtype=dtype).out
    np.testing.assert_array_equal(alone[0], together[0])
    expected = scan(products, None, (), rows, traced=False).out
    assert abs(together - expected).max() < 20 * np.finfo(dtype).eps * abs(expected).max()


def chosen_twice(_, carry, row):
    flag, a = row
    once = where(flag > 0, a, a[::-1])
    return carry, where(flag > 0, once[::-1], once)


def test_many_choices_on_one_condition_may_depend_on_each_other(rng):
    a = rng.normal(size=(1, 4, 8))
    done = scan(chosen_twice, None, (), (np.array([[1.0, 0, np.nan, 2]]), a))
    np.testing.assert_array_equal(done.out, a[..., ::-1])


def recursion(A, x, row):
    new = A @ x * 0.5 + row["push"] - x / 3.0
    return new, (new, np.outer(x, new))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("runs", [1, 3, 8, 700])
def test_scan_equals_a_python_loop(runs, reverse, rng):
    A, x = rng.normal(size=(3, 3)) / 2, rng.normal(size=(runs, 3))
    pushes = rng.normal(size=(3, 20, runs)).T  # not contiguous
    done = scan(recursion, A, x, {"push": pushes}, reverse=reverse)
    for k in range(20)[:: -1 if reverse else 1]:
        old, x = x, x @ A.T * 0.5 + pushes[:, k] - x / 3.0
        np.testing.assert_allclose(done.out[0][:, k], x, atol=1e-13)
        np.testing.assert_allclose(done.out[1][:, k], old[:, :, None] * x[:, None], atol=1e-12)
    np.testing.assert_allclose(done.carry, x, atol=1e-13)


def collatz_steps(_, start):
    def halved(n, steps):
        return while_loop(
            lambda c: c[0] == 2 * floor(c[0] / 2), lambda c: (c[0] / 2, c[1] + 1.0), (n, steps)
        )

    return while_loop(
        lambda c: c[0] > 1, lambda c: halved(3 * c[0] + 1, c[1] + 1.0), halved(start, 0.0)
    )[1]


def test_each_lane_has_its_own_nested_loops():
    steps = map_rows(collatz_steps, None, np.array([1.0, 2, 3, 6, 7, 9, 27, 97, 871]))
    assert steps.tolist() == [0, 1, 7, 8, 16, 19, 111, 118, 178]  # OEIS A006577


def checked(limit, total, x):
    def add_one(carry):
        require(carry[0] < limit, "too much")
        return carry[0] + 1, carry[1] - 1

    require(x >= 0, "negative")
    total, _ = while_loop(lambda carry: carry[1] > 0, add_one, (total, x))
    return total, total


@pytest.mark.parametrize("traced", [False, True])
def test_a_failed_run_stops_with_its_first_reason_and_the_others_go_on(traced):
    rows = np.array([[1.0, 1, 1], [1, -1, 9], [3, 0, 3], [4, 1, 0]])
    done = scan(checked, 5.0, np.zeros(1), rows, traced=traced)
    assert done.stops == {1: Stop(1, "negative"), 2: Stop(2, "too much")}
    expected = [[1, 2, 3], [1, np.nan, np.nan], [3, 3, np.nan], [4, 5, 5]]
    np.testing.assert_array_equal(done.out, expected)
    np.testing.assert_array_equal(done.carry, [3, np.nan, np.nan, 5])


def guarded(_, x):
    def root(x):
        require(x >= 0, "negative")
        return sqrt(x)

    return when(x >= 0, root, x, -1.0)


def test_a_check_in_a_branch_not_taken_does_not_fire():
    assert map_rows(guarded, None, np.array([4.0, -4.0, 9.0])).tolist() == [2, -1, 3]
    assert scan(one_by_one, guarded, (), np.array([[4.0, -4.0, 9.0]])).out.tolist() == [[2, -1, 3]]


def test_there_is_no_fused_multiply_add():
    a = np.full(3, 1 + 2.0**-30)
    assert not map_rows(lambda _, x: x[0] * x[0] - x[1], None, (a, a * a)).any()


def test_single_precision_rounds_as_float32_does(rng):
    x = rng.normal(size=(1, 50))
    out = scan(one_by_one, lambda _, x: (x + 0.1) * x / 3.0, (), x, dtype="float32").out
    x = x.astype(np.float32)
    np.testing.assert_array_equal(out, (x + np.float32(0.1)) * x / np.float32(3))


@pytest.mark.parametrize(
    "steering", [lambda _, x: x if x > 0 else -x, lambda _, x: np.where(np.array([x]) > 0, x, 0.0)]
)
def test_a_traced_value_cannot_steer_python(steering):
    with pytest.raises(TypeError, match="use where"):
        map_rows(steering, None, np.ones(2))


def test_shapes_are_checked_before_any_pointer_is_passed():
    with pytest.raises(ValueError, match="one number of runs"):
        scan(recursion, np.eye(3), np.ones((2, 3)), {"push": np.ones((5, 4, 3))})
    with pytest.raises(TypeError, match="changed shape"):
        scan(lambda _, x, row: (x[:1], row), None, np.ones((1, 3)), np.ones((1, 4)))


def test_a_step_over_the_budget_runs_untraced(monkeypatch, rng):
    monkeypatch.setattr(trace, "OPERATION_BUDGET", 20)
    seen = []

    def function(_, x):
        seen.append(x.dtype)
        return x @ np.outer(x, x)

    x = rng.normal(size=(2, 4))
    np.testing.assert_allclose(map_rows(function, None, x), (x * x).sum(axis=1)[:, None] * x)
    assert seen == [object, float, float]


def test_threads_compile_a_step_once():
    calls = []

    def function(scale, x):
        calls.append(1)
        return where(x > 0, exp(x * scale), x)

    x = np.linspace(-1, 1, 9)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda scale: map_rows(function, scale, x), np.arange(8.0)))
    assert len(calls) == 1
    np.testing.assert_allclose(results[7], np.where(x > 0, np.exp(7 * x), x), rtol=1e-15)


def test_the_quick_way_to_an_arrays_address_is_numpys_own():
    array = np.zeros((4, 5))[1:, ::-1]
    assert _address(array) == array.ctypes.data


def negated(_, carry, row):
    return carry, -row


@pytest.mark.parametrize("lanes", [4, 8])
def test_any_number_of_items_and_runs_passes_through_the_lanes(lanes, monkeypatch, rng):
    monkeypatch.setattr(sys.modules[scan.__module__], "LANES", lanes)
    monkeypatch.setattr(jit, "LANES", lanes)
    for items in range(1, 2 * lanes + 2):
        for runs in range(2, 2 * lanes + 2):
            rows = rng.normal(size=(runs, 3, items + 1))[:, :, 1:]
            done = scan(negated, None, rows[:, 0], rows)
            np.testing.assert_array_equal(done.out, -rows)
            np.testing.assert_array_equal(done.carry, rows[:, 0])
            assert not done.stops
