"""A file as rows of text cells: a workbook's sheet, or text cut at its separator."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import Any, NamedTuple

from .. import limits
from ..errors import InputError, unknown
from ..files import decode
from .layout import Layout
from .numbers import is_number
from .times import is_stamp

# In order of preference, where two cut a line equally well.
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
_SURE = {"tab", ";"}  # where these cut a line, its spaces are inside the cells
_VOTERS = 400  # lines
_WORD = re.compile(r'"([^"]*)"|(\d\S{5,9} \d\d?:\d\d\S*(?: [AP]M)?|\S+(?: [(\[][^\s)\]]*[)\]])?)')
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")
_BRACKETS = ("(", "[")
_RULE = re.compile(r"[-=_+|:*`\s\x1a]*")  # such as a line under the header

Numbered = tuple[int, list[str]]


class UnreadableError(InputError):
    """The file holds no table, whatever the keys of `[data]` may say."""


class Grid(NamedTuple):
    """The rows that are not empty."""

    rows: list[list[str]]
    lines: list[int]  # as an editor or a spreadsheet numbers them
    separator: str | None  # None for a workbook
    sheets: list[str]  # with the one that was read first


def is_value(cell: str) -> bool:
    return is_number(cell) or is_stamp(cell)


def is_workbook(content: bytes) -> bool:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableError("", "this is an old or a locked workbook; save it as .xlsx or CSV")
    return content.startswith(b"PK\x03\x04")


def read_grid(content: bytes, layout: Layout) -> Grid:
    if is_workbook(content):
        return _workbook(content, layout)
    text = _as_text(content)
    # Excel's own way to name the separator.
    hint = re.match(r'"?sep=(.)"?[^\r\n]*', text)
    hinted = next((name for name, sign in SEPARATORS.items() if hint and hint[1] == sign), None)
    stream = io.StringIO(text[hint.end() :] if hint else text, newline=None)
    separator = layout.separator or hinted or _separator(stream)
    stream.seek(0)
    return Grid(*_filled(_cut(stream, separator), layout), separator, [])


def _as_text(content: bytes) -> str:
    text = decode(content).strip("\ufeff\0")
    if len(_CONTROL.findall(text[:4000])) > 2 + len(text[:4000]) / 20:
        problem = "the file is not text, nor an .xlsx workbook; save it as CSV in UTF-8"
        raise UnreadableError("", problem)
    if not text.strip():
        raise UnreadableError("", "the file is empty")
    return text


def _filled(numbered: Iterable[Numbered], layout: Layout) -> tuple[list[list[str]], list[int]]:
    rows, lines, cells = [], [], 0
    for line, row in numbered:
        if layout.last_row and line > layout.last_row:
            break
        if not _RULE.fullmatch("".join(row)):
            rows.append(row)
            lines.append(line)
            cells += len(row)
            if len(row) > limits.TABLE_COLUMNS:
                raise InputError("", f"row {line} has more than {limits.TABLE_COLUMNS:,} cells")
            if len(rows) > limits.STEPS or cells > limits.TABLE_CELLS:
                most = f"{limits.STEPS:,} rows and {limits.TABLE_CELLS:,} cells"
                raise InputError("", f"a table may have {most} at most")
    return rows, lines


def _separator(lines: Iterable[str]) -> str:
    """Each line votes for the separator that leaves most of its digits in whole values."""
    votes: Counter[str] = Counter()
    voters = [line for line in islice(filter(str.strip, lines), _VOTERS) if re.search(r"\d", line)]
    for line in voters[len(voters) // 2 :]:  # titles come first
        shares: dict[str, float] = {}
        for name, sign in SEPARATORS.items():
            if sign in line and not (name == "space" and shares.keys() & _SURE):
                cells = next(_cut([line[:2000].strip(" \n")], name))[1]
                values = [is_value(cell) for cell in cells if re.search(r"\d", cell)]
                if sum(map(bool, cells)) > 1 and (any(values) or (values and name in _SURE)):
                    shares[name] = sum(values) / len(values)
        if shares:
            votes[max(shares, key=shares.__getitem__)] += 1
    return max(SEPARATORS, key=votes.__getitem__) if votes else ","


def _cut(lines: Iterable[str], separator: str) -> Iterator[Numbered]:
    if separator == "space":
        yield from enumerate(map(_words, lines), 1)
        return
    sign, last = SEPARATORS[separator], 0
    reader = csv.reader(lines, delimiter=sign, skipinitialspace=True)
    swallowed = re.compile(rf"\n\s*[-+]?\d[^\n]*{re.escape(sign)}")
    try:
        for row in reader:
            if reader.line_num > last + 1 and any(map(swallowed.search, row)):
                raise csv.Error
            yield last + 1, row
            last = reader.line_num
    except csv.Error:
        problem = "has a quotation mark that is not closed, or an enormous cell"
        raise InputError("", f"row {last + 1} {problem}") from None


def _words(line: str) -> list[str]:
    """A space does not cut a quotation, a date from its time, or a name from its unit."""
    if line.lstrip("#% ").startswith(_BRACKETS) or not re.search(r'[":(\[]', line):
        words = line.split()
    else:
        words = [quoted or plain for quoted, plain in _WORD.findall(line)]
    return [" ".join(words[:2]), *words[2:]] if words[:1] in (["#"], ["%"]) else words


def _workbook(content: bytes, layout: Layout) -> Grid:
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.FILE_BYTES:
                raise InputError("", f"the workbook unpacks to over {limits.FILE_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            if layout.sheet is not None and layout.sheet not in sheets:
                raise InputError("sheet", unknown("sheet", layout.sheet, sheets))
            names = sorted(sheets, key=lambda name: name != layout.sheet)
            if layout.sheet is None:  # a cover sheet holds few values
                names.sort(key=lambda name: not _holds_a_table(sheets[name]))
            return Grid(*_filled(_sheet_rows(sheets[names[0]]), layout), None, names)
    except InputError:
        raise
    except Exception:  # a damaged archive fails in many ways, and openpyxl passes them all on
        raise UnreadableError("", "the file is not an .xlsx workbook, or it is damaged") from None


def _holds_a_table(sheet: Any) -> bool:
    rows = islice(_sheet_rows(sheet), _VOTERS)
    return sum(sum(map(is_value, row)) > 1 for _, row in rows) > 1


def _sheet_rows(sheet: Any) -> Iterator[Numbered]:
    sheet.reset_dimensions()  # some programs state a wrong size, and rows would be lost
    for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_text(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        yield line, cells


class Exact(str):
    """A workbook's number, as text with a decimal point whatever the language of its author."""


def _text(value: Any) -> str:
    if type(value) in (int, float):
        return Exact(value)
    if isinstance(value, timedelta):
        minutes, rest = divmod(value, timedelta(minutes=1))
        return f"{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}.{rest.microseconds:06}"
    return "" if value is None else str(value)
