import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import estimation
from estimation.analysis.linearised import linearise
from estimation.analysis.riccati import riccati
from tests.support import small


def solved(scenario, preset=None, scales=(0.01, 1, 100), continuous=False, **sections):
    about = linearise(estimation.create(scenario, preset, **sections))
    return riccati(about, scales, continuous=continuous)


def test_random_walk_settles_on_the_closed_form_from_every_start():
    found = solved("random-walk", scales=(0, 1, 1e6))
    prior = (1 + np.sqrt(17)) / 2
    K = prior / (prior + 4)
    assert_allclose(np.ravel(found.steady), [prior, 4 * K, K], rtol=1e-12)
    assert_allclose(found.solution.P[:, -1].ravel(), 4 * K, rtol=1e-12)
    assert_allclose(found.poles(found.steady.K), [1 - K], rtol=1e-12)
    sigma, row = np.sqrt(found.solution.P[..., 0, 0]), found.forgotten()
    assert sigma[2, row] / sigma[0, row] <= 1.01 < sigma[2, row - 1] / sigma[0, row - 1]


def test_continuous_steady_state_of_a_double_integrator_has_butterworth_poles():
    found = solved("tracking", continuous=True, schedule={"dt": 2.0})
    r = 100 * 2.0
    w = r**-0.25
    expected = r * np.array([[np.sqrt(2) * w, w**2], [w**2, np.sqrt(2) * w**3]])
    assert_allclose(found.steady.P[::2, ::2], expected, rtol=1e-10)
    assert_allclose(found.solution.P[:, -1, ::2, ::2], [expected] * 3, rtol=1e-7)
    poles = found.poles(found.steady.K)
    assert_allclose([poles.real, abs(poles.imag)], np.outer([-1, 1], [w / np.sqrt(2)] * 4))


def test_continuous_equation_along_a_nonlinear_path_equals_scipys_integration():
    model = {
        "time": "continuous",
        "states": ["a", "w"],
        "dynamics": ["w", "-sin(a)"],
        "measurements": {"y": "sin(a)"},
        "x0": [1.2, 0],
        "P0": [2, 3],
        "Q": [0, 0.1],
        "R": [0.2],
    }
    found = solved(None, None, [1], True, model=model, schedule={"dt": 0.5, "steps": 10})

    def rate(t, y):
        P, F, H = y[2:].reshape(2, 2), np.array([[0, 1], [-np.cos(y[0]), 0]]), [np.cos(y[0]), 0]
        dP = F @ P + P @ F.T + np.diag([0, 0.1]) - np.outer(P @ H, P @ H) / (0.2 * 0.5)
        return [y[1], -np.sin(y[0]), *dP.flat]

    t = np.arange(1, 11) / 2
    done = solve_ivp(rate, (0, 5), [1.2, 0, 2, 0, 0, 3], "DOP853", t, rtol=1e-12, atol=1e-14)
    assert_allclose(found.solution.P[0].reshape(10, 4), done.y[2:].T, rtol=1e-6, atol=1e-9)
    assert not found.constant
    assert found.steady is None


def test_nonlinear_model_gives_the_linearised_filters_covariance():
    experiment = estimation.create("bearings-only", filters=["lkf"])
    expected = estimation.run(experiment).outcomes[0].track.record.P[0]
    assert_allclose(riccati(linearise(experiment)).solution.P[0], expected, rtol=1e-7)


def test_a_discrete_model_steps_through_gaps_in_given_data():
    about = linearise(small.experiment("kf", [5, np.nan, 7], t=[0, 1, 3]))
    assert_allclose(about.t, [0, 1, 2, 3])
    assert_allclose(riccati(about).solution.P.ravel(), [1 / 2, 3 / 2, 5 / 2, 7 / 9])


def test_round_off_does_not_spoil_the_ill_conditioned_problem():
    P = solved("ill-conditioned", scales=[1]).solution.P[0]
    assert_allclose(P[:, 2, 2], 2 / (3 + np.arange(1, 21)), rtol=1e-5)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("case", [("falling-body", None), ("tracking", "unobservable")])
def test_no_steady_state_for_a_lasting_mode_that_is_undriven_or_unseen(case, continuous):
    found = solved(*case, continuous=continuous)
    assert found.constant
    assert found.steady is None
    assert found.forgotten() is None


def test_the_analysis_ends_where_the_path_does():
    about = linearise(small.experiment("kf", np.zeros(30), dynamics=["x^2"], x0=[2]))
    assert len(about.t) == about.cut.row == 9
    assert np.isfinite(about.assumed.tangent.x).all()


def test_says_why_the_continuous_equation_does_not_apply():
    with pytest.raises(estimation.InputError, match="continuous time"):
        solved("random-walk", continuous=True)
    with pytest.raises(estimation.InputError, match="singular"):
        solved("falling-body", continuous=True, assumed={"R": [0]})


def test_a_huge_P0_is_followed_or_else_reported():
    found = solved("random-walk", scales=(1e13, 1e40), assumed={"R": [1e-6]})
    assert found.solution.P[0, 0, 0, 0] == pytest.approx(1e-6, rel=1e-9)
    assert found.stops == {1: (0, "P is too large beside R")}
