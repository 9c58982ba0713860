"""Single expressions, outside any model."""

from estimation.model.formulas import Formulas, Scope
from estimation.model.parse import parse


def formulas(text, states):
    return Formulas(Scope(list(states), ["t"]), [parse(text, list(states))])


def nested(form, depth, inner="x"):
    for _ in range(depth):
        inner = form.format(inner)
    return inner
