import io
import tomllib

import numpy as np
import pandas as pd

import estimation

SMALL = "/?scenario=falling-body"


def test_opens_on_a_running_experiment_that_fits_the_screen(dashboard):
    page = dashboard.open().page
    assert {"LKF", "EKF"} <= {curve["name"] for curve in dashboard.curves()}
    assert "LKF" in dashboard.text("hint")
    table = page.locator(".scores").bounding_box()
    assert table["y"] + table["height"] <= 768
    assert page.locator("#figure").bounding_box()["height"] > 768 * 0.6
    page.locator("#notes mjx-container").first.wait_for()
    assert page.locator("[data-mjx-error]").count() == 0


def test_a_drag_moves_the_plot_as_it_goes_and_leaves_the_world_and_the_axes_alone(dashboard):
    dashboard.open("/?scenario=falling-body-drag&view.plot=states")
    world = dashboard.curves("Measured"), dashboard.curves("Truth")
    axis, seen = dashboard.axis_range("yaxis3"), [dashboard.curves("EKF")]
    x, y = dashboard.grab("assumed.R.y")
    for pixels in (10, 20, 30):
        dashboard.page.mouse.move(x + pixels, y)
        assert dashboard.settle().curves("EKF") not in seen
        seen.append(dashboard.curves("EKF"))
        assert dashboard.axis_range("yaxis3") == axis
        assert (dashboard.curves("Measured"), dashboard.curves("Truth")) == world
    dashboard.page.mouse.up()
    R = float(dashboard.settle().widget("assumed.R.y").input_value())
    assert R > 100
    assert f"assumed.R=[{R:g}]" in dashboard.link("assumed.R")
    assert dashboard.text("belief.1").startswith("R × ")
    assert "R × " in dashboard.text("changes")


def test_a_slider_that_compiles_waits_for_the_release(dashboard):
    page = dashboard.open("/?scenario=pendulum&filters=ghkf").page
    page.get_by_text("Filter options").click()
    order, before = dashboard.settle().widget("filters.0.options.order"), dashboard.curves()
    x, y = dashboard.grab("filters.0.options.order")
    page.mouse.move(x + 12, y)
    assert dashboard.settle().curves() == before and order.input_value() == "3"
    page.mouse.up()
    assert int(dashboard.settle().widget("filters.0.options.order").input_value()) > 3


def test_a_slider_follows_keys_and_its_track_and_keeps_a_drag_that_is_cut_short(dashboard):
    page, box = dashboard.open(SMALL).page, dashboard.widget("assumed.R.y")
    seen = [float(box.input_value())]
    x, y = dashboard.grab("assumed.R.y")
    page.mouse.move(x + 10, y)
    page.evaluate("dispatchEvent(new Event('pointercancel'))")
    dashboard.settle().type("seed", "5")  # Dash then reports every widget's value again
    page.mouse.up()
    seen.append(float(dashboard.settle().widget("assumed.R.y").input_value()))
    page.mouse.click(x + 40, y)
    seen.append(float(dashboard.settle().widget("assumed.R.y").input_value()))
    dashboard.widget("assumed.R.y~").get_by_role("slider").press("ArrowRight")
    seen.append(float(dashboard.settle().widget("assumed.R.y").input_value()))
    assert seen == sorted(set(seen))


def test_link_reload_back_and_forward_give_the_same_picture(dashboard):
    first = dashboard.open(SMALL).curves()
    dashboard.drag("assumed.P0", -25)
    dashboard.link("assumed.P0")
    second = dashboard.curves()
    dashboard.press("New noise").press("RTS")
    link, third = dashboard.link("filters=kf&"), dashboard.curves()
    assert first != second != third

    dashboard.page.reload()
    assert dashboard.settle().curves() == third
    while "seed=2" in dashboard.page.url:
        dashboard.page.go_back()
    assert dashboard.settle().curves() == second
    dashboard.page.go_back()
    assert dashboard.settle().curves() == first
    assert dashboard.widget("assumed.P0.z").input_value() == "10"
    dashboard.page.go_forward()
    assert dashboard.settle().curves() == second
    assert dashboard.open(link).curves() == third


def test_q_rises_from_zero_and_goes_back_to_it(dashboard):
    before = dashboard.open(SMALL).curves()
    dashboard.drag("assumed.Q", 120)
    assert float(dashboard.widget("assumed.Q.v").input_value()) > 0
    assert dashboard.curves() != before
    dashboard.drag("assumed.Q", -150)
    assert dashboard.widget("assumed.Q.v").input_value() == "0"
    assert dashboard.curves() == before


def test_a_duplicate_is_tuned_alone(dashboard):
    original = dashboard.open(SMALL + "&filters=kf").curves("KF")
    dashboard.page.get_by_role("button", name="Duplicate KF").click()
    assert dashboard.settle().curves("KF 2 (coincides with KF)")
    dashboard.type("filters.1.R.y", "9")
    assert dashboard.curves("KF") == original
    assert dashboard.curves("KF 2")[0]["y"] != original[0]["y"]
    dashboard.choose("target", "All filters")
    assert dashboard.text("own") == "KF 2 keeps its own R."


