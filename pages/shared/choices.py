"""The choices of what to plot that several pages' toolbars have."""

from estimation import Experiment, InputError, limits
from estimation.layers import Document

from .controls import Choice, Item, at

_RANGES = [("converged", "Converged"), ("all", "All"), ("symlog", "Log")]


def range_choice(experiment: Experiment) -> Item:
    return Choice("range", "Range", experiment.view.range, at("view", "range"), _RANGES)


def states_choice(shown: list[str], titles: list[tuple[str, str]]) -> Item:
    def write(document: Document, names: list[str]) -> None:
        if len(names) > limits.PLOTTED_STATES:
            raise InputError("", f"at most {limits.PLOTTED_STATES} can be plotted at once")
        at("view", "states")(document, names)

    return Choice("states", "States", shown, write, titles, "many")


def chosen_states(experiment: Experiment, known: list[str]) -> list[str]:
    """Those of the view's that this page can plot, once each."""
    return [name for name in dict.fromkeys(experiment.view.states) if name in known]
