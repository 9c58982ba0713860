import numpy as np
import pytest
from scipy.optimize import least_squares

import estimation
from tests.support import linear, small

BASE = linear.problem()
CASES = {
    "continuous": BASE,
    "discrete": linear.problem("discrete"),
    "prior of rank one": BASE.but(P0=np.outer(BASE.B, BASE.B)),
    "no process noise": BASE.but(Q=0 * BASE.Q),
    "huge prior": BASE.but(P0=1e8 * np.eye(3)),
}
TIGHT = {"tolerance": 1e-9, "passes": 50}
GROWTH = {"dynamics": ["x + 0.5*sin(x)"], "measurements": {"y": "x + 0.2*x^3"}, "x0": [0.3]}
Y = np.array([1.1, 2.4, np.nan, 5.9, 7.7, 8.1])


def most_probable_path(Q, x0=0.3, prior_weight=1):
    """GROWTH's path and its variances by SciPy, over the start and the noise at each step."""

    def path(z):
        x = [z[0]]
        for w in z[1:]:
            x.append(x[-1] + 0.5 * np.sin(x[-1]) + np.sqrt(Q) * w)
        return np.array(x[1:])

    def residuals(z):
        misfit = Y - path(z) - 0.2 * path(z) ** 3
        return np.concatenate([[prior_weight * (z[0] - x0)], z[1:], misfit[~np.isnan(Y)]])

    fit = least_squares(residuals, np.eye(7)[0], "cs", xtol=1e-15, ftol=None, gtol=1e-15)
    slope = np.array([path(fit.x + 1e-30j * step).imag / 1e-30 for step in np.eye(7)]).T
    return path(fit.x), np.diag(slope @ np.linalg.solve(fit.jac.T @ fit.jac, slope.T))


@pytest.mark.parametrize("first", ["ekf", "reference"])
@pytest.mark.parametrize("case", CASES)
def test_equals_the_batch_solve(case, first):
    linear.assert_equals_batch(CASES[case], "batch", first=first)


