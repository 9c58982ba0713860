"""Finds a model's equation or derivative that is not finite where a filter starts."""

import numpy as np

from ..errors import InputError
from ..model import Model
from ..timeline import Timeline


def not_finite(model: Model, timeline: Timeline) -> InputError | None:
    """The first such fault at x0. It is no error: filters that use no derivative may still run."""
    equations, u = model.equations, timeline.inputs_of(model)[0]
    for key, formulas, names, t in (
        ("dynamics", equations.f, equations.states, timeline.start),
        ("measurements", equations.h, equations.measurements, timeline.t[0]),
    ):
        with np.errstate(all="ignore"):
            values = model.evaluate(formulas, model.x0, np.float64(t), u)
            slopes = model.slope(formulas, model.x0, np.float64(t), u)
        for name, value, row in zip(names, values, slopes, strict=True):
            if not np.isfinite(value):
                problem = f"the equation of {name} is not finite at x0; start somewhere else"
                return InputError(f"{key}.{name}", problem)
            for j in np.flatnonzero(~np.isfinite(row)):
                state = equations.states[j]
                problem = (
                    f"the derivative of {name}'s equation by {state} is not finite at x0, where "
                    f"{state} = {model.x0[j]:g}; a filter that linearises there will fail"
                )
                return InputError(f"{key}.{name}", problem)
    return None
