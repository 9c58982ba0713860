"""Work that would take minutes for one gap ends as a reported failure."""

import estimation
from estimation import limits


def failure(method, options, steps=1, scenario="pendulum", **assumed):
    filters, schedule = [{"method": method, "options": options}], {"steps": steps, "forecast": 0}
    experiment = estimation.create(scenario, filters=filters, schedule=schedule, assumed=assumed)
    return estimation.run(experiment).outcomes[0].track.failures[0]


def test_an_ensemble_inflated_until_it_spins():
    lost = failure("enkf", {"members": 10, "inflation": 3}, 60, R=[1e6])
    assert f"over {limits.POINT_STEPS:,} integration steps each" in lost.reason
    assert lost.row > 10


def test_dynamics_too_quick_for_a_cloud_without_noise():
    lost = failure("pf", {"particles": 50}, Q=[0, 0], parameters={"g": 1e11})
    assert f"over {limits.POINT_STEPS:,} integration steps each" in lost.reason


def test_noise_too_strong_for_a_cloud():
    lost = failure("pf", {"particles": 50}, scenario="noisy-growth", Q=[3e4], P0=[1])
    assert f"over {limits.CLOUD_PARTS:,} parts" in lost.reason


def test_dynamics_too_quick_for_a_grid():
    lost = failure("exact", {}, parameters={"g": 1e11})
    assert f"over {limits.GRID_STEPS:,} integration steps" in lost.reason
