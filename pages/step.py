"""Step: what happens inside one predict and update?"""

from typing import Any, NamedTuple

import numpy as np

from estimation import Experiment
from estimation.analysis.step import Step, step
from estimation.analysis.walk import Walk, walk
from estimation.compiler import nbytes
from estimation.experiment import Filter
from estimation.gate import outside
from estimation.layers import Document
from estimation.linalg import deviations, mahalanobis, wrapped
from estimation.tracks import seen_by

from .figures.sheet import Sheet, blank
from .figures.step_equations import NOTATIONS, equations, numbers
from .figures.step_view import StepFigure
from .shared import compute, player
from .shared.controls import Choice, Group, Item, Number, Write, at
from .shared.kept import Kept
from .shared.notes import notes
from .shared.scales import Linear
from .shared.visit import Page, Screen, Visit
from .shared.words import blown_up, short, title

_KEPT_NUMBERS = 8_000_000  # of the particles or grids that are held at one time
_GRID_NUMBERS = {1: 4_000, 2: 60_000}  # roughly, in one row

_walks: Kept[tuple[Walk, int]] = Kept(96, lambda sized: sized[1])


class Chosen(NamedTuple):
    """The view's settings, made to fit the experiment."""

    number: int  # of the filter
    filter: Filter
    row: int
    states: list[str]
    measurement: str


def _applicable(experiment: Experiment) -> dict[int, Filter]:
    return {i + 1: f for i, f in enumerate(experiment.resolved_filters) if not f.objection}


def objection(experiment: Experiment) -> str | None:
    return None if _applicable(experiment) else "Tick a filter that applies, to step through it."


def chosen(experiment: Experiment) -> Chosen:
    view, filters, sample = (
        experiment.view.step,
        _applicable(experiment),
        compute.world(experiment).sample,
    )
    number = view.filter if view.filter in filters else min(filters)
    known, row = filters[number].model.equations, min(view.number, len(sample.timeline.t)) - 1
    states = [name for name in dict.fromkeys(view.states) if name in known.states]
    plane = [name for name in dict.fromkeys(experiment.view.plane) if name in known.states]
    y = dict(zip(known.measurements, seen_by(filters[number], sample)[0, row], strict=True))
    taken = [name for name in known.measurements if not np.isnan(y[name])] or known.measurements
    measurement = view.measurement if view.measurement in taken else taken[0]
    states = states or plane or list(known.states[:2])
    return Chosen(number, filters[number], row, states, str(measurement))


