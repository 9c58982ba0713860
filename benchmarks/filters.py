"""Filters from Python, beside their peers: the same measurements, float64, compiling left out.

Each side returns every mean and covariance and the likelihood. FilterLab integrates to its default
tolerance; the peers take one RK4 step for each measurement. Each side makes three calls in its turn
and its best counts: a virtual machine may take freed memory back during the other's turn, and the
first call then pays the host about 1 ms for each megabyte of its result.
"""

from functools import partial

import numpy as np

import estimation
from estimation.linalg import deviations

from . import peers
from .timing import Timing, best


def measure() -> list[Timing]:
    timings = []
    for case in peers.CASES:
        for runs in (1, 1000):
            sample = estimation.sample(case.experiment, range(runs))
            for method in ("ekf", "ukf", "rts"):
                timings += _nonlinear(case, method, sample)
    return timings + [_linear(n, runs) for n in (2, 6, 13) for runs in (1, 100)]


def _nonlinear(case: peers.Case, method: str, sample: estimation.world.Sample) -> list[Timing]:
    (filter,), many = case.experiment.changed(filters=[method]).resolved_filters, len(sample.y) > 1
    ours = partial(estimation.track, filter, sample, detailed=False)
    y = sample.y if many else sample.y[0]
    others = {"dynamax": partial(peers.dynamax(case, method, many=many), y)}
    if case is peers.DRAG and not many and method != "rts":
        others["FilterPy"] = partial(peers.filterpy, method, y)
    record, timings = ours().record, []
    for name, theirs in others.items():
        apart = np.median(abs(np.asarray(theirs()[0]) - record.x) / deviations(record.P))
        seconds, reference = best(ours, theirs, calls=3)
        target = None if name == "FilterPy" else 10 if method == "ekf" else 5
        what = f"`{method}`, {case.name}, {len(sample.y):,} run{'s' * many}"
        timings.append(Timing(what, seconds, name, reference, target, note=f"{apart:.0e} σ apart"))
    return timings


def _linear(n: int, runs: int, steps: int = 1000) -> Timing:
    """A dense random model, beside the faster of statsmodels and simdkalman."""
    import simdkalman
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    rng, m = np.random.default_rng(n), (n + 2) // 3
    F, H = 0.95 * np.linalg.qr(rng.normal(size=(n, n)))[0], rng.normal(size=(m, n))
    states = [f"x{i}" for i in range(n)]

    def text(row: np.ndarray) -> str:
        return " + ".join(f"({c!r})*{x}" for c, x in zip(row.tolist(), states, strict=True))

    model = {"time": "discrete", "states": states, "dynamics": [*map(text, F)], "x0": [0] * n}
    model |= {"measurements": {f"y{i}": text(row) for i, row in enumerate(H)}}
    model |= {"P0": [1] * n, "Q": [1] * n, "R": [1] * m}
    experiment = estimation.create(model=model, schedule={"steps": steps}, filters=["kf"])
    sample, one = estimation.sample(experiment, range(runs)), np.eye(n)
    ours = partial(estimation.track, experiment.resolved_filters[0], sample, detailed=False)

    peer = KalmanFilter(
        m, n, design=H, obs_cov=np.eye(m), transition=F, selection=one, state_cov=one
    )
    peer.initialize_known(np.zeros(n), F @ F.T + one)

    def statsmodels() -> np.ndarray:
        for y in sample.y:
            peer.bind(np.ascontiguousarray(y))
            peer._representations = {}
            peer._statespaces = {}
            done = peer.filter()
        return done.filtered_state.T

    batched = partial(
        simdkalman.KalmanFilter(F, one, H, np.eye(m)).compute,
        *(sample.y, 0, np.zeros(n), F @ F.T + one),
        smoothed=False,
        filtered=True,
        observations=False,
        log_likelihood=True,
    )
    apart = abs(statsmodels() - ours().record.x[-1]).max()
    seconds, *others = best(ours, statsmodels, batched, calls=3)
    reference, name = min(zip(others, ("statsmodels", "simdkalman"), strict=True))
    what = f"`kf`, {n} states, dense, {runs} run{'s' * (runs > 1)}"
    return Timing(what, seconds, name, reference, 2, note=f"{apart:.0e} apart")
