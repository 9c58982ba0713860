"""A draft: the editor's fields that the user has changed and the experiment does not yet hold.

The browser keeps it and sends it as it is typed. A valid draft becomes the experiment's model.
"""

import re
from typing import Annotated, NamedTuple

from pydantic import Field

from estimation import Experiment, InputError, limits, link
from estimation.editing import adopt, form, matrices, toml_text
from estimation.editing.form import Fields
from estimation.errors import under
from estimation.experiment import parse_toml
from estimation.layers import Document
from estimation.model.equations import Equations, equations
from estimation.model.spec import ModelSpec
from estimation.section import Section

from ..shared import compute
from ..shared.update import showable

_MATRIX_FIELDS = {"dynamics": "F", "measurements": "H"}


class Draft(Section):
    base: str  # the `Editing.base` that it was typed over
    number: int = 0
    fields: Annotated[dict[str, str], Field(max_length=32)] = {}


class Mistake(NamedTuple):
    field: str  # empty if it lies in none
    line: int | None
    problem: str


class Editing:
    """The editor that an experiment's view asks for."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, wanted = experiment, experiment.view.editor
        self.of_filters = wanted.whose == "filters"
        self.key = "assumed" if self.of_filters else "model"
        self.spec: ModelSpec = experiment.common if self.of_filters else experiment.model
        self.equations = equations(self.spec.text())
        self.no_matrices = matrices.objection(self.equations)
        self.form = "equations" if wanted.form == "matrices" and self.no_matrices else wanted.form

    @property
    def base(self) -> str:
        """Sliders leave this as it is, so a draft outlasts them."""
        return compute.digest((self.form, self.key, self.equations.text))

    def fields(self) -> Fields:
        if self.form == "toml":
            document = self.experiment.document()
            sections = {key: document.get(key, {}) for key in ("model", "assumed", "schedule")}
            return {"toml": toml_text.show(sections)}
        model = adopt.section(self.spec)
        as_matrices = matrices.show(model, self.equations) if self.form == "matrices" else {}
        return form.show(model) | as_matrices

    def adopted(self, edited: Fields) -> Experiment:
        if sum(map(len, edited.values())) > limits.MODEL_TEXT:
            raise InputError("", f"a model may have {limits.MODEL_TEXT:,} characters at most")
        if self.form == "toml":
            new = self._from_toml(parse_toml(edited.get("toml", "")))
        else:
            with under(self.key):
                model = self._model(edited)
            new = (adopt.with_belief if self.of_filters else adopt.with_world)(
                self.experiment, model
            )
        if len(link.encode(new)) > limits.LINK_LENGTH:
            most = f"{limits.LINK_LENGTH:,} characters; run it from a file with the command line"
            raise InputError("", f"the model does not fit in a link, which may have {most}")
        return showable(new)

    def typeset(self, edited: Fields) -> Equations:
        """The draft's equations as soon as they can be read, whatever its numbers."""
        if sum(map(len, edited.values())) > limits.MODEL_TEXT:
            return self.equations
        try:
            if self.form != "toml":
                wordy = {k: edited[k] for k in edited.keys() - {"x0", "P0", "Q", "R", "true_x0"}}
                return equations(adopt.unnumbered(self._model(wordy)).text())
            model = parse_toml(edited.get("toml", "")).get("model")
            if isinstance(model, dict) and not self.of_filters:
                return equations(adopt.unnumbered(model).text())
        except InputError:
            pass
        return self.equations

    def _model(self, edited: Fields) -> Document:
        model = form.read(adopt.section(self.spec), edited)
        if self.form == "matrices" and edited.keys() & {"F", "H", "states", "measured"}:
            return matrices.read(model, self.fields() | edited)
        return model

    def _from_toml(self, given: Document) -> Experiment:
        if "scenario" in given:
            return Experiment.resolve({"view": {"editor": {"form": "toml"}}} | given)
        model = given.pop("model", None)
        if not isinstance(model, dict):
            raise InputError("model", "a [model] section is required")
        given.pop("view", None)  # a pasted file's view would close the editor
        return adopt.with_world(self.experiment, model, **({"assumed": {}} | given))

    def placed(self, error: InputError, edited: Fields) -> Mistake:
        texts = self.fields() | edited
        if self.form == "toml":
            line = toml_text.line_of(texts["toml"], error.key, error.problem)
            return Mistake("toml", line, str(error).replace("the file is", "this is"))
        section, field, entry = (*error.key.split(".", 2), "", "")[:3]
        if section == "assumed" != self.key:
            advice = "change it too, or press Same as the world"
            return Mistake("", None, f"the filters' model no longer fits ({error}); {advice}")
        if self.form == "matrices":
            field = _MATRIX_FIELDS.get(field, field)
        elif field == "states":
            field = "dynamics"
        if section != self.key or field not in texts:
            return Mistake("", None, str(error))
        quoted = re.search(r"'(\w+)'", error.problem)
        line = form.line_of(texts[field], entry or (quoted[1] if quoted else ""))
        return Mistake(field, line, error.problem)
