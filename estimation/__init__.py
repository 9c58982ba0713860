"""FilterLab's estimation library.

import estimation

experiment = estimation.create("reentry", filters=["ekf", "ukf"], seed=3)
result = estimation.run(experiment)
print(result.frame())
"""

from .analysis.study import Study, study
from .editing.templates import template
from .errors import InputError
from .experiment import Experiment, create, load
from .options import Option
from .own import register, serve
from .result import Result, run
from .tracks import track
from .world import sample

__all__ = [
    "Experiment",
    "InputError",
    "Option",
    "Result",
    "Study",
    "create",
    "load",
    "register",
    "run",
    "sample",
    "serve",
    "study",
    "template",
    "track",
]
