"""Stepping and playing in Chromium, from the key or the button to the finished plot."""

from statistics import median

from playwright.sync_api import sync_playwright

from tests.support.browser import Dashboard, launch, serving

from .timing import Timing

_STEPPED = {
    "falling body, KF": "/step?scenario=falling-body&schedule.steps=20",
    "reentry, UKF": "/step?scenario=reentry&filters=ukf",
    "growth model, 1,000 particles": "/step?scenario=growth-model&filters=pf",
}
_PLAYED = {
    "Run, falling body with drag": "/?scenario=falling-body-drag",
    "Step, falling body with drag": "/step?scenario=falling-body-drag",
}
_DRAWN = """const drawn = () => new Promise(done =>
    document.querySelector('#figure .js-plotly-plot').once('plotly_afterplot', done));"""
_STEP = f"""async () => {{ {_DRAWN}
    const began = performance.now(), done = drawn();
    document.body.dispatchEvent(new KeyboardEvent('keydown', {{key: 'ArrowRight', bubbles: true}}));
    await done;
    await new Promise(requestAnimationFrame);
    return (performance.now() - began) / 1000; }}"""
_PLAY = f"""async frames => {{ {_DRAWN}
    const button = document.querySelector('[data-player=play]');
    button.click();
    await drawn();
    const began = performance.now();
    for (let i = 0; i < frames; i++) await drawn();
    const seconds = (performance.now() - began) / 1000;
    button.click();
    return seconds / frames; }}"""


def measure() -> list[Timing]:
    timings = []
    with serving() as address, sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        dashboard = Dashboard(page, address)

        def prepare(link: str) -> None:
            dashboard.open(link).page.locator("#notes mjx-container").last.wait_for()
            dashboard.settle()

        for what, link in _STEPPED.items():
            prepare(link)
            seconds = median(dashboard.settle().page.evaluate(_STEP) for _ in range(12))
            timings.append(Timing(f"One step redrawn: {what}", seconds, within=0.15))
        for what, link in _PLAYED.items():
            prepare(link)
            seconds = page.evaluate(_PLAY, 40)
            timings.append(Timing(f"One frame of playback: {what}", seconds, within=0.1))
    return timings
