import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import Dashboard, launch, serving


@pytest.fixture(scope="session")
def address():
    with serving() as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def dashboard(browser, address):
    """Every test also checks that there is no console error and no outside request."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(10_000)
        dashboard = Dashboard(context.new_page(), address)
        yield dashboard
        assert dashboard.faults == []
