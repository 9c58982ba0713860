"""The model editor in Chromium."""

import sys

from playwright.sync_api import expect

from tests.support.browser import serving


def field(dashboard, name):
    return dashboard.page.locator(f"[data-field='{name}']")


def test_a_draft_with_a_mistake_survives_a_reload_and_is_then_mended(dashboard):
    page = dashboard.open("/model?scenario=falling-body").page
    dashboard.choose("template", "Constant velocity, 1-D").link("x_obs")
    dynamics, mistake = field(dashboard, "dynamics"), page.locator("#mistake-dynamics")
    dynamics.fill("x' = v  # a spring\nv' = -kx")
    field(dashboard, "parameters").fill("k = 4")
    expect(mistake).to_contain_text("Line 2: cannot read '-kx'")
    page.reload()
    expect(mistake).to_contain_text("Line 2: cannot read '-kx'", timeout=15_000)
    expect(field(dashboard, "parameters")).to_have_value("k = 4")

    dynamics.press("Control+End")
    dynamics.press("Backspace")
    dynamics.press_sequentially("*x - v/7", delay=150)
    link = dashboard.link("v/7")
    expect(dynamics).to_have_value("x' = v  # a spring\nv' = -k*x - v/7")
    expect(mistake).to_be_hidden()
    # The digit 7, in the equation and in F.
    expect(page.locator(".typeset [data-c='37']")).to_have_count(2)

    field(dashboard, "R").fill("1 2")
    page.get_by_role("button", name="Discard the draft").click()
    expect(field(dashboard, "R")).to_have_value("1")
    dashboard.open(link.replace("/model?", "/?")).press("The true world")
    expect(dashboard.widget("model.parameters.k")).to_have_value("4")


def test_the_editors_and_the_sliders_show_one_model(dashboard):
    dashboard.open("/model?scenario=falling-body").choose("form", "TOML")
    toml = field(dashboard, "toml")
    toml.fill(toml.input_value().replace("[assumed]", "[assumed]\nR = [25]"))
    expect(dashboard.widget("assumed.R.y")).to_have_value("25")
    dashboard.choose("form", "Equations")
    expect(field(dashboard, "R")).to_have_value("1")
    dashboard.choose("whose", "The filters' model").type("assumed.R.y", "9")
    expect(field(dashboard, "R")).to_have_value("9")


def test_a_registered_estimator_is_offered_and_drawn(dashboard):
    script = (
        "import estimation, examples.own_estimator; estimation.serve(port=0, open_browser=False)"
    )
    with serving(command=(sys.executable, "-c", script)) as dashboard.address:
        dashboard.open("/?scenario=falling-body").press("Wary EKF").press("Filter options")
        assert any(
            curve["name"].startswith("Wary EKF") for curve in dashboard.curves() if curve["name"]
        )
        expect(dashboard.widget("filters.2.options.limit")).to_have_value("2")
        dashboard.page.goto("about:blank")
