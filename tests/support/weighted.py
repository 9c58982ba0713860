"""Moments of weighted points, as a reference for the filters that integrate."""

import numpy as np


def normal_points(x, P, count, reach=7):
    """A lattice over N(x, P), in columns, with log weights that sum to 1."""
    axis = np.linspace(-reach, reach, count)
    unit = np.reshape(np.meshgrid(*[axis] * len(x)), (len(x), -1))
    log = -(unit**2).sum(axis=0) / 2
    return np.c_[x] + np.linalg.cholesky(P) @ unit, log - np.log(np.exp(log).sum())


def assert_moments(done, row, points, log, tolerance=1e-6):
    """A track's mean to `tolerance` of σ, and its covariance to `tolerance` of σᵢσⱼ."""
    assert not done.failures
    points, weights = np.atleast_2d(points), np.exp(log - log.max())
    mean, P = points @ weights / weights.sum(), np.cov(points, aweights=weights, ddof=0)
    sigma = np.sqrt(np.atleast_2d(P).diagonal())
    np.testing.assert_array_less(abs(done.record.x[0, row] - mean) / sigma, tolerance)
    np.testing.assert_array_less(abs(done.record.P[0, row] - P) / np.outer(sigma, sigma), tolerance)
