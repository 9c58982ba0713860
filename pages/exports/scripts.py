"""The script for each page: the experiment, and the library calls that give that page's numbers."""

from collections.abc import Callable

from estimation import Experiment
from estimation.script import SCORES, script

from .. import density, monte_carlo, step
from ..figures.covariance import riccati, sensitivity
from ..shared.compute import applicable
from ..shared.panel import target
from ..shared.studies import wanted_runs
from ..shared.visit import Page
from ..tune.plan import Plan

_DIAGNOSE = """
from estimation.analysis.innovations import diagnose
from estimation.analysis.verdict import verdict

result = estimation.run(experiment)
for outcome in result.outcomes:
    diagnosis = diagnose(outcome.track, result.sample)
    print(outcome.label, verdict(diagnosis), sep=": ")
    for channel in diagnosis.channels:
        print(f"  {channel.name}: mean", channel.mean, "variance", channel.variance, "p", channel.p)
"""


def page_script(page: Page, experiment: Experiment) -> str:
    """A page with no calls of its own, or one that does not apply, gets the Run page's."""
    calls = None if page.reason(experiment) else _CALLS.get(page.path)
    if calls not in (_step, _covariance, _tune):  # which name a filter by its place
        experiment = applicable(experiment)
    runs = wanted_runs(experiment) if calls is _study else 1
    analysis = calls(experiment) if calls else SCORES
    return script(
        experiment if runs == experiment.runs else experiment.changed(runs=runs), analysis
    )


def _study(experiment: Experiment) -> str:
    rank = monte_carlo.ranked_by(experiment)
    return f"""
from estimation.analysis.consistency import verdict
from estimation.analysis.ranking import ranking

study = estimation.study(experiment)
for place in ranking(study, {rank!r}):
    print(place.rank, place.performance.label, "RMSE", place.rmse)
for one in study.filters:
    checks = verdict(one)
    print(one.label, "failed runs:", one.scores.failed_runs)
    print("  NEES:", checks.nees)
    print("  NIS:", checks.nis)
"""


def _step(experiment: Experiment) -> str:
    chosen, view = step.chosen(experiment), experiment.view.step
    is_moved = bool(view.shift) and view.stage == "update"
    j = chosen.filter.model.equations.measurements.index(chosen.measurement)
    moved = f"""y, j = found.sensor.row.y.copy(), {j}
y[j] += {view.shift} * (found.S[j, j] ** 0.5 or 1.0)  # the measurement is moved
found = step(run, row, y)
"""
    return f"""
from estimation.analysis.step import step
from estimation.analysis.walk import walk

row = {chosen.row}  # counted from 0
filter = experiment.resolved_filters[{chosen.number - 1}]
run = walk(filter, {_sample(experiment)}, range(row - 1, row + 1))
found = step(run, row)
{moved * is_moved}print("Prior x and P:", found.prior.x, found.prior.P, sep="\\n")
print("Residual, S and K:", found.residual, found.S, found.K, sep="\\n")
print("Posterior x and P:", found.posterior.x, found.posterior.P, sep="\\n")
print("Sigma:", found.prior.P.diagonal() ** 0.5, "to", found.posterior.P.diagonal() ** 0.5)
"""


def _sample(experiment: Experiment) -> str:
    number = experiment.shown_run
    runs = f", range({number - 1}, {number})" if number > 1 else ""
    return f"estimation.sample(experiment{runs})"


def _density(experiment: Experiment) -> str:
    setting = density.setting_of(experiment)
    sample = _sample(experiment)
    alone = experiment.view.density.alone
    ito = not setting.two_calculi or experiment.view.density.calculus == "ito"
    places = [
        i
        for i, filter in enumerate(experiment.resolved_filters)
        if filter is not setting.exact and not density.left_out(filter, setting.state)
    ]
    lines = [
        "from estimation.analysis.densities import densities, distance, exact_filter",
        *["from estimation.analysis.walk import without_measurements"] * alone,
        *["from estimation.model.stratonovich import stratonovich"] * (not ito),
        f"sample = without_measurements({sample})" if alone else f"sample = {sample}",
        f"state, row = {setting.state!r}, {setting.rows[setting.position - 1]}",
        "exact = exact_filter(experiment)",
        *["exact = exact._replace(model=stratonovich(exact.model))"] * (not ito),
        f"""right = densities(exact, sample, state, range(row, row + 1)).slices.get(row)
for filter in [exact, *(experiment.resolved_filters[i] for i in {places})]:
    found = densities(filter, sample, state, range(row, row + 1)).slices.get(row)
    if found and right:
        print(filter.label, "mean", found.mean, "mode", found.mode, "sigma", found.sigma)
        print("  Distance:", distance(found, right))""",
    ]
    return "\n".join(lines)


def _covariance(experiment: Experiment) -> str:
    view, number = experiment.view.covariance, target(experiment)
    continuous = riccati.equation(experiment) == "continuous"
    whose = f", filter={number - 1}" if number else ""
    calls = {
        "riccati": f"""
found = riccati(about, {view.scales}, continuous={continuous})
print("Sigma at the last measurement, from each start:")
print(found.solution.P[:, found.last].diagonal(axis1=1, axis2=2) ** 0.5)
if found.steady:
    print("Steady sigma:", found.steady.P.diagonal() ** 0.5)
    print("Steady gain:", found.steady.K)
    print("Poles:", found.poles(found.steady.K))""",
        "observability": """
seen, driven = observability(about)
print("Rank of the information matrix:", seen.rank, "unseen:", seen.missing)
print("Rank of the controllability matrix:", driven.rank, "undriven:", driven.missing)""",
        "sensitivity": f"""
found = sensitivity(about, drawn={sensitivity.drawn(experiment)})
for name in ("computed", "actual", "optimal"):
    print(f"Last RMS error, {{name}}:", getattr(found, name)[-1].diagonal() ** 0.5)""",
    }
    return f"""
from estimation.analysis.linearised import linearise
from estimation.analysis.{view.plot} import {view.plot}

about = linearise({_sample(experiment)}{whose}){calls[view.plot]}
"""


def _tune(experiment: Experiment) -> str:
    return f"""
from estimation.analysis.tuning import fit

filter = experiment.resolved_filters[{Plan(experiment).index}]
for variance in fit(filter, estimation.sample(experiment)).variances:
    print(variance)
"""


_CALLS: dict[str, Callable[[Experiment], str]] = {
    "/step": _step,
    "/density": _density,
    "/monte-carlo": _study,
    "/diagnose": lambda experiment: _DIAGNOSE,
    "/covariance": _covariance,
    "/tune": _tune,
}
