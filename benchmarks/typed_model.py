"""A model typed into the editor: how soon it draws, and how fast it then runs."""

import json
import re

import estimation
from estimation import link
from estimation.editing import adopt, form
from pages import PAGES
from pages.shared.update import opened, update
from pages.shared.visit import Request

from .timing import Timing, best, once

_SIX_STATES = "reentry-3d"


def _drawn(query: str, fields: dict[str, str] | None = None) -> dict:
    """The reply that has every filter in it, after typing these fields."""
    edits = []
    if fields:
        base = json.loads(_drawn(query)["texts"]["editor"])["base"]
        edits = [{"name": "draft", "value": {"base": base, "fields": fields}}]
    while True:
        reply = update(Request.read({"path": "/model", "query": query, "edits": edits}), PAGES)
        assert not json.loads(reply["texts"]["editor"])["refused"], reply["texts"]
        if reply["progress"] is None:
            return reply
        query, edits = reply["query"], []


def _typed(fields: dict[str, str], dt: float, steps: int) -> tuple[float, estimation.Experiment]:
    start = estimation.template("local-level")
    query = link.encode(start.changed(filters=["ekf"], schedule={"dt": dt, "steps": steps}))
    replies = [_drawn(query)]
    seconds = once(lambda: replies.append(_drawn(query, fields)))
    return seconds, opened(replies[-1]["query"])


def _lorenz_96(n: int) -> dict[str, str]:
    rates = [
        f"x{i}' = (x{(i + 1) % n} - x{(i - 2) % n})*x{(i - 1) % n} - x{i} + 8" for i in range(n)
    ]
    return {
        "dynamics": "\n".join(rates),
        "measurements": "\n".join(f"y{i} = x{i}" for i in range(0, n, 2)),
        **{key: f"{value} " * n for key, value in (("x0", 8), ("P0", 1), ("Q", 0.1))},
        "R": "1 " * (n // 2),
    }


def measure() -> list[Timing]:
    built_in = estimation.create(_SIX_STATES, filters=["ekf"])
    # Under new names, so that nothing derived or compiled for the scenario is used again.
    spec = built_in.model
    names = re.compile(rf"\b({'|'.join([*spec.states, *spec.definitions])})\b")
    fields = {k: names.sub(r"\1_2", text) for k, text in form.show(adopt.section(spec)).items()}
    first, typed = _typed(fields, built_in.schedule.dt, built_in.schedule.steps)

    rows = estimation.sample(built_in)
    ours, theirs = best(
        *[lambda e=e: estimation.track(e.resolved_filters[0], rows) for e in (typed, built_in)]
    )
    return [
        Timing("Six-state reentry model, from typed text to its EKF's figure", first, within=2),
        Timing("That typed model's EKF, once compiled", ours, "the built-in", theirs, at_least=0.9),
        Timing(
            "Lorenz-96 with 40 states and 100 steps, from typed text to its EKF's figure",
            _typed(_lorenz_96(40), 0.05, 100)[0],
        ),
    ]
