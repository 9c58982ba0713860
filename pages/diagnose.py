"""Diagnose: without the truth, can I tell that something is wrong?"""

from typing import Any, NamedTuple

import numpy as np
from dash import html

from estimation.analysis.innovations import Channel, Diagnosis, diagnose
from estimation.analysis.verdict import Verdict, verdict
from estimation.layers import Document

from .figures.drawn import drawn_filters, residuals
from .figures.innovations import Tested, draw
from .figures.sheet import Sheet
from .shared import compute
from .shared.compute import Entry
from .shared.controls import Choice, Item, at, live
from .shared.notes import notes
from .shared.scoreboard import swatch
from .shared.styles import Style
from .shared.visit import Page, Region, Screen, Visit
from .shared.words import short, title

_QUESTION = (
    "If a filter is right, its innovations are white and Gaussian, with mean 0 and variance S."
)
_COLUMNS = {
    "mean": ("Mean (σ)", "Should be near 0, by Student's t-test"),
    "variance": ("Variance / S", "Should be near 1, by a chi-square test"),
    "whiteness": ("Ljung-Box p", "Small if the innovations are correlated in time"),
    "shape": ("Gaussian p", "Small if the Q-Q plot bends"),
}


class _Judged(NamedTuple):
    entry: Entry
    diagnosis: Diagnosis | None = None
    verdict: Verdict | None = None

    def channel(self, name: str) -> Channel | None:
        channels = self.diagnosis.channels if self.diagnosis else []
        return next((channel for channel in channels if channel.name == name), None)


def _chosen(visit: Visit) -> str:
    name = visit.experiment.view.diagnose.measurement
    return name if name in visit.experiment.model.measurements else ""


def toolbar(visit: Visit) -> list[Item]:
    spec = visit.experiment.model
    if len(spec.measurements) < 2:
        return []
    options = [("", "The worst fit"), *[(name, title(spec, name)) for name in spec.measurements]]

    def write(document: Document, name: str) -> None:
        at("view", "diagnose", "measurement")(document, name or None)

    return [Choice("measurement", "Measurement", _chosen(visit), write, options, "menu")]


def screen(visit: Visit) -> Screen:
    experiment = visit.experiment
    sample, entries = compute.world(experiment).sample, compute.entries(visit)
    judged = []
    for entry in entries:
        diagnosis = diagnose(entry.outcome.track, sample) if entry.outcome else None
        judged.append(_Judged(entry, diagnosis, verdict(diagnosis) if diagnosis else None))
    names = list(experiment.model.measurements)
    held = visit.request.work if visit.request.dragging and visit.request.work in names else None
    name = _chosen(visit) or held or _worst(judged) or names[0]

    frame = ("diagnose", experiment.scenario, experiment.preset, name)
    sheet = Sheet(visit.request, frame, columns=2)
    legend = {one.outcome.label: one.name for one in drawn_filters(entries, residuals)}
    tested = [
        Tested(legend[e.filter.label], e.style, one.diagnosis, one.channel(name), one.verdict)
        for e, one in zip(entries, judged, strict=True)
        if one.diagnosis and one.verdict
    ]
    draw(sheet, experiment.model, name, tested)

    below, texts = notes(experiment)
    texts |= {"hint": _headline(judged), "tested": title(experiment.model, name)}
    for i, one in enumerate(judged):
        texts |= {f"{key}.{i}": text for key, text in _cells(one, name).items()}
    rows = [(entry.filter.label, entry.style) for entry in entries]
    summary = Region(("diagnose", rows), lambda: _table(rows))
    progress = compute.progress(entries)
    return Screen(sheet.figure(), summary, notes=below, texts=texts, progress=progress, work=name)


def _worst(judged: list[_Judged]) -> str | None:
    channels = [c for one in judged if one.diagnosis for c in one.diagnosis.channels]
    return min(channels, key=lambda c: np.nanmin([*c.p.values()])).name if channels else None


def _headline(judged: list[_Judged]) -> str:
    kinds = {one.entry.filter.label: one.verdict.kind for one in judged if one.verdict}
    wrong = [label for label, kind in kinds.items() if kind not in ("consistent", "untested")]
    if wrong:
        return f"{_QUESTION} Something is wrong with {', '.join(wrong)}."
    return _QUESTION + " No test finds a fault here." * ("consistent" in kinds.values())


def _cells(one: _Judged, name: str) -> dict[str, str]:
    """Each number goes in one of two elements, of which one is marked as a failed test."""
    channel, cells = one.channel(name), dict.fromkeys(_COLUMNS, "–")
    if channel and one.diagnosis:
        shown = {"mean": short(channel.mean, 2), "variance": short(channel.variance)}
        for test, p in channel.p.items():
            text = shown.get(test) or ("< 0.0001" if p < 1e-4 else f"{p:.2g}".replace("nan", "–"))
            failed = p < one.diagnosis.threshold
            cells |= {test: "", f"{test}.failed": text} if failed else {test: text}
    return cells | {"verdict": str(one.verdict or one.entry.status)}


def _table(rows: list[tuple[str, Style]]) -> Any:
    if not rows:
        return html.P("Tick a filter to test it.", className="note")

    def row(i: int, label: str, style: Style) -> Any:
        cells = [html.Td([live(f"{k}.{i}"), live(f"{k}.failed.{i}", "failed")]) for k in _COLUMNS]
        name = html.Th([swatch(style), label], scope="row")
        return html.Tr([name, *cells, live(f"verdict.{i}", "sentence", html.Td)])

    head = [
        html.Th(["Innovations of ", live("tested")]),
        *[html.Th(name, title=help) for name, help in _COLUMNS.values()],
        html.Th("Verdict, from all its measurements", className="sentence"),
    ]
    body = [row(i, *named) for i, named in enumerate(rows)]
    return html.Table([html.Thead(html.Tr(head)), html.Tbody(body)], className="scores verdicts")


PAGE = Page("/diagnose", "Diagnose", "Evaluate", toolbar, screen)
