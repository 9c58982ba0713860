"""The Run page through the request cycle, without a browser."""

import numpy as np
import pytest

from estimation import Experiment, link
from estimation.scenarios import scenarios
from pages.figures.thinning import bends, extremes
from pages.shared.styles import styles
from pages.shared.words import boxed
from tests.support.visits import ask, finished, unpacked, visit

PLOTS = [
    "error",
    "states",
    "normalised",
    "innovations",
    "gain",
    "ratio",
    "plane",
    "covariance",
    "method",
]


@pytest.mark.parametrize("scenario", scenarios())
def test_every_view_and_fold_of_every_scenario(scenario):
    folds = ["Filter options", "Prior mean and parameters", "Full matrices", "The true world"]
    reply = finished("/", f"scenario={scenario}", opened=[*folds, "Step, length and scoring"])
    assert reply["texts"]["notice"] == ""
    for plot in PLOTS:
        assert finished("/", f"scenario={scenario}&view.plot={plot}")["figure"]["data"]


@pytest.mark.parametrize("plot", PLOTS)
def test_figures_are_valid_plotly(plot):
    for extent in ("converged", "symlog"):
        assert visit("/", f"scenario=reentry&view.plot={plot}&view.range={extent}")["figure"][
            "data"
        ]


@pytest.mark.parametrize(
    "query",
    [
        "filters=",
        "assumed.P0=[0,0]&assumed.R=[0]",
        "schedule.steps=1",
        "assumed.x0=[1e308,1e308]",
        "model.true_x0=[1e308,1e308]",
    ],
)
def test_degenerate_experiments_still_draw(query):
    for plot in PLOTS:
        for extent in ("converged", "all", "symlog"):
            reply = finished(
                "/", f"scenario=falling-body&{query}&view.plot={plot}&view.range={extent}"
            )
            assert reply["texts"]["notice"] == ""
            assert np.isfinite(list(reply["figure"]["layout"]["meta"]["ranges"].values())).all()


def test_a_diverged_filter_gets_an_arrow_and_does_not_flatten_the_other():
    figure = finished("/", "scenario=falling-body-drag")["figure"]
    assert figure["layout"]["yaxis"]["range"][1] < 10
    signs = [
        text for trace in figure["data"] if trace["yaxis"] == "y" for text in trace.get("text", ())
    ]
    assert any(text.startswith("LKF to 3") for text in signs)
    whole = finished("/", "scenario=falling-body-drag&view.range=all")["figure"]
    assert whole["layout"]["yaxis"]["range"][1] > 300


def test_the_band_grows_between_sparse_measurements_and_drops_at_each():
    band = finished("/", "scenario=falling-body&filters=kf&view.sigmas=2")["figure"]["data"][0]
    t, edge = (unpacked(band[axis])[:8] for axis in "xy")
    np.testing.assert_allclose(edge[:7], -2 * np.sqrt(10 + t[:7] ** 2), rtol=1e-6)
    assert (t[7], edge[7]) == pytest.approx((1, -2 * np.sqrt(11 / 12)))


def test_sliders_keep_correlations():
    start = "scenario=falling-body&assumed.P0=[[4,1],[1,1]]"
    assert link.decode(ask("/", start, {"assumed.P0.z": "16"})["query"])["assumed"]["P0"] == [
        [16, 2],
        [2, 1],
    ]
    scale = float(ask("/", start)["values"]["assumed.P0"])
    doubled = link.decode(ask("/", start, {"assumed.P0": 2 * scale})["query"])["assumed"]["P0"]
    np.testing.assert_allclose(doubled, [[8, 2], [2, 2]], rtol=1e-5)


def test_a_slow_filter_waits_for_the_release_and_does_not_hold_up_a_quick_one():
    query = "scenario=growth-model&filters=ekf,pf&filters.2.options.particles=200000"
    finished("/", "scenario=growth-model&filters=ekf")
    dragged = finished("/", query + "&seed=4", dragging=True)
    assert dragged["texts"]["waiting.1"] == "Runs when you let go."
    assert "EKF" in {trace.get("name") for trace in dragged["figure"]["data"]}
    assert "PF" in {
        trace.get("name") for trace in finished("/", query + "&seed=4")["figure"]["data"]
    }


def test_a_method_that_does_not_apply_says_why():
    reply = finished("/", "scenario=reentry&filters=ekf,exact", opened=["picker"])
    assert reply["texts"]["status.1"].startswith("Does not apply: ")
    assert "Does not apply" in str(reply["regions"]["dialog"]["children"])


def test_thinning_keeps_every_peak():
    y = np.random.default_rng(0).normal(size=100_003)
    y[[777, 50_001]] = 50, -60
    kept = extremes(y, 200)
    assert len(kept) <= 402
    assert {0, 777, 50_001, 100_002} <= set(kept)


