"""The Monte Carlo page's table and its sentences."""

from typing import Any

from dash import html

from estimation import Experiment, link
from estimation.analysis.consistency import Check, Verdict
from estimation.analysis.moments import Interval
from estimation.analysis.ranking import Place, ranking
from estimation.analysis.study import Performance

from .controls import data, live
from .scoreboard import swatch
from .studies import Progress
from .styles import Style, styles
from .visit import Region, Visit
from .words import duration, short, title, with_unit

Runs = tuple[int | None, int | None]  # a filter's first failed run, and its worst
_FINDINGS = {
    "consistent": "Consistent",
    "overconfident": "Overconfident",
    "too cautious": "Too cautious",
    "undecided": "Undecided",
}


def table(visit: Visit, progress: Progress, name: str | None) -> tuple[Region, dict[str, str]]:
    experiment, stage = visit.experiment, progress.stage
    filters, spec = experiment.resolved_filters, experiment.model
    places = ranking(stage.study, name) if stage and name else []
    texts = {"study": _status(progress)}
    if stage:
        texts["hint"] = headline(places, experiment, name, progress.done)
    by_label = {place.performance.label: place for place in places}
    pairs = zip(stage.study.filters, stage.verdicts, strict=True) if stage else ()
    lost = stage.study.blown_up_runs if stage else 0
    judged = {one.label: (one, found) for one, found in pairs}

    # Links hold the whole experiment, so they wait until it stands still.
    still = not (visit.request.dragging or progress.running)
    rows = []
    for i, (filter, style) in enumerate(zip(filters, styles(filters), strict=True)):
        cells = ["–"] * 4
        runs: Runs = None, None
        if filter.objection:
            texts[f"alarm.{i}"] = f"Does not apply: {filter.objection}."
        elif filter.label in judged:
            one, found = judged[filter.label]
            place = by_label.get(filter.label)
            cells = _cells(one, place, places)
            if one.scores.failed_runs + lost < progress.done:
                texts[f"verdict.{i}"] = sentence(found)
            else:
                texts[f"alarm.{i}"] = "It completed no run."
            if still:
                runs = one.first_failed_run, one.worst_run(name) if place and name else None
        texts |= {f"cell.{i}.{j}": cell for j, cell in enumerate(cells)}
        rows.append((filter.label, style, runs))

    rmse = with_unit(f"RMSE {title(spec, name)}", spec.units.get(name)) if name else "RMSE"
    query = link.encode(experiment) if still else ""
    unfinished = progress.done < progress.wanted and not visit.request.dragging
    button = (progress.switch, "Stop" if progress.running else "Go on") if unfinished else None
    return Region((rmse, rows, query, button), lambda: _table(rmse, rows, query, button)), texts


def headline(places: list[Place], experiment: Experiment, name: str | None, runs: int) -> str:
    if not places or name is None:
        return "No filter has an error to rank: none completed a run, or none estimates the truth."
    best, unit = places[0], experiment.model.units.get(name, "")
    what, unit = title(experiment.model, name), f" {unit}" if unit else ""
    label, over = best.performance.label, f"Over {runs:,} runs"
    if len(places) == 1 or not (gap := places[1].behind):
        return f"{over}, {label}'s RMS error in {what} is {_interval(best.rmse, unit)}."
    if gap.same:
        text = f"{over}, {label} and {gap.worse} are best in {what}, and the same to round-off."
    elif gap.clear:
        text = f"{over}, {label} is best in {what}: its RMS error is below {gap.worse}'s by "
        text += f"{_interval(gap.excess, unit)}."
    else:
        text = f"{over}, {label} and {gap.worse} cannot be told apart in {what}: their RMS errors "
        text += f"differ by {_interval(gap.excess, unit)}."
    if any(place.performance.scores.failed_runs for place in places):
        text += " Failed runs are left out."
    return text


