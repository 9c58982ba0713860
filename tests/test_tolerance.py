"""A model may ask for a more accurate integration than the usual."""

import numpy as np
import pytest

import estimation


def test_a_tighter_tolerance_follows_the_closed_form_more_closely():
    def error(**keys):
        model = {"time": "continuous", "states": ["x"], "dynamics": ["x^2"], "x0": [1], "P0": [0]}
        model |= {"measurements": {"y": "x"}, "Q": [0], "R": [1]} | keys
        experiment = estimation.create(
            model=model, schedule={"dt": 0.9, "steps": 1}, filters=["ekf"]
        )
        x = estimation.run(experiment)["EKF"].series["x"]
        return abs(np.array([x.truth, x.estimate]) / 10 - 1).max()

    assert error(tolerance=1e-12) < 1e-10 < error()
    with pytest.raises(estimation.InputError, match="tolerance"):
        error(tolerance=1e-3)