def test_a_band_drops_only_points_that_a_straight_line_passes_close_to():
    x = np.sort(np.random.default_rng(0).uniform(0, 10, 400))
    y = np.exp(-x) + (x > 5) + 0.01 * (np.arange(400) == 333)
    kept = bends(x, y, 1e-3)
    assert kept.sum() < 130
    assert abs(np.interp(x, x[kept], y[kept]) - y).max() <= 1e-3
    assert [bends(x[:n], y[:n], 1.0).sum() for n in range(4)] == [0, 1, 2, 2]


def test_residuals_of_late_measurements_stand_where_they_were_used():
    query = "scenario=falling-body&filters=kf&view.plot=innovations"
    figure = finished("/", f"{query}&model.sensors.y.every=2&model.sensors.y.delay=1")["figure"]
    (dots,) = (trace for trace in figure["data"] if trace["name"] == "KF")
    assert unpacked(dots["x"]).tolist() == [3, 5]


@pytest.mark.parametrize("scenario", ["riccati", "reentry", "reentry-3d", "van-der-pol"])
def test_the_filter_that_the_hint_blames_is_in_view_when_the_scenario_opens(scenario):
    for panel in finished("/", f"scenario={scenario}")["figure"].sheet.panels:
        low, high = panel.natural_y_range()
        for curve in (curve for curve in panel.curves if curve.name):
            y = panel.mapped(curve.ys[0])
            assert np.mean((low <= y) & (y <= high)) > 0.4, (panel.y_title, curve.name)


def test_every_panel_keeps_its_axes_when_no_filter_is_ticked():
    figure = finished("/", "scenario=falling-body&filters=")["figure"]
    assert {trace["yaxis"] for trace in figure["data"]} == {"y", "y2"}


@pytest.mark.parametrize("path", ["/", "/monte-carlo", "/covariance"])
def test_too_many_states_are_refused_in_plain_words(path):
    names = list(Experiment.resolve(link.decode("scenario=zonal-waves")).model.states)
    reply = ask(path, "scenario=zonal-waves&runs=2", {"states": names})
    assert reply["problems"]["states"] == "At most 12 can be plotted at once."


def test_a_box_rounds_only_where_it_would_hide_the_exponent():
    assert boxed(4.62712345e-6) == "4.6271e-6"
    assert boxed(-1.23456789e-12) == "-1.23e-12"
    assert boxed(131.327886484) == "131.327886484"


@pytest.mark.parametrize("filters", ["ekf,rts", "rts,ekf", "kf,second-order"])
def test_two_shades_of_one_hue_are_not_used_together(filters):
    experiment = Experiment.resolve(link.decode(f"scenario=falling-body&filters={filters}"))
    colours = {style.colour for style in styles(experiment.resolved_filters)}
    assert len(colours) == 2
    assert not colours & {"#279bd0", "#cc79a7"}


def test_a_log_range_of_less_than_a_decade_still_has_ticks():
    figure = finished("/", "scenario=riccati&view.plot=states&view.range=symlog")["figure"]
    axis = figure["layout"]["yaxis"]
    low, high = axis["range"]
    assert sum(low < tick < high for tick in axis["tickvals"]) >= 2


@pytest.mark.parametrize("bounds", [[-0.2, 0.7], [0.5, 2.4], [-3.1, 2.9]])
def test_the_ticks_of_a_logarithmic_axis_follow_a_zoom(bounds):
    query = "scenario=falling-body&view.plot=gain"
    axes = {"frame": finished("/", query)["figure"]["layout"]["meta"]["frame"]}
    figure = finished("/", query, axes=axes | {"zoomed": {"yaxis": bounds}})["figure"]
    ticks = np.log10(figure["layout"]["yaxis"]["tickvals"])
    assert 3 <= np.sum((bounds[0] <= ticks) & (ticks <= bounds[1])) <= 7


@pytest.mark.parametrize(
    ("preset", "ignored"),
    [("coloured", "white noise"), ("correlated", "independent noises"), ("late", "no delay")],
)
def test_the_scoreboard_says_what_a_plain_filter_ignores(preset, ignored):
    method = {"late": "delayed"}.get(preset, preset)
    texts = finished("/", f"scenario=tracking&preset={preset}&filters=kf,{method}")["texts"]
    assert (texts["belief.0"], texts["belief.1"]) == (ignored, "the world as it is")


def test_a_predicted_measurement_is_joined_across_a_slow_sensor_and_broken_at_an_outage():
    sensor = "model.sensors.y.every=2&model.sensors.y.outages=[[0.205,0.405]]"
    query = f"scenario=falling-body-drag&filters=ekf&schedule.steps=60&view.plot=states&{sensor}"
    trace = [one for one in finished("/", query)["figure"]["data"] if one.get("name") == "EKF"][-1]
    t, y = unpacked(trace["x"]), unpacked(trace["y"])
    there = ~np.isnan(y)
    assert there.sum() == 20 and not there[(t > 0.205) & (t < 0.405)].any()
    assert np.count_nonzero(there[:-1] & ~there[1:]) == 1


def test_a_measurement_that_is_never_taken_has_no_panel():
    assert "yaxis2" not in finished("/", "scenario=riccati&preset=fig-9-6")["figure"]["layout"]
