"""Model: does it work on my system?"""

import json
from typing import Any

from dash import html

from estimation import Experiment, InputError
from estimation.editing import adopt
from estimation.editing.finite import not_finite
from estimation.editing.templates import TEMPLATES, on_data, template
from estimation.layers import Document
from estimation.model.equations import Equations
from estimation.model.latex import jacobians, typeset
from estimation.scenarios import scenarios

from .editor.draft import Draft, Editing, Mistake
from .editor.layout import editor, label
from .figures import over_time
from .figures.run_view import RunView
from .figures.sheet import blank
from .shared import compute, origin
from .shared.controls import Button, Choice, Item, at
from .shared.notes import mathematics
from .shared.slow import UnfinishedError
from .shared.update import sentence
from .shared.visit import Page, Region, Screen, Visit
from .shared.words import blown_up

_FORMS = [("equations", "Equations"), ("matrices", "Matrices"), ("toml", "TOML")]
_WHOSE = [("world", "The world"), ("filters", "The filters' model")]
_PREVIEWED = 3  # states
_MOST_TYPESET = 12_000  # characters of LaTeX; more would hold up the typing


def toolbar(visit: Visit) -> list[Item]:
    experiment = visit.experiment
    editing = Editing(experiment)

    def start(document: Document, name: str) -> None:
        if name:
            _replace(document, _started(name, experiment))

    starts = [
        ("", "A template or scenario…"),
        *[(name, chosen.title) for name, chosen in TEMPLATES.items()],
        *[(name, f"Scenario: {chosen.about.title}") for name, chosen in scenarios().items()],
    ]
    barred = {"matrices": editing.no_matrices} if editing.no_matrices else {}
    whose = experiment.view.editor.whose
    items: list[Item] = [
        Choice("template", "Start from", "", start, starts, "menu"),
        Choice("whose", "Model", whose, at("view", "editor", "whose"), _WHOSE),
        Choice(
            "form", "Editor", editing.form, at("view", "editor", "form"), _FORMS, disabled=barred
        ),
    ]
    if experiment.assumed:
        items.insert(1, Button("Same as the world", "believe", help="Drop the filters' own model"))
    return items


def _started(name: str, experiment: Experiment) -> Experiment:
    if name in TEMPLATES:
        new = template(name, experiment)
    else:
        new = origin.preset(name, None)
        new = on_data(new.document(), experiment) if experiment.data else new
    in_toml = experiment.view.editor.form == "toml" and name != "matrices"
    return new.changed(view={"editor": {"form": "toml"}}) if in_toml else new


def _replace(document: Document, experiment: Experiment) -> None:
    document.clear()
    document.update(experiment.document())


def _type(experiment: Experiment, document: Document, value: Any) -> None:
    draft, editing = Draft.read(value), Editing(experiment)
    if draft.fields and draft.base == editing.base:
        _replace(document, editing.adopted(draft.fields))


def _believe(experiment: Experiment, document: Document, _: Any) -> None:
    world = adopt.section(experiment.model)
    world.pop("true_x0", None)
    _replace(document, adopt.with_belief(experiment, world))


def _draft(visit: Visit, editing: Editing) -> tuple[Draft | None, InputError | None]:
    """The draft just sent, or else the refused one that the browser holds; and its error."""
    sent = [edit.value for edit in visit.request.edits if edit.name == "draft"]
    try:
        draft = Draft.read(sent[-1] if sent else visit.request.work)
    except InputError:
        return None, None
    if draft.base == editing.base and draft.fields:
        try:
            editing.adopted(draft.fields)
        except InputError as error:
            return draft, error
    return (draft if sent else None), None


