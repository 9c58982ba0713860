"""A class list, and a file name for each student on it."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError, unknown
from ..files import decode, read_bytes
from ..table import Layout
from ..table.grid import is_workbook, read_grid

_NAME_IN_FILE = 40  # characters

Rows = list[list[str]]


def read_names(path: str | Path, columns: Sequence[str] = ()) -> list[str]:
    """A name on each line; or from a table, the cells of these columns joined by a space."""
    path = Path(path)
    content = read_bytes(path)
    if is_workbook(content):
        names = _from_table([read_grid(content, Layout()).rows], columns)
    elif columns or path.suffix.lower() in (".csv", ".tsv"):
        # The separator is the one that gives a header with these columns.
        names = _from_table(_cuts(content), columns)
    else:
        names = decode(content).lstrip("\ufeff").splitlines()
    return [name for name in map(one_line, names) if name]


def _cuts(content: bytes) -> list[Rows]:
    cuts = []
    for separator in (",", ";", "tab"):
        try:
            cuts.append(read_grid(content, Layout.read({"separator": separator})).rows)
        except InputError:
            if separator == "tab" and not cuts:
                raise
    return cuts


def _from_table(tables: list[Rows], columns: Sequence[str]) -> list[str]:
    wanted = [one_line(column).casefold() for column in columns]
    for rows in tables if wanted else ():
        for i, row in enumerate(rows):  # a title may stand above the header
            header = [one_line(cell).casefold() for cell in row]
            if set(wanted) <= set(header):
                at = [header.index(column) for column in wanted]
                return [" ".join(row[j] for j in at if j < len(row)) for row in rows[i + 1 :]]
    tops = (row for rows in tables for row in rows[:5])
    header = [one_line(cell) for cell in max(tops, key=len, default=[])]
    for column in columns:
        if column.casefold() not in map(str.casefold, header):
            raise InputError("--column", unknown("column", column, header))
    raise InputError("--column", f"say which column holds the names: {', '.join(header[:40])}")


def one_line(text: str) -> str:
    """Without control characters, or bytes of a file's name that were not text."""
    kept = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)
    return unicodedata.normalize("NFC", " ".join("".join(kept).split()))


def file_names(names: Sequence[str]) -> list[str]:
    """The number keeps namesakes apart, and no file system reserves a name that begins with one."""
    width = max(2, len(str(len(names))))
    return [f"{i:0{width}}-{_slug(name)}.toml" for i, name in enumerate(names, 1)]


def _slug(name: str) -> str:
    """Latin letters lose their accents. Other scripts stay, so that the owner can be told."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", name.casefold()))
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    words = unicodedata.normalize("NFC", "".join(kept)).split()
    return "-".join(words)[:_NAME_IN_FILE].rstrip("-") or "student"
