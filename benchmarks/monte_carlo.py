"""Studies of the falling body with drag: beside dynamax, at scale, and in Chromium."""

import subprocess
import sys
from functools import partial
from statistics import median

from playwright.sync_api import sync_playwright

import estimation
from tests.support.browser import ROOT, Dashboard, launch, serving

from . import peers
from .timing import Timing, best

_FILTERS = ["lkf", "ekf", "ukf"]
_MEGABYTES = 500
# In a process of its own, so that the peak is the study's. It is read as Linux reports it.
_AT_SCALE = """
import sys, time, estimation
experiment = estimation.create("falling-body-drag", filters=["ekf"])
estimation.study(experiment.changed(runs=200))
began = time.perf_counter()
estimation.study(experiment.changed(runs=int(sys.argv[1])))
seconds = time.perf_counter() - began
print(seconds, *[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])
"""
_CLICK = """async ([selector, status]) => {
    const began = performance.now(), frame = () => new Promise(requestAnimationFrame);
    const figure = () => document.querySelector('#figure .js-plotly-plot').layout.meta.fingerprint;
    const before = figure();
    document.querySelector(selector).click();
    while (figure() === before || 'busy' in document.body.dataset
        || !document.querySelector('[data-live=study]')?.textContent.startsWith(status)
        || document.querySelector('.dash-graph--pending')) await frame();
    await frame();
    return (performance.now() - began) / 1000; }"""


def measure() -> list[Timing]:
    return [beside_dynamax(), *at_scale(), *in_chromium()]


def beside_dynamax() -> Timing:
    experiment = peers.DRAG.experiment.changed(runs=1000, filters=["ekf"])
    y = estimation.sample(experiment, range(1000)).y
    theirs = partial(peers.dynamax(peers.DRAG, "ekf", many=True), y)
    seconds, reference = best(partial(estimation.study, experiment), theirs)
    what = "A study of 1,000 `ekf` runs, with its simulation and statistics"
    return Timing(what, seconds, "dynamax, filtering alone", reference, at_least=3)


def at_scale() -> list[Timing]:
    def timed(runs: int) -> tuple[float, float]:
        command = [sys.executable, "-c", _AT_SCALE, str(runs)]
        seconds, kilobytes = subprocess.check_output(command, cwd=ROOT, text=True).split()
        return float(seconds), int(kilobytes) / 1024

    # The small study comes before and after the large one, so that load hits both alike.
    (before, small_peak), (large, peak), (after, _) = map(timed, (10_000, 100_000, 10_000))
    small, side = (before + after) / 2, "within" if peak < _MEGABYTES else "OVER"
    note = f"{large / small:.1f} times as long; {peak:.0f} MB at most, {side} {_MEGABYTES}"
    return [
        Timing("A study of 10,000 `ekf` runs", small, note=f"{small_peak:.0f} MB at most"),
        Timing("A study of 100,000 `ekf` runs", large, within=11 * small, note=note),
    ]


def in_chromium() -> list[Timing]:
    link = f"/?scenario=falling-body-drag&filters={','.join(_FILTERS)}&runs=1000"
    with serving() as address, sync_playwright() as playwright, launch(playwright) as browser:
        dashboard = Dashboard(browser.new_page(viewport={"width": 1366, "height": 768}), address)
        dashboard.open(link).page.locator("#notes mjx-container").last.wait_for()

        def click(selector: str, status: str) -> float:
            return dashboard.settle().page.evaluate(_CLICK, [selector, status])

        first = click("[data-page='/monte-carlo']", "1,000 runs")
        again = median(click("[data-action=reseed]", "1,000 runs") for _ in range(5))
        dashboard.type("runs", "200")
        few = median(click("[data-action=reseed]", "200 runs") for _ in range(5))
    what = "runs of three filters, from click to plot"
    return [
        Timing(f"1,000 {what}", again, within=1),
        Timing(f"1,000 {what}, with compiling", first),
        Timing(f"200 {what}", few),
    ]
