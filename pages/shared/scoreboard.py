"""The table under the figure: a row of scores for each filter."""

from typing import Any

from dash import html

from estimation import Experiment
from estimation.compiler import Array

from .changes import beliefs
from .compute import Entry
from .controls import aria, does, live
from .styles import Style, in_the_dark
from .visit import Region
from .words import duration, short, title, with_unit

_INFINITE = "It is ∞ if there is an error in a direction where P has collapsed to zero"
_GAUSSIAN_SHARE = {1: "68.3%", 2: "95.4%", 3: "99.7%"}
_ONE_LINE = 90  # the characters of headings that leave room for the beliefs


def swatch(style: Style) -> Any:
    line = {"solid": "solid", "3px,2px": "dotted"}.get(style.dash, "dashed")
    colour = f"light-dark({style.colour}, {in_the_dark(style.colour)})"
    return html.Span(className="swatch", style={"borderTop": f"3px {line} {colour}"})


def scoreboard(
    experiment: Experiment, entries: list[Entry], names: list[str]
) -> tuple[Region, dict[str, str]]:
    """`names` are the quantities whose RMSE is shown; none if there is no truth."""
    spec, sigmas = experiment.model, experiment.view.sigmas
    columns = [
        (with_unit(f"RMSE {title(spec, name)}", spec.units.get(name)), "Root-mean-square error")
        for name in names
    ]
    if names:
        share = _GAUSSIAN_SHARE[sigmas]
        columns += [
            (
                f"In ±{sigmas}σ",
                f"The share of state errors inside the band; {share} if σ is honest",
            ),
            ("NEES", "Mean of errorᵀ P⁻¹ error, and what it should be near. " + _INFINITE),
        ]
    columns += [
        ("NIS", "Mean of residualᵀ S⁻¹ residual, and what it should be near"),
        ("Time", "To filter this run, without compiling"),
    ]
    gated = any(entry.filter.gating.gate for entry in entries)
    if gated:
        columns.insert(-1, ("Rejected", "Measurements that the gate turned away"))
    texts: dict[str, str] = {}
    matched = "the model as given" if experiment.data else "the world as it is"
    for i, entry in enumerate(entries):
        cells = _cells(entry, names) if entry.outcome else []
        if gated and entry.outcome:
            cells.insert(-1, f"{entry.outcome.rejected.sum():,}")
        texts |= {f"score.{i}.{j}": cells[j] if cells else "–" for j in range(len(columns))}
        texts |= {f"status.{i}": entry.trouble, f"waiting.{i}": entry.waiting}
        texts[f"belief.{i}"] = "" if entry.waiting else beliefs(entry.filter, experiment) or matched
    rows = [(entry.filter.label, entry.style) for entry in entries]
    return Region((columns, rows), lambda: _table(columns, rows)), texts


def lock_outs(entries: list[Entry], t: Array) -> str:
    """Words for the first filter that its gate has locked out, and the names of any others."""
    locked = [entry.outcome for entry in entries if entry.outcome and entry.outcome.lock_out]
    others = ", ".join(outcome.label for outcome in locked[1:])
    return (locked[0].gate_verdict(t) if locked else "") + (
        f" Also locked out: {others}." if others else ""
    )


def _cells(entry: Entry, names: list[str]) -> list[str]:
    assert entry.outcome
    scores = entry.outcome.scores

    def against(value: float | None, expected: float | None) -> str:
        return "–" if value is None else f"{short(value)} / {short(expected, 2)}"

    cells = [short(scores.rmse.get(name)) for name in names]
    if names:
        inside = scores.inside.value
        cells += [
            "–" if inside is None else f"{inside:.0%}",
            against(scores.nees.value, scores.nees_dof.value),
        ]
    return [
        *cells,
        against(scores.nis.value, scores.nis_dof.value),
        duration(entry.outcome.seconds),
    ]


def _table(columns: list[tuple[str, str]], rows: list[tuple[str, Style]]) -> Any:
    if not rows:
        return html.P("Tick a filter to see how it does.", className="note")

    def row(i: int, label: str, style: Style) -> Any:
        help = f"Duplicate {label}, to tune the copy differently"
        copy = html.Button(
            "Duplicate",
            title=help,
            className="quiet",
            **does("duplicate", i + 1),
            **aria(label=help),
        )
        words = [live(f"status.{i}", "status"), live(f"waiting.{i}"), live(f"belief.{i}")]
        return html.Tr(
            [
                html.Th([swatch(style), label], scope="row"),
                *[live(f"score.{i}.{j}", "", html.Td) for j in range(len(columns))],
                html.Td(words, className="words"),
                html.Td(copy),
            ]
        )

    crowded = sum(len(name) for name, _ in columns) > _ONE_LINE
    head = [
        html.Th("Filter"),
        *[
            html.Th(name, title=help, className="wraps" if crowded and len(name) > 16 else "")
            for name, help in columns
        ],
        html.Th("Believes", className="words"),
        html.Th(html.Span("Actions", className="unseen")),
    ]
    body = [row(i, *named) for i, named in enumerate(rows)]
    return html.Table([html.Thead(html.Tr(head)), html.Tbody(body)], className="scores")
