import json
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from estimation.__main__ import main
from estimation.catalogue import METHODS
from estimation.scenarios import scenarios
from tests.support.browser import ROOT

WALK = """
[model]
time = "discrete"
states = ["x"]
dynamics = ["x"]
measurements = { y = "x" }
x0 = [0]
P0 = [1]
Q = [1]
R = [1]

[data]
file = "log.csv"
columns = { y = "Altitude (m)" }

[[filters]]
method = "kf"
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "walk.toml").write_text(WALK)
    (tmp_path / "log.csv").write_text("t,Altitude (m)\n0,2\n1,\n3,4.5\n")
    return tmp_path


def run(folder, name="walk.toml"):
    return main(
        [
            "run",
            str(folder / name),
            "--csv",
            str(folder / "out.csv"),
            "--json",
            str(folder / "out.json"),
        ]
    )


def test_list_prints_every_id_with_its_title():
    printed = subprocess.run(
        [sys.executable, "-m", "estimation", "list"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert [line.split()[0] for line in printed.stdout.splitlines()] == [*scenarios(), *METHODS]
    assert "Extended Kalman filter" in printed.stdout


def test_given_data_with_a_gap_and_an_empty_cell(folder, capsys):
    assert run(folder) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("KF")
    table = pd.read_csv(folder / "out.csv")
    assert list(table) == ["filter", "t", "state", "truth", "estimate", "sigma"]
    assert table.truth.isna().all()
    np.testing.assert_allclose(table.estimate, [1, 1, 1 + 3.5 * 3.5 / 4.5])
    np.testing.assert_allclose(table.sigma**2, [0.5, 1.5, 3.5 / 4.5])
    nis = np.array([4 / 2, 3.5**2 / 4.5])
    assert json.loads((folder / "out.json").read_text())["filters"] == [
        {
            "label": "KF",
            "method": "kf",
            "log_likelihood": pytest.approx(
                -0.5 * (nis + np.log(2 * np.pi * np.array([2, 4.5]))).sum()
            ),
            "rmse": None,
            "anees": None,
            "anis": pytest.approx(nis.mean()),
            "failed_runs": 0,
        }
    ]


def test_scores_over_runs_and_a_window(folder):
    (folder / "many.toml").write_text(
        'scenario = "random-walk"\nruns = 400\nscoring.start = 20\nfilters = [{ method = "kf" }]'
    )
    assert run(folder, "many.toml") == 0
    (scores,) = json.loads((folder / "out.json").read_text())["filters"]
    steady = (np.sqrt(17) - 1) / 2  # the root of P = 4 (P + 1) / (P + 5)
    assert list(scores["rmse"].values()) == [pytest.approx(np.sqrt(steady), rel=0.03)]
    assert (scores["anees"], scores["anis"]) == pytest.approx((1, 1), rel=0.05)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("R = [1]", "R = [-1]", "model.R: the variance of y is -1"),
        ("R = [1]", "r = [1]", "did you mean 'R'"),
        ("x0 = [0]", "x0 = [0, 1]", "model.x0: has 2 entries"),
        ("x0 = [0]", 'x0 = ["a"]', "model.x0.1: expected a number"),
        ("x0 = [0]", "x0 = [nan]", "model.x0.1"),
        ("x0 = [0]", "x0 = [0", "not valid TOML"),
        ('"kf"', '"efk"', "filters.1.method: unknown method"),
        ('"kf"', '"ukf"\noptions = { alfa = 1 }', "did you mean 'alpha'"),
        ('"kf"', '"ukf"\noptions = { alpha = 0 }', "filters.1.options.alpha"),
        ('"kf"', '"kf"\ntrue_x0 = [1]', "belongs in [model]"),
        ('"kf"', '"kf"\nparameters = { g = 1 }', "unknown parameter 'g'"),
        ('"kf"', '"information"\nR = [0]', "does not apply here"),
        ('dynamics = ["x"]', 'dynamics = ["2x"]', "write 2*x"),
        ("Altitude (m)", "Altitude", "did you mean 'Altitude (m)'"),
        ("log.csv", "gone.csv", "gone.csv"),
        ("[model]", "format = 2\n[model]", "reads format 1"),
        ("[data]", "[schedule]\ndt = 0.7\n[data]", "row 3"),
        ("[data]", "[schedule]\nstart = 1\n[data]", "before the start"),
        ("[data]", "[schedule]\ndt = 1e-9\n[data]", "the limit is"),
        ("[data]", "[scoring]\nstart = 9\n[data]", "holds no measurement"),
    ],
)
def test_bad_input_names_its_cause_and_replaces_nothing(folder, capsys, old, new, message):
    (folder / "walk.toml").write_text(WALK.replace(old, new))
    (folder / "out.csv").write_text("kept")
    assert run(folder) == 2
    assert message in capsys.readouterr().err
    assert (folder / "out.csv").read_text() == "kept"


@pytest.mark.parametrize("second", ["missing/out.json", "log.csv", "walk.toml"])
def test_one_unusable_output_leaves_every_file_as_it_was(folder, second):
    (folder / "out.csv").write_text("kept")
    before = {path: path.read_text() for path in folder.iterdir()}
    assert (
        main(
            [
                "run",
                str(folder / "walk.toml"),
                "--csv",
                str(folder / "out.csv"),
                "--json",
                str(folder / second),
            ]
        )
        == 2
    )
    assert {path: path.read_text() for path in folder.iterdir()} == before


def test_a_label_is_not_a_spreadsheet_formula(folder):
    (folder / "walk.toml").write_text(WALK + 'label = "=1+1"')
    run(folder)
    assert set(pd.read_csv(folder / "out.csv")["filter"]) == {"'=1+1"}


def test_a_busy_port_gets_a_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--no-browser", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another with --port" in capsys.readouterr().err


def test_a_failure_in_the_first_row_names_the_derivative_at_fault(folder, capsys):
    (folder / "walk.toml").write_text(WALK.replace('y = "x"', 'y = "sqrt(x)"'))
    assert run(folder) == 0
    assert "the derivative of y's equation by x is not finite at x0" in capsys.readouterr().err


@pytest.mark.parametrize(("P0", "collapses"), [("1", False), ("1e15", True)])
def test_the_collapse_of_a_particle_filter_is_told(folder, capsys, P0, collapses):
    text = WALK.replace('"kf"', '"pf"').replace("P0 = [1]", f"P0 = [{P0}]")
    (folder / "walk.toml").write_text(text)
    assert run(folder) == 0
    assert ("'PF' collapsed at t = 0" in capsys.readouterr().err) == collapses
