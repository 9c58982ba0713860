"""The button that fits Q and R, and the table of what it found."""

from typing import Any, NamedTuple

import numpy as np
from dash import html

from estimation import Experiment, InputError
from estimation.analysis.tuning import Fit, as_entries, fit
from estimation.layers import Document
from estimation.model.sensor import correlations
from estimation.model.spec import matrix

from ..shared import compute
from ..shared.controls import at, data, does, live
from ..shared.kept import Kept
from ..shared.visit import Region, Request
from ..shared.words import short, title, variance_unit
from .plan import Plan

_fits: Kept[Fit | str] = Kept(8)  # or why there is none
_INVITATION = (
    "Fit Q and R finds the variances that make these measurements most likely, with a 95% "
    "interval for each, and moves the sliders there. It needs no truth."
)


class State(NamedTuple):
    fit: Fit | None = None
    words: str = ""
    progress: float | None = None
    ready: bool = False  # a slow fit has ended, and the sliders have yet to move


def _keys(plan: Plan) -> tuple[str, str]:
    """Of the fit from the present variances, and of the latest fit from any."""
    spec, world = plan.filter.spec, plan.experiment.model
    kept = {key: correlations(matrix(getattr(spec, key))).tolist() for key in ("Q", "R")}
    startless = spec.model_copy(update=kept)
    own, latest = (compute.digest(plan.identity(s, world, set())) for s in (spec, startless))
    return f"from {own}", latest


def _advance(plan: Plan) -> tuple[Fit | str | None, float | None]:
    (key, latest), sample = _keys(plan), plan.sample

    def work() -> Fit | str:
        try:
            return fit(plan.filter, sample)
        except InputError as error:
            return f"No fit: {error.problem}."

    found, share = _fits.obtain(key, work)
    return (None if found is None else _fits.put(latest, found)), share


def begin(experiment: Experiment, document: Document, _: Any) -> None:
    if not experiment.filters:
        return
    plan = Plan(experiment)
    found, _ = _advance(plan)
    at("view", "tune", "fit")(document, "running" if found is None else "shown")
    if isinstance(found, Fit):
        for key, fitted in (("Q", found.Q), ("R", found.R)):
            # Few digits read better, but a rounded correlation of one may exceed one.
            diagonal = np.ndim(entries := as_entries(fitted)) == 1
            tidy = [float(f"{value:.5g}") for value in entries] if diagonal else entries
            at(*plan.place(key), key)(document, tidy)


def cancel(experiment: Experiment, document: Document, _: Any) -> None:
    at("view", "tune", "fit")(document, "none")


def state(plan: Plan, request: Request) -> State:
    wanted = plan.experiment.view.tune.fit
    if wanted == "none":
        return State(words=_INVITATION)
    found = _fits.get(_keys(plan)[1]) if wanted == "shown" else None
    if found is None and request.dragging:
        return State(words="Fits when you let go.")
    if found is None:
        found, share = _advance(plan)
        if found is None:
            return State(words=f"Fitting… {share:.0%}" if share else "Fitting…", progress=share)
    ready = wanted == "running" and not request.dragging
    if isinstance(found, str):
        return State(words=found, ready=ready)
    return State(found, _conclusion(found), ready=ready)


def _conclusion(found: Fit) -> str:
    value = short(found.log_likelihood, 6)
    words = f"The log-likelihood peaks at {value}."
    if not found.converged:
        words = f"The search did not settle; its best log-likelihood is {value}."
    vague = sum(not variance.determined for variance in found.variances)
    if not vague:
        return f"{words} The data determine every variance."
    return f"{words} The data cannot determine {vague} of the {len(found.variances)} variances."


def table(plan: Plan, now: State) -> tuple[Region, dict[str, str]]:
    spec, rows = plan.filter.spec, []
    for v in now.fit.variances if now.fit else ():
        name, unit = f"{v.key} of {title(spec, v.name)}", variance_unit(spec, v.key, v.name)
        interval = " to ".join(short(float(f"{end:.3g}")) for end in (v.low, v.high))
        rows.append((name, unit, short(v.value, 4), interval, v.remark.capitalize()))

    heading = f"Maximum likelihood for {plan.filter.label}"
    if plan.experiment.shown_run > 1 and not plan.experiment.data:
        heading += ", in run 1"

    def build() -> Any:
        parts: list[Any] = [html.H2(heading), live("fit", "", html.P)]
        if rows:
            head = html.Tr([html.Th("Variance"), html.Th("Fitted"), html.Th("95% interval")])
            body = [html.Tbody(_rows(*row)) for row in rows]
            parts.append(html.Table([html.Thead(head), *body], className="scores"))
        if now.ready:
            parts.append(html.Button("Move the sliders", **does("fit"), **data(press="")))
        return html.Div(parts, className="fit")

    return Region(("fit", heading, rows, now.ready), build), {"fit": now.words}


def _rows(name: str, unit: str, value: str, interval: str, remark: str) -> list[Any]:
    heading = html.Th([f"{name} ", html.Small(unit)], scope="row")
    said = [html.Tr(html.Td(f"{remark}.", colSpan=3, className="remark"))] if remark else []
    return [html.Tr([heading, html.Td(value), html.Td(interval)]), *said]
