"""The posterior Cramér-Rao bound: no filter's mean squared error lies below it.

With x′ = f(x) + w and y = h(x) + v, the information J about the latest state follows

    J′ = Q⁻¹ + E[HᵀR⁻¹H] − Q⁻¹ E[Φ] (J + E[ΦᵀQ⁻¹Φ])⁻¹ E[Φ]ᵀ Q⁻¹,

where E is the mean over true paths. By the matrix inversion lemma that is a Kalman filter on the
mean tangents, which also learns from their scatter, and in that form P0 and Q may be singular:

    J′ = (Q + E[Φ] (J + E[δΦᵀQ⁻¹δΦ])⁻¹ E[Φ]ᵀ)⁻¹ + E[H]ᵀR⁻¹E[H] + E[δHᵀR⁻¹δH].
"""

from typing import NamedTuple

import numpy as np

from ..compiler import Array, require, scan
from ..errors import InputError
from ..experiment import Experiment
from ..filters.gaussian import after_gain, gain
from ..linalg import Matrix, cholesky, deviations, identity, solve_lower, transformed
from ..world import Sample, sample
from .plan import simulated_numbers
from .tangents import Tangents, mean_path, most_paths, tangents

_PATHS, _FEWEST_PATHS, _SIMULATED_NUMBERS = 200, 16, 8_000_000


class Bound(NamedTuple):
    t: Array
    states: tuple[str, ...]
    P: Array  # (row, state, state)

    def sigma(self, name: str) -> Array:
        """The least RMS error of this state."""
        return deviations(self.P)[:, self.states.index(name)]


class _Means(NamedTuple):
    Phi: Matrix
    Q: Matrix
    H: Matrix
    of_motion: Matrix | None  # the information in the scatter of Φ
    of_sensor: Matrix | None  # and in that of H


def cramer_rao(experiment: Experiment, paths: int = _PATHS) -> Bound:
    """For the true model. Raises `InputError`, with the reason, where the bound does not apply."""
    model, equations = experiment.world, experiment.world.equations
    noise_varies = equations.G and equations.G.depends_on_state and model.Q.any()
    if noise_varies or equations.noise.depends_on_state:
        raise InputError("model", "the noise depends on the state")
    if equations.switched_dynamics:
        raise InputError("model.dynamics", "the dynamics may jump")
    runs = _paths(experiment, paths)
    along = tangents(runs)
    if model.Q.any() or equations.linear_dynamics or len(along.Phi) == 1:
        P = _recursion(model.P0, along)
    else:
        P = _from_the_start(model.P0, along)
    return Bound(runs.timeline.t, equations.states, P)


def _paths(experiment: Experiment, paths: int) -> Sample:
    """One run is enough if all have the same tangents."""
    first, model = sample(experiment), experiment.world
    chance = model.Q.any() or experiment.model.true_x0 == "draw"
    if not chance or (model.equations.linear and not model.equations.visible.depends_on_state):
        return first
    room = min(most_paths(first), _SIMULATED_NUMBERS // simulated_numbers(first))
    if room < _FEWEST_PATHS:
        raise InputError("schedule.steps", "the run is too long")
    return sample(experiment, range(max(1, min(paths, room))))


def _from_the_start(P0: Matrix, along: Tangents) -> Array:
    """Without process noise the start is the only unknown: bound it, and carry that forward."""
    n = len(P0)
    Phi = scan(_chain, (), identity(n)[None], along.Phi).out
    still = np.broadcast_to(identity(n), Phi.shape)
    with np.errstate(all="ignore"):
        start = _recursion(P0, along._replace(Phi=still, H=along.H @ Phi))
        return mean_path(Phi) @ start @ mean_path(Phi).mT


def _chain(_: tuple[()], so_far: Matrix, Phi: Matrix) -> tuple[Matrix, Matrix]:
    return Phi @ so_far, Phi @ so_far


def _recursion(P0: Matrix, along: Tangents) -> Array:
    Phi, Q, H = map(mean_path, along)
    of_motion = None
    if (change := along.Phi - Phi).any():
        whitened = scan(_whiten, (), (), (Q[None], change))
        for stop in whitened.stops.values():
            raise InputError("model.Q", stop.reason)
        of_motion = _information(whitened.out)
    means = _Means(Phi[None], Q[None], H[None], of_motion, _information(along.H - H))
    return np.asarray(scan(_step, (), P0[None], means).out[0])


def _whiten(_: tuple[()], carry: tuple[()], row: tuple[Matrix, Matrix]) -> tuple[tuple[()], Matrix]:
    Q, change = row
    root = cholesky(Q)
    whitened = solve_lower(root, change)
    # Scatter in a direction that no noise reaches would be infinite information.
    for missed, size in zip(abs(root @ whitened - change), abs(change), strict=True):
        reached = missed.sum() <= 1e-6 * size.sum() + 1e-12
        require(reached, "a state with nonlinear dynamics has no process noise")
    return carry, whitened


def _information(scatter: Array) -> Array | None:
    if not scatter.any():
        return None
    return np.einsum("rkij,rkil->kjl", scatter, scatter)[None] / len(scatter)


def _step(_: tuple[()], P: Matrix, row: _Means) -> tuple[Matrix, Matrix]:
    if row.of_motion is not None:
        P = _informed(P, cholesky(row.of_motion).T)
    P = _informed(transformed(row.Phi, P) + row.Q, row.H)
    if row.of_sensor is not None:
        P = _informed(P, cholesky(row.of_sensor).T)
    return P, P


def _informed(P: Matrix, H: Matrix) -> Matrix:
    """(P⁻¹ + HᵀH)⁻¹."""
    R = identity(len(H))
    return after_gain(P, gain(P, H, R)[1], H, R)
