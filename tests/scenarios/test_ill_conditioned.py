"""The factored forms hold where those that square d fail."""

from fractions import Fraction

import numpy as np
import pytest

import estimation


def covariances(preset, **sections):
    result = estimation.run(estimation.create("ill-conditioned", preset, **sections))
    return [outcome.track.record.P[0] for outcome in result.outcomes]


def exact(d):
    a, b = 5 + 2 * d + 2 * d * d, -2 - d
    return np.array([[a, -3, b], [-3, a, b], [b, b, 4 + d * d]]) / (8 + 2 * d + 2 * d * d)


def follows_x3(P, rtol):
    return np.allclose(P[:, 2, 2], 2 / (3 + np.arange(1, 21)), rtol=rtol, atol=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("preset", "d", "rtol"), [("double", 1e-9, 1e-6), ("single", 1e-4, 2e-3)])
def test_only_the_factored_forms_hold(preset, d, rtol, seed):
    """The tolerance is a few times the precision over d: what storing 1 + d loses."""
    short, joseph, *factored = covariances(preset, seed=seed)
    for P in factored:
        np.testing.assert_allclose(P[0], exact(d), rtol=rtol)
        assert follows_x3(P, rtol)
    for P in (short, joseph):
        assert P[0, 2, 2] == pytest.approx(2 / 3, rel=1e-3)
        assert not follows_x3(P, 0.5)


@pytest.mark.parametrize("preset", ["double", "single"])
def test_the_factored_forms_score_as_consistent(preset):
    """P's least direction is lost in forming it from the factors, in either precision."""
    for seed in range(10):
        result = estimation.run(estimation.create("ill-conditioned", preset, seed=seed))
        for outcome in result.outcomes[2:]:
            assert outcome.scores.nees_dof.value == 2
            assert outcome.scores.nees.value < 13.8  # χ² with two degrees of freedom, at 99.9%


def test_a_mild_case_defeats_the_short_form_alone():
    short, *others = covariances("mild")
    np.testing.assert_allclose(short[0], exact(1e-6), rtol=1e-3)
    assert not follows_x3(short, 0.5)
    assert all(follows_x3(P, 1e-3) for P in others)


def test_with_a_large_d_every_form_is_right():
    for P in covariances("double", model={"parameters": {"d": 1e-3}}):
        np.testing.assert_allclose(P[0], exact(1e-3), rtol=1e-8)
        assert follows_x3(P, 1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_factored_forms_give_the_nis_and_likelihood_of_exact_arithmetic(seed):
    result = estimation.run(estimation.create("ill-conditioned", seed=seed, filters=["sqrt", "ud"]))
    rational = np.vectorize(Fraction, otypes=[object])
    H, P = rational([[1, 1, 1], [1, 1, 1 + 1e-9]]), rational(np.eye(3))
    x, terms = rational(np.zeros(3)), []
    for y, h in zip(rational(result.sample.y[0].ravel()), np.tile(H, (20, 1)), strict=True):
        residual, S = y - h @ x, h @ P @ h + Fraction(1e-9) ** 2
        x, P = x + P @ h * residual / S, P - np.outer(P @ h, P @ h) / S
        terms.append([float(residual**2 / S), np.log(2 * np.pi * float(S))])
    nis, log_determinant = np.reshape(terms, (20, 2, 2)).sum(axis=1).T
    for outcome in result.outcomes:
        np.testing.assert_allclose(outcome.track.record.nis[0], nis, atol=1e-4)
        assert outcome.log_likelihood == pytest.approx(-(nis + log_determinant).sum() / 2, abs=1e-4)
