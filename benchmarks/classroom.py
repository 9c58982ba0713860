"""A class on one server: each student makes a change a second, and one runs a large study."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Barrier
from time import monotonic, sleep
from typing import NamedTuple

import numpy as np
import psutil

import estimation
from estimation import link
from pages.figures.run_view import shown_quantities
from pages.shared.words import short
from tests.support.browser import started
from tests.support.tab import Tab

from .timing import Timing

SCENARIOS = (
    "falling-body-drag",
    "random-walk",
    "falling-body",
    "reentry",
    "tracking",
    "pendulum",
    "oscillator",
    "van-der-pol",
    "bearings-only",
    "nile",
)
STUDY = "scenario=falling-body-drag&filters=ekf,ukf&runs=10000000"
_PAGES = {"/": 10, "/step": 3, "/diagnose": 3, "/covariance": 2, "/monte-carlo": 1, "/tune": 1}
_CHECKED = 3  # of each student's replies, afterwards


class Change(NamedTuple):
    path: str
    query: str
    due: float  # seconds into the class
    answered: float  # seconds after it was due, so a late start counts
    finished: bool  # with that answer; else the page shows progress and asks again
    result: tuple | None  # the figure's fingerprint and the first score, once finished


@dataclass
class Lesson:
    changes: list[list[Change]]  # of each student
    opening: float  # seconds until everybody had a first plot
    runs: int  # that the study completed
    memory: list[int] = field(default_factory=list)  # the server's bytes, each second


def _result(reply):
    return reply["figure"]["layout"]["meta"]["fingerprint"], reply["texts"].get("score.0.0")


def _change(tab, rng, scenarios):
    """Mostly a slider; now and then other noise, another page or another scenario."""
    values, dice = tab.reply["values"], rng.random()
    if dice < 0.02:
        tab.query = f"scenario={rng.choice(scenarios)}&seed={link.decode(tab.query)['seed']}"
    elif dice < 0.12:
        tab.path = rng.choices(list(_PAGES), list(_PAGES.values()))[0]
    elif dice < 0.2 and "seed" in values:
        return {"seed": rng.randrange(1000)}
    else:
        name = rng.choice([n for n in values if n.startswith("assumed.") and n.endswith("~")])
        return {name: rng.randint(-20, 20)}
    return {}


def _student(tab, number, ready, seconds, scenarios):
    rng, changes = random.Random(number), []
    try:
        tab.finish()
    finally:
        ready.wait()
    began = monotonic()
    for due in np.arange(seconds) + rng.random():
        if monotonic() > began + seconds + 30:
            raise TimeoutError("the server has fallen half a minute behind")
        sleep(max(0, began + due - monotonic()))
        edits = _change(tab, rng, scenarios)
        seed = edits.get("seed", link.decode(tab.query)["seed"])
        reply = tab.ask(**edits)
        answered, finished = monotonic() - began - due, not reply["again"]
        while reply["again"] and monotonic() < began + due + 0.7:
            reply = tab.ask()
        assert not reply["texts"]["notice"] and not any(reply["problems"].values()), tab.query
        assert link.decode(tab.query)["seed"] == seed
        result = None if reply["again"] else _result(reply)
        changes.append(Change(tab.path, tab.query, due, answered, finished, result))
    return changes


def _study(tab, ready, seconds):
    ready.wait()
    end = monotonic() + seconds
    while tab.ask()["again"] and (monotonic() < end or (not tab.work and monotonic() < end + 30)):
        pass
    return tab.work["runs"]


def hold(students, seconds, scenarios=SCENARIOS):
    """Raises on any error. Students share scenarios and seeds, so a careless cache would show."""
    ready = Barrier(students + 1, timeout=300)
    with started() as (address, process), ThreadPoolExecutor(students) as pool:

        def sit(number):
            query = f"scenario={scenarios[number % len(scenarios)]}&seed={number % 4}"
            with Tab(address, query=query) as tab:
                return _student(tab, number, ready, seconds, scenarios)

        def study():
            with Tab(address, path="/monte-carlo", query=STUDY) as tab:
                return _study(tab, ready, seconds)

        began, memory = monotonic(), []
        studying, seated = pool.submit(study), [pool.submit(sit, n) for n in range(students - 1)]
        ready.wait()
        opening = monotonic() - began
        for _ in range(seconds):
            sleep(1)
            memory.append(psutil.Process(process.pid).memory_info().rss)
        return Lesson([one.result() for one in seated], opening, studying.result(), memory)


def check(lesson):
    """Some of each student's results against a server that has no other user, and the library."""
    rng, checked = random.Random(0), 0
    with started() as (address, _):
        for changes in lesson.changes:
            done = [change for change in changes if change.result]
            for change in rng.sample(done, min(_CHECKED, len(done))):
                with Tab(address, path=change.path, query=change.query) as alone:
                    assert _result(alone.finish()) == change.result, change
                if change.path == "/":
                    first = estimation.run(estimation.create(**link.decode(change.query)))
                    if first.sample.truth is not None:
                        shown = shown_quantities(first.sample.experiment)[0]
                        rmse = first.outcomes[0].scores.rmse.get(shown)
                        assert short(rmse) == change.result[1], change
                checked += 1
    return checked


def measure(students: int = 40, seconds: int = 120) -> list[Timing]:
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else float("nan")
    lesson = hold(students, seconds)
    changes = [change for own in lesson.changes for change in own]
    times = [change.answered for change in changes]
    quarters = ", ".join(f"{max(part) >> 20}" for part in np.array_split(lesson.memory, 4))
    return [
        Timing(
            f"{students} students open {len(SCENARIOS)} scenarios on a server just started",
            lesson.opening,
            note=f"load average {load:.1f} before it",
        ),
        Timing(
            f"Change to answer, median of {len(changes):,} in {seconds} s",
            float(np.median(times)),
            note=f"no error; {check(lesson)} results equal those of a server with one user; "
            f"the study did {lesson.runs:,} runs",
        ),
        Timing(
            "Change to answer, 95th percentile",
            float(np.percentile(times, 95)),
            within=0.25,
            note=f"{np.mean([change.finished for change in changes]):.1%} were complete, the rest "
            f"showed progress; peak memory in each quarter: {quarters} MB",
        ),
    ]
