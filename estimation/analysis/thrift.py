"""Keeps a fit of a sampling filter from spending nearly all its time on absurd values of Q.

A search tries Q over thirty decades, and a cloud cuts each gap into more parts the larger Q is.
"""

from collections.abc import Callable

import numpy as np

from ..compiler import Array, FailedError, at_most, portion
from ..linalg import Matrix, Vector

_DEARER = 30  # times the work of any contender, at which a point is given up
_CONTENDS = 4.0  # within this of the best log-likelihood so far; a 95% interval reaches 1.92


class Thrifty:
    """`evidence_by_noise`, but NaN where it takes too much work.

    What is too much grows with the contenders, so a search can still climb to any Q in steps.
    """

    def __init__(self, evidence: Callable[[Array, Array, float], Array]) -> None:
        self._evidence = evidence
        self._contenders: list[tuple[float, float]] = []  # log-likelihood and work
        self._given_up: list[tuple[Matrix, Matrix, float]] = []  # Q, R and the work allowed

    def __call__(self, Q: Array, R: Array, floor: float) -> Array:
        sums = np.empty((2, len(Q)))
        for i in range(len(Q)):
            with portion(i / len(Q), (i + 1) / len(Q)):
                sums[:, i] = self._one(Q[i], R[i], floor)
        return sums

    def _one(self, Q: Matrix, R: Matrix, floor: float) -> Vector | float:
        most = _DEARER * max((work for _, work in self._contenders), default=np.inf)
        for smaller, same, allowed in self._given_up:
            if allowed >= most and (same == R).all() and (smaller <= Q).diagonal().all():
                return np.nan
        try:
            with at_most(most, "too much work") as allowance:
                sums = self._evidence(Q[None], R[None], floor)[:, 0]
        except FailedError:
            self._given_up.append((Q, R, most))
            return np.nan
        if np.isfinite(sums[0]):
            met = [*self._contenders, (sums[0], allowance.spent)]
            level = max(met)[0] - _CONTENDS
            self._contenders = [point for point in met if point[0] >= level]
        return sums
