"""A busy port, and Ctrl-C. Each piece of work here would take hours if it were not stopped."""

import signal
import socket
import subprocess
import sys
from functools import partial
from time import sleep

import psutil
import pytest

import app
import estimation
from estimation import link
from tests.support.browser import ROOT, started
from tests.support.stiff import STIFF
from tests.support.tab import Tab

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
# A shell starts a background job with Ctrl-C ignored, and its children inherit that.
AT_A_TERMINAL = {
    "preexec_fn": partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    "stderr": subprocess.PIPE,
}


def test_with_no_port_given_a_busy_one_is_passed_over(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(app, "_PORTS", [busy := taken.getsockname()[1], 0])
        with app._listen("127.0.0.1", None) as listener:
            assert listener.getsockname()[1] != busy


@posix
def test_ctrl_c_ends_the_server_during_a_study():
    with started(**AT_A_TERMINAL) as (address, process):
        with Tab(address, path="/monte-carlo", query="scenario=reentry&runs=10000000") as tab:
            while not tab.ask()["work"]:
                pass
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
        assert process.stderr.read() == ""


@posix
@pytest.mark.parametrize(
    "query",
    [STIFF, "scenario=reentry&runs=10000000"],
    ids=["in one call of compiled code", "in a study"],
)
def test_ctrl_c_ends_a_run_from_the_command_line(query, tmp_path):
    file, out = tmp_path / "long.toml", tmp_path / "out.csv"
    file.write_text(estimation.create(**link.decode(query)).to_toml())
    command = [sys.executable, "-m", "estimation", "run", file, "--csv", out]
    with subprocess.Popen(command, cwd=ROOT, **AT_A_TERMINAL) as process:
        try:
            while process.poll() is None and psutil.Process(process.pid).cpu_times().user < 3:
                sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert process.stderr.read() == b""
        finally:
            process.kill()
    assert not out.exists()
