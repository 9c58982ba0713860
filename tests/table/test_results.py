"""From a file to results."""

import json

import numpy as np
import pytest
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

import estimation
from estimation import export
from estimation.__main__ import main
from estimation.analysis.tuning import tune
from estimation.editing.templates import TEMPLATES
from tests.support.tables import rocket_file


@pytest.mark.parametrize("seed", range(6))
def test_random_linear_models_with_gaps_and_holes_agree_with_statsmodels(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n, m, steps = rng.integers(1, 4), rng.integers(1, 4), 30
    F, H, x0 = rng.normal(size=(n, n)) / n, rng.normal(size=(m, n)), rng.normal(size=n)
    P0, Q, R = (A @ A.T + np.eye(len(A)) / 9 for A in (rng.normal(size=(k, k)) for k in (n, n, m)))
    y = np.where(rng.random((steps, m)) < 0.3, np.nan, rng.normal(size=(steps, m)))
    written = np.append(0, 1 + np.flatnonzero(rng.random(steps - 1) < 0.7))
    y[np.setdiff1d(np.arange(steps), written)] = np.nan

    names = [f"y{i}" for i in range(m)]
    rows = [";".join(map(repr, [k, *y[k].tolist()])) for k in rng.permutation(written).tolist()]
    text = "\n".join([";".join(["t", *names]), *rows]).replace("nan", "").replace(".", ",")
    (tmp_path / "log.csv").write_text(text)
    f, h = (
        [" + ".join(f"{a!r}*x{j}" for j, a in enumerate(r)) for r in A.tolist()] for A in (F, H)
    )
    model = {"time": "discrete", "states": [f"x{j}" for j in range(n)], "dynamics": f}
    model |= {"measurements": dict(zip(names, h, strict=True)), "x0": x0, "P0": P0, "Q": Q, "R": R}
    data = {"file": str(tmp_path / "log.csv")}
    result = estimation.run(estimation.create(model=model, data=data, filters=["kf", "rts"]))

    peer = KalmanSmoother(m, n, design=H, obs_cov=R, transition=F, state_cov=Q, tolerance=0)
    peer["selection"] = np.eye(n)
    peer.bind(y)
    peer.initialize_known(x0, P0)
    theirs = peer.smooth()
    for outcome, kind in zip(result.outcomes, ("filtered", "smoothed"), strict=True):
        for ours, what in (
            (outcome.track.record.x, "state"),
            (outcome.track.record.P, "state_cov"),
        ):
            expected = getattr(theirs, f"{kind}_{what}").T[written]
            np.testing.assert_allclose(ours[0], expected, rtol=1e-9, atol=1e-10)
        assert outcome.log_likelihood == pytest.approx(theirs.llf, rel=1e-10)


def rocket(tmp_path, seed=0, gate=0.999, **tuning):
    content, apogee = rocket_file(seed)
    (tmp_path / "log.csv").write_bytes(content)
    experiment = estimation.create(
        model=TEMPLATES["constant-acceleration-1d"].model
        | {"Q": [0, 0, 1000], "R": [100]}
        | tuning,
        data={"file": str(tmp_path / "log.csv"), "time": "time", "columns": {"x_obs": "altitude"}},
        filters=[{"method": "rts", "label": "=cmd()", "options": {"gate": gate}}],
    )
    return experiment, apogee


@pytest.mark.parametrize("seed", range(3))
def test_a_gate_saves_the_apogee_from_two_wild_rows(tmp_path, seed):
    experiment, apogee = rocket(tmp_path, seed, P0=[1e4] * 3)
    (gated,) = estimation.run(experiment).outcomes
    assert gated.rejected[-2:].all()
    assert gated.rejected.sum() <= 10
    assert gated.series["x"].estimate.max() == pytest.approx(apogee, abs=10)
    (credulous,) = estimation.run(rocket(tmp_path, seed, gate=0)[0]).outcomes
    assert abs(credulous.series["x"].estimate.max() - apogee) > 10


def test_a_fit_leaves_out_the_same_outliers_at_every_point(tmp_path):
    experiment, _ = rocket(tmp_path, P0=[1e4] * 3)
    gated = tune(experiment, intervals=False)
    cut = experiment.changed(data={"last_row": 559}, filters=["rts"])
    assert gated.log_likelihood == pytest.approx(tune(cut, intervals=False).log_likelihood)
    assert gated.R.item() == pytest.approx(9, rel=0.25)


def test_the_command_line_reports_the_gate_and_keeps_labels_as_text(tmp_path, capsys):
    experiment, _ = rocket(tmp_path, Q=[0, 0, 0])
    (tmp_path / "run.toml").write_text(experiment.to_toml())
    out = {flag: tmp_path / flag[2:] for flag in ("--json", "--full-csv")}
    assert main(["run", str(tmp_path / "run.toml"), *[f"{k}={v}" for k, v in out.items()]]) == 0
    assert "The gate locked =cmd() out" in capsys.readouterr().err
    (scores,) = json.loads(out["--json"].read_text())["filters"]
    head, *rows = out["--full-csv"].read_text().splitlines()
    assert scores["locked_out"]
    assert head.endswith(",rejected")
    assert sum(row.endswith(",1") for row in rows) == scores["rejected"]
    assert all(row.startswith("'=cmd(),") for row in rows)
    assert export.as_text("\t@x") == "'\t@x"


def test_a_blank_row_of_a_table_without_times_is_reported(tmp_path):
    (tmp_path / "a.csv").write_text("y\n1\n\n2\nNaN\n3\n")
    data = {"file": str(tmp_path / "a.csv"), "time": ""}
    sample = estimation.sample(estimation.create("random-walk", data=data))
    np.testing.assert_array_equal(sample.y.ravel(), [1, 2, np.nan, 3])
    assert sample.notes == (
        "Skipped, so no step passes; write NaN for a step with no value: row 3.",
    )
