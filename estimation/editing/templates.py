"""Models to start from, and their fit to measurements that are already loaded."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..errors import InputError, unknown
from ..experiment import Experiment
from ..layers import Document, merged
from ..model.spec import ModelSpec
from ..world import sample
from .columns import mapped

_MEDIAN_SQUARE = 0.455  # of a standard normal
_VARIANCE = 100.0  # of the prior: broad beside R = 1


class Template(NamedTuple):
    title: str
    order: int  # states for each measurement: it, and its derivatives
    model: Document


def _kinematic(order: int, axes: str) -> Document:
    """White noise drives the last derivative on each axis."""
    prefixes, words = ("", "v_", "a_")[:order], ("position", "velocity", "acceleration")
    titles = {
        prefix + axis: f"{axis} {word}"
        for axis in axes
        for prefix, word in zip(prefixes, words, strict=False)
    }
    if axes == "x":
        titles = dict(zip("xva"[:order], words, strict=False))
    states = list(titles)
    last = [(i + 1) % order == 0 for i in range(len(states))]
    return {
        "time": "continuous",
        "states": states,
        "dynamics": ["0" if driven else states[i + 1] for i, driven in enumerate(last)],
        "measurements": {f"{axis}_obs": axis for axis in axes},
        "x0": [0.0] * len(states),
        "P0": [_VARIANCE] * len(states),
        "Q": [float(driven) for driven in last],
        "R": [1.0] * len(axes),
        "titles": titles if order > 1 else {"x": "level"},
    }


_MATRICES = {
    "time": "discrete",
    "states": ["x1", "x2"],
    "dynamics": ["x1 + x2", "x2"],
    "measurements": {"y1": "x1"},
    "x0": [0.0, 0.0],
    "P0": [_VARIANCE, _VARIANCE],
    "Q": [0.0, 0.01],
    "R": [1.0],
}
TEMPLATES = {
    "local-level": Template("Local level", 1, _kinematic(1, "x")),
    **{
        f"constant-{word}-{n}d": Template(
            f"Constant {word}, {n}-D", order, _kinematic(order, "xyz"[:n])
        )
        for order, word in ((2, "velocity"), (3, "acceleration"))
        for n in (1, 2, 3)
    },
    "matrices": Template("Matrices F and H", 2, _MATRICES),
}


def template(name: str, over: Experiment | None = None) -> Experiment:
    """An experiment with this template's model, on the data of `over` if it has any."""
    if name not in TEMPLATES:
        raise InputError("", unknown("template", name, TEMPLATES))
    _, order, model = TEMPLATES[name]
    document: Document = {"model": deepcopy(model), "filters": [{"method": "kf"}]}
    if name == "matrices":
        document["view"] = {"editor": {"form": "matrices"}}
    if over is None or over.data is None:
        schedule = {"dt": 1.0 if model["time"] == "discrete" else 0.1, "steps": 100}
        return Experiment.resolve(document | {"schedule": schedule})
    if model["time"] == "discrete":  # rows need not be evenly spaced
        document["model"] |= {"time": "continuous", "dynamics": ["x2", "0"]}
    bare = on_data(document, over)
    if units := _units(bare, order, over.model.units.get("t")):
        bare = bare.changed(model={"units": units})
    rows = sample(bare)
    sized = _sized(rows.timeline.t, rows.y[0], order)
    return Experiment.resolve(merged(bare.document(), sized), over.folder)


def on_data(document: Document, over: Experiment) -> Experiment:
    """The experiment that `document` describes, with the data of `over` for its measurements."""
    model = {key: value for key, value in document["model"].items() if key != "true_x0"}
    schedule = {key: value for key, value in document.get("schedule", {}).items() if key == "dt"}
    kept = {key: document[key] for key in ("assumed", "filters", "view") if key in document}
    data = mapped(over, ModelSpec.read(model))
    for name in [name for name, column in data.get("columns", {}).items() if not column]:
        raise InputError("data.columns", f"the data have no column left for {name}")
    return Experiment.resolve(
        kept | {"model": model, "schedule": schedule, "data": data}, over.folder
    )


def _units(bare: Experiment, order: int, dates_in: str | None) -> dict[str, str]:
    """Those that the file states. Dates are still counted in the unit that they were."""
    assert bare.data
    data, table = bare.data, bare.data.table(bare.folder)
    time = None
    if data.time:
        in_seconds = table.time_unit(data.time) == "s"
        time = dates_in if table.kind(data.time) == "dates" else "s" if in_seconds else None
    units = {"t": time} if time else {}
    for i, name in enumerate(bare.model.measurements):
        if unit := table.units.get(data.columns.get(name, name), "")[:40]:
            known = [unit, f"{unit}/{time}", f"{unit}/{time}²"] if time else [unit]
            units |= dict(zip(bare.model.states[i * order :][:order], known, strict=False))
            units[name] = unit
    return units


def _sized(t: Array, y: Array, order: int) -> Document:
    """Rough x0, P0, Q and R in the units of the data: a place for tuning to start from."""
    gaps = np.diff(np.unique(t))
    dt = float(np.median(gaps)) if len(gaps) else 1.0
    model: Document = {"x0": [], "P0": [], "Q": [], "R": []}
    for column in y.T:
        seen = column[~np.isnan(column)]
        # A second difference of white noise has six times its variance. The median ignores
        # outliers; repeated values are left out of it, or it could be zero.
        squares = np.diff(seen, 2) ** 2 / 6 if len(seen) > 2 else np.zeros(1)
        R = float(np.median(squares[squares > 0]) / _MEDIAN_SQUARE) if squares.any() else 1.0
        spread = float(np.var(seen)) if len(seen) else 0.0
        model["x0"] += [float(seen[0]) if len(seen) else 0.0] + [0.0] * (order - 1)
        model["P0"] += [_round(max(_VARIANCE, spread / (10 * dt) ** (2 * k))) for k in range(order)]
        # This Q gives the filter a memory of about five rows.
        model["Q"] += [0.0] * (order - 1) + [_round(R * dt / (5 * dt) ** (2 * order))]
        model["R"] += [_round(R)]
    return {"model": model, "schedule": {"dt": float(f"{dt:.6g}")}}


def _round(value: float) -> float:
    return float(f"{value:.2g}")
