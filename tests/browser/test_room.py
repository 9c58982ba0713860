"""Presenting, the pin, the exports, the keyboard, and accessibility."""

import re
import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe

from pages import PAGES
from pages.shared.words import short
from tests.support.browser import ROOT

WALK = "scenario=random-walk"
LAYOUT = "document.querySelector('#figure .js-plotly-plot')._fullLayout"


def test_the_look_and_the_pin_survive_a_reload(dashboard):
    page = dashboard.open(f"/?{WALK}").page
    before, size = dashboard.curves("KF")[0]["y"], page.evaluate(f"{LAYOUT}.font.size")
    dashboard.press("Pin").press("New noise").press("Dark theme").press("Present")
    assert page.evaluate("document.fullscreenElement !== null")
    dashboard.link("view.pinned")
    page.reload()
    dashboard.settle()
    assert before != dashboard.curves("KF")[0]["y"]
    assert before in [curve["y"] for curve in dashboard.curves()]
    assert page.evaluate(f"{LAYOUT}.font.size") > 1.3 * size
    assert page.evaluate(f"{LAYOUT}.paper_bgcolor") == "#161c24"
    assert (
        page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        == "rgb(22, 28, 36)"
    )
    assert not page.locator("#panel").is_visible()
    dashboard.press("Controls").drag("assumed.R.y", 30)
    assert "R ×" in dashboard.text("changes")


def test_the_script_and_the_report_stand_alone(dashboard, browser, tmp_path):
    dashboard.open(f"/?{WALK}&assumed.R=[7]&seed=5")
    rmse = dashboard.text("score.0.0")
    script = dashboard.download("Script (Python)")
    output = subprocess.run(
        [sys.executable, "-"], input=script, cwd=ROOT, capture_output=True, check=True
    )
    assert short(float(re.search(rb"RMSE x: (\S+)", output.stdout)[1])) == rmse

    dashboard.page.wait_for_selector("#notes mjx-container")
    (file := tmp_path / "report.html").write_bytes(dashboard.download("Report (HTML)"))
    with browser.new_context(offline=True) as context:
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(file.as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [file.as_uri()]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [960, 960]
        assert page.locator("[data-live='score.0.0']").text_content() == rmse
        assert page.locator("[data-live='verdict.0']").text_content()
        assert "[7]" in page.locator(".settings").text_content()
        assert page.locator("script").count() == 0 < page.locator("[data-tex] svg").count()


def test_the_keyboard_alone_works_a_menu_a_slider_and_a_dialog(dashboard):
    page = dashboard.open(f"/?{WALK}").page

    def keys(*names):
        for name in names:
            page.keyboard.press(name)
            dashboard.settle()

    def tab_to(target):
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail("the keyboard never reached it")

    tab_to(page.get_by_role("button", name="Share"))
    keys("Enter")
    assert page.get_by_alt_text("QR code of the link").is_visible()
    keys("Escape")
    tab_to(dashboard.widget("target"))
    keys("Enter", "ArrowDown", "Enter")
    dashboard.link("view.tuning")
    tab_to(page.get_by_role("slider", name="R", exact=True))
    keys("ArrowRight")
    dashboard.link(".R=")


@pytest.mark.parametrize(("theme", "width"), [("light", 1366), ("dark", 390)])
def test_no_page_has_a_serious_violation_or_scrolls_sideways(dashboard, theme, width):
    page, found = dashboard.page, []
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 768})

    def check(name):
        ours = {"exclude": ["#figure", "mjx-container"]}  # not what Plotly and MathJax draw
        violations = Axe().run(dashboard.settle().page, ours).response["violations"]
        serious = [v for v in violations if v["impact"] in ("serious", "critical")]
        found.extend((name, v["id"], v["nodes"][0]["html"]) for v in serious)
        for part in ("html", "#navigation"):
            assert page.locator(part).evaluate("e => e.scrollWidth <= e.clientWidth"), (name, part)

    dashboard.open(f"/?{WALK}&runs=20")
    for path in PAGES:
        page.locator(f"#navigation [data-page='{path}']").click()
        check(path)
    dashboard.open("/?lesson=gain&step=1")
    check("lesson")
    dashboard.press("Share")
    check("share")
    assert found == []
