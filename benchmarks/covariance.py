"""The Covariance page's answer to a slider, and the sensitivity equations against simulation."""

from itertools import count

import estimation
from estimation.analysis.linearised import linearise
from estimation.analysis.sensitivity import sensitivity
from pages import PAGES
from pages.shared.update import update
from pages.shared.visit import Request

from .timing import Timing, best

_RUNS = 1000


def _slider(plot: str) -> Timing:
    values = count(101)  # a new R each time, so that no cache answers

    def move() -> None:
        query = f"scenario=falling-body-drag&view.covariance.plot={plot}&assumed.R=[{next(values)}]"
        while update(Request(path="/covariance", query=query), PAGES)["progress"] is not None:
            pass

    return Timing(f"Covariance page, {plot}: the reply to a slider", best(move)[0], within=0.1)


def _against_simulation() -> Timing:
    experiment = estimation.create("tracking", "uncertain")
    ours, theirs = best(
        lambda: sensitivity(linearise(experiment)),
        lambda: estimation.track(
            experiment.resolved_filters[0],
            estimation.sample(experiment, range(_RUNS)),
            detailed=False,
        ),
    )
    return Timing("Error sensitivity on tracking", ours, f"{_RUNS:,} simulated runs", theirs)


def measure() -> list[Timing]:
    return [*map(_slider, ("riccati", "observability", "sensitivity")), _against_simulation()]
