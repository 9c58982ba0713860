"""A row of marks for each submission, and one for each student who has none."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import InputError
from ..export import as_text
from ..files import decode, read_bytes
from .examining import Marks, Submission, examine, marked_states, read, reference
from .key import Key, Student, digest
from .roster import one_line
from .worker import TooExpensiveError, Worker

_NOTE = 1000  # characters


@dataclass
class _Entry:
    file: str
    student: Student | None = None
    status: str = "missing"
    notes: list[str] = field(default_factory=list)
    marks: Marks = field(default_factory=dict)


def mark(
    key: Key, submissions: Iterable[str | Path], *, seconds: float = limits.MARKING_SECONDS
) -> list[dict[str, Any]]:
    """Rows in the order of the class list, then the files that are nobody's.

    `submissions` are files and folders. Each file's filter has `seconds` to compile and run.
    """
    if not 0 < seconds <= 86_400:
        raise InputError("--seconds", f"must be above 0 and at most a day, not {seconds:g}")
    files = dict(found for place in submissions for found in _files(Path(place)))
    with closing(Worker(seconds)) as worker:
        entries = [_entry(key, path, name, worker) for path, name in files.items()]

    states = marked_states(key)
    rows = []
    for student in key.students:
        own = [entry for entry in entries if entry.student is student]
        if len(own) > 1:
            _note_duplicates(own)
        best = reference(key, student) if any(entry.marks for entry in own) else {}
        own = own or [_Entry("", student, notes=["no file has this student's assignment"])]
        rows += [_row(entry, best, states) for entry in own]
    return rows + [_row(entry, {}, states) for entry in entries if entry.student is None]


def to_csv(rows: list[dict[str, Any]]) -> str:
    """The byte order mark has spreadsheets read the names as UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for cells in (list(rows[0]), *(list(row.values()) for row in rows)):
        writer.writerow(map(_cell, cells))
    return "\ufeff" + text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # Where cells are cut at semicolons, quotes do not always keep a formula in its cell.
        return re.sub(r";(?=[\s\"]*[-=+@])", ";'", as_text(value))
    return "" if value is None or math.isnan(value) else float(value)


def _files(place: Path) -> Iterator[tuple[Path, str]]:
    """Each file and its name in the marks. Links inside a folder are listed and not followed."""
    if not place.exists():
        raise InputError("", f"there is no file or folder {place}")
    if not place.is_dir():
        yield place.parent.resolve() / place.name, str(place)
        return
    for folder, folders, names in os.walk(place):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names + [name for name in folders if Path(folder, name).is_symlink()]):
            if not name.startswith(".") and name not in ("Thumbs.db", "desktop.ini"):
                yield Path(folder).resolve() / name, Path(folder, name).as_posix()


def _entry(key: Key, path: Path, name: str, worker: Worker) -> _Entry:
    entry = _Entry(name)
    try:
        text = _text(path)
        # A file that is cut short, or is no longer TOML, may still say whose it is.
        named = set(re.findall(r"hw-[0-9a-f]{16}", text))
        owners = [student for student in key.students if student.assignment in named]
        entry.student = owners[0] if len(owners) == 1 else None
        _examine(key, entry, worker.call(read, text), worker)
    except InputError as error:
        entry.status = "broken"
        entry.notes.insert(0, str(error))
    except TooExpensiveError as error:
        entry.status = "too expensive"
        entry.notes.insert(0, str(error))
    return entry


def _text(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise InputError("", "it is a link or not an ordinary file, and was not opened")
    with suppress(OSError):  # reading it says why
        if path.stat().st_size > limits.SUBMISSION_BYTES:
            raise TooExpensiveError(f"it is larger than {limits.SUBMISSION_BYTES >> 20} MB")
    content = read_bytes(path)
    if content.startswith((b"PK\x03\x04", b"%PDF")):
        raise InputError("", "it is an archive or a document, and not a saved experiment")
    return decode(content).lstrip("\ufeff")


def _examine(key: Key, entry: _Entry, submission: Submission, worker: Worker) -> None:
    found = digest(submission.table)
    named = next((s for s in key.students if s.assignment == submission.assignment), None)
    # Without noise, the whole class has the same measurements.
    measured = [student for student in key.students if student.digest == found]
    student = entry.student = named or (measured[0] if len(measured) == 1 else None)
    if student is None:
        entry.status = "foreign"
        entry.notes.append("neither its assignment nor its measurements are in this key")
        return
    edited = found != student.digest
    if edited:
        how = f"are those of {measured[0].name}" if measured else "were edited"
        how = how if submission.table else "are not in the file"
        entry.notes.append(f"its measurements {how}; any marks are on those handed out")
    if not named:
        entry.notes.append("it was recognised by its measurements")
    status, notes, entry.marks = worker.call(examine, key, student, submission)
    entry.status = "edited" if edited and status == "marked" else status
    entry.notes += notes


def _note_duplicates(entries: list[_Entry]) -> None:
    """A second attempt and a classmate's copy look alike, so none is preferred."""
    for entry in entries:
        others = ", ".join(other.file for other in entries if other is not entry)
        entry.notes.append(f"the same assignment is in {others}")
        entry.status = "duplicate" if entry.status == "marked" else entry.status


def _row(entry: _Entry, best: Marks, states: list[str]) -> dict[str, Any]:
    student, notes = entry.student, entry.notes
    if best and math.isnan(best["log_likelihood"]):
        notes = [*notes, "the filter with the true settings failed"]
    row: dict[str, Any] = {
        "student": student.name if student else "",
        "handout": student.file if student else "",
        "submission": one_line(entry.file),
        "status": entry.status,
        "note": one_line("; ".join(notes))[:_NOTE],
    }
    for name in ("method", *(f"rmse_{state}" for state in states), "nees", "nis", "log_likelihood"):
        row |= {name: entry.marks.get(name), f"reference_{name}": best.get(name)}
    return row
