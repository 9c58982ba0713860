"""Work that would take minutes for one gap ends as a reported failure. Long gaps are no fault."""

import numpy as np
import pytest

import estimation
from estimation import limits


def failures(method, options, scenario="pendulum", **sections):
    filters = [{"method": method, "options": options}]
    experiment = estimation.create(scenario, filters=filters, **sections)
    return estimation.run(experiment).outcomes[0].track.failures


@pytest.mark.parametrize(
    ("method", "options", "Q"),
    [("pf", {"particles": 3000}, 0), ("enkf", {"members": 3000}, 0.01), ("exact", {}, 0.01)],
)
def test_dynamics_far_too_quick_for_the_gap(method, options, Q):
    assumed = {"Q": [0, Q], "parameters": {"g": 1e11}}
    lost = failures(method, options, schedule={"steps": 1}, assumed=assumed)[0]
    assert "more integration steps than the limit" in lost.reason


def test_noise_far_too_strong_for_the_gap():
    sections = {"schedule": {"steps": 1, "forecast": 0}, "assumed": {"Q": [3e5], "P0": [1]}}
    lost = failures("pf", {"particles": 50}, "noisy-growth", **sections)[0]
    assert "more parts than the limit" in lost.reason


@pytest.mark.parametrize("method", ["pf", "enkf"])
def test_a_hole_in_the_data_is_allowed_the_work_of_the_steps_that_it_spans(method, monkeypatch):
    for name in ("CLOUD_STEPS", "POINT_STEPS", "CLOUD_PARTS"):
        monkeypatch.setattr(limits, name, getattr(limits, name) // 100)
    t = np.array([0.01, 0.02, 30, 30.01])
    assert not failures(method, {}, data={"values": {"t": t, "y": np.sin(1.5 * np.cos(2.7 * t))}})


@pytest.mark.parametrize("method", ["pf", "enkf"])
def test_measurements_two_periods_apart(method):
    assert not failures(method, {}, "van-der-pol", schedule={"dt": 15, "steps": 1})
