"""The built-in scenarios: one TOML file each, in this folder.

A file is an experiment with two more tables: `[about]` and `[presets.*]`. Links name scenarios and
presets, so their released values never change.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, unknown
from ..layers import Document, merged
from ..section import Section

FOLDER = Path(__file__).parent


class About(Section):
    """`teaches`, `hint`, `notes` and `ours` are Markdown."""

    title: str
    order: int  # in the gallery
    source: str
    teaches: str  # one sentence, for the gallery
    hint: str  # one line on what to try
    notes: str  # what to look for
    ours: str = ""  # the values that the source does not give
    suits: list[str] = []  # the methods to offer first
    typical_Q: list[float] = []  # a sensible size for each entry of Q, for raising it from zero


class Preset(NamedTuple):
    title: str
    hint: str
    document: Document  # the scenario's settings with the preset's over them


class Scenario(NamedTuple):
    id: str
    about: About
    presets: dict[str, Preset]  # the first is the default

    def preset(self, name: str | None) -> Preset:
        if name is not None and name not in self.presets:
            raise InputError("preset", unknown("preset", name, self.presets))
        return self.presets[name or next(iter(self.presets))]

    @property
    def sketch(self) -> str:
        """The geometry, as SVG."""
        return (FOLDER / f"{self.id}.svg").read_text(encoding="utf-8")


def _read(path: Path) -> Scenario:
    document = tomllib.loads(path.read_text(encoding="utf-8"))
    about = About.read(document.pop("about"))
    presets = {
        name: Preset(over.pop("title"), over.pop("hint", about.hint), merged(document, over))
        for name, over in document.pop("presets").items()
    }
    return Scenario(path.stem, about, presets)


@cache
def scenarios() -> dict[str, Scenario]:
    found = sorted(map(_read, FOLDER.glob("*.toml")), key=lambda scenario: scenario.about.order)
    return {scenario.id: scenario for scenario in found}


def scenario(name: str) -> Scenario:
    if name not in scenarios():
        raise InputError("scenario", unknown("scenario", name, scenarios()))
    return scenarios()[name]