def sentence(verdict: Verdict) -> str:
    """The finding of the NEES, or failing that of the NIS, and the numbers of both."""
    checks = [(n, c) for n, c in (("NEES", verdict.nees), ("NIS", verdict.nis)) if c]
    if not checks:
        return "Nothing to judge: no error or residual has a variance."
    (name, lead), *others = checks
    text = f"{_FINDINGS[lead.finding]}: {name} {_interval(lead.mean)} against {_expected(lead)}"
    for name, check in others:
        text += f"; {name} {short(check.mean.value, _digits(check.mean))}"
        unlike = check.finding not in (lead.finding, "undecided")
        text += f" against {_expected(check)}" + (f" is {check.finding}" if unlike else "")
    left_open = lead.finding == "undecided" and lead.least < lead.most
    return text + (". Draw the start to decide." if left_open else ".")


def _expected(check: Check) -> str:
    ends = [short(end, _digits(check.mean)) for end in (check.least, check.most)]
    return " to ".join(dict.fromkeys(ends))


def _digits(interval: Interval) -> int:
    """Enough to tell the value from both ends."""
    return next((n for n in (3, 4) if len({short(end, n) for end in interval}) == 3), 3)


def _interval(interval: Interval, unit: str = "") -> str:
    value, low, high = (short(end, _digits(interval)) for end in interval)
    return f"{value}{unit}" + ("" if "–" in (low, high) or low == high else f" ({low} to {high})")


def _cells(one: Performance, place: Place | None, places: list[Place]) -> list[str]:
    rank = rmse = "–"
    if place:
        shared = sum(other.rank == place.rank for other in places) > 1
        rank, rmse = f"{'=' * shared}{place.rank}", _interval(place.rmse)
    cost = f"{short(one.seconds * 1e6, 2)} µs" if one.seconds < 1e-3 else duration(one.seconds)
    return [rank, rmse, cost, f"{one.scores.failed_runs:,.0f}"]


def _status(progress: Progress) -> str:
    done, wanted = progress.done, progress.wanted
    parts = [f"{done:,} runs." if done == wanted else f"{done:,} of {wanted:,} runs."]
    if progress.stage:
        if lost := progress.stage.study.blown_up_runs:
            parts.append(f"The truth blew up in {lost:,}, which are not scored.")
        distances = [v.start_distance for v in progress.stage.verdicts]
        if distances[0] is None:
            parts.append("Each draws its true start from the prior.")
        else:
            far = " to ".join(dict.fromkeys(short(d, 2) for d in sorted(d or 0 for d in distances)))
            parts.append(f"All start {far}σ from the prior mean, and the verdicts allow for that.")
        parts.append("Brackets are 95% intervals.")
    return " ".join(parts)


def _table(
    rmse: str,
    rows: list[tuple[str, Style, Runs]],
    query: str,
    button: tuple[str, str] | None,
) -> Any:
    others = [pair for pair in query.split("&") if not pair.startswith("shown_run=")]

    def opens(run: int | None, text: str, help: str) -> Any:
        if run is None:
            return None
        to = "&".join([f"shown_run={run}", *others])
        help = f"Open run {run}, {help}, in the Workbench"
        return html.A(text, href=f"/?{to}", title=help, **data(page="/", query=to))

    def row(i: int, label: str, style: Style, runs: Runs) -> Any:
        links = [
            opens(runs[1], "worst", f"where {label} has its largest RMS error"),
            opens(runs[0], "failed", f"the first in which {label} failed"),
        ]
        words = [live(f"alarm.{i}", "status"), live(f"verdict.{i}")]
        return html.Tr(
            [
                html.Th([swatch(style), label], scope="row"),
                *[live(f"cell.{i}.{j}", "", html.Td) for j in range(4)],
                html.Td(links, className="links"),
                html.Td(words, className="words"),
            ]
        )

    head = [
        html.Th("Filter"),
        html.Th("Rank", title="One more than the number of filters that are clearly better"),
        html.Th(rmse, title="Over the scoring window and the runs that did not fail"),
        html.Th("Cost", title="Processor time to filter one run"),
        html.Th("Failed", title="Runs in which the filter stopped"),
        html.Th("Open run", className="links"),
        html.Th("Verdict", className="words", title="Against what a right filter would average"),
    ]
    body = [row(i, *values) for i, values in enumerate(rows)]
    stop = [html.Button(button[1], **data(toggle=button[0]))] if button else []
    return [
        html.Div([*stop, live("study", "note"), live("key", "note")], className="study-status"),
        html.Table([html.Thead(html.Tr(head)), html.Tbody(body)], className="scores study"),
    ]
