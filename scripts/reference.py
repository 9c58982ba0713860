"""Writes the reference pages from the declarations: `python -m scripts.reference`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from estimation import create, limits
from estimation.catalogue import METHODS
from estimation.gate import Gating
from estimation.method import Arithmetic, Family, Method
from estimation.model.latex import typeset
from estimation.options import Declared, declared
from estimation.scenarios import Scenario, scenarios

DOCS = Path(__file__).parents[1] / "docs"
_WRITTEN = "`python -m scripts.reference` writes this page from {}."


def _table(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in lines)


def _mathematics(rows: Iterable[str]) -> str:
    body = " \\\\\n".join(row if "&" in row else f"& {row}" for row in rows)
    return f"```math\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n```"


def _option(declaration: Declared) -> list[str]:
    name, kind, default, choices, option = declaration
    values = {"flag": "true, false", "names": "a list of names", "numbers": "a list"}.get(kind, "")
    if option.low is not None and option.high is not None:
        values = f"{values + ', ' if values else ''}{option.low:g} to {option.high:g}"
    shown = str(list(default) if isinstance(default, tuple) else default)
    shown = shown.lower() if kind == "flag" else shown
    allowed = ", ".join(choices) or f"{values} {option.unit}".strip()
    return [f"`{name}`", shown, allowed, option.help]


def _options(*classes: Any) -> list[str]:
    rows = [_option(option) for options in classes for option in declared(options)]
    return [_table(["Option", "Default", "Values", "Meaning"], rows)] if rows else []


def _method(method: Method) -> list[str]:
    idea, equations, fails, source = method.card
    shown = "; ".join(extra.title for extra in method.extras.values())
    return [
        f"### `{method.id}`: {method.title}",
        idea,
        _mathematics(equations),
        f"**Where it fails.** {fails}",
        *_options(method.options),
        *([f"The Method view plots: {shown}."] if shown else []),
        f"Source: {source}." + ("" if method.traced else " It runs untraced."),
    ]


def estimators() -> list[str]:
    parts = [
        "# Estimators",
        _WRITTEN.format("the declarations that also make the controls"),
        "Every method has a gate, and every compiled one a choice of arithmetic.",
        *_options(Gating, Arithmetic),
    ]
    for family in Family:
        methods = [method for method in METHODS.values() if method.family is family]
        if methods:
            parts += [f"## {family.value}", *[part for m in methods for part in _method(m)]]
    return parts


def _scenario(scenario: Scenario) -> list[str]:
    about, presets = scenario.about, scenario.presets.items()
    return [
        f"## `{scenario.id}`: {about.title}",
        f"![](../estimation/scenarios/{scenario.id}.svg)",
        about.teaches,
        _mathematics(typeset(create(scenario.id).world.equations)),
        re.sub(r"\]\(/([\w-]+)[^)]*\)", r"](\1.md)", about.notes.strip()),  # a page's manual
        _table(["Preset", "Title", "Try"], [[f"`{n}`", p.title, p.hint] for n, p in presets]),
        *([f"**Our choices.** {about.ours.strip()}"] if about.ours else []),
        f"Source: {about.source}. [All its values](../estimation/scenarios/{scenario.id}.toml).",
    ]


def all_scenarios() -> list[str]:
    parts = [part for scenario in scenarios().values() for part in _scenario(scenario)]
    return ["# Scenarios", _WRITTEN.format("the scenarios' own files"), *parts]


def all_limits() -> list[str]:
    rows = []
    for line in Path(limits.__file__).read_text("utf-8").splitlines():
        name, _, rest = line.partition(" = ")
        if name.isupper():
            rows.append([rest.partition("# ")[2], f"{getattr(limits, name):,}"])
    return [
        "# Limits",
        _WRITTEN.format("`estimation/limits.py`")
        + " Input past a limit is refused with a message. An option's range is in"
        " [estimators.md](estimators.md).",
        _table(["What", "At most"], rows),
    ]


def pages() -> dict[Path, str]:
    parts = {"estimators": estimators(), "scenarios": all_scenarios(), "limits": all_limits()}
    return {DOCS / f"{name}.md": "\n\n".join(text) + "\n" for name, text in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
