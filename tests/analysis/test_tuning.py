import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import estimation
from estimation.__main__ import main
from estimation.analysis.ascent import maximise
from estimation.analysis.likelihood import Likelihood
from estimation.analysis.profile import Profile
from estimation.analysis.tuning import fit, tune
from estimation.compiler import reporting_progress
from tests.support import small

DROP = stats.chi2.ppf(0.95, 1) / 2


def walk_likelihood(y, Q, R, P0=1.0):
    """All of a random walk's measurements as one Gaussian vector, with no filter."""
    k = np.arange(1, len(y) + 1)
    covariance = P0 + Q * np.minimum.outer(k, k) + R * np.eye(len(y))
    return stats.multivariate_normal.logpdf(y, cov=covariance)


def walk(n=40, Q=1.0, R=2.0, seed=0):
    w, v = np.random.default_rng(seed).normal(size=(2, n))
    return np.cumsum(w) * Q**0.5 + v * R**0.5


@pytest.mark.parametrize("Q", [0, 14.69, 146_900])
@pytest.mark.parametrize("R", [0, 150.99, 1_509_900])
def test_the_nile_fit_from_starts_100_times_off_and_from_zero(Q, R):
    found = tune(estimation.create("nile", assumed={"Q": [Q], "R": [R]}), intervals=False)
    assert found.converged
    assert_allclose([found.Q[0, 0], found.R[0, 0]], [1469, 15099], rtol=1e-3)


@pytest.mark.parametrize("n", [40, 80])
def test_the_peak_and_the_intervals_are_those_of_the_joint_density(n):
    y = walk(n)
    found = tune(small.experiment("kf", y))
    best = optimize.minimize(lambda s: -walk_likelihood(y, *np.exp(s)), [0, 0], tol=1e-7)
    assert_allclose([v.value for v in found.variances], np.exp(best.x), rtol=1e-3)
    assert found.log_likelihood == pytest.approx(-best.fun, abs=1e-6)
    for i, variance in enumerate(found.variances):
        for end in (variance.low, variance.high):
            other = optimize.minimize_scalar(
                lambda v, end=end, i=i: -walk_likelihood(y, *np.roll([end, v], i)), bounds=(0, 50)
            )
            loss = found.log_likelihood + other.fun
            assert loss == pytest.approx(DROP, abs=0.01) if end else loss < DROP


def test_a_narrow_interval_is_that_of_the_closed_form():
    """With the state known, the loss at R is n/2 (R̂/R − 1 + log R/R̂)."""
    y = np.random.default_rng(0).normal(size=20_000)
    R = tune(small.experiment("kf", y, dynamics=["0"], measurements={"y": "0*x"})).variances[1]
    ratios = np.mean(y**2) / np.array([R.low, R.high])
    assert_allclose(len(y) / 2 * (ratios - 1 - np.log(ratios)), DROP, atol=1e-3)


@pytest.mark.parametrize("start", [1.0, 1e-9])
def test_a_hopeless_point_is_given_up_unless_the_start_is_as_bad(start):
    keys = {"time": "continuous", "dynamics": ["0"], "Q": [start], "R": [start]}
    experiment = small.experiment("kf", walk(), **keys)
    likelihood = Likelihood(experiment.resolved_filters[0], estimation.sample(experiment))
    good, bad = likelihood(np.array([[1, 2], [1e-9, 1e-9]]))
    assert np.isfinite(good)
    assert bad == -np.inf if start == 1 else -np.inf < bad < -1e9


def test_the_intervals_hold_the_truth_about_95_percent_of_the_time():
    experiment = estimation.create("random-walk", schedule={"steps": 150})
    held = []
    for run in range(60):
        found = fit(
            experiment.resolved_filters[0], estimation.sample(experiment, range(run, run + 1))
        )
        held += [v.low <= true <= v.high for v, true in zip(found.variances, (1, 4), strict=True)]
    assert sum(held) >= stats.binom.ppf(0.001, len(held), 0.95)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_fit_does_not_depend_on_the_units(scale):
    y = walk()
    usual = tune(small.experiment("kf", y), intervals=False)
    scaled = tune(small.experiment("kf", y * scale, P0=[scale**2]), intervals=False)
    assert_allclose([scaled.Q, scaled.R], np.array([usual.Q, usual.R]) * scale**2, rtol=1e-3)


