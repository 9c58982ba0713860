"""The server stops and starts again under an open page."""

from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import Dashboard, started


class Restartable:
    def __init__(self, stack, page):
        self.stack, self.notice = stack, page.locator("[data-live='notice']")
        self.address, self.process = stack.enter_context(started())

    def stop(self):
        self.process.kill()
        self.process.wait()

    def start(self):
        expect(self.notice).to_contain_text("The connection is lost", timeout=30_000)
        port = str(urlsplit(self.address).port)
        _, self.process = self.stack.enter_context(started("--port", port))
        expect(self.notice).to_be_empty(timeout=60_000)


@pytest.fixture
def both(browser):
    with ExitStack() as stack:
        page = stack.enter_context(browser.new_context()).new_page()
        server = Restartable(stack, page)
        dashboard = Dashboard(page, server.address)
        yield dashboard, server
        assert [fault for fault in dashboard.faults if "net::ERR_" not in fault] == []


def test_a_drag_outlives_the_server(both):
    dashboard, server = both
    page = dashboard.open("/?scenario=falling-body&filters=kf").type("seed", "7").page
    x, y = dashboard.grab("assumed.R.y")
    page.mouse.move(x + 10, y)
    stale = dashboard.settle().curves("KF")
    server.stop()
    page.mouse.move(x + 40, y, steps=3)
    page.mouse.up()
    handle = dashboard.widget("assumed.R.y~").get_by_role("slider")
    released = handle.get_attribute("aria-valuenow")
    server.start()

    recovered = dashboard.settle().curves("KF")
    assert recovered != stale
    assert handle.get_attribute("aria-valuenow") == released
    link = dashboard.link("assumed.R=")
    assert link.endswith("seed=7")
    assert dashboard.open(link).curves("KF") == recovered


def test_a_study_goes_on_from_where_it_was(both):
    dashboard, server = both
    page = dashboard.page
    page.goto(f"{server.address}/monte-carlo?scenario=falling-body&filters=kf&runs=10000000")

    def passed(runs):
        """The first count that the page shows beyond this one, and that none was lower."""
        return page.wait_for_function(
            """runs => {
                const text = document.querySelector("[data-live='study']")?.textContent ?? "";
                const done = parseInt(text.replaceAll(",", ""));
                window.wentBack ||= done < window.most;
                window.most = Math.max(window.most ?? 0, done || 0);
                return done > runs && done;
            }""",
            arg=runs,
            timeout=60_000,
        ).json_value()

    passed(20_000)
    server.stop()
    expect(server.notice).to_contain_text("The connection is lost", timeout=30_000)
    before = passed(0)
    server.start()
    passed(before)
    assert not page.evaluate("window.wentBack")
