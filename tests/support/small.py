"""Tiny experiments, written in a line."""

import numpy as np

import estimation


def experiment(method, y, t=None, options=None, start=0, u=None, **model):
    """A discrete random walk with unit variances and x0 = 0, unless `model` says otherwise."""
    model = {
        "time": "discrete",
        "states": ["x"],
        "dynamics": ["x"],
        "measurements": {"y": "x"},
    } | model
    n, names = len(model["states"]), list(model["measurements"])
    model = {"x0": [0] * n, "P0": [1] * n, "Q": [1] * n, "R": [1] * len(names)} | model
    y = np.array(y, dtype=float).reshape(len(y), -1)
    values = {"t": range(1, len(y) + 1) if t is None else t, **dict(zip(names, y.T, strict=True))}
    values["t"] = list(values["t"])
    if u is not None:
        model["inputs"], values["u"] = ["u"], u
    return estimation.create(
        model=model,
        schedule={"start": start},
        data={"values": values},
        filters=[{"method": method, "options": options or {}}],
    )


def track(*args, traced=True, **keys):
    return estimation.run(experiment(*args, **keys), traced=traced).outcomes[0].track


def moments(*args, **keys):
    """x and P after each row."""
    done = track(*args, **keys)
    assert not done.failures
    return done.record.x[0], done.record.P[0]