def test_no_other_optimiser_improves_a_fit_of_six_variances():
    experiment = estimation.create("tracking", filters=["kf"])
    found = tune(experiment, intervals=False)
    likelihood = Likelihood(experiment.resolved_filters[0], estimation.sample(experiment))
    other = optimize.minimize(lambda s: -likelihood(np.array([s, s]) ** 2)[0], np.full(6, 3.0))
    assert found.log_likelihood >= -other.fun - 1e-5
    again = estimation.run(experiment.changed(assumed=found.entries())).outcomes[0]
    assert again.log_likelihood == pytest.approx(found.log_likelihood, rel=1e-12)


def test_a_variance_at_zero_gets_only_an_upper_bound():
    y = np.tile([1.0, -1.0], 20)
    Q, R = tune(small.experiment("kf", y)).variances
    assert (Q.value, Q.low) == (0, 0)
    assert 0 < Q.high < 0.1
    assert "upper bound" in Q.remark
    assert R.determined


def test_it_says_what_the_data_cannot_determine():
    keys = {"states": ["a", "b", "unseen"], "dynamics": ["a", "b", "unseen"], "Q": [1, 1, 7]}
    y = walk(100)
    a, b, unseen, R = tune(small.experiment("kf", y, measurements={"y": "a + b"}, **keys)).variances
    alone, _ = tune(small.experiment("kf", y, P0=[2])).variances
    assert (unseen.value, unseen.low, unseen.high) == (7, 0, np.inf)
    assert "cannot determine" in unseen.remark
    # Only the sum matters, so either may be zero, or all of it.
    assert a.value + b.value == pytest.approx(alone.value, rel=1e-3)
    assert a.low == b.low == 0
    assert_allclose([a.high, b.high], alone.high, rtol=0.01)
    assert R.determined


def test_measurements_that_the_model_calls_impossible_have_no_likelihood():
    experiment = small.experiment("kf", walk())
    likelihood = Likelihood(experiment.resolved_filters[0], estimation.sample(experiment))
    values = likelihood(np.array([[0, 0], [1, 0], [0, 1.0]]))
    assert values[0] == -np.inf
    assert_allclose(values[1:], [walk_likelihood(walk(), 1, 0), walk_likelihood(walk(), 0, 1)])


def test_correlations_are_kept_and_estimated_parameters_get_no_noise():
    y = np.column_stack([walk(seed=1), walk(seed=1) + walk(Q=0, seed=2)])
    experiment = small.experiment(
        "ekf",
        y,
        measurements={"p": "x", "q": "x + b"},
        R=[[1, 1], [1, 4]],
        parameters={"b": 0},
        estimate={"b": 1},
    )
    found = tune(experiment, intervals=False)
    assert found.Q.shape == (1, 1)
    assert found.R[0, 1] / np.sqrt(found.R.diagonal().prod()) == pytest.approx(0.5)
    again = estimation.run(experiment.changed(assumed=found.entries())).outcomes[0]
    assert again.log_likelihood == pytest.approx(found.log_likelihood, rel=1e-12)


@pytest.mark.parametrize("method", ["kf", "fixed-gain", "adaptive", "coloured", "mmae", "sqrt"])
def test_the_likelihood_is_that_of_a_run_even_if_the_start_depends_on_Q_or_R(method):
    experiment, points = small.experiment(method, walk(15)), np.array([[0.3, 5], [4, 0.5]])
    values = Likelihood(experiment.resolved_filters[0], estimation.sample(experiment))(points)
    for (Q, R), value in zip(points, values, strict=True):
        (alone,) = estimation.run(experiment.changed(assumed={"Q": [Q], "R": [R]})).outcomes
        assert value == pytest.approx(alone.log_likelihood, rel=1e-10)


def test_a_method_without_lanes_fits_alike_and_reports_progress():
    shares = []
    with reporting_progress(shares.append):
        smoothed = tune(small.experiment("rts", walk()))
    filtered = tune(small.experiment("kf", walk()))
    assert_allclose([v[2:] for v in smoothed.variances], [v[2:] for v in filtered.variances], 1e-3)
    assert shares == sorted(shares)
    assert 0.5 < shares[-1] <= 1


def test_the_command_writes_the_fit(tmp_path, capsys):
    file, out = tmp_path / "nile.toml", tmp_path / "fit.json"
    file.write_text('scenario = "nile"\npreset = "untuned"')
    assert main(["tune", str(file), "--json", str(out)]) == 0
    written = json.loads(out.read_text())
    assert list(written) == ["Q", "R", "log_likelihood"]
    assert_allclose(written["Q"] + written["R"], [1469, 15099], rtol=1e-3)
    assert "95% interval" in capsys.readouterr().out


