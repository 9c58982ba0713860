"""What a linear filter's error is made of, found by feeding it one disturbance at a time."""

from dataclasses import replace

import numpy as np

import estimation
from tests.support.linear import root


def error_map(problem, method, **options):
    """[row, state, j]: the error caused by the j-th unit normal behind x0, w and v."""
    (rows, m), n = problem.y.shape, len(problem.x0)
    size = n + rows * (n + m)
    z = np.vstack([np.zeros(size), np.eye(size)])  # the first run has no disturbance
    w, v = np.split(z[:, n:].reshape(len(z), rows, n + m), [n], axis=2)
    x, truth = problem.x0 + z[:, :n] @ root(problem.P0).T, []
    for k, gap in enumerate(np.diff(problem.t, prepend=0)):
        Phi, b, Q = problem.transition(gap)
        x = x @ Phi.T + b * problem.u[max(k - 1, 0)] + w[:, k] @ root(Q).T
        truth.append(x)
    truth = np.stack(truth, axis=1)
    y = truth @ problem.H.T + v @ root(problem.R).T + 0 * problem.y

    experiment = problem.experiment({"method": method, "options": options})
    sample = replace(estimation.sample(experiment), y=y, runs=range(len(y)))
    track = estimation.track(experiment.resolved_filters[0], sample)
    assert not track.failures
    errors = track.record.x - truth
    np.testing.assert_allclose(errors[0], 0, atol=1e-9)
    return np.moveaxis(errors[1:], 0, -1)


def error_covariances(problem, method, **options):
    effects = error_map(problem, method, **options)
    return effects @ effects.mT
