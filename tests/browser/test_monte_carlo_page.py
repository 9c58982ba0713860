import estimation


def test_it_follows_a_drag_and_opens_the_worst_run(dashboard):
    page = dashboard.open("/monte-carlo?scenario=reentry").page
    assert "IFS is best" in dashboard.text("hint")
    table = page.locator(".scores").bounding_box()
    assert table["y"] + table["height"] <= 768
    before = dashboard.curves("EKF")
    x, y = dashboard.grab("assumed.R.y")
    page.mouse.move(x + 20, y)
    assert dashboard.settle().curves("EKF") != before
    page.mouse.up()
    dashboard.settle().press("Reset")

    worst = estimation.study(estimation.create("reentry", runs=200))["EKF"].worst_run("x1")
    page.get_by_role("link", name="worst").first.click()
    assert "/?" in dashboard.settle().link(f"shown_run={worst}&")
    assert dashboard.widget("shown_run").input_value() == str(worst)
    assert float(dashboard.text("score.0.0").replace(",", "")) > 600


def test_a_large_study_fills_in_stops_and_goes_on(dashboard):
    page = dashboard.open("/monte-carlo?scenario=falling-body").page
    dashboard.choose("study.start", "Drawn")
    assert "draws its true start" in dashboard.text("study")

    def done():
        return int(dashboard.text("study").split()[0].replace(",", ""))

    dashboard.widget("runs").fill("5000000")
    dashboard.widget("runs").press("Enter")
    page.get_by_role("button", name="Stop").wait_for()
    assert page.locator("#progress").is_visible()
    dashboard.press("Stop")
    stopped = done()
    assert 0 < stopped < 5_000_000
    assert f"Over {stopped:,} runs" in dashboard.text("hint")
    assert dashboard.choose("study.plot", "Bias") and done() == stopped
    page.get_by_role("button", name="Go on").click()
    dashboard.press("Stop")
    assert done() > stopped