def test_the_command_says_how_it_read_the_table(tmp_path, capsys):
    (tmp_path / "a.toml").write_text('scenario = "random-walk"\ndata.file = "a.csv"')
    (tmp_path / "a.csv").write_text("t,y\n2,1\n1,3\n3,2\n")
    assert main(["tune", str(tmp_path / "a.toml")]) == 0
    assert "the table is sorted: row 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("filters = []", "there is no filter"),
        ("data.values = { t = [1, 2], flow = [nan, nan] }", "no measurement"),
        ('filters = [{ method = "kalman-bucy" }]', "continuous time"),
        ('model.dynamics = ["log(-1 - level^2)"]', "fails at every Q and R"),
    ],
)
def test_the_command_refuses_what_cannot_be_fitted(tmp_path, capsys, text, words):
    file, out = tmp_path / "bad.toml", tmp_path / "fit.json"
    file.write_text(f'scenario = "nile"\n{text}')
    out.write_text("old")
    assert main(["tune", str(file), "--json", str(out)]) == 2
    assert words in capsys.readouterr().err
    assert out.read_text() == "old"


@pytest.mark.parametrize("seed", range(6))
def test_a_start_that_first_drives_R_to_zero_reaches_the_same_top(seed):
    model = {"time": "continuous", "states": ["x", "v"], "dynamics": ["v", "0"], "x0": [0, 0]}
    model |= {"measurements": {"y": "x"}, "P0": [1, 1], "Q": [0, 0.3], "R": [2]}
    near = estimation.create(
        model=model, seed=seed, schedule={"steps": 100, "dt": 0.5}, filters=["kf"]
    )
    far = near.changed(assumed={"Q": [0, 1e6], "R": [1e-6]})
    tops = [tune(start, intervals=False).log_likelihood for start in (near, far)]
    assert tops[1] == pytest.approx(tops[0], abs=1e-5)


def test_an_interval_spans_a_dip_in_the_likelihood():
    """Two hills in log v, each of unit curvature; the second is lower by 1."""

    def likelihood(variances):
        s = np.log(np.maximum(variances[:, 0], 1e-300))
        return np.maximum(-(s**2) / 2, -1 - (s - 10) ** 2 / 2)

    peak = maximise(likelihood, np.ones(1), np.ones(1), 0.005)
    ends = Profile(likelihood, peak, 0.005, []).intervals()
    assert_allclose(np.log(ends), [[-np.sqrt(2 * DROP), 10 + np.sqrt(2 * DROP - 2)]], atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_rough_likelihood_is_nowhere_higher_along_its_rough_axis(seed):
    """Before drag is felt, large noise on β throws the EKF about."""
    experiment = estimation.create(
        "falling-body-drag", schedule={"steps": 200}, filters=["ekf"], seed=seed
    )
    found = tune(experiment)
    points = np.tile([variance.value for variance in found.variances], (61, 1))
    points[:, 2] = np.geomspace(1, 1e30, 61)
    likelihood = Likelihood(experiment.resolved_filters[0], estimation.sample(experiment))
    assert likelihood(points).max() < found.log_likelihood + 0.01


def test_a_forecast_plays_no_part_in_a_fit_even_if_it_overflows():
    plain = small.experiment("kf", walk(10), dynamics=["2*x"])
    ahead = plain.changed(schedule={"forecast": 2000})
    assert estimation.run(ahead).outcomes[0].track.failures
    assert tune(ahead).variances == tune(plain).variances


def swinging():
    filters = [{"method": "enkf", "options": {"members": 20}}]
    experiment = estimation.create("pendulum", "sparse", filters=filters, schedule={"steps": 10})
    return Likelihood(experiment.resolved_filters[0], estimation.sample(experiment))


def test_a_clouds_likelihood_has_no_jump_at_a_Q_of_zero():
    none, tiny = swinging()(np.array([[0, 0, 0.1], [0, 1e-20, 0.1]]))
    assert none == pytest.approx(tiny, abs=1e-6)


def test_a_clouds_likelihood_gives_up_only_on_what_is_far_dearer_than_near_the_top():
    points = np.array([[Q, 0.01, 0.1] for Q in (0, 0.01, 1, 1e4, 1e6, 0.1)])
    values = swinging()(points)
    assert np.isfinite(values).tolist() == [True, True, True, False, False, True]
    # On its own, the same point has nothing to be compared with.
    assert -np.inf < swinging()(points[3:4])[0] < values[0]
    assert swinging()(points[2:3])[0] == values[2]
