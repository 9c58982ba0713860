"""The two general checks, on a linear problem that has everything awkward in it.

The reference is one batch solve in NumPy and SciPy, and shares no code with the library.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import expm

import estimation


@dataclass(frozen=True)
class Problem:
    """dx/dt (or the next x) = F x + B u + w and y = H x + v, from t = 0."""

    time: str
    F: np.ndarray
    B: np.ndarray
    H: np.ndarray
    x0: np.ndarray
    P0: np.ndarray
    Q: np.ndarray
    R: np.ndarray
    t: np.ndarray
    u: np.ndarray
    y: np.ndarray

    def but(self, **changes):
        return replace(self, **changes)

    def experiment(self, *filters, **sections):
        states = [f"x{i}" for i in range(len(self.x0))]
        names = [f"y{i}" for i in range(len(self.H))]

        def combination(row):
            return " + ".join(f"({float(c)!r})*{x}" for c, x in zip(row, states, strict=True))

        model = {
            "time": self.time,
            "states": states,
            "dynamics": [
                f"{combination(row)} + ({float(b)!r})*u"
                for row, b in zip(self.F, self.B, strict=True)
            ],
            "measurements": dict(zip(names, map(combination, self.H), strict=True)),
            "inputs": ["u"],
            **{key: getattr(self, key) for key in ("x0", "P0", "Q", "R")},
        }
        values = {"t": self.t, "u": self.u, **dict(zip(names, self.y.T, strict=True))}
        return estimation.create(
            model=model, schedule={"start": 0}, data={"values": values}, filters=filters, **sections
        )

    def transition(self, gap):
        """Φ, the response to a unit input, and the noise covariance, across one gap."""
        n = len(self.x0)
        if self.time == "discrete":
            Phi, b, Q = np.eye(n), np.zeros(n), np.zeros((n, n))
            for _ in range(round(gap)):
                Phi, b, Q = self.F @ Phi, self.F @ b + self.B, self.F @ Q @ self.F.T + self.Q
            return Phi, b, Q
        driven = expm(np.block([[self.F, self.B[:, None]], [np.zeros((1, n + 1))]]) * gap)
        van_loan = expm(np.block([[-self.F, self.Q], [np.zeros((n, n)), self.F.T]]) * gap)
        return driven[:n, :n], driven[:n, n], driven[:n, :n] @ van_loan[:n, n:]

    def batch(self, seen=None):
        """Every row's mean and covariance given the first `seen` rows, by least squares.

        The unknowns are the unit normals behind the start and the process noise.
        """
        n, rows = len(self.x0), len(self.t)
        mean, effect = self.x0, np.hstack([root(self.P0), np.zeros((n, n * rows))])
        means, effects, design, target = (
            [],
            [],
            [np.eye(n * (rows + 1))],
            [np.zeros(n * (rows + 1))],
        )
        for k, gap in enumerate(np.diff(self.t, prepend=0)):
            Phi, b, Q = self.transition(gap)
            mean, effect = Phi @ mean + b * self.u[max(k - 1, 0)], Phi @ effect
            effect[:, n * (k + 1) : n * (k + 2)] = root(Q)
            means.append(mean)
            effects.append(effect)
            there = ~np.isnan(self.y[k])
            if there.any() and (seen is None or k < seen):
                whiten = np.linalg.inv(np.linalg.cholesky(self.R[np.ix_(there, there)]))
                design.append(whiten @ self.H[there] @ effect)
                target.append(whiten @ (self.y[k, there] - self.H[there] @ mean))
        q, r = np.linalg.qr(np.vstack(design))
        factors = np.array(effects) @ np.linalg.inv(r)
        return np.array(means) + factors @ (q.T @ np.concatenate(target)), factors @ factors.mT

    def filtered(self):
        """Every row's mean and covariance given the rows up to it."""
        solves = [self.batch(k + 1) for k in range(len(self.t))]
        return tuple(np.array([solve[i][k] for k, solve in enumerate(solves)]) for i in (0, 1))


def root(A):
    values, vectors = np.linalg.eigh(A)
    return vectors * np.sqrt(np.where(values > 1e-14 * values.max(), values, 0))


def problem(time="continuous", n=3, m=2, rows=12, seed=0):
    """Correlated P0, full Q and R, an input, uneven and repeated times, and missing components."""
    rng = np.random.default_rng(seed)

    def covariance(size):
        A = rng.normal(size=(size, size))
        return A @ A.T / size + 0.1 * np.eye(size)

    F = 0.4 * rng.normal(size=(n, n))
    gaps = rng.uniform(0.1, 0.9, rows) if time == "continuous" else rng.integers(1, 4, rows) * 1.0
    gaps[4] = 0
    if time == "discrete":
        F *= 0.95 / abs(np.linalg.eigvals(F)).max()
    y = 2 * rng.normal(size=(rows, m))
    y[2, 0] = y[5, -1] = y[7] = np.nan
    return Problem(
        time,
        F,
        rng.normal(size=n),
        rng.normal(size=(m, n)),
        rng.normal(size=n),
        covariance(n),
        covariance(n),
        covariance(m),
        np.cumsum(gaps),
        rng.normal(size=rows),
        y,
    )


def record(problem, method, traced=True, **options):
    experiment = problem.experiment({"method": method, "options": options})
    track = estimation.run(experiment, traced=traced).outcomes[0].track
    assert not track.failures
    return track.record


def assert_moments(record, x, P, rtol=1e-8):
    """Each entry to `rtol` of its own scale: the mean's size plus σ, or σᵢσⱼ."""
    sigma = np.sqrt(np.diagonal(P, axis1=1, axis2=2))
    np.testing.assert_array_less(abs(record.x[0] - x) / (abs(x) + sigma), rtol)
    np.testing.assert_array_less(abs(record.P[0] - P) / (sigma[:, None] * sigma[..., None]), rtol)


def assert_equals_kf(problem, method, rtol=1e-8, **options):
    ours, kalman = record(problem, method, **options), record(problem, "kf")
    assert_moments(ours, *problem.filtered(), rtol)
    np.testing.assert_allclose(ours.log_likelihood, kalman.log_likelihood, rtol=rtol, atol=rtol)
    np.testing.assert_allclose(ours.nis, kalman.nis, rtol=rtol, atol=rtol)


def assert_equals_batch(problem, method, rtol=1e-8, **options):
    assert_moments(record(problem, method, **options), *problem.batch(), rtol)
