"""The Diagnose and Tune pages, through the request cycle."""

import numpy as np
import pytest

import estimation
from estimation.analysis.tuning import tune
from pages.shared.update import opened
from pages.shared.words import short
from pages.tune import fitting
from tests.support.visits import ask, visit

NILE = "scenario=nile&preset=untuned"


@pytest.mark.parametrize("path", ["/diagnose", "/tune"])
@pytest.mark.parametrize(
    "query",
    [
        NILE,
        "scenario=nile&filters=",
        "scenario=nile&filters=kalman-bucy",
        "scenario=nile&assumed.P0=[0]&assumed.Q=[0]&assumed.R=[0]&view.tune.fit=shown",
        "scenario=falling-body&view.tune.score=rmse&view.tune.up.setting=",
        "scenario=falling-body&view.tune.score=nees&view.tune.across.setting=true.R",
        "scenario=falling-body&view.tune.across.setting=gone&view.tune.up.low=1e9",
        "scenario=ill-conditioned&view.tuning=2",
    ],
)
def test_the_pages_draw_or_say_why_not(path, query):
    reply = visit(path, query)
    assert reply["texts"]["hint"].endswith(".")


def test_a_verdict_for_each_filter():
    texts = visit("/diagnose", "scenario=falling-body-drag")["texts"]
    assert texts["verdict.0"].startswith("Diverges from t = ")
    assert texts["variance.failed.0"] and texts["variance.1"] and not texts["variance.0"]
    assert texts["hint"].endswith("wrong with LKF.")


def test_the_fit_moves_the_sliders_and_the_map_stays():
    before, after = visit("/tune", NILE), visit("/tune", NILE, {"fit": None})
    if "running" in after["query"]:  # a busy machine
        after = visit("/tune", after["query"], {"fit": None})
    assert float(after["values"]["assumed.Q.level"]) == pytest.approx(1469, rel=1e-3)
    assert float(after["values"]["assumed.R.flow"]) == pytest.approx(15099, rel=1e-3)
    assert "determine every variance" in after["texts"]["fit"]
    assert after["figure"]["data"][0] == before["figure"]["data"][0]


def test_a_slow_fit_can_be_cancelled_or_ends_by_pressing_the_button_again(monkeypatch):
    waits, obtain = iter([0]), fitting._fits.obtain  # the press itself does not wait
    monkeypatch.setattr(fitting._fits, "obtain", lambda *a: obtain(*a, patience=next(waits, 0.25)))
    ended = visit("/tune", "scenario=nile&filters=rts&assumed.R=[77]", {"fit": None})
    assert "view.tune.fit=running" in ended["query"]
    assert "data-press" in repr(ended["regions"]["aside"]["children"])
    assert opened(visit("/tune", ended["query"], {"cancel-fit": None})["query"]).common.R == [77]
    moved = opened(visit("/tune", ended["query"], {"fit": None})["query"])
    assert pytest.approx([15099], rel=1e-3) == moved.common.R


def test_a_click_puts_the_sliders_at_that_point_of_the_map():
    query = "scenario=tracking&filters=kf&assumed.Q=[0,3,0,1]"
    first = visit("/tune", query)
    grid = first["figure"]["data"][0]
    clicked = visit("/tune", query, {"click": {"x": grid["x"][20], "y": grid["y"][11]}})
    shown = [float(clicked["values"][f"assumed.{key}"]) for key in "QR"]
    assert shown == pytest.approx([grid["x"][20], grid["y"][11]], rel=1e-3)
    (outcome,) = estimation.run(opened(clicked["query"])).outcomes
    assert outcome.log_likelihood == pytest.approx(grid["customdata"][11][20], rel=1e-4)
    np.testing.assert_allclose(clicked["figure"]["data"][0]["z"], grid["z"], atol=1e-5)


def test_a_click_reaches_a_filter_that_has_its_own_R():
    query = "scenario=random-walk&filters=kf,kf&filters.1.R=[9]"
    first, second = opened(
        visit("/tune", query, {"click": {"x": 2, "y": 5}})["query"]
    ).resolved_filters
    assert (first.spec.Q, first.spec.R, second.spec.Q, second.spec.R) == ([2], [5], [2], [4])


def test_the_fit_is_of_the_run_that_the_map_is_of():
    query = "scenario=random-walk&seed=11&view.tune.fit=shown&shown_run=7"
    peak = tune(estimation.create("random-walk", seed=11)).log_likelihood
    reply = visit("/tune", query)
    assert short(peak, 6) in reply["texts"]["fit"]
    assert 0 <= peak - np.max(reply["figure"]["data"][0]["customdata"]) < 1
    assert "in run 1" in repr(reply["regions"]["aside"]["children"])


def test_a_fit_is_not_shown_for_other_correlations():
    query = "scenario=tracking&filters=kf&schedule.steps=30&view.tune.fit=shown&assumed.R="
    fits = [visit("/tune", f"{query}[[9,{c}],[{c},9]]")["texts"]["fit"] for c in (0, 8)]
    assert "peaks at" in fits[0] != fits[1]


def test_a_click_on_a_true_parameter_does_not_tell_the_filters():
    axes = "view.tune.score=rmse&view.tune.across.setting=true.parameters.k&view.tune.up.setting="
    query = f"scenario=falling-body-drag&assumed.parameters.g=30&{axes}&view.tune.runs=1"
    moved = opened(ask("/tune", query, {"click": {"x": 20_000}})["query"])
    assert moved.model.parameters["k"] == 20_000
    assert (moved.common.parameters["k"], moved.common.parameters["g"]) == (22_000, 30)


def test_a_best_point_on_the_edge_is_called_that_and_the_map_keeps_its_colours():
    assert "edge" not in visit("/tune", NILE)["texts"]["hint"]
    reply = visit("/tune", "scenario=falling-body-drag")
    assert "on the edge of the range" in reply["texts"]["hint"]
    colours = reply["figure"]["data"][0]
    assert np.mean(np.array(colours["z"]) < colours["zmax"]) >= 0.5


@pytest.mark.parametrize(("path", "view"), [("/diagnose", ""), ("/", "&view.plot=innovations")])
def test_the_legend_says_whose_innovations_are_hidden(path, view):
    query = f"scenario=random-walk&filters=kf,rts,ekf&filters.3.R=[99]{view}"
    legend = [t["name"] for t in visit(path, query)["figure"]["data"] if t["showlegend"]]
    assert legend == ["KF", "RTS (coincides with KF)", "EKF"]