def test_likelihood_is_the_kalman_filters_on_a_linear_model():
    ours, kalman = linear.record(BASE, "batch"), linear.record(BASE, "kf")
    np.testing.assert_allclose(ours.log_likelihood, kalman.log_likelihood, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("first", ["ekf", "reference"])
@pytest.mark.parametrize("Q", [0, 0.3])
def test_equals_nonlinear_least_squares(Q, first):
    x, P = small.moments("batch", Y, options=TIGHT | {"first": first}, Q=[Q], **GROWTH)
    best, variances = most_probable_path(Q)
    np.testing.assert_allclose(x.ravel(), best, rtol=1e-8)
    np.testing.assert_allclose(P.ravel(), variances, rtol=1e-7)


def test_recentring_is_the_smoother_run_again_from_its_own_start():
    y, t, starts = [np.nan, *Y], range(7), [0.3]
    for _ in range(3):
        x, P = small.moments("rts", y, t, **GROWTH | {"x0": starts[-1:]})
        starts.append(x[0, 0])
    ours = small.track("batch", y, t, {"later": "ekf", "passes": 3, "tolerance": 1e-9}, **GROWTH)
    np.testing.assert_allclose(ours.record.x[0, :-1], x[:-1], rtol=1e-12)
    np.testing.assert_allclose(ours.record.P[0, :-1], P[:-1], rtol=1e-12)
    np.testing.assert_allclose(ours.record.extras["offset"][0, 0], starts[1:] - x[0, 0], atol=1e-12)


def test_recentring_forgets_the_prior_mean_and_the_default_does_not():
    fixed, _ = small.moments("batch", [2, 4], options=TIGHT, Q=[0])
    recentred, P = small.moments("batch", [2, 4], options=TIGHT | {"later": "ekf"}, Q=[0])
    np.testing.assert_allclose([fixed[0, 0], recentred[0, 0], P[0, 0, 0]], [2, 3, 1 / 3])


def test_the_first_pass_about_one_reference_ends_where_the_linearised_filter_does():
    ours = small.track("batch", Y, options={"first": "reference"}, **GROWTH).record
    first_pass = ours.x[0, -1, 0] + ours.extras["offset"][0, -1, 0]
    assert first_pass == pytest.approx(small.moments("lkf", Y, **GROWTH)[0][-1, 0], rel=1e-12)


def test_each_pass_is_a_named_line_and_unused_passes_are_empty():
    options = {"passes": 4, "shown": ["x2", "x0"]}
    track = estimation.run(BASE.experiment({"method": "batch", "options": options}))["Batch"].track
    filter, extras = track.filter, track.record.extras
    names = {k: e.names(filter.model, filter.options) for k, e in filter.method.extras.items()}
    assert names["moved"] == ["pass 2", "pass 3", "pass 4"]
    assert names["offset"][3:5] == ["x2, pass 4", "x0, pass 1"]
    np.testing.assert_allclose(extras["moved"][0], [[0, np.nan, np.nan]] * 12, atol=1e-10)
    np.testing.assert_allclose(extras["offset"][0], [[0, 0, np.nan, np.nan] * 2] * 12, atol=1e-10)


def test_showing_an_unknown_state_is_refused():
    with pytest.raises(estimation.InputError, match="state 'z'"):
        small.track("batch", [1], options={"shown": ["z"]})


def test_more_passes_than_can_be_kept_are_refused(monkeypatch):
    monkeypatch.setattr(estimation.limits, "STORED_NUMBERS", 300)
    with pytest.raises(estimation.InputError, match="only 15 passes"):
        small.track("batch", [1] * 10)


def test_an_iteration_that_cycles_is_reported():
    # Newton's method on x³ − 2x + 2 goes from 0 to 1 and back for ever.
    model = {"measurements": {"y": "x^3 - 2*x + 2"}, "Q": [0], "R": [1e-8]}
    track = small.track("batch", [0, np.nan], **model)
    assert track.failures[0].row == 1
    assert "pass 20" in track.failures[0].reason
    assert "not converged" in track.failures[0].reason
    np.testing.assert_allclose(track.record.extras["offset"][0, 0], [1, 0] * 10, atol=1e-6)
    assert np.isnan(track.record.x[0, 1, 0])


@pytest.mark.parametrize("traced", [True, False])
def test_a_failure_names_its_pass(traced):
    model = {"measurements": {"y": "sqrt(x)"}, "x0": [1], "Q": [0], "R": [1e-4]}
    failure = small.track("batch", [0.1], traced=traced, **model).failures[0]
    assert (failure.row, failure.reason) == (0, "in pass 2, the update is not finite")


def test_a_reference_that_runs_away_is_reported():
    track = small.track("batch", [1] * 12, options={"first": "reference"}, dynamics=["x^2"], x0=[2])
    assert track.failures[0].reason == "on the reference, the prediction is not finite"


def test_compiled_equals_untraced():
    compiled, plain = (small.track("batch", Y, traced=t, **GROWTH).record for t in (True, False))
    np.testing.assert_allclose(compiled.x, plain.x, rtol=1e-12)
    np.testing.assert_allclose(compiled.P, plain.P, rtol=1e-12)


def test_a_run_does_not_depend_on_the_others_in_its_block():
    model = {"time": "discrete", "states": ["x"], "P0": [1], "Q": [0.3], "R": [1], **GROWTH}
    batch = {"method": "batch", "options": {"passes": 4}}
    experiment = estimation.create(model=model, schedule={"steps": 6}, filters=[batch])

    def tracked(runs):
        return estimation.track(experiment.resolved_filters[0], estimation.sample(experiment, runs))

    block = tracked(range(12))
    assert 0 < len(block.failures) < 12
    for run in range(12):
        alone = tracked(range(run, run + 1))
        np.testing.assert_allclose(block.record.x[run], alone.record.x[0], rtol=1e-12)
        assert block.failures.get(run) == alone.failures.get(0)


@pytest.mark.parametrize(
    ("y", "keys", "x", "P"),
    [
        ([0, 13], {"t": [0, 1], "dynamics": ["3*x"]}, 3, 2 / 13),
        ([0, -10], {"t": [0, 1], "dynamics": ["x + u"], "u": [-10, 0]}, 0, 2 / 5),
        ([np.nan, 4], {"t": [0, 1], "dynamics": ["x^2"], "x0": [2]}, 2, 1 / 9),
        ([4], {"t": [0], "measurements": {"y": "x^2"}, "x0": [1]}, 1.93854, 0.06238),
        ([2], {"t": [0]}, 1, 1 / 2),
        ([2], {"t": [1]}, 4 / 3, 2 / 3),
        ([0, 5], {"R": [0]}, 0, 0),
    ],
    ids=["F", "input", "f, not F x", "y used once", "y at the start", "y later", "exact y"],
)
def test_first_row_of_small_cases(y, keys, x, P):
    means, covariances = small.moments("batch", y, options=TIGHT, **keys)
    np.testing.assert_allclose([means[0, 0], covariances[0, 0, 0]], [x, P], atol=5e-6)


@pytest.mark.parametrize("dynamics", ["x", "atan2(sin(x), cos(x))"])
def test_angles_meet_across_the_cut(dynamics):
    model = {"angles": ["x", "y"], "dynamics": [dynamics], "x0": [np.radians(179)], "Q": [0]}
    x, _ = small.moments("batch", np.radians([-177, -178]), **model)
    np.testing.assert_allclose(np.degrees(x), -178 - 2 / 3)
