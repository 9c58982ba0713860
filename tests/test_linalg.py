import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from estimation import linalg
from estimation.analysis.ellipse import ellipse, share_inside


@st.composite
def factors(draw):
    """n × rank, with rows in very different units."""
    n = draw(st.integers(1, 6))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    return rng.normal(size=(n, draw(st.integers(1, n)))) * 10.0 ** rng.integers(-8, 8, (n, 1))


@given(factors())
def test_factors_of_a_singular_covariance_give_it_back(A):
    P = A @ A.T
    scale = np.sqrt(np.outer(P.diagonal(), P.diagonal()))
    for L in (linalg.cholesky(P), linalg.triangular(A)):
        assert not np.triu(L, 1).any()
        np.testing.assert_allclose(L @ L.T / scale, P / scale, atol=1e-9)


def test_solve_and_likelihood_equal_scipy():
    rng = np.random.default_rng(1)
    A, b = rng.normal(size=(4, 6)), rng.normal(size=(4, 2))
    S = A @ A.T
    np.testing.assert_allclose(linalg.solve_spd(S, b), np.linalg.solve(S, b), rtol=1e-12)
    assert np.isclose(linalg.log_normal(b[:, 0], S), multivariate_normal(cov=S).logpdf(b[:, 0]))


def test_a_singular_s_counts_by_its_rank():
    assert linalg.mahalanobis(np.array([2.0, 2.0]), np.full((2, 2), 4.0)) == (1, 1)


def test_an_ellipse_has_the_two_dimensional_probability():
    assert abs(share_inside(2.448) - 0.95) < 1e-4
    P = np.array([[4.0, 1.5], [1.5, 1.0]])
    offsets = ellipse(np.ones(2), P, 2.0) - 1
    np.testing.assert_allclose((offsets * np.linalg.solve(P, offsets)).sum(axis=0), 4)
