import numpy as np
import pytest
from scipy.stats import chi2

import estimation
from estimation.analysis.walk import walk
from estimation.catalogue import METHODS
from estimation.density.history import history

WALK = {
    "time": "discrete",
    "states": ["x"],
    "dynamics": ["0.9*x"],
    "measurements": {"y": "x"},
    "x0": [0],
    "P0": [1],
    "Q": [1],
    "R": [1],
}


def outcome(values, method="kf", gate=0.999, model=WALK, traced=True, **sections):
    rows = len(next(iter(values.values())))
    experiment = estimation.create(
        model=model,
        data={"values": {"t": list(range(rows)), **values}},
        filters=[{"method": method, "options": {"gate": gate}}],
        **sections,
    )
    return estimation.run(experiment, traced=traced).outcomes[0]


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize("present", [1, 2])
def test_the_limit_is_the_chi_square_quantile_for_the_components_present(present, traced):
    two = WALK | {"measurements": {"a": "x", "b": "x"}, "P0": [0], "R": [1, 1]}
    edge = np.sqrt(chi2.ppf(0.99, present) / present)
    for factor, rejected in ((0.999, False), (1.001, True)):
        values = {"a": [factor * edge], "b": [factor * edge if present == 2 else np.nan]}
        assert outcome(values, gate=0.99, model=two, traced=traced).rejected[0] == rejected


@pytest.mark.parametrize("method", METHODS)
def test_a_rejected_row_is_an_empty_row_for_every_method(method):
    y = [0.3, -0.5, 0.8, 0.1, 14.0, 0.4, -0.2, 0.6]
    continuous = {"time": "continuous", "dynamics": ["-0.1*x"]}
    model = WALK | continuous if method == "kalman-bucy" else WALK
    gated = outcome({"y": y}, method, model=model, traced=False)
    assert np.flatnonzero(gated.rejected).tolist() == [4]
    emptied = outcome({"y": [*y[:4], np.nan, *y[5:]]}, method, 0, model, traced=False)
    # A random method has drawn more numbers by then.
    tolerance = 0.5 if METHODS[method].random else 1e-12
    for field in ("x", "P", "log_likelihood"):
        ours, theirs = (getattr(o.track.record, field) for o in (gated, emptied))
        np.testing.assert_allclose(ours, theirs, atol=tolerance)


@pytest.mark.parametrize("method", ["ekf", "ukf", "rts", "batch"])
def test_a_compiled_gate_survives_an_overflow_and_records_what_it_saw(method):
    y = [0.3, 1e200, 0.8, 50.0]
    gated, emptied = outcome({"y": y}, method), outcome({"y": [0.3, np.nan, 0.8, np.nan]}, method)
    assert gated.rejected.tolist() == [False, True, False, True]
    np.testing.assert_allclose(gated.track.record.x, emptied.track.record.x, atol=1e-12)
    details = gated.track.record.details
    assert details.residual[0, 3, 0] == pytest.approx(50 - details.x_prior[0, 3, 0])
    assert details.K[0, 3] == 0


@pytest.mark.parametrize("method", ["exact", "pf"])
def test_a_density_outlives_a_wild_point_and_is_kept_under_the_right_row(method):
    values = {"t": [0, 1, 2, 3], "y": [0.3, 1e6, 0.8, -0.4]}
    filters = [{"method": method, "options": {"gate": 0.999}}]
    experiment = estimation.create(model=WALK, data={"values": values}, filters=filters)
    done = walk(experiment.resolved_filters[0], estimation.sample(experiment))
    record = done.track.record
    assert record.rejected[0].tolist() == [0, 1, 0, 0]
    assert [done.update(row).posterior.x[0] for row in range(4)] == record.x[0, :, 0].tolist()
    assert done.update(2, np.array([1e6])).innovation.K == 0
    if method == "exact":
        _, kept = history(experiment.resolved_filters[0], estimation.sample(experiment), range(4))
        assert [snapshot.t for snapshot in kept.values()] == values["t"]


def test_a_right_model_loses_the_stated_share_in_every_run():
    filters = [{"method": "kf", "options": {"gate": 0.99}}]
    experiment = estimation.create(model=WALK, schedule={"steps": 1}, filters=filters)
    runs = estimation.sample(experiment, range(4000))
    share = estimation.track(experiment.resolved_filters[0], runs).record.rejected.mean()
    assert share == pytest.approx(0.01, abs=4 * np.sqrt(0.01 * 0.99 / 4000))


def test_a_gate_that_has_locked_the_filter_out_says_so():
    t = np.arange(20.0)
    jump = outcome({"y": [0] * 10 + [100, 100, np.nan] + [100] * 7})
    assert jump.lock_out == (10, 19, 9, False)
    assert "locked KF out from t = 10 on, rejecting the last 9" in jump.gate_verdict(t)
    assert outcome({"y": [0] * 5 + [100] * 6 + [0] * 9}).lock_out == (5, 10, 6, True)
    spikes = outcome({"y": [0, 100] * 10})
    assert spikes.lock_out is None
    assert spikes.gate_verdict(t) == "The gate of KF rejected 10 of 20 measurements."


def test_a_gate_in_per_cent_is_refused():
    with pytest.raises(estimation.InputError, match=r"options\.gate"):
        outcome({"y": [0]}, gate=99.9)
