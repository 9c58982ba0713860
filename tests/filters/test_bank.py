"""The static and interacting banks."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from estimation.filters import bank
from tests.support import linear, small

BANKS = ["mmae", "imm"]


@pytest.mark.parametrize("time", ["continuous", "discrete"])
@pytest.mark.parametrize(("method", "values"), [("mmae", [1]), ("imm", [1]), ("imm", [1, 1, 1])])
def test_a_bank_of_equal_members_is_the_kalman_filter(method, values, time):
    linear.assert_equals_kf(linear.problem(time), method, values=values)


@pytest.mark.parametrize("noise", ["Q", "R"])
@pytest.mark.parametrize(("method", "options"), [("mmae", {}), ("imm", {"stay": 1})])
def test_without_switching_it_is_the_mixture_of_batch_solves(method, options, noise):
    problem, factors, priors = linear.problem(), [0.7, 1, 1.6], [1, 6, 3]
    members = [problem.but(**{noise: factor * getattr(problem, noise)}) for factor in factors]
    fits = np.array([linear.record(member, "kf").log_likelihood[0] for member in members])
    joint = fits.cumsum(axis=1) + np.log(priors)[:, None] - np.log(10)
    weights = softmax(joint, axis=0)
    x, P = map(np.array, zip(*[member.filtered() for member in members], strict=True))
    mean = np.einsum("jk,jka->ka", weights, x)
    P = np.einsum("jk,jkab->kab", weights, P + (x - mean)[..., None] * (x - mean)[..., None, :])

    record = linear.record(problem, method, noise=noise, values=factors, priors=priors, **options)
    linear.assert_moments(record, mean, P)
    np.testing.assert_allclose(record.extras["probabilities"][0], weights.T)
    np.testing.assert_allclose(record.log_likelihood[0].cumsum(), logsumexp(joint, axis=0))


@pytest.mark.parametrize("traced", [True, False])
def test_mixing_keeps_the_exact_moments_over_all_histories(traced):
    """One measurement, then none: the IMM's mean and P are then exact for linear models."""
    rates, priors, y = [0.5, 1.0, -2.0], np.array([0.2, 0.5, 0.3]), 1.7
    chain = np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    weights, means, variances = [], [], []
    for history in product(range(3), repeat=3):
        x, P = rates[history[0]], rates[history[0]] ** 2 + 1
        weight = (priors @ chain)[history[0]] * multivariate_normal.pdf(y, x, P + 1)
        x, P = x + P / (P + 1) * (y - x), P / (P + 1)
        for old, new in pairwise(history):
            weight, x, P = weight * chain[old, new], rates[new] * x, rates[new] ** 2 * P + 1
        weights.append(weight), means.append(x), variances.append(P)
    mean = np.average(means, weights=weights)
    variance = np.average(variances + (means - mean) ** 2, weights=weights)

    options = {"parameters": ["a"], "values": rates, "priors": priors, "stay": 0.8}
    model = {"dynamics": ["a*x"], "parameters": {"a": 1}, "x0": [1], "traced": traced}
    x, P = small.moments("imm", [y, np.nan, np.nan], options=options, **model)
    np.testing.assert_allclose([x[-1, 0], P[-1, 0, 0]], [mean, variance])


@pytest.mark.parametrize("stay", [0.5, 0.9])
def test_the_chance_of_a_switch_follows_the_gap(stay):
    options = {"values": [1, 2], "priors": [9, 1], "stay": stay}
    track = small.track(
        "imm", [np.nan, np.nan, np.nan, 0], [0, 0.5, 3, 4], options, time="continuous"
    )
    after = [0.5 + 0.4 * (2 * stay - 1) ** t for t in (0, 0.5, 3)]
    np.testing.assert_allclose(track.record.extras["probabilities"][0, :3, 0], after)


def offset_bank(method, y, values, **model):
    options = {"parameters": ["b"], "values": values}
    return small.track(method, [y], options=options, parameters={"b": 0}, Q=[0], **model).record


@pytest.mark.parametrize("method", BANKS)
def test_likelihoods_do_not_underflow(method):
    record = offset_bank(method, 50, [0, 0.1], measurements={"y": "x + b"}, P0=[0])
    np.testing.assert_allclose(record.extras["probabilities"][0, 0], [0.00673, 0.99327], atol=5e-6)


@pytest.mark.parametrize("method", BANKS)
def test_angles_are_averaged_across_the_cut(method):
    model = {"dynamics": ["atan2(sin(x + b), cos(x + b))"], "angles": ["x", "y"], "x0": [3.1]}
    record = offset_bank(method, 3.1, [-0.1, 0.1], P0=[0], **model)
    np.testing.assert_allclose([record.x.item(), record.P.item()], [3.1, 0.01])


def test_a_density_is_not_compared_with_a_certainty():
    track = small.track("mmae", [5], options={"values": [0, 1]}, P0=[0], Q=[0])
    assert "singular S" in track.failures[0].reason


@pytest.mark.parametrize(
    ("options", "Q", "names"),
    [
        ({}, 1, ["Q × 0.1", "Q × 1", "Q × 10"]),
        ({}, 0, ["R × 0.1", "R × 1", "R × 10"]),
        ({"parameters": ["a"]}, 1, ["a = 1", "a = 2", "a = 4"]),
        ({"parameters": ["b", "a"], "values": [1, 2, 3, 4]}, 1, ["b = 1, a = 2", "b = 3, a = 4"]),
    ],
)
def test_members_are_named_for_what_they_believe(options, Q, names):
    model = {"dynamics": ["a*x + b"], "parameters": {"a": 2, "b": 0}, "Q": [Q]}
    track = small.track("mmae", [1], options=options, **model)
    assert bank.member_names(track.filter.model, track.filter.options) == names
    assert len(set(track.record.extras["probabilities"][0, 0])) == len(names)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"parameters": ["c"]}, "unknown fixed parameter 'c'"),
        ({"parameters": ["a", "a"]}, "named twice"),
        ({"parameters": ["a", "b"], "values": [1, 2, 3]}, "2 numbers for each"),
        ({"values": [1] * 17}, "16 members at most"),
        ({"values": [1, -1]}, "cannot be negative"),
        ({"priors": [1, 1]}, "each of 3 members"),
        ({"priors": [1, 0, 1]}, "positive weight"),
    ],
)
def test_a_bad_bank_is_refused_with_the_reason(options, why):
    model = {"dynamics": ["a*x + b"], "parameters": {"a": 2, "b": 0}}
    assert (
        why in small.experiment("imm", [1], options=options, **model).resolved_filters[0].objection
    )
