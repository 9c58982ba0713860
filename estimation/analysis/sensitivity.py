"""The actual error of a Kalman filter whose model is wrong, Jazwinski (7.212) to (7.218).

Those equations are the blocks of the mean and the second moment of one linear system, whose state
is the world's deviation from the path together with the filter's error. It is carried whole here,
and about its mean, so that a large state does not cancel against itself.
"""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, scan
from ..errors import InputError
from ..experiment import Experiment
from ..filters.fixed_gain import System
from ..linalg import Matrix, Vector, transformed, wrapped
from ..model.sensor import correlations
from .linearised import Linearised, Side
from .riccati import recursion

_SEPARATE_SENSORS = 6  # up to this many have a line each in the budget
_COMPILED_SIZE = 12  # a larger joint state is as quick in BLAS


class Sensitivity(NamedTuple):
    """After each update, with axes (row, state, ...) over the filter's states.

    What involves a state that the world does not have is NaN.
    """

    computed: Array  # the filter's own P
    actual: Array  # the mean of error × errorᵀ, which includes the bias
    optimal: Array  # P of the Kalman filter that knows the world's model
    bias: Array  # the mean of estimate − truth
    budget: dict[str, Array]  # each source's part of `actual`; they add up to it


class _Source(NamedTuple):
    start: Matrix  # its part of the world's first covariance
    process: Vector  # 1 for each component of the process noise that belongs to it
    measurement: Vector


def objection(experiment: Experiment) -> str | None:
    spec = experiment.model
    if any(np.any(sensor.delay) for sensor in spec.every_sensor()):
        return "the sensitivity equations do not cover measurements that arrive late"
    if spec.correlated_step == "after" and experiment.world.correlation is not None:
        return "the sensitivity equations do not cover noise correlated with the step after it"
    return None


@np.errstate(all="ignore")
def sensitivity(about: Linearised, *, drawn: bool = True) -> Sensitivity:
    """Over true starts drawn from the world's prior, as in (7.219), or else from the path's own."""
    if problem := objection(about.experiment):
        raise InputError("", problem)
    real, assumed = about.real, about.assumed
    ours, theirs = assumed.model.equations, real.model.equations
    world, P0 = _world(real)
    n, size = len(real.start), len(P0)
    T = np.pad(np.equal.outer(ours.states, theirs.states) * 1.0, ((0, 0), (0, size - n)))
    used = [theirs.measurements.index(name) for name in ours.measurements]
    own = recursion(assumed.tangent.system, assumed.model.P0[None])[0]
    (Phi, _, H, _), K = assumed.tangent.system, own.K[0]

    # The filter's error e and the world's deviation ξ obey (7.209):
    #   e⁻ = Φc e + ΔΦ ξ + Δφ − T w,   e = (I − K Hc) e⁻ + K (ΔH ξ + Δh + v)
    dPhi, dH = Phi @ T - T @ world.Phi, world.H[:, used] - H @ T
    dh = wrapped((real.tangent.h[:, used] - assumed.tangent.h).T, ours.measurement_angles).T
    A = np.eye(len(T)) - K @ H
    rest = np.zeros((len(K), size, len(T)))
    step = np.block([[A @ Phi, A @ dPhi + K @ dH @ world.Phi], [rest, world.Phi]])
    from_w = np.concatenate([K @ dH - A @ T, np.broadcast_to(np.eye(size), world.Phi.shape)], 1)
    from_v = np.pad(K @ np.eye(len(theirs.measurements))[used], ((0, 0), (0, size), (0, 0)))
    push = A @ assumed.tangent.shift[..., None] + K @ dh[..., None]
    push = np.pad(push[..., 0], ((0, 0), (0, size)))
    from_start = np.vstack([-T, np.eye(size)])
    offset = np.pad((real.model.x0 - real.start) * drawn, (0, size - n))
    mean = from_start @ offset + np.pad(assumed.model.x0 - assumed.start, (0, size))
    mean = wrapped(mean, ours.state_angles)

    # If only P0, Q, R and the biases are wrong, ξ does not reach the error: (7.220) and (7.224).
    kept, e = slice(None if dPhi.any() or dH.any() else len(T)), slice(len(T))
    sources = _sources(real, P0, drawn)
    starts = [from_start[kept] @ source.start @ from_start[kept].T for source in sources.values()]
    noises = [
        _part(from_w[:, kept], world.Q, source.process)
        + _part(from_v[:, kept], world.R, source.measurement)
        for source in sources.values()
    ]
    means, parts = scan(
        _propagate,
        (),
        (mean[None, kept], np.array(starts)),
        (step[None, :, kept, kept], push[None, :, kept], np.array(noises)),
        traced=len(mean[kept]) <= _COMPILED_SIZE,
    ).out

    known = np.where(np.isnan(assumed.on[0]), np.nan, 1.0)
    bias, both = means[0, :, e] * known, np.outer(known, known)
    budget = {name: part[:, e, e] * both for name, part in zip(sources, parts, strict=True)}
    budget["bias"] = bias[:, :, None] * bias[:, None, :]
    optimal = T @ recursion(world, P0[None])[0].P[0] @ T.T * both
    return Sensitivity(own.P[0], np.sum([*budget.values()], axis=0), optimal, bias, budget)


def _propagate(
    _: tuple[()], moments: tuple[Vector, Matrix], given: tuple[Matrix, Vector, Matrix]
) -> tuple[tuple[Vector, Matrix], tuple[Vector, Matrix]]:
    (mean, covariance), (step, push, noise) = moments, given
    moments = step @ mean + push, transformed(step, covariance) + noise
    return moments, moments


def _part(gain: Array, covariance: Array, share: Vector) -> Array:
    """What these components of a noise add to the covariance in each row."""
    gain, covariance = gain[..., share > 0], covariance[:, share > 0][..., share > 0]
    return np.asarray(gain @ covariance @ gain.mT)


def _world(real: Side) -> tuple[System, Matrix]:
    """The real system and its P0. Noise that is coloured or correlated joins the state."""
    (Phi, Q, H, R), noise, model = real.tangent.system, real.tangent.noise, real.model
    if noise is None:
        return real.tangent.system, model.P0
    eye, zero = np.eye(len(model.R)), 0 * noise.cross
    return System(
        np.block([[Phi, zero], [zero.mT, noise.psi[:, None] * eye]]),
        np.block([[Q, noise.cross], [noise.cross.mT, noise.U]]),
        np.block([H, noise.sigma[:, None] * eye]),
        0 * R,
    ), np.block([[model.P0, zero[0]], [zero[0].T, correlations(model.R)]])


def _sources(real: Side, P0: Matrix, drawn: bool) -> dict[str, _Source]:
    """Independent sources only, so that their covariances add."""
    model, R = real.model, real.model.R
    state, none, every = 1.0 * (np.arange(len(P0)) < len(real.start)), 0 * R[0], np.ones(len(R))
    sources = {"initial error": _Source(P0 * np.outer(state, state) * drawn, 0 * state, none)}
    noise = _Source(P0 * np.outer(1 - state, 1 - state), 1 - state, every)
    if model.correlation is not None and model.correlation.any():
        return sources | {"both noises": noise._replace(process=np.ones(len(P0)))}
    sources["process noise"] = _Source(0 * P0, state, none)
    independent = real.tangent.noise is None and np.array_equal(R, np.diag(R.diagonal()))
    if not independent or not 1 < len(R) <= _SEPARATE_SENSORS:
        return sources | {"measurement noise": noise}
    names = zip(model.equations.measurements, np.eye(len(R)), strict=True)
    return sources | {f"noise in {name}": noise._replace(measurement=one) for name, one in names}
