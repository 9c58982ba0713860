"""`correlated`, `coloured` and `delayed`, against joint Gaussians and batch solves."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import block_diag

import estimation
from tests.support import joint, linear, small

METHODS = ["correlated", "coloured", "delayed"]
TIMES = ["continuous", "discrete"]


@pytest.mark.parametrize("time", TIMES)
@pytest.mark.parametrize("method", METHODS)
def test_with_plain_noise_it_equals_the_kalman_filter(method, time):
    problem = linear.problem(time)
    linear.assert_equals_kf(problem, method)
    columns = np.array([[1.0, 0.3], [0.7, -0.2], [0.1, 0.9]])
    linear.assert_equals_kf(problem.but(Q=0 * problem.Q, P0=columns @ columns.T), method)


@pytest.mark.parametrize("method", METHODS)
def test_known_faults(method):
    def first(y, **keys):
        x, P = small.moments(method, [y], traced=False, **keys)
        return x.item(), P.item()

    assert first(2, t=[0]) == pytest.approx((1, 1 / 2))
    assert first(2, t=[0], R=[0]) == pytest.approx((2, 0))
    assert first(0, t=[0], P0=[1e15], R=[1e-6])[1] == pytest.approx(1e-6)
    assert first(np.nan, dynamics=["x^2"], x0=[2]) == pytest.approx((4, 17))
    across = first(np.radians(1), t=[0], x0=[np.radians(359)], angles=["x", "y"])
    assert across == pytest.approx((0, 1 / 2))


def assert_equals_joint(experiment, expected):
    x, P, log_likelihood = expected
    for traced in (True, False):
        record = joint.record(experiment, traced)
        linear.assert_moments(record, x, P)
        assert record.log_likelihood.sum() == pytest.approx(log_likelihood, rel=1e-9)


@pytest.mark.parametrize(
    ("time", "step"), [("continuous", "before"), ("discrete", "before"), ("discrete", "after")]
)
def test_correlated_equals_the_joint_gaussian(time, step):
    problem = linear.problem(time)
    problem = joint.on_steps(problem) if time == "discrete" else problem
    Q, R, gaps = problem.Q, problem.R, np.diff(problem.t, prepend=0)
    C = linear.root(Q) @ np.array([[0.6, 0.3], [-0.4, 0.5], [0.3, -0.5]]) @ linear.root(R).T
    correlation = C / np.sqrt(np.outer(Q.diagonal(), R.diagonal()))
    WV = block_diag(*[joint.cross(problem, correlation, gap) for gap in gaps])
    if step == "after":
        WV = np.pad(WV[:, 2:], ((0, 0), (0, 2)))
    sensors = [{"correlation": {f"x{i}": float(c) for i, c in enumerate(s)}} for s in correlation.T]
    experiment = joint.experiment(problem, "correlated", sensors, correlated_step=step)
    assert_equals_joint(experiment, joint.filtered(problem, WV=WV))


def test_correlated_follows_nonlinear_dynamics_and_a_gain_that_varies():
    def rate(t, values):
        x, P, M = values
        return [-(x**3), -6 * x**2 * P + 4 * (1 + x) ** 2, -3 * x**2 * M + 2 * 0.7 * (1 + x)]

    x, P, M = solve_ivp(rate, (0, 2), [1, 1, 0], rtol=1e-12, atol=1e-14).y[:, -1]
    C = 3 * M / np.sqrt(2)
    K = (P + C) / (P + 2 * C + 9)
    model = {"time": "continuous", "dynamics": ["-x^3"], "G": [["1 + x"]], "x0": [1], "Q": [4]}
    sensors = {"y": {"correlation": {"w1": 0.7}}}
    found = small.moments("correlated", [2], t=[2], R=[9], sensors=sensors, **model)
    assert [v.item() for v in found] == pytest.approx([x + K * (2 - x), P - K * (P + C)], rel=1e-8)


@pytest.mark.parametrize("time", TIMES)
@pytest.mark.parametrize("times", [(2.0, 1.2), (0.0, 3.0)])
def test_coloured_equals_the_joint_gaussian(time, times):
    problem = linear.problem(time)
    if not all(times):
        problem = problem.but(R=np.diag(problem.R.diagonal()))
    t, rows = problem.t, len(problem.t)
    V = np.kron(np.eye(rows), problem.R)
    for k, j in zip(*np.tril_indices(rows, -1), strict=True):
        psi = np.diag([np.exp((t[j] - t[k]) / tau) if tau else 0 for tau in times])
        V[2 * k : 2 * k + 2, 2 * j : 2 * j + 2] = psi @ problem.R
    # Row 4 repeats row 3's time, and a coloured sensor has nothing new to say in it.
    y = problem.y.copy()
    y[4, np.array(times) > 0] = np.nan
    experiment = joint.experiment(problem, "coloured", [{"correlation_time": tau} for tau in times])
    expected = joint.filtered(problem.but(y=y), V=np.tril(V) + np.tril(V, -1).T)
    assert_equals_joint(experiment, expected)


def test_coloured_equals_measurement_differencing():
    """Jazwinski (7.76) to (7.79), with H = Q = 1 and V = 2."""
    F, psi, y = 0.9, np.exp(-1 / 4), np.random.default_rng(0).normal(size=8)
    expected, H, R = [(y[0] / 3, 2 / 3)], F - psi, 1 + 2 * (1 - psi**2)
    for zeta in y[1:] - psi * y[:-1]:
        x, P = expected[-1]
        K = (F * P * H + 1) / (H * P * H + R)
        expected.append((F * x + K * (zeta - H * x), F * P * F + 1 - K * (H * P * F + 1)))
    model = {"dynamics": ["0.9*x"], "R": [2], "sensors": {"y": {"correlation_time": 4}}}
    x, P = small.moments("coloured", y, t=range(8), **model)
    np.testing.assert_allclose(np.c_[x, P[:, 0]], expected, rtol=1e-12)


def late(problem, arrival, **options):
    experiment = joint.experiment(problem, "delayed", options=options)
    values = experiment.data.values | {"a0": arrival[:, 0], "a1": arrival[:, 1]}
    return experiment.changed(data={"values": values, "arrival": {"y0": "a0", "y1": "a1"}})


@pytest.mark.parametrize("time", TIMES)
@pytest.mark.parametrize("traced", [True, False])
def test_delayed_equals_the_batch_solve_on_what_has_arrived(time, traced):
    problem, rng = linear.problem(time), np.random.default_rng(1)
    t = problem.t
    arrival = t[:, None] + rng.uniform(-0.1, 0.5, problem.y.shape).clip(0) * t[-1]
    known = [problem.but(y=np.where(arrival <= now, problem.y, np.nan)) for now in t]
    solves = [part.batch(k + 1) for k, part in enumerate(known)]
    record = joint.record(late(problem, arrival), traced)
    linear.assert_moments(
        record, *(np.array([s[i][k] for k, s in enumerate(solves)]) for i in (0, 1))
    )
    in_order = linear.record(known[-1], "kf")
    np.testing.assert_allclose(record.log_likelihood, in_order.log_likelihood, rtol=1e-12)
    taken = ~np.isnan(problem.y)
    waiting = [(taken & (arrival > now))[: k + 1].sum() for k, now in enumerate(t)]
    np.testing.assert_array_equal(record.extras["waiting"][0], waiting)


def test_delayed_drops_what_is_older_than_its_history():
    problem = linear.problem()
    arrival, y = np.tile(problem.t[:, None], 2), problem.y.copy()
    arrival[1, 0], y[1, 0] = problem.t[6], np.nan
    record = joint.record(late(problem, arrival, history=4))
    linear.assert_moments(record, *problem.but(y=y).filtered())
    np.testing.assert_array_equal(record.extras["dropped"][0], np.arange(12) >= 6)
    kept = joint.record(late(problem, arrival, history=5))
    np.testing.assert_allclose(kept.x[0, -1], problem.batch()[0][-1], rtol=1e-9)


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(("first", "row"), [(1.0, 2), (-1.0, 0)])
def test_delayed_reports_a_failure(traced, first, row):
    model = {"dynamics": ["sqrt(x)"], "x0": [first]}
    experiment = small.experiment("delayed", [1, -99, 1, 1], **model)
    values = experiment.data.values | {"got": [2, 3, 4, 5]}
    experiment = experiment.changed(data={"values": values, "arrival": "got"})
    track = estimation.run(experiment, traced=traced).outcomes[0].track
    assert track.failures[0].row == row
    np.testing.assert_array_equal(np.isnan(track.record.x[0, :, 0]), np.arange(4) >= row)
