"""FilterLab's estimation library.

import estimation

experiment = estimation.create("reentry", filters=["ekf", "ukf"], seed=3)
result = estimation.run(experiment)
print(result.frame())
"""

from .errors import InputError
from .experiment import Experiment, create, load
from .result import Result, run
from .tracks import track
from .world import sample

__all__ = ["Experiment", "InputError", "Result", "create", "load", "run", "sample", "track"]
