"""Several users on one server, and one user on several processes."""

import gzip
import re
import socket
import subprocess
import sys

import pytest

from app import server
from benchmarks import classroom
from tests.support.browser import ROOT, serving
from tests.support.tab import Tab
from tests.support.tables import ball_file

FAR = {"Host": "lecturer:8050", "Accept-Encoding": "gzip"}


def test_a_small_class_meets_no_error_and_nobody_gets_the_result_of_another():
    lesson = classroom.hold(students=7, seconds=3, scenarios=("falling-body", "random-walk"))
    assert [len(changes) for changes in lesson.changes] == [3] * 6
    assert lesson.runs > 0
    assert classroom.check(lesson) > 0


@pytest.fixture(scope="module")
def pair():
    with serving() as first, serving() as second:
        yield first, second


def test_an_upload_follows_its_user_to_another_process(pair):
    with Tab(*pair, query="scenario=falling-body") as tab, Tab(pair[0]) as steady:
        tab.upload(ball_file())
        steady.query, steady.key = tab.query, tab.key
        scores = [one.finish(**{"assumed.R.y": 2})["texts"]["score.0.0"] for one in (tab, steady)]
        assert tab.resent > steady.resent == 0
        assert scores[0] == scores[1] != "–"


def test_a_study_that_goes_back_and_forth_between_processes_ends_on_the_same_sums(pair):
    query = "scenario=falling-body-drag&filters=ekf&runs=24000"
    with Tab(*pair, path="/monte-carlo", query=query) as tab:
        seen = []
        while tab.ask()["again"]:
            seen += [tab.work["runs"]] if tab.work else []
    assert seen == sorted(seen)
    assert len(set(seen)) > 1
    with Tab(pair[0], path="/monte-carlo", query=query) as steady:
        steady.finish()
    assert tab.work["runs"] == 24000
    assert tab.reply["figure"]["data"] == steady.reply["figure"]["data"]
    assert tab.reply["texts"]["hint"] == steady.reply["texts"]["hint"]


@pytest.mark.skipif(sys.platform == "win32", reason="gunicorn does not run on Windows")
def test_the_gunicorn_command_of_the_manual_serves():
    line = re.search(r"(?m)^gunicorn .*app:server$", (ROOT / "docs/serving.md").read_text("utf-8"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = re.sub(r"--bind \S+", f"--bind fd://{listener.fileno()}", line[0]).split()
        command = [sys.executable, "-m", *words, "--workers", "2"]
        with subprocess.Popen(command, cwd=ROOT, pass_fds=[listener.fileno()]) as process:
            try:
                address = f"http://127.0.0.1:{listener.getsockname()[1]}"
                with Tab(address, address, query="scenario=falling-body") as tab:
                    tab.upload(ball_file())
                    assert tab.finish()["figure"]["data"]
            finally:
                process.terminate()


@pytest.mark.parametrize(
    "path", ["/assets/session.js?m=1", "/_dash-component-suites/dash/dcc/async-graph.js", "/"]
)
def test_files_are_compressed_for_other_machines_only(path):
    client = server.test_client()
    client.get("/")
    with (
        client.get(path, headers=FAR) as far,
        client.get(path, headers=FAR | {"Host": "127.0.0.1:8050"}) as near,
        client.get(path, headers=FAR | {"Accept-Encoding": "identity"}) as plain,
    ):
        assert near.content_encoding is plain.content_encoding is None
        assert far.content_length == len(far.data) < len(near.data) / 2
        assert len(gzip.decompress(far.data)) == len(near.data)
        assert "Accept-Encoding" in far.vary


def test_a_reply_is_compressed():
    reply = server.test_client().post("/_update", json={}, headers=FAR)
    assert b'"figure"' in gzip.decompress(reply.data)


def test_the_browser_may_keep_every_script_and_style_but_not_the_page():
    client = server.test_client()
    page = client.get("/")
    assert page.cache_control.max_age is None
    files = re.findall(r'(?:src|href)="(/[^"]+\.(?:js|css)[^"]*)"', page.text)
    assert any("session.js" in file for file in files)
    for file in files:
        with client.get(file) as response:
            assert response.cache_control.max_age >= 30_000_000, file
    plotly = "/_dash-component-suites/plotly/package_data/plotly.min.js"
    tag = client.get(plotly, headers=FAR).headers["ETag"]
    assert client.get(plotly, headers=FAR | {"If-None-Match": tag}).status_code == 304