def test_bad_values_get_a_message_and_keep_the_text_and_the_plot(dashboard):
    good = dashboard.open(SMALL).press("Full matrices").press("Step, length and scoring").curves()
    for name, text, message in [
        ("assumed.R.y", "-1", "cannot be negative"),
        ("assumed.P0.z", "ten", "not a number"),
        ("assumed.P0.matrix", "1 0.5; 0 1", "not symmetric"),
        ("assumed.Q.matrix", "1 2; 2 1", "not positive semi-definite"),
        ("schedule.steps", "1000000", "too many"),
    ]:
        assert message in dashboard.type(name, text).problem(name)
        assert dashboard.widget(name).input_value() == text
        assert dashboard.curves() == good
    assert dashboard.type("assumed.R.y", "2").problem("assumed.R.y") == ""
    assert dashboard.curves() != good
    assert dashboard.widget("assumed.P0.z").input_value() == "ten"
    dashboard.press("Reset")
    assert dashboard.widget("assumed.P0.z").input_value() == "10"
    assert dashboard.curves() == good


def test_a_mangled_link_says_what_is_wrong_and_stays_in_the_address(dashboard):
    dashboard.open("/?scenario=reentry&assumed.P0=[1e6,4e")
    assert "assumed.P0" in dashboard.text("notice")
    assert dashboard.curves("EKF")
    assert dashboard.page.url.endswith("4e")


def test_a_failed_filter_is_marked_and_the_others_draw(dashboard):
    dashboard.open("/?scenario=reentry&filters=ekf,ukf&filters.2.P0=[1e6,4e6,100]")
    assert dashboard.text("status.1").startswith("Failed at t = ")
    assert None not in dashboard.curves("EKF")[0]["y"][1:]
    assert dashboard.page.locator("#figure").get_by_text("UKF failed").count() == 1


def test_zoom_survives_a_redraw(dashboard):
    mouse, whole = dashboard.open().page.mouse, dashboard.axis_range("xaxis")
    mouse.move(700, 170)
    mouse.down()
    mouse.move(900, 240, steps=4)
    mouse.up()
    zoomed = dashboard.settle().axis_range("xaxis"), dashboard.axis_range("yaxis")
    assert zoomed[0][1] - zoomed[0][0] < 5
    dashboard.type("assumed.R.y", "400")
    assert (dashboard.axis_range("xaxis"), dashboard.axis_range("yaxis")) == zoomed
    assert dashboard.press("Reset zoom").axis_range("xaxis") == whole


def test_gallery_preset_and_picker(dashboard):
    page = dashboard.open().page
    page.locator("button.scenario").click()
    page.locator("[data-search='falling-body']").click()
    dashboard.settle().choose("preset", "The book's measurements (Table 8.2)")
    dashboard.link("scenario=falling-body&preset=book")
    dashboard.press("More…")
    page.locator("#search").fill("unscented kalman")
    page.locator(".picker .card:visible").first.click()
    dashboard.settle().page.keyboard.press("Escape")
    assert dashboard.settle().curves("UKF (coincides with KF)")
    assert not page.locator("dialog").is_visible()


def test_downloads(dashboard):
    dashboard.open(SMALL + "&preset=book&assumed.R=[4]")
    saved = estimation.Experiment.resolve(
        tomllib.loads(dashboard.download("Experiment (TOML)").decode())
    )
    results = pd.read_csv(io.BytesIO(dashboard.download("Results (CSV)")))
    np.testing.assert_array_equal(results.estimate, estimation.run(saved).frame().estimate)
    full = pd.read_csv(io.BytesIO(dashboard.download("Results in full (CSV)")))
    assert full["S[y:y]"][0] == 10 + 1 + 4
    assert dashboard.download("Plot (PNG)").startswith(b"\x89PNG")
    assert b"<svg" in dashboard.download("Plot (SVG)")


def test_a_label_stays_text(dashboard):
    label = "<a href='x'>$b$</a>"
    dashboard.open(f"{SMALL}&filters.1.label={label}")
    assert dashboard.page.locator(".legendtext").first.text_content() == label
    assert dashboard.page.locator(".scores tbody th").first.text_content() == label


def test_reset_and_another_preset_undo_what_was_typed(dashboard):
    box = dashboard.open("/?scenario=random-walk").widget("assumed.R.y")
    box.fill("25")
    dashboard.press("Reset")
    assert box.input_value() == "4"
    dashboard.type("assumed.R.y", "abc").widget("preset").click()
    dashboard.page.get_by_role("option").last.click()
    assert dashboard.settle().problem("assumed.R.y") == ""
    assert box.input_value() != "abc"


def test_exponents_and_the_scoreboard_are_not_clipped(dashboard):
    page = dashboard.open("/?scenario=turning-target").type("assumed.Q.vx", "4.62712e-16").page
    for element in (dashboard.widget("assumed.Q.vx"), page.locator("#summary")):
        assert element.evaluate("e => e.scrollWidth <= e.clientWidth")


def test_the_gallery_is_searched_by_typing_at_once(dashboard):
    page = dashboard.open(SMALL).page
    page.locator("button.scenario").click()
    page.locator("#search:focus").wait_for()
    page.keyboard.type("zzz")
    page.get_by_text("Nothing matches").wait_for()
