"""Conditioning one joint Gaussian of all states and measurements, for noise that is not white.

It shares no code with the library.
"""

import numpy as np
from scipy.linalg import block_diag, expm

import estimation


def experiment(problem, method, sensors=(), options=None, **model):
    """`sensors` has the keys of y0, y1 and so on."""
    model["sensors"] = {f"y{i}": sensor for i, sensor in enumerate(sensors)}
    return problem.experiment({"method": method, "options": options or {}}).changed(model=model)


def record(experiment, traced=True):
    track = estimation.run(experiment, traced=traced).outcomes[0].track
    assert not track.failures
    return track.record


def on_steps(problem):
    """A discrete problem with a row for every step, and so one noise for each row."""
    return problem.but(t=np.cumsum(np.diff(problem.t, prepend=0) > 0) * 1.0)


def cross(problem, correlation, gap):
    """The covariance of the noise of one gap with that of a measurement."""
    n, C = len(problem.x0), np.sqrt(np.outer(problem.Q.diagonal(), problem.R.diagonal()))
    if problem.time == "discrete" or gap == 0:
        return C * correlation * (gap > 0)
    integral = expm(np.block([[problem.F, np.eye(n)], [np.zeros((n, 2 * n))]]) * gap)[:n, n:]
    return integral @ (C * correlation) / np.sqrt(gap)


def filtered(problem, V=None, WV=None):
    """Each row's mean and covariance, and the log-likelihood of all rows.

    V is the covariance of all measurement noises, and WV that of all gaps' noises with them.
    """
    (rows, m), n = problem.y.shape, len(problem.x0)
    mean, effect = problem.x0, np.eye(n, n + rows * (n + m))
    means, effects, Qs = [], [], []
    for k, gap in enumerate(np.diff(problem.t, prepend=0)):
        Phi, b, Q = problem.transition(gap)
        mean = Phi @ mean + b * problem.u[max(k - 1, 0)]
        effect = Phi @ effect + np.eye(*effect.shape, k=n * (k + 1))
        means, effects, Qs = [*means, mean], [*effects, effect], [*Qs, Q]
    V = np.kron(np.eye(rows), problem.R) if V is None else V
    WV = np.zeros((rows * n, rows * m)) if WV is None else WV
    sources = block_diag(problem.P0, np.block([[block_diag(*Qs), WV], [WV.T, V]]))
    design = np.vstack(problem.H @ effects) + np.eye(rows * m, len(sources), n * (rows + 1))
    residual = (problem.y - means @ problem.H.T).ravel()
    x, P = [], []
    for k in range(rows):
        seen = np.flatnonzero(~np.isnan(residual[: m * (k + 1)]))
        S, shared = design[seen] @ sources @ design[seen].T, design[seen] @ sources @ effects[k].T
        K = np.linalg.solve(S, shared).T
        x.append(means[k] + K @ residual[seen])
        P.append(effects[k] @ sources @ effects[k].T - K @ shared)
    square = residual[seen] @ np.linalg.solve(S, residual[seen])
    return np.array(x), np.array(P), -0.5 * (square + np.linalg.slogdet(2 * np.pi * S)[1])
