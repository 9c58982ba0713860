import io

import pandas as pd
import pytest

from tests.support.browser import Dashboard, serving
from tests.support.tables import GRAVITY, ball_file


def test_a_new_user_finds_gravity_in_a_tracked_throw(dashboard):
    dashboard.open().follow("Data").upload("Choose a file", "throw.txt", ball_file())
    assert "25 rows of 3 columns" in dashboard.page.locator("#summary").text_content()
    dashboard.follow("Choose a model").choose("template", "Constant acceleration, 2-D")
    dashboard.follow("Tune").press("Fit Q and R").link("fit=shown")
    assert float(dashboard.widget("assumed.R.y_obs").input_value()) == pytest.approx(4e-6, rel=0.7)
    dashboard.follow("Run").press("RTS").link("kf,rts")
    assert {"Measured", "KF", "RTS"} <= {curve["name"] for curve in dashboard.curves()}
    results = pd.read_csv(io.BytesIO(dashboard.download("Results (CSV)")))
    smoothed = results[results["filter"] == "RTS"].groupby("state")["estimate"].mean()
    assert smoothed["a_y"] == pytest.approx(GRAVITY, abs=0.1)
    assert smoothed["v_x"] == pytest.approx(1.7, abs=0.02)


def test_pasted_data_outlast_a_reload_and_a_new_server_and_travel_only_in_a_file(
    dashboard, browser
):
    page = dashboard.open("/data?scenario=falling-body").page
    page.locator("#pasted").fill(
        "t\t<b>height</b>\n" + "".join(f"{k}\t{k / 7}\n" for k in range(300))
    )
    dashboard.press("Use this table")
    link, measured = dashboard.link("data.upload"), dashboard.settle().curves("Measured")
    assert page.locator(".preview th.used").last.text_content() == "<b>height</b>y"

    # Another process answers the download, and it has never seen the file.
    with serving() as other:
        page.route(
            "**/_download/*",
            lambda route: route.continue_(url=route.request.url.replace(dashboard.address, other)),
        )
        with page.expect_response(lambda response: "upload-wanted" in response.headers):
            saved = dashboard.download("Experiment (TOML)")
        page.unroute_all()
    page.reload()
    assert dashboard.settle().curves("Measured") == measured

    with browser.new_context() as context:
        stranger = Dashboard(context.new_page(), dashboard.address).open(link)
        assert "link does not carry" in stranger.text("warning")
        stranger.upload("Open", "homework.toml", saved)
        stranger.page.reload()
        assert stranger.settle().curves("Measured") == measured
        assert stranger.faults == []


def test_an_opened_experiment_asks_for_the_file_that_it_names(dashboard):
    file = b'scenario = "falling-body"\n[data]\nfile = "throw.txt"\ncolumns = { y = "x" }\n'
    dashboard.open("/?scenario=falling-body").upload("Open", "throw.toml", file)
    assert "throw.txt is not here" in dashboard.text("warning")
    dashboard.upload("Choose a file", "throw.txt", ball_file())
    assert dashboard.curves("Measured")[0]["y"][0] == pytest.approx(0.2, abs=0.01)
