import numpy as np
import pytest

from estimation import InputError, create, run
from tests.support import linear, small
from tests.support.disguise import disguised

NAN = [np.nan]


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize("method", ["ckf", "ghkf"])
def test_equals_the_kalman_filter(method, time):
    linear.assert_equals_kf(linear.problem(time), method)


@pytest.mark.parametrize("time", ["continuous", "discrete"])
def test_gauss_hermite_points_equal_the_kalman_filter_when_linearity_is_hidden(time):
    problem = linear.problem(time)
    experiment = disguised(problem.experiment("ghkf"))
    linear.assert_moments(run(experiment).outcomes[0].track.record, *problem.filtered())


def test_cubature_has_the_mean_of_a_cubic_but_not_of_a_quartic():
    model = {"states": ["x", "z"], "x0": [1, 2], "P0": [[2, 0.5], [0.5, 1]], "Q": [0, 0]}
    x, _ = small.moments("ckf", NAN, dynamics=["x^2*z", "(x - 1)^4"], **model)
    assert x[0, 0] == pytest.approx((1 + 2) * 2 + 2 * 0.5)
    assert x[0, 1] == pytest.approx(2 * 2**2)  # n σ⁴, where the truth is 3 σ⁴


@pytest.mark.parametrize(("order", "power", "variance"), [(3, 2, 2), (4, 3, 15), (6, 5, 945)])
def test_gauss_hermite_is_exact_to_its_degree_and_no_further(order, power, variance):
    def found(order):
        return small.moments("ghkf", NAN, None, {"order": order}, dynamics=[f"x^{power}"], Q=[0])[1]

    assert found(order).item() == pytest.approx(variance, rel=1e-12)
    assert found(order - 1).item() < 0.9 * variance


@pytest.mark.parametrize("traced", [True, False])
def test_gauss_hermite_has_the_moments_of_a_sum_of_six_squares(traced):
    states = list("abcdef")
    model = {"states": states, "dynamics": states, "Q": [0] * 6}
    model["measurements"] = {"y": "a + " + " + ".join(f"{s}^2" for s in states)}
    record = small.track("ghkf", [20], traced=traced, **model).record
    assert record.details.S.item() == pytest.approx(1 + 12 + 1, rel=1e-12)
    np.testing.assert_allclose(record.x[0, 0], [1, 0, 0, 0, 0, 0], atol=1e-12)


def test_gauss_hermite_averages_noise_that_depends_on_the_state():
    track = small.track("ghkf", [0], G=[["x"]], x0=[2], sensors={"y": {"noise": "x"}})
    assert track.record.details.P_prior.item() == pytest.approx(1 + (4 + 1))
    assert track.record.details.S.item() == pytest.approx(6 + (4 + 6))


def test_gauss_hermite_refuses_too_many_points():
    model = {"states": list("xabc"), "dynamics": ["x^2", *"abc"]}
    with pytest.raises(InputError, match="20,000 points"):
        small.track("ghkf", [0], options={"order": 12}, **model)


@pytest.mark.parametrize("method", ["ckf", "ghkf", "urts"])
class TestKnownFaults:
    """c = 0 hides that h is linear, so that the points are used."""

    HIDDEN = {"measurements": {"y": "x + c*x^2"}, "parameters": {"c": 0}}

    def test_an_exact_measurement_leaves_a_singular_p_and_the_filter_goes_on(self, method):
        model = {"states": ["x", "z"], "dynamics": ["x", "z"], "Q": [0, 0], "R": [0]}
        x, P = small.moments(method, [2, np.nan], **model, **self.HIDDEN)
        np.testing.assert_allclose(x[1], [2, 0], atol=1e-14)
        np.testing.assert_allclose(P[1], np.diag([0, 1]), atol=1e-14)

    def test_points_include_the_process_noise(self, method):
        x, P = small.moments(method, [3], **self.HIDDEN)
        assert (x.item(), P.item()) == pytest.approx((2, 2 / 3))

    def test_a_huge_prior_keeps_a_small_r(self, method):
        _, P = small.moments(method, [1], P0=[1e15], R=[1e-6], **self.HIDDEN)
        assert P.item() == pytest.approx(1e-6, rel=1e-8)

    def test_angles_are_averaged_and_compared_across_the_cut(self, method):
        model = {"x0": [np.radians(179)], "P0": [0.01], "Q": [0], "R": [0.01], "angles": ["x", "y"]}
        turn = "atan2(sin(x), cos(x))"
        x, P = small.moments(
            method, np.radians([-177]), dynamics=[turn], measurements={"y": turn}, **model
        )
        assert (np.degrees(x.item()), P.item()) == pytest.approx((-179, 0.005))


@pytest.mark.parametrize("method", ["ckf", "ghkf", "urts", "fixed-lag"])
def test_compiled_equals_untraced(method):
    experiment = create("pendulum", "sparse", filters=[method], schedule={"steps": 3})
    compiled, plain = (run(experiment, traced=t).outcomes[0].track.record for t in (True, False))
    linear.assert_moments(compiled, plain.x[0], plain.P[0], 1e-10)
