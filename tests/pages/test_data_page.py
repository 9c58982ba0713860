"""Uploads through the server's own routes, with a stand-in for the browser."""

import io
import json
import tomllib

import numpy as np
import plotly.graph_objects as go
import pytest
import tomli_w

import estimation
from app import server
from estimation import limits
from pages import PAGES
from pages.shared import compute, uploads
from pages.shared.cache import Cache
from pages.shared.kept import Kept
from tests.support.tables import ball_file, rocket_file, workbook


class Browser:
    def __init__(self, query="scenario=falling-body"):
        self.client, self.query = server.test_client(), query
        self.key, self.content, self.resent = "", b"", 0

    def post(self, address, request=None, name="log.csv", **files):
        parts = files | {"request": json.dumps({"query": self.query, **(request or {})}).encode()}
        form = {part: (io.BytesIO(content), name) for part, content in parts.items()}
        response = self.client.post(address, data=form, headers={"Upload-Key": self.key})
        if "Upload-Wanted" in response.headers and "upload" not in files:
            self.resent += 1
            return self.post(address, request, name, **files, upload=self.content)
        return response

    def open(self, content, kind="data"):
        response = self.post(f"/_open/{kind}", file=content)
        assert response.status_code == 200, response.text
        self.query, upload, made = map(response.json.get, ("query", "upload", "content"))
        if upload:
            self.key, self.content = upload["key"], made.encode() if made else content
        return self

    def see(self, path="/data", opened=(), **edits):
        edits = [{"name": name, "value": value} for name, value in edits.items()]
        request = {"path": path, "edits": edits, "opened": list(opened)}
        while True:
            reply = self.post("/_update", request).json
            assert not any(reply["problems"].values())
            self.query, request["edits"] = reply["query"], []
            if reply["progress"] is None or path not in ("/", "/data", "/model"):
                return reply

    def saved(self):
        return self.post("/_download/experiment.toml").data


@pytest.fixture
def restart(monkeypatch):
    def restart():
        for name in ("_contents", "_tables"):
            monkeypatch.setattr(uploads, name, Cache(64))
        monkeypatch.setattr(compute, "_samples", Kept(64))

    return restart


def measurements(saved):
    sample = estimation.sample(estimation.Experiment.resolve(tomllib.loads(saved.decode())))
    return sample.timeline.t, sample.y[0], sample.sigma


def test_roles_are_guessed_and_can_be_changed():
    browser = Browser().open(ball_file())
    folds = ["σ of each row", "True states", "How the file is read", "Paste another table"]
    reply = browser.see(opened=folds)
    go.Figure(reply["figure"])
    assert (reply["values"]["data.time"], reply["values"]["data.columns.y"]) == ("t", "y")
    assert "Above the table, not read: row 1." in json.dumps(reply["regions"]["summary"])
    assert "RMSE" not in json.dumps(browser.see("/")["regions"]["summary"])
    browser.see(opened=folds, **{"data.columns.y": "x", "data.truth.z": "x", "data.sigma.y": "t"})
    assert "RMSE" in json.dumps(browser.see("/")["regions"]["summary"])
    t, y, sigma = measurements(browser.saved())
    np.testing.assert_allclose(y[:, 0], 0.2 + 1.7 * t, atol=0.01)
    np.testing.assert_array_equal(sigma[:, 0], t)
    assert "simulated" in browser.see(simulate=None)["texts"]["hint"]


@pytest.mark.parametrize(
    "address", ["/_update", "/_download/results.csv", "/_download/experiment.toml"]
)
def test_a_server_that_lacks_the_file_asks_for_it_once(restart, address):
    browser = Browser().open(ball_file())
    before = browser.post(address)
    restart()
    after, _ = browser.post(address), browser.post(address)
    assert browser.resent == 1
    if address == "/_update":
        assert after.json["query"] == before.json["query"]
    else:
        assert after.data == before.data


def test_a_link_does_not_carry_the_data_though_the_server_holds_them():
    owner = Browser().open(ball_file())
    owner.see(**{"data.columns.y": "x"})
    other = Browser(owner.query)
    assert b"does not carry" in other.saved()
    reply = other.see("/")
    assert "link does not carry uploaded data, so log.csv" in reply["texts"]["hint"]
    assert reply["figure"]["data"] == []
    assert other.open(ball_file()).saved() == owner.saved()


