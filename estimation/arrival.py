"""Measurements that arrive after they were taken. Arrays have axes (run, row, component)."""

import numpy as np

from .compiler import Array

_SAME_TIME = 8  # units in the last place, so that 0.1 + 0.2 arrives by 0.3


def arrival_rows(t: Array, arrival: Array) -> Array:
    """The first row at or after each arrival, or len(t) if there is none. NaN means on time."""
    own = np.arange(len(t))[:, None]
    arrival = np.where(np.isnan(arrival), t[own], arrival)
    slack = _SAME_TIME * np.spacing(np.maximum(abs(arrival), abs(t[own])))
    return np.asarray(np.maximum(t.searchsorted(arrival - slack), own))


def newest_arrived(y: Array, arrives: Array) -> Array:
    """For each row, where the newest measurement that arrives in it was taken; −1 if none does."""
    runs, length, m = y.shape
    newest = np.full((runs, length + 1, m), -1)
    run, taken, component = np.nonzero(~np.isnan(y))
    arrives = np.broadcast_to(arrives, y.shape)[run, taken, component]
    np.maximum.at(newest, (run, arrives, component), taken)
    return newest[:, :length]


def as_they_arrive(y: Array, sigma: Array | None, arrives: Array) -> tuple[Array, Array | None]:
    """What a filter that reads no time stamps sees: each sensor's latest news, as if taken now."""
    taken = newest_arrived(y, arrives)
    y = np.where(taken >= 0, np.take_along_axis(y, taken, axis=1), np.nan)
    # Only given data have a σ of their own, and they are one run.
    return y, None if sigma is None else np.take_along_axis(sigma, taken[0], axis=0)