def screen(visit: Visit) -> Screen:
    experiment = visit.experiment
    editing = Editing(experiment)
    draft, error = _draft(visit, editing)
    edited = draft.fields if draft and error else {}
    progress = None
    try:
        world, entries = compute.world(experiment), compute.entries(visit)
        figure, hint = _preview(visit, world, entries), _verdict(editing, world, entries)
        fault, progress = error or _not_finite(editing, world), compute.progress(entries)
    except UnfinishedError as unfinished:
        figure, fault = blank(visit.request), error
        hint, progress = unfinished.words, unfinished.share
    except InputError as misfit:  # the editor stays, since the model may be what must change
        figure, fault = blank(visit.request), error
        hint = sentence(f"there is nothing to plot: {misfit.problem}")
    mistake = editing.placed(fault, edited) if fault else None

    state = {
        "form": f"{editing.form} {editing.key}",
        "base": editing.base,
        "fields": editing.fields(),
        "answered": draft and draft.number,
        "refused": error is not None,
        "mistake": mistake and mistake[:2],
    }
    if error and mistake:
        hint = f"There is a mistake in {label(mistake.field)}. The plot shows the last valid model."
    equations = editing.typeset(edited) if edited else editing.equations
    return Screen(
        figure,
        summary=Region(equations.text, lambda: _mathematics(equations)),
        aside=Region(state["form"], lambda: editor(editing)),
        texts={"hint": hint, "editor": json.dumps(state)} | _said(mistake),
        progress=progress,
        work=draft.model_dump() if draft and error else None,
    )


def _preview(visit: Visit, world: compute.World, entries: list[compute.Entry]) -> dict[str, Any]:
    view = RunView(visit, world, entries, "states")
    view.names = view.names[:_PREVIEWED]
    over_time.states(view)
    del view.sheet.panels[_PREVIEWED:]
    return view.sheet.figure()


def _not_finite(editing: Editing, world: compute.World) -> InputError | None:
    experiment = editing.experiment
    if editing.spec.inputs != experiment.model.inputs:
        return None
    fault = not_finite(editing.spec.build(experiment.schedule.dt), world.sample.timeline)
    return fault and InputError(f"{editing.key}.{fault.key}", fault.problem)


def _said(mistake: Mistake | None) -> dict[str, str]:
    if mistake is None:
        return {}
    place = f"line {mistake.line}: " if mistake.line else ""
    return {f"mistake.{mistake.field}": sentence(place + mistake.problem)}


def _verdict(editing: Editing, world: compute.World, entries: list[compute.Entry]) -> str:
    equations, data = editing.equations, editing.experiment.data
    counts = [(len(equations.states), "state"), (len(equations.measurements), "measurement")]
    sizes = " and ".join(f"{n} {word}{'s' * (n != 1)}" for n, word in counts)
    kind = "linear" if equations.linear else "nonlinear"
    said = [f"A {kind} model with {sizes}, in {editing.spec.time} time."]
    if data:
        columns = {name: data.columns.get(name, name) for name in equations.measurements}
        pairs = [f"{name} from {repr(c) if c else 'no column'}" for name, c in columns.items()]
        said.append(f"It reads {', '.join(pairs[:4])}{', …' if pairs[4:] else '.'}")
    for lost in world.sample.blown_up.values():
        said.append(blown_up(lost))
    stopped = [f"{entry.filter.label}: {entry.status}" for entry in entries if entry.status]
    methods = {entry.filter.method.id for entry in entries}
    if not equations.linear and "kf" in methods and "ekf" not in methods:
        said.append("KF keeps its tangent at x₀; tick EKF to follow the curve.")
    return " ".join(said + stopped[:1])


def _mathematics(equations: Equations) -> Any:
    def block(rows: list[str], what: str) -> Any:
        if sum(map(len, rows)) > _MOST_TYPESET:
            return html.P(f"The {what} are too long to typeset.", className="note")
        return mathematics(rows)

    parts = [block(typeset(equations), "equations"), block(jacobians(equations), "Jacobians")]
    return html.Div(parts, className="typeset")


PAGE = Page(
    "/model", "Model", "My model", toolbar, screen, actions={"draft": _type, "believe": _believe}
)