def test_another_spelling_of_the_link_does_not_reach_the_data_either():
    owner = Browser().open(ball_file())
    other = Browser(owner.query.replace("data.upload", "data%2Eupload"))
    assert "this browser does not have" in other.see("/")["texts"]["notice"]
    assert other.post("/_download/experiment.toml").status_code == 400


def test_an_ambiguous_file_is_settled_on_the_page_and_saved_as_read():
    browser = Browser().open(b"day;t\n01/02/2024;-5\n03/02/2024;-7\n02/02/2024;-1.250")
    browser.see(**{"data.time": "day", "data.columns.y": "t"})
    assert "Row 2, column 'day': '01/02/2024'" in browser.see()["texts"]["warning"]
    assert "'-1.250' could" in browser.see(**{"data.dates": "day-first"})["texts"]["warning"]
    assert not browser.see(**{"data.decimal": ","})["texts"]["warning"]
    t, y, _ = measurements(browser.saved())
    assert (t.tolist(), y[:, 0].tolist()) == ([0, 86400, 172800], [-5, -1250, -7])


@pytest.mark.parametrize("rows", [5, 2000])
def test_an_opened_experiment_is_saved_with_the_very_same_measurements(restart, rows):
    rng = np.random.default_rng(1)
    y = rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9, rows)
    y[2] = np.nan
    values = {"t": rng.random(rows).tolist(), " # 1.5, é": y.tolist(), "spare": [0.1] * rows}
    data = {"values": values, "columns": {"y": " # 1.5, é"}}
    file = tomli_w.dumps({"scenario": "falling-body", "data": data}).encode("utf-16")
    browser = Browser().open(file, "experiment")
    assert ("data.upload" in browser.query) == (rows > 5)
    restart()
    assert not browser.see()["texts"]["warning"]
    np.testing.assert_equal(tomllib.loads(browser.saved().decode())["data"]["values"], values)


def test_an_experiment_that_names_a_file_waits_for_it(tmp_path):
    (tmp_path / "log.csv").write_bytes(ball_file())
    data = {"file": str(tmp_path / "log.csv"), "columns": {"y": "x"}}
    browser = Browser().open(
        tomli_w.dumps({"scenario": "falling-body", "data": data}).encode(), "experiment"
    )
    assert "log.csv is not here" in browser.see()["texts"]["warning"]
    assert browser.open(ball_file()).see()["values"]["data.columns.y"] == "x"


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("data", b"", "empty"),
        ("data", bytes(200) + b"1" + bytes(9) + b"2", "not text"),
        ("data", b"1" * 3000, "the file is over"),
        ("experiment", b"t,y", "not valid TOML"),
        ("experiment", b'scenario = "falling-body"\nsede = 1', "did you mean 'seed'"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_opened_says_why(monkeypatch, kind, content, message):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2000)
    response = Browser().post(f"/_open/{kind}", file=content)
    assert response.status_code == 400
    assert message in response.text


def test_the_gate_draws_what_it_rejects_and_reports_a_lock_out():
    browser = Browser().open(rocket_file()[0])
    browser.see("/model", template="constant-acceleration-1d")
    browser.see(gate=0.999)
    reply = browser.see("/", tick="rts")
    assert "filters.2.options.gate=0.999" in browser.query
    assert "Rejected" in [trace.get("name") for trace in reply["figure"]["data"]]
    go.Figure(reply["figure"])
    assert not reply["texts"]["warning"]
    stiff = browser.see("/", **{"assumed.Q": "0", "assumed.R.x_obs": "9"})
    assert "locked KF out" in stiff["texts"]["warning"]


@pytest.mark.parametrize(
    "content",
    [
        b"t,y\n0,1",
        b"t,y\n0,1\n1,oops\n2,3",
        b"t,y\n0,5,1,2",
        b"t,y\n0,\n1,",
        workbook(a=[["x"]]),
        None,
    ],
    ids=["one row", "bad cell", "no table", "no values", "no numbers", "absent"],
)
def test_every_page_draws_or_says_why_not(content):
    browser = Browser().open(content or ball_file())
    browser.key = browser.key if content else ""
    for path in PAGES:
        reply = browser.see(path)
        assert reply["figure"]["data"] or reply["texts"]["hint"]


def test_a_header_row_far_past_the_end_is_reported():
    browser = Browser().open(ball_file())
    browser.query += f"&data.header={10**30}"
    assert "row" in browser.see()["texts"]["warning"].lower()
