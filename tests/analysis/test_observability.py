import numpy as np
import pytest
from numpy.linalg import inv, matrix_power
from numpy.testing import assert_allclose

import estimation
from estimation.analysis.covariance_bounds import bounds, exceeds
from estimation.analysis.linearised import linearise
from estimation.analysis.observability import observability
from tests.support.matrices import covariance, experiment, linear


def ranks(*args, **sections):
    return observability(linearise(estimation.create(*args, **sections)))


def random_system(rng, n, m):
    Phi = np.eye(n) + 0.3 * rng.normal(size=(n, n))
    return Phi, rng.normal(size=(m, n)), covariance(rng, n), covariance(rng, m), covariance(rng, n)


def test_names_the_state_and_the_combination_that_cannot_be_seen():
    assert_allclose(ranks("tracking", "unobservable").seen.missing, [[0, 1, 0, 0]])
    seen = ranks("ill-conditioned").seen
    assert seen.rank == 2
    assert_allclose(seen.missing, [[1, -1, 0]])


def test_names_what_no_noise_reaches():
    driven = ranks("tracking", assumed={"Q": [0, 0, 1, 0]}).driven
    assert_allclose(driven.missing, [[0, 1, 0, 0], [0, 0, 0, 1]])
    assert ranks("falling-body").driven.rank == 0


def test_range_is_observable_only_after_the_observer_turns():
    whole = ranks("bearings-only").seen
    before = ranks("bearings-only", schedule={"steps": whole.reached}).seen
    assert (whole.rank, before.rank) == (4, 3)
    assert whole.reached > 20


@pytest.mark.parametrize("seed", range(12))
def test_ranks_and_directions_do_not_depend_on_units(seed):
    """In hidden coordinates the last state is never seen, and the first is never driven."""
    rng = np.random.default_rng(seed)
    Phi = np.tril(rng.normal(size=(4, 4))) * 0.5
    H, G = rng.normal(size=(1, 4)) * [1, 1, 1, 0], rng.normal(size=(4, 1)) * [[0], [1], [1], [1]]
    turn = np.linalg.qr(rng.normal(size=(4, 4)))[0]
    for units in (np.ones(4), 10.0 ** rng.uniform(-12, 12, 4)):
        T, back = units[:, None] * turn, turn.T / units
        model = linear(T @ Phi @ back, H @ back, T @ G @ (T @ G).T, [1], units**2)
        seen, driven = observability(linearise(experiment(model)))
        assert (seen.rank, driven.rank) == (3, 3)
        assert_allclose(seen.missing[0] / seen.missing[0, 0], T[:, 3] / T[0, 3], rtol=1e-6)
        assert_allclose(driven.missing[0] / driven.missing[0, 0], back[0] / back[0, 0], rtol=1e-6)


def test_a_growing_mode_does_not_hide_one_that_decays():
    model = linear([[3, 1], [1, 0.4]], [[1, 0]], [1, 0], [1], [1, 1])
    seen, driven = observability(linearise(experiment(model, 900)))
    assert (seen.rank, seen.reached, driven.rank) == (2, 1, 2)


def test_matrices_and_bounds_equal_their_definitions():
    Phi, H, Q, R, _ = system = random_system(np.random.default_rng(1), 3, 2)
    about = linearise(experiment(linear(*system), 8))
    rate = H.T @ inv(R) @ H

    def information(powers):
        return sum(matrix_power(Phi, i).T @ rate @ matrix_power(Phi, i) for i in powers)

    def reach(steps):
        return sum(matrix_power(Phi, i) @ Q @ matrix_power(Phi, i).T for i in range(steps))

    seen, driven = observability(about)
    assert_allclose(seen.matrix, information(range(1, 9)), rtol=1e-10)
    assert_allclose(driven.matrix, reach(8), rtol=1e-10)
    found, J, C = bounds(about, 3), information(range(-3, 1)), reach(3)
    assert_allclose(found.upper[-1], inv(J) + C, rtol=1e-9)
    assert_allclose(found.lower[-1], inv(J + inv(C)), rtol=1e-9)
    nothing, certainty = rate, np.zeros((3, 3))  # an information matrix, and a covariance
    for _ in range(3):
        ahead = inv(Phi).T @ nothing @ inv(Phi)
        nothing = inv(np.eye(3) + ahead @ Q) @ ahead + rate
        certainty = inv(inv(Phi @ certainty @ Phi.T + Q) + rate)
    assert_allclose(found.from_nothing[-1], inv(nothing), rtol=1e-9)
    assert_allclose(found.from_certainty[-1], certainty, rtol=1e-9)


@pytest.mark.parametrize("n", [1, 3])
def test_restarted_filters_always_bound_P_and_the_lemmas_do_for_one_state(n):
    rng = np.random.default_rng(2)
    for _ in range(20):
        about = linearise(experiment(linear(*random_system(rng, n, 2))))
        found = bounds(about, int(rng.integers(1, 6)))
        assert np.isfinite([found.upper, found.lower, found.from_nothing]).all()
        assert not exceeds(found.P[found.rows], found.from_nothing).any()
        assert not exceeds(found.from_certainty, found.P[found.rows]).any()
        assert n > 1 or not (found.above.any() or found.below.any())


def test_lemma_7_1_fails_for_a_constant_velocity_with_a_precise_sensor():
    model = linear([[1, 1], [0, 1]], [[1, 0]], [[1 / 3, 1 / 2], [1 / 2, 1]], [1e-10], [1, 1])
    found, a = bounds(linearise(experiment(model)), 1), np.array([1, -2 / 3])
    assert a @ found.P[-1] @ a == pytest.approx(2 / (9 * np.sqrt(3)))
    assert a @ found.upper[-1] @ a == pytest.approx(1 / 9)
    assert found.above.all()


def test_no_bounds_from_too_short_a_window_or_an_exact_sensor():
    assert np.isnan(bounds(linearise(estimation.create("falling-body")), 0).upper).all()
    exact = linearise(estimation.create("falling-body", assumed={"R": [0]}))
    assert np.isnan(bounds(exact, 3).upper).all()
    assert observability(exact).seen.rank == 2
