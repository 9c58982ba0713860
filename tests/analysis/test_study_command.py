import io
import socket
import sys

import pytest

import estimation
from estimation.__main__ import main
from estimation.analysis import cluster


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(estimation.create("reentry", runs=700, filters=["ekf", "ukf"]).to_toml())
    return str(path)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_progress_bar_shows_only_on_a_terminal(file, capsys, monkeypatch):
    assert main(["run", file]) == 0
    piped = capsys.readouterr()
    assert "/700" not in piped.err
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert main(["run", file]) == 0
    assert "/700" in sys.stderr.getvalue()
    assert capsys.readouterr().out == piped.out


def test_two_dask_workers_give_the_same_bytes(file, tmp_path):
    distributed = pytest.importorskip("distributed")
    here, there = tmp_path / "here.json", tmp_path / "there.json"
    assert main(["run", file, "--json", str(here)]) == 0
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as local,
        distributed.Client(local) as client,
    ):
        arguments = ["--json", str(there), "--scheduler", local.scheduler_address]
        assert main(["run", file, *arguments]) == 0
        done = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert len(done) == 2
    assert min(done) > 0
    assert there.read_bytes() == here.read_bytes()


def test_a_scheduler_that_does_not_answer_gets_a_message(file, capsys, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert main(["run", file, "--scheduler", address]) == 2
    assert f"--scheduler: cannot connect to {address}" in capsys.readouterr().err


def test_without_dask_it_says_what_to_install(file, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["run", file, "--scheduler", "anywhere"]) == 2
    assert "pip install 'dask[distributed]'" in capsys.readouterr().err
