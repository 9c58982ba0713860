"""Lessons: one TOML file each, in this folder or a lecturer's own. docs/lessons.md is the manual.

A file is read at each use, and checked again only if its text has changed.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import InputError, unknown
from ..experiment import parse_toml
from ..files import read_text
from .spec import Lesson

BUILT_IN = Path(__file__).parent
_folders = [BUILT_IN]


class Entry(NamedTuple):
    name: str  # of the file, without .toml
    own: bool
    text: str
    lesson: Lesson | None
    problem: str = ""  # if there is no lesson


def use_folder(folder: Path | None) -> None:
    """Offer this folder's lessons too. One that is named like a built-in takes its place."""
    if folder is not None and not folder.is_dir():
        raise InputError("--lessons", f"{folder} is not a folder")
    _folders[1:] = [folder] if folder else []


def entries() -> list[Entry]:
    """The lecturer's own first, and each group by its `order`."""
    found = [_entry(path) for path in _paths().values()]
    return sorted(found, key=lambda e: (not e.own, e.lesson.order if e.lesson else 0, e.name))


def lesson(name: str) -> Lesson:
    paths = _paths()
    if name not in paths:
        raise InputError("lesson", unknown("lesson", name, paths))
    entry = _entry(paths[name])
    if entry.lesson is None:
        raise InputError("", entry.problem)
    return entry.lesson


def _paths() -> dict[str, Path]:
    return {
        path.stem: path
        for folder in _folders
        for path in sorted(folder.glob("[!.]*.toml"))[: limits.LESSONS]
        if path.is_file() and path.name.isprintable()
    }


def _entry(path: Path) -> Entry:
    own = path.parent != BUILT_IN
    try:
        if path.stat().st_size > limits.LESSON_BYTES:
            raise InputError("", f"the file is larger than {limits.LESSON_BYTES >> 10} kB")
        text = read_text(path)
    except (OSError, InputError) as error:
        # The class sees this, so it leaves out where the folder is.
        problem = str(error).replace(str(path), "it")
        return Entry(path.stem, own, "", None, f"{path.name}: {problem}")
    return _parsed(path.stem, own, text)


@lru_cache(2 * limits.LESSONS)
def _parsed(name: str, own: bool, text: str) -> Entry:
    try:
        found = Lesson.read(parse_toml(text))
        # Building every built-in's models would take seconds, and the tests have checked them.
        for number in range(1, len(found.steps) + 1) if own else ():
            found.experiment(number)
    except InputError as error:
        return Entry(name, own, text, None, f"{name}.toml: {error}")
    return Entry(name, own, text, found)
