def test_keys_step_through_the_equations_without_typesetting_them_again(dashboard):
    page = dashboard.open("/step?scenario=falling-body&preset=book").page
    page.locator(".working .result mjx-container").first.wait_for()
    assert "99.625" in dashboard.text("step.x")
    page.evaluate("window.set = document.querySelector('.working mjx-container')")
    page.keyboard.press("ArrowRight")
    assert dashboard.settle().text("time") == "predict 2 of 6, t = 2"
    assert page.locator("[data-live='step.x']").is_hidden()
    assert "98.43333" in dashboard.press("Step forward").text("step.x")
    assert "98.43333" not in dashboard.drag("step.shift", 40).text("step.x")
    assert page.evaluate("window.set.isConnected")
    symbol = page.locator(".working .result").first
    modern = symbol.bounding_box()["width"]
    dashboard.choose("step.notation", "Jazwinski")
    page.wait_for_function(
        "width => document.querySelector('.working .result').offsetWidth > width + 40", arg=modern
    )
    assert page.locator("[data-mjx-error]").count() == 0
    dashboard.link("view.step.number=2")


def test_play_runs_to_the_end_and_stops(dashboard):
    page = dashboard.open("/?scenario=falling-body-drag&view.played=1550").page
    axis, play = dashboard.axis_range("yaxis"), page.get_by_role("button", name="Play")
    play.click()
    page.locator("[data-player='play'][aria-pressed='false']").wait_for()
    assert dashboard.settle().text("time") == "t = 16"
    assert dashboard.axis_range("yaxis") == axis
    dashboard.press("Step back")
    assert dashboard.text("time") == "t = 15.99"


def test_the_density_page_scrubs_and_predicts_alone(dashboard):
    dashboard.open("/density?scenario=riccati").drag("time", 2000)
    assert dashboard.text("time") == "t = 2"
    assert float(dashboard.text("density.0.2").replace("−", "-")) < 0.001
    assert dashboard.choose("density.alone", "Prediction alone").curves("Sample paths")
    assert dashboard.text("density.0.2") == "0.1"
