"""The Monte Carlo page through the request cycle, without a browser."""

import orjson
import pytest

import estimation
from estimation import link
from pages.shared import slow, studies
from pages.shared.cache import Cache
from tests.support.visits import ask, finished, visit

PAGE = "/monte-carlo"
PLOTS = ["rms", "bias", "percentiles", "consistency", "ranking"]


def forget(monkeypatch):
    """As if the next request reached another process."""
    monkeypatch.setattr(studies, "_stages", Cache(128))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("scenario=reentry", "IFS is best in altitude"),
        ("scenario=reentry&model.true_x0=draw&filters=ekf", "The truth blew up in"),
        ("scenario=falling-body&filters=kf,ekf", "the same to round-off"),
        ("scenario=falling-body&filters=rts", "Draw the start to decide"),
        ("scenario=falling-body&filters=kf&assumed.P0=[0,0]", "Overconfident: NEES ∞"),
        ("scenario=falling-body&filters=kf&model.R=[0]", "a measurement has no noise"),
        ("scenario=falling-body&filters=kf,pf&runs=6", "Over 6 runs"),
        ("scenario=ill-conditioned&runs=4", "It completed no run"),
        ("scenario=falling-body&assumed.x0=[1e200,0]", "All start ∞σ"),
        ("scenario=falling-body&filters=robust", "does not apply"),
        ("scenario=falling-body&filters=", "Tick a filter"),
        ("scenario=falling-body&data.values.t=[1]&data.values.y=[99]", "given measurements"),
        ("scenario=tracking&preset=bias&runs=16", "Over 16 runs"),
    ],
)
def test_every_view_draws_or_says_why_not(query, words):
    replies = [visit(PAGE, f"{query}&view.study.plot={plot}") for plot in PLOTS]
    assert words in " ".join(replies[0]["texts"].values())


def test_two_filters_that_differ_only_by_luck_are_not_told_apart():
    twins = "scenario=falling-body&filters=kf,kf&filters.1.R=[0.99]&filters.2.R=[1.01]"
    texts = [
        finished(PAGE, f"{twins}&model.true_x0=draw&seed={seed}")["texts"] for seed in range(20)
    ]
    tied = [t for t in texts if "cannot be told apart" in t["hint"]]
    assert len(tied) >= 16
    assert all(t["cell.0.0"] == t["cell.1.0"] == "=1" for t in tied)


def test_a_study_goes_on_in_another_process_from_the_sums_that_the_browser_holds(monkeypatch):
    query = "scenario=falling-body&filters=kf&runs=3000"
    whole = finished(PAGE, query)
    # One block for each request, however slow or busy the machine is.
    monkeypatch.setattr(studies, "_WORKING", 0)
    monkeypatch.setattr(studies, "_PATIENCE", 60)
    monkeypatch.setattr(slow, "crowded", lambda: True)
    work, seen = None, []
    while not seen or seen[-1] < 3000:
        forget(monkeypatch)
        reply = ask(PAGE, query, work=work)
        work = orjson.loads(orjson.dumps(reply["work"]))
        seen.append(work["runs"])
    assert len(seen) > 2
    assert seen == sorted(set(seen))
    assert reply["figure"]["layout"]["meta"] == whole["figure"]["layout"]["meta"]
    assert reply["texts"]["verdict.0"] == whole["texts"]["verdict.0"]
    # Nobody else is given what this browser sent.
    assert ask(PAGE, query)["work"]["runs"] == seen[0]


@pytest.mark.parametrize(
    "damage", [{"sums": "AAAA"}, {"sums": 3}, {"runs": [1]}, {"runs": 104}, {"key": "other"}]
)
def test_damaged_sums_are_ignored(damage, monkeypatch):
    query = "scenario=falling-body&filters=kf"
    whole = finished(PAGE, query)
    forget(monkeypatch)
    again = finished(PAGE, query, work=whole["work"] | damage)
    assert again["texts"]["hint"] == whole["texts"]["hint"]


def test_the_workbench_shows_the_run_that_the_link_names():
    for run in (1, 7):
        query = f"scenario=falling-body&filters=kf&shown_run={run}"
        experiment = estimation.Experiment.resolve(link.decode(query))
        rmse = estimation.run(experiment)["KF"].scores.rmse["z"]
        reply = visit("/", query)
        assert float(reply["texts"]["score.0.0"]) == pytest.approx(rmse, rel=0.01)