def _player(experiment: Experiment, row: int) -> player.Player:
    def write(document: Document, position: int) -> None:
        view = document.setdefault("view", {}).setdefault("step", {})
        view.update(number=(position + 1) // 2, stage=("update", "predict")[position % 2])
        view.pop("shift", None)

    position = 2 * row + 1 + (experiment.view.step.stage == "update")
    count = 2 * len(compute.world(experiment).sample.timeline.t)
    return player.Player(player.NAME, "Time", position, write, count, phases=2)


def _setting(key: str) -> Write:
    return at("view", "step", key)


def toolbar(visit: Visit) -> list[Item]:
    experiment = visit.experiment
    view, (number, filter, row, states, measurement) = experiment.view.step, chosen(experiment)
    known = filter.model.equations
    filters = [(i, f.label) for i, f in _applicable(experiment).items()]
    items: list[Item] = [
        Choice("step.filter", "Filter", number, _setting("filter"), filters, "menu")
    ]
    if len(known.states) > 1:
        names, up = [(name, title(filter.spec, name)) for name in known.states], [*states, ""][1]

        def pair(document: Document, *both: str) -> None:
            _setting("states")(document, [name for name in dict.fromkeys(both) if name])

        others = [("", "density"), *names]
        items += [
            Choice("step.across", "Across", states[0], lambda d, n: pair(d, n, up), names, "menu"),
            Choice("step.up", "Up", up, lambda d, n: pair(d, states[0], n), others, "menu"),
        ]
    if len(known.measurements) > 1:
        sensors = [(name, title(filter.spec, name)) for name in known.measurements]
        write = _setting("measurement")
        items.append(Choice("step.measurement", "Sensor", measurement, write, sensors, "menu"))

    def move(document: Document, shift: Any) -> None:
        _setting("shift")(document, shift)
        _setting("stage")(document, "update")

    help = "Move this step's measurement, in σ of its residual"
    items.append(Number("step.shift", "Move y", view.shift, move, Linear(-5, 5), "σ", help=help))
    notations = list(NOTATIONS.items())
    notation = Choice("step.notation", "Notation", view.notation, _setting("notation"), notations)
    return [_player(experiment, row), notation, Group(items, "teaching")]


def _walk(filter: Filter, world: compute.World, row: int) -> tuple[Walk | None, float | None]:
    """Particles and grids are kept for a block of rows about this one."""
    n, options, count = len(filter.model.x0), filter.options, len(world.sample.timeline.t)
    points = getattr(options, "particles", getattr(options, "members", 0))
    each = 4 * (n + 1) * int(points) + (_GRID_NUMBERS[n] if filter.method.id == "exact" else 0)
    size = max(1, _KEPT_NUMBERS // each) if each else count
    first = row // size * size

    def sized() -> tuple[Walk, int]:
        done = walk(filter, world.sample, range(first - 1, first + size))
        return done, nbytes(done.track.record) + 8 * each * len(done.kept)

    pace = compute.pace_of(filter, world, dragging=False)
    found, share = _walks.obtain((compute.run_key(filter, world), first), sized, pace)
    return (found[0] if found else None), share


def screen(visit: Visit) -> Screen:
    experiment, request = visit
    view, world = experiment.view.step, compute.world(experiment)
    _, filter, row, names, measurement = chosen(experiment)
    t, updated = world.sample.timeline.t, view.stage == "update"
    below, texts = notes(experiment)
    when = f"{view.stage} {row + 1:,} of {len(t):,}, t = {short(float(t[row]), 6)}"
    texts |= _player(experiment, row).texts(when)
    done, share = _walk(filter, world, row)
    if done is None:
        texts["hint"] = f"Running {filter.label}… {share or 0:.0%}"
        return Screen(blank(request), notes=below, texts=texts, progress=share)

    known = filter.model.equations
    j, states = known.measurements.index(measurement), [*map(known.states.index, names)]
    found = unmoved = step(done, row)
    if view.shift and updated and not found.failure and found.sensor.seen[j]:
        y = found.sensor.row.y.copy()
        y[j] += view.shift * (deviations(found.S)[j] or 1.0)
        found = step(done, row, wrapped(y, known.measurement_angles))
    aside = equations(done, view.notation)
    if found.failure or not np.isfinite(found.posterior.x).all():
        texts["hint"] = _stopped(done, world, found, unmoved)
        return Screen(blank(request), aside=aside, notes=below, texts=texts)

    frame = (experiment.scenario, experiment.preset, filter.label, row, updated, names, j)
    sheet = Sheet(request, frame)
    truth = [world.truths[name][0, row] if name in world.truths else np.nan for name in names]
    StepFigure(done, found, updated, states).draw(sheet, unmoved, j, truth)
    texts |= numbers(done, found, states)
    texts["step.pending"] = "" if updated else ": step forward to take the measurement"
    texts["hint"] = _verdict(filter, found, states[0], j if updated else None)
    gate = filter.model.gate
    if updated and gate is not None and outside(gate, *mahalanobis(found.residual, found.S)):
        texts["hint"] = f"The gate rejects this measurement. {texts['hint']}"
    if found is not unmoved:
        texts["hint"] = f"Moved from {short(unmoved.sensor.row.y[j], 6)}. {texts['hint']}"
    return Screen(sheet.figure(), aside=aside, notes=below, texts=texts)


def _stopped(done: Walk, world: compute.World, found: Step, unmoved: Step) -> str:
    label = done.track.filter.label
    if found is not unmoved:
        return f"With this measurement {label} would fail: {found.failure}."
    if found.failure:
        return f"{label} failed at t = {short(done.track.failures[0].t, 6)}: {found.failure}."
    for lost in world.sample.blown_up.values():
        return blown_up(lost)
    return f"{label} has no estimate at this step."


def _verdict(filter: Filter, found: Step, i: int, j: int | None) -> str:
    """Of state i, and of measurement j unless the update is still to come."""
    name = filter.model.equations.states[i]
    unit = f" {filter.spec.units.get(name, '')}".rstrip()
    old, new = (found.last, found.prior) if j is None else (found.prior, found.posterior)
    if old is None:
        return f"The forward pass predicts {title(filter.spec, name)} {short(new.x[i], 6)}{unit}."
    moved = wrapped(new.x - old.x, filter.model.equations.state_angles)[i]
    before, after = (short(deviations(belief.P)[i]) for belief in (old, new))
    change = f"moves {title(filter.spec, name)} by {short(moved)}{unit}"
    change += f" and takes its σ from {before} to {after}{unit}."
    actor = "prediction" if j is None else "smoother" if found.last is None else "update"
    if j is None:
        return f"The {actor} {change}"
    if not found.sensor.seen[j]:
        return "Nothing is measured at this step." + (
            f" The smoother {change}" * (found.last is None)
        )
    sigma = deviations(found.S)[j]
    size = f", or {short(abs(found.residual[j]) / sigma, 2)}σ" if sigma > 0 else ""
    return f"The residual is {short(found.residual[j])}{size}. The {actor} {change}"


PAGE = Page("/step", "Step", "Workbench", toolbar, screen, objection)
