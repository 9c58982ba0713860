"""The scenario and preset that an experiment started from."""

from functools import lru_cache

from estimation import Experiment
from estimation.scenarios import About, scenario

_OWN = About(title="My model", order=0, source="", teaches="", hint="", notes="")


def about(experiment: Experiment) -> About:
    return scenario(experiment.scenario).about if experiment.scenario else _OWN


def hint(experiment: Experiment) -> str:
    return (
        scenario(experiment.scenario).preset(experiment.preset).hint if experiment.scenario else ""
    )


def preset_of(experiment: Experiment) -> Experiment:
    """With no scenario, the world as it is described is the starting point."""
    if experiment.scenario:
        return preset(experiment.scenario, experiment.preset)
    return experiment


@lru_cache(256)
def preset(name: str, preset_name: str | None) -> Experiment:
    return Experiment.resolve({"scenario": name} | ({"preset": preset_name} if preset_name else {}))
