"""The ensemble and particle filters. Sampling errors are judged against their own 1/√N."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

import estimation
from estimation.filters import particle
from estimation.model import Motion, Row, Sensor
from tests.support import linear, small
from tests.support.disguise import disguised

NAN = [np.nan]


def plausible(time, noise=1):
    """The general problem, with y drawn from its model. Its own are up to 5σ out, where a sample
    has few points.
    """
    problem, rng = linear.problem(time), np.random.default_rng(0)
    problem = problem.but(Q=noise * problem.Q, R=4 * problem.R)
    x, y = rng.multivariate_normal(problem.x0, problem.P0), 0 * problem.y
    for k, gap in enumerate(np.diff(problem.t, prepend=0)):
        Phi, b, Q = problem.transition(gap)
        x = rng.multivariate_normal(Phi @ x + b * problem.u[max(k - 1, 0)], Q)
        y[k] += rng.multivariate_normal(problem.H @ x, problem.R)
    return problem.but(y=y)


BASE = plausible("continuous")
CASES = [
    ("enkf", {"members": 20_000}),
    ("enkf", {"members": 20_000, "form": "square-root"}),
    ("pf", {"particles": 50_000}),
    ("pf", {"particles": 50_000, "regularise": "always"}),
]


def many(method, count=20_000, **options):
    return {"members" if method == "enkf" else "particles": count, **options}


def assert_near_kalman(record, problem):
    """Within 0.05 σ: five standard errors of a mean of 10,000 independent samples."""
    x, P = problem.filtered()
    sigma = np.sqrt(np.diagonal(P, axis1=1, axis2=2))
    np.testing.assert_array_less(abs(record.x[0] - x) / sigma, 0.05)
    np.testing.assert_array_less(abs(record.P[0] - P) / sigma[:, None] / sigma[..., None], 0.07)
    kalman = linear.record(problem, "kf")
    np.testing.assert_allclose(record.log_likelihood, kalman.log_likelihood, atol=0.05)
    np.testing.assert_allclose(record.nis, kalman.nis, rtol=0.05, atol=0.05)
    np.testing.assert_array_equal(record.dof, kalman.dof)


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("method", "options"), CASES)
def test_tends_to_the_kalman_filter(method, options, time):
    problem = plausible(time)
    assert_near_kalman(linear.record(problem, method, **options), problem)


@pytest.mark.parametrize("noise", [0, 1])
def test_points_that_are_integrated_one_by_one_tend_to_the_kalman_filter(noise):
    problem = plausible("continuous", noise)
    experiment = disguised(problem.experiment({"method": "enkf", "options": many("enkf")}))
    assert_near_kalman(estimation.run(experiment).outcomes[0].track.record, problem)


class TestNoiseAcrossOneLongGap:
    """From a known start, where one tangent for the whole gap would be far off."""

    def predicted(self, t, count=10_000, **model):
        x, P = small.moments("pf", NAN, [t], many("pf", count), time="continuous", **model)
        return x[0], P[0]

    def test_a_cubic_well_reaches_its_stationary_variance(self):
        def moment(k):
            return quad(lambda x: x**k * np.exp(-(x**4) / 2), -5, 5)[0]

        _, P = self.predicted(5, dynamics=["-x^3"], P0=[0])
        assert P.item() == pytest.approx(moment(2) / moment(0), rel=0.05)

    def test_noise_shifts_the_mean_where_the_dynamics_curve(self):
        model = {"states": ["x", "z"], "dynamics": ["0", "x^2"], "P0": [0, 0], "Q": [1, 0]}
        x, P = self.predicted(2, 4000, **model)
        assert x[1] == pytest.approx(2**2 / 2, abs=4 * np.sqrt(P[1, 1] / 4000))

    def test_noise_in_proportion_to_the_state_is_log_normal(self):
        x, P = self.predicted(1, dynamics=["0"], G=[["x"]], Q=[0.25], x0=[1], P0=[0])
        assert x.item() == pytest.approx(1, abs=0.02)
        assert P.item() == pytest.approx(np.expm1(0.25), rel=0.1)


def test_discrete_noise_passes_through_each_points_own_gain():
    _, P = small.moments("enkf", NAN, None, many("enkf"), G=[["x"]], x0=[2])
    assert P.item() == pytest.approx(1 + (4 + 1), rel=0.05)


@pytest.mark.parametrize("R", [BASE.R, np.diag([0.0, 1.0])])
def test_the_square_root_form_is_the_kalman_update_of_its_own_moments(R):
    record = linear.record(
        BASE.but(R=R, t=np.arange(1.0, 13)), "enkf", members=6, form="square-root"
    )
    for k, y in enumerate(BASE.y):
        x, P, seen = record.details.x_prior[0, k], record.details.P_prior[0, k], ~np.isnan(y)
        H = BASE.H[seen]
        K = P @ H.T @ np.linalg.inv(H @ P @ H.T + R[np.ix_(seen, seen)])
        np.testing.assert_allclose(record.x[0, k], x + K @ (y[seen] - H @ x), atol=1e-10)
        np.testing.assert_allclose(record.P[0, k], P - K @ H @ P, atol=1e-10)


def test_the_square_root_form_keeps_a_small_r_beside_a_huge_prior():
    _, P = small.moments("enkf", [1], options={"form": "square-root"}, P0=[1e15], R=[1e-6])
    assert P.item() == pytest.approx(1e-6, rel=1e-4)


def test_inflation_scales_the_spread_after_an_update_and_only_then():
    plain, inflated = (
        small.moments("enkf", [1, np.nan], options={"inflation": factor}, Q=[0])
        for factor in (1, 1.5)
    )
    np.testing.assert_allclose(inflated[0], plain[0])
    np.testing.assert_allclose(inflated[1], 1.5**2 * plain[1])


@pytest.mark.parametrize("method", ["enkf", "pf"])
class TestBoth:
    def test_angles_are_averaged_and_compared_across_the_cut(self, method):
        model = {"x0": [np.radians(179)], "P0": [0.01], "Q": [0], "R": [0.01], "angles": ["x", "y"]}
        turn = "atan2(sin(x), cos(x))"
        model |= {"dynamics": [turn], "measurements": {"y": turn}}
        x, P = small.moments(method, np.radians([-177]), None, many(method), **model)
        assert np.degrees(x.item()) == pytest.approx(-179, abs=0.2)
        assert P.item() == pytest.approx(0.005, rel=0.05)

    def test_a_state_that_is_known_stays_exactly_known(self, method):
        x, P = small.moments(method, [1, 2], x0=[0.1], P0=[0], Q=[0])
        assert (x.tolist(), P.any()) == ([[0.1], [0.1]], False)

    def test_a_run_depends_on_its_seed_and_index_alone(self, method):
        experiment = estimation.create("reentry", filters=[method], schedule={"steps": 4})
        together, alone = (
            estimation.track(experiment.resolved_filters[0], estimation.sample(experiment, runs))
            for runs in (range(3), range(2, 3))
        )
        np.testing.assert_array_equal(together.record.x[2], alone.record.x[0])

    @pytest.mark.parametrize("time", ["continuous", "discrete"])
    def test_a_model_that_no_point_can_follow_is_a_reported_failure(self, method, time):
        track = small.track(method, [1], dynamics=["log(-1 - x^2)"], time=time)
        assert "finite" in track.failures[0].reason


def posterior(likelihood, low=-10):
    """The evidence, mean and variance for a N(0, 1) prior, by quadrature."""
    total, first, second = (
        quad(lambda x, k=k: x**k * norm.pdf(x) * likelihood(x), low, 10)[0] for k in range(3)
    )
    return np.log(total), first / total, second / total - (first / total) ** 2


@pytest.mark.parametrize(
    ("model", "likelihood", "low"),
    [
        ({"measurements": {"y": "x^2 + x/4"}}, lambda x: norm.pdf(2, x**2 + x / 4), -10),
        ({"sensors": {"y": {"noise": "exp(x/2)"}}}, lambda x: norm.pdf(2, x, np.exp(x / 2)), -10),
        ({"measurements": {"y": "sqrt(x)"}}, lambda x: norm.pdf(2, np.sqrt(x)), 0),
        ({"dynamics": ["sqrt(x)"]}, None, 0),
    ],
    ids=["two peaks", "noise that depends on x", "h undefined below 0", "f undefined below 0"],
)
def test_particles_follow_bayes_rule(model, likelihood, low):
    record = small.track("pf", [2], None, many("pf", 100_000), Q=[0], **model).record
    found = (record.log_likelihood.item(), record.x.item(), record.P.item())
    if likelihood is None:
        assert found[0] == pytest.approx(posterior(lambda x: norm.pdf(2, x**0.5), 0)[0], abs=0.02)
    else:
        assert found == pytest.approx(posterior(likelihood, low), abs=0.025)


def by_hand(points, weights, y=0.0, seed=0, **model):
    model = small.experiment("pf", [y], **model).world._replace(rng=np.random.default_rng(seed))
    with np.errstate(divide="ignore"):
        belief = particle.weighted(np.array([points], dtype=float), np.log(weights), model)
    row = Row(0.0, 1.0, 1.0, np.zeros(0), np.zeros(0), np.array([y]))
    return belief, Motion(model, row), Sensor(model, row)


def test_weights_survive_likelihoods_that_all_underflow_and_the_collapse_shows():
    belief, _, sensor = by_hand([0, 1, 2], np.full(3, 1 / 3), y=100.0)
    belief, innovation = particle.update(belief, sensor, particle.Options())
    np.testing.assert_allclose(belief.weights, [0, 0, 1], atol=1e-40)
    assert belief.effective_size == 1
    assert innovation.log_likelihood == pytest.approx(norm.logpdf(98) - np.log(3))


@pytest.mark.parametrize("seed", range(5))
def test_weights_do_not_survive_resampling(seed):
    belief, motion, _ = by_hand([0, 4, 8, 9], [0.75, 0.25, 0, 0], seed=seed, Q=[0])
    belief = particle.predict(belief, motion, particle.Options(regularise="never"))
    assert (belief.points.tolist(), belief.x.item()) == ([[0, 0, 0, 4]], 1)
    np.testing.assert_allclose(belief.weights, 0.25)


@pytest.mark.parametrize("offset", [0.0, 0.3, np.nextafter(1, 0)])
def test_systematic_resampling_rounds_each_expected_count(offset):
    weights = np.r_[0, np.random.default_rng(0).dirichlet(np.full(98, 0.3)), 0]
    counts = np.bincount(particle.systematic(weights, offset), minlength=100)
    assert counts.sum() == 100
    assert (abs(counts - 100 * weights) < 1).all()


@pytest.mark.parametrize(("Q", "spread"), [(0, True), (1e-6, True), (1, False)])
def test_copies_are_spread_when_the_noise_is_too_weak_to_and_keep_their_moments(Q, spread):
    weights = np.r_[0.5, 0.5, np.zeros(9998)]
    belief, motion, _ = by_hand(np.r_[1, 3, np.zeros(9998)], weights, Q=[Q])
    points, _ = particle.resampled(belief, motion, particle.Options(bandwidth=3))
    assert len(np.unique(points)) == (10_000 if spread else 2)
    assert (points.mean(), points.var()) == pytest.approx((2, 1), abs=0.04)


def test_objections():
    with pytest.raises(estimation.InputError, match="R is singular"):
        small.track("pf", [1], R=[0])
    states = ["x", *(f"x{i}" for i in range(39))]
    with pytest.raises(estimation.InputError, match="500,000 points"):
        small.track("enkf", [1], options={"members": 10**6}, states=states, dynamics=states)


@pytest.mark.parametrize("seed", range(3))
def test_a_sharp_sensor_needs_100_000_particles_and_1000_collapse(seed):
    filters = ["exact", {"method": "pf", "options": {"particles": 100_000}}, "pf"]
    result = estimation.run(estimation.create("riccati", seed=seed, filters=filters))
    exact, enough, few = (outcome.track.record for outcome in result.outcomes)
    # The first update leaves about 30 effective particles: standard errors of 0.2σ and 13%.
    np.testing.assert_array_less(abs(enough.x - exact.x), np.sqrt(exact.P[..., 0]))
    np.testing.assert_allclose(np.sqrt(enough.P), np.sqrt(exact.P), rtol=0.4)
    assert enough.extras["effective_size"].min() > 15
    assert few.extras["effective_size"][0, 0] < 3
