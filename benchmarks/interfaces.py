"""Every page, command and library call, on a small and a large input that nothing was tuned to.

The small one is a mass on a stiffening spring, with 2 states and 200 steps. The large one is the
six-state projectile with 15,000 steps. Density gets one state, and 50 or 500 steps. A page is timed
in Chromium until all its work is drawn: when first opened, with compiling, and after *New noise*.
Commands include Python's start and compiling; library calls leave compiling out.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

import estimation
from estimation import link
from estimation.analysis.innovations import diagnose
from estimation.analysis.linearised import linearise
from estimation.analysis.sensitivity import sensitivity
from estimation.analysis.tuning import tune
from pages import PAGES
from tests.support.browser import ROOT, Dashboard, launch, serving

from .peers import PROJECTILE
from .timing import Timing, best, once

_SPRING = {
    "time": "continuous",
    "states": ["x", "v"],
    "dynamics": ["v", "-x - 0.4*x^3 - 0.2*v"],
    "measurements": {"y": "x"},
    "x0": [1, 0],
    "P0": [0.1, 0.1],
    "Q": [0, 0.05],
    "R": [0.04],
}
_WELL = _SPRING | {"states": ["x"], "dynamics": ["x - x^3"], "x0": [0], "P0": [1], "Q": [0.5]}
_UNTIL_DRAWN = """async selector => {
    const began = performance.now();
    document.querySelector(selector).click();
    do await new Promise(requestAnimationFrame);
    while ('busy' in document.body.dataset || document.querySelector('.dash-graph--pending'));
    await new Promise(requestAnimationFrame);
    return (performance.now() - began) / 1000; }"""


def _experiment(model: dict, dt: float, steps: int) -> estimation.Experiment:
    return estimation.create(
        model=model, schedule={"dt": dt, "steps": steps}, filters=["ekf", "ukf"]
    )


def measure() -> list[Timing]:
    sizes = {
        "small": (_experiment(_SPRING, 0.1, 200), _experiment(_WELL, 0.1, 50)),
        "large": (_experiment(PROJECTILE, 0.001, 15_000), _experiment(_WELL, 0.1, 500)),
    }
    timings = []
    for size, (experiment, scalar) in sizes.items():
        found = [*_pages(experiment, scalar), *_commands(experiment), *_library(experiment)]
        timings += [timing._replace(what=f"{timing.what}, {size}") for timing in found]
    return timings


def _pages(experiment: estimation.Experiment, scalar: estimation.Experiment) -> list[Timing]:
    timings = []
    with serving() as address, sync_playwright() as playwright, launch(playwright) as browser:
        dashboard = Dashboard(browser.new_page(viewport={"width": 1366, "height": 768}), address)
        for path, page in PAGES.items():
            query = link.encode(scalar if path == "/density" else experiment)
            dashboard.open(f"{'/' if path == '/lessons' else '/lessons'}?{query}")
            first = dashboard.page.evaluate(_UNTIL_DRAWN, f"nav [data-page='{path}']")
            if path == "/lessons":
                timings.append(Timing("Page: Lessons", first))
                continue
            again = dashboard.settle().page.evaluate(_UNTIL_DRAWN, "[data-action=reseed]")
            timings.append(Timing(f"Page: {page.name}", again, note=f"opens in {first:.2g} s"))
    return timings


def _commands(experiment: estimation.Experiment) -> list[Timing]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (file := folder / "experiment.toml").write_text(experiment.to_toml())
        handouts, key = folder / "handouts", folder / "key.toml"
        commands = {
            "`list`": ["list"],
            "`run --csv`": ["run", file, "--csv", folder / "out.csv"],
            "`tune`": ["tune", file],
            "`assign`, 10 students": [
                "assign",
                file,
                "--count",
                "10",
                "--out",
                handouts,
                "--key",
                key,
            ],
            "`mark`, 10 students": ["mark", key, handouts, "--csv", folder / "marks.csv"],
        }
        run = partial(subprocess.run, cwd=ROOT, check=True, capture_output=True)
        return [
            Timing(
                f"Command: {what}", once(partial(run, [sys.executable, "-m", "estimation", *words]))
            )
            for what, words in commands.items()
        ]


def _library(experiment: estimation.Experiment) -> list[Timing]:
    result = estimation.run(experiment)
    calls = {
        "`run`": partial(estimation.run, experiment),
        "`frame`": result.frame,
        "`study`, 100 runs": partial(estimation.study, experiment.changed(runs=100)),
        "`diagnose`": partial(diagnose, result["EKF"].track, result.sample),
        "`tune`, without intervals": partial(tune, experiment, intervals=False),
        "`sensitivity`": lambda: sensitivity(linearise(experiment)),
    }
    return [Timing(f"Python: {what}", *best(call, budget=0.2)) for what, call in calls.items()]
