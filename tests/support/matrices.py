"""Experiments from the matrices of a discrete linear system."""

import numpy as np

import estimation


def linear(Phi, H, Q, R, P0):
    """The entries are parameters, so that systems of one size share their compiled code."""
    entries = {"f": np.asarray(Phi, float), "h": np.asarray(H, float)}
    rows = {
        p: [" + ".join(f"{p}{i}_{j}*x{j}" for j in range(len(Phi))) for i in range(len(A))]
        for p, A in entries.items()
    }
    return {
        "time": "discrete",
        "states": [f"x{i}" for i in range(len(Phi))],
        "dynamics": rows["f"],
        "measurements": {f"y{i}": row for i, row in enumerate(rows["h"])},
        "parameters": {
            f"{p}{i}_{j}": value for p, A in entries.items() for (i, j), value in np.ndenumerate(A)
        },
        "x0": [0] * len(Phi),
        "P0": P0,
        "Q": Q,
        "R": R,
    }


def experiment(model, steps=20, **sections):
    return estimation.create(model=model, schedule={"steps": steps}, filters=["kf"], **sections)


def covariance(rng, n, rank=None):
    root = rng.normal(size=(n, n if rank is None else rank))
    return root @ root.T
