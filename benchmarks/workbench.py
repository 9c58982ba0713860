"""The Run page in headless Chromium at 1366×768, with no GPU, on `falling-body-drag`.

A redraw is timed in the page, from the pointer's move on the R slider to the frame after the curves
have changed; the figure is the median. The ready-made figure is our own, with five filters, sent by
a plain Dash callback that computes nothing.
"""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter

from playwright.sync_api import sync_playwright

from tests.support.browser import Dashboard, launch, serving

from .timing import Timing

FIVE = "/?scenario=falling-body-drag&filters=lkf,ekf,iekf,second-order,ukf"
_FIGURE = """() => {
    const {data, layout} = document.querySelector('.js-plotly-plot');
    return JSON.stringify({data, layout});
}"""
_WATCH = """() => {
    window.redraws = [];
    for (const name of ['pointermove', 'click'])
        addEventListener(name, () => { window.began = performance.now(); }, true);
    new MutationObserver(() => {
        const began = window.began;
        requestAnimationFrame(() => setTimeout(() => redraws.push(performance.now() - began)));
    }).observe(document.querySelector('.cartesianlayer'), {subtree: true, attributeFilter: ['d']});
}"""


def redraw(dashboard: Dashboard, act) -> float:
    """Seconds from the pointer event that `act` causes to the next finished redraw."""
    page = dashboard.page
    if page.evaluate("!window.redraws"):
        page.evaluate(_WATCH)
    page.evaluate("redraws.length = 0")
    act()
    page.wait_for_function("redraws.length", polling=50)
    seconds = page.evaluate("redraws[0]") / 1e3
    page.wait_for_timeout(80)
    return seconds


def drag_times(dashboard: Dashboard, slider: str, moves: range) -> list[float]:
    x, y = dashboard.grab(slider)
    dashboard.page.wait_for_timeout(300)
    times = [redraw(dashboard, lambda k=k: dashboard.page.mouse.move(x + k, y)) for k in moves]
    dashboard.page.mouse.up()
    dashboard.page.wait_for_timeout(600)
    return times


def measure() -> list[Timing]:
    with ExitStack() as stack:
        browser = launch(stack.enter_context(sync_playwright()))

        def tab(address: str) -> Dashboard:
            return Dashboard(browser.new_page(viewport={"width": 1366, "height": 768}), address)

        ours, began = tab(""), perf_counter()
        ours.address = stack.enter_context(serving())
        ours.page.goto(ours.address)
        ours.page.locator(".scatterlayer .trace").first.wait_for(state="attached")
        timings = [Timing("Start command to first plot", perf_counter() - began, within=5)]

        ours.settle().page.wait_for_timeout(1500)
        ticks = [
            redraw(ours, ours.page.get_by_role("button", name=name, exact=True).click)
            for name in ("IEKF", "2nd order", "UKF", "RTS")
        ]
        timings.append(
            Timing("A newly ticked filter, compiling included (worst of 4)", max(ticks), within=0.5)
        )

        figures = [ours.open(f"{FIVE}&assumed.R=[{R}]").page.evaluate(_FIGURE) for R in (100, 110)]
        ready = Path(stack.enter_context(tempfile.TemporaryDirectory()), "figures.json")
        figures = [json.loads(figure) for figure in figures]
        figures[1]["layout"] = figures[0]["layout"]  # our axes hold still during a drag too
        ready.write_text(json.dumps(figures))
        others = []
        for kind in (str(ready), "usual"):
            command = (sys.executable, "-m", "benchmarks.references", kind)
            others.append(tab(stack.enter_context(serving(command=command))).open())
        ours.open(FIVE).page.wait_for_timeout(2000)

        times: list[list[float]] = [[], [], []]
        for moves in (range(3, 33, 3), range(-3, -33, -3), range(2, 32, 3)):
            times[0] += drag_times(ours, "assumed.R.y", moves)
            times[1] += drag_times(others[0], "R", moves)
            times[2] += drag_times(others[1], "R", moves[:2])
        seconds, ready_made, usual = map(median, times)
        what = "Slider to redraw, five filters"
        return [
            *timings,
            Timing(what, seconds, "a ready-made figure", ready_made, 1 / 1.25),
            Timing(what, seconds, "FilterPy and `go.Figure`", usual, 10),
            Timing(
                what, seconds, within=0.06, note=f"{_rate(ours):.0f} redraws a second in a drag"
            ),
        ]


def _rate(dashboard: Dashboard, seconds: float = 3) -> float:
    page, (x, y) = dashboard.page, dashboard.grab("assumed.R.y")
    page.evaluate("redraws.length = 0")
    began = perf_counter()
    while (elapsed := perf_counter() - began) < seconds:
        page.mouse.move(x - 70 * abs(4 * elapsed % 2 - 1), y)  # to and fro, faster than any redraw
    return page.evaluate("redraws.length") / elapsed
