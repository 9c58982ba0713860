"""Slow work: it shows progress, takes turns, stands aside for requests, and stops when left."""

import threading
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest

from app import server
from estimation import create, limits
from estimation.compiler import reporter
from pages import PAGES
from pages.shared import compute, slow
from pages.shared.kept import Kept, Pace
from tests.support.stiff import MODEL, STIFF
from tests.support.visits import ask, finished


@pytest.fixture(autouse=True)
def soon_forgotten(monkeypatch):
    monkeypatch.setattr(slow, "_FORGOTTEN_AFTER", 0.3)


class Endless:
    def __init__(self):
        self.steps, self.ended = 0, threading.Event()

    def __call__(self):
        try:
            while True:
                reporter()(0.5)
                self.steps += 1
                sleep(0.001)
        finally:
            self.ended.set()


def test_work_that_nobody_asks_for_is_dropped():
    kept, work = Kept(1), Endless()
    while not work.steps:
        assert kept.obtain("key", work, patience=0.05)[0] is None
    assert work.ended.wait(30)


def test_every_work_gets_a_turn():
    kept, works = Kept(1), [Endless() for _ in range(5)]

    def insist(i):
        for _ in range(300):
            if all(work.steps > 3 for work in works):
                return True
            kept.obtain(i, works[i], patience=0.1)
        return False

    with ThreadPoolExecutor(5) as pool:
        assert all(pool.map(insist, range(5)))


def test_work_stands_aside_for_a_request_but_for_its_share(monkeypatch):
    kept, work = Kept(1), Endless()
    with slow.answering(), ThreadPoolExecutor(1) as other:
        monkeypatch.setattr(slow, "_BY_RIGHT", -1)
        other.submit(kept.obtain, "key", work, patience=0.15).result()
        assert work.steps == 0
        monkeypatch.setattr(slow, "_BY_RIGHT", 0.02)
        for _ in range(100):
            work.steps or other.submit(kept.obtain, "key", work).result()
        assert work.steps > 0


def test_a_filter_that_was_quick_last_time_does_not_hold_the_request():
    query = f"{MODEL}&model.parameters.k=1&schedule.steps=10000"
    for seed in (1, 2):
        finished("/", f"{query}&seed={seed}")
    stiff = ask("/", f"{query}&seed=2&assumed.parameters.k=300")
    assert stiff["texts"]["waiting.0"].startswith("Running")
    assert not stiff["texts"]["status.0"]  # which is in the colour of a failure
    assert stiff["again"]


def test_a_quick_kind_runs_in_the_request_until_it_proves_slow():
    kept, pace = Kept(1), Pace("kind", longest=0.01, guess=0)
    assert kept.obtain(1, threading.get_ident, pace) == (threading.get_ident(), None)

    def busy():
        while True:
            reporter()(0.5)

    assert kept.obtain(2, busy, pace) == (None, None)


@pytest.mark.parametrize("path", PAGES)
def test_every_page_answers_while_the_truth_is_simulated(path):
    reply = ask(path, STIFF)
    assert reply["values"]["seed"] == "0"
    assert not reply["texts"]["notice"]
    if path in ("/", "/model"):
        assert reply["texts"]["hint"] == "Simulating the truth…"
        assert reply["progress"] < 1


def test_meanwhile_the_panel_works_and_an_edit_of_the_toolbar_waits():
    reply = ask("/", STIFF, {"seed": 3, "sigmas": 2})
    assert reply["query"].endswith("seed=3")
    assert reply["later"] == ["sigmas"]
    assert "holds no measurement" in ask("/", f"{STIFF}&scoring.start=1e9")["texts"]["notice"]


@pytest.mark.parametrize("name", ["results.csv", "script.py"])
def test_a_download_that_takes_too_long_says_so(monkeypatch, name):
    monkeypatch.setattr(limits, "DOWNLOAD_SECONDS", 0.1)
    reply = server.test_client().post(f"/_download/{name}", json={"path": "/step", "query": STIFF})
    assert (reply.status_code, "filterlab run" in reply.text) == (400, True)


def test_a_request_waits_only_once_for_a_truth_that_shows_no_progress(monkeypatch):
    over, asked = threading.Event(), []
    obtain, simulate = compute._samples.obtain, compute.shown_sample
    monkeypatch.setattr(compute, "_TO_COMPILE", 0.1)
    monkeypatch.setattr(compute, "shown_sample", lambda *given: over.wait() and simulate(*given))
    monkeypatch.setattr(compute._samples, "obtain", lambda *a: asked.append(1) or obtain(*a[:2]))
    experiment = create("random-walk", seed=987_654)
    with slow.answering():
        for _ in range(2):
            asked.clear()
            with pytest.raises(slow.UnfinishedError):
                compute.world(experiment)
    over.set()
    assert len(asked) == 1
