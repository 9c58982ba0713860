import pytest


def test_the_verdict_follows_the_sliders(dashboard):
    page = dashboard.open("/diagnose?scenario=nile").page
    assert dashboard.text("verdict.0").startswith("Consistent")
    dashboard.type("assumed.R.flow", "100000")
    assert "R is too large" in dashboard.text("verdict.0")
    table = page.locator(".verdicts").bounding_box()
    assert table["y"] + table["height"] <= 768


def test_a_click_on_the_map_and_the_fit_both_move_the_sliders(dashboard):
    page = dashboard.open("/tune?scenario=nile&preset=untuned").page

    def sliders():
        return [
            float(dashboard.widget(f"assumed.{k}").input_value()) for k in ("Q.level", "R.flow")
        ]

    box = page.locator("#figure .nsewdrag").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 6, box["y"] + box["height"] / 5, delay=50)
    dashboard.link("assumed.Q")
    assert sliders() == pytest.approx([14.7, 151_000], rel=0.01)
    dashboard.press("Fit Q and R").link("fit=shown")
    assert sliders() == pytest.approx([1469, 15099], rel=1e-3)
    assert "9,620 to 22,100" in page.locator(".fit table").text_content()


def test_a_click_beside_the_curve_moves_the_slider_too(dashboard):
    page = dashboard.open("/tune?scenario=nile").choose("up", "Nothing").page
    assert not page.locator(".heatmaplayer image, .contourlayer path").count()
    low, high = dashboard.axis_range("xaxis")
    box = page.locator("#figure .nsewdrag").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 0.9 * box["height"], delay=50)
    dashboard.link("assumed.Q")
    Q = float(dashboard.widget("assumed.Q.level").input_value())
    assert pytest.approx(10 ** ((low + high) / 2), rel=0.1) == Q


def test_a_fit_that_outlasts_a_request_moves_the_sliders_when_it_ends(dashboard):
    dashboard.open("/tune?scenario=nile&assumed.R=[5]&view.tune.fit=running").link("fit=shown")
    assert float(dashboard.widget("assumed.R.flow").input_value()) == pytest.approx(15099, rel=1e-3)
