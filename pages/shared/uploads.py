"""Uploaded files. The browser keeps them; the server holds a few for speed, and asks for the rest.

A file's key is the hash of its content, and its name in a link is the hash of that key. A request
shows the key, so a link alone never reaches data that the server happens to hold.
"""

import hashlib
import io
import json
import re
from itertools import islice
from typing import NamedTuple

import flask

from estimation import Experiment, InputError, limits
from estimation.data import UPLOAD_READERS
from estimation.files import decode
from estimation.table import Layout, Table, inline_table, read_table
from estimation.table.grid import is_workbook

from .cache import Cache

_NAMED = re.compile(r"(?<=data\.upload=)[^&]*")
_VALUES = b"\0FilterLab values\n"  # then JSON: the inline table of an opened experiment
_CELL_BYTES = 80

_contents: Cache[bytes] = Cache(128)
_tables: Cache[Table | InputError] = Cache(256)


class MissingUploadError(Exception):
    """The browser must send the request again, with the file."""


class Upload(NamedTuple):
    id: str
    key: str


def _id(key: str) -> str:
    return "u" + hashlib.sha256(key.encode(errors="replace")).hexdigest()[:24]


def keep(content: bytes) -> Upload:
    if len(content) > limits.UPLOAD_BYTES:
        raise too_large()
    key = hashlib.sha256(content).hexdigest()
    _contents.put(_id(key), content, len(content))
    if flask.has_request_context():
        flask.g.setdefault("sent", []).append(_id(key))
    return Upload(_id(key), key)


def too_large() -> InputError:
    most = f"{limits.UPLOAD_BYTES >> 20} MB; the command line reads larger ones"
    return InputError("", f"the file is over {most}")


def packed(values: dict[str, list[float]]) -> bytes:
    """Inline data as a file that gives back every name and number exactly."""
    return _VALUES + json.dumps(values, separators=(",", ":")).encode()


def shown_with(query: str, key: str) -> str:
    """The query, without the name of an upload that this key does not unlock."""
    return _NAMED.sub(lambda named: named[0] if named[0] == _id(key) else "", query)


def check_unlocked(experiment: Experiment) -> None:
    """However an upload came to be named, the request must have its key or its content."""
    name = experiment.data and experiment.data.upload
    if name and flask.has_request_context():
        key = flask.request.headers.get("Upload-Key", "")
        if name not in (_id(key), *flask.g.get("sent", ())):
            raise InputError("", "it names uploaded data that this browser does not have")


def table(id: str, layout: Layout) -> Table:
    key = id, layout.model_dump_json()
    if (found := _tables.get(key)) is None:
        if (content := _contents.get(id)) is None:
            raise MissingUploadError
        try:
            found = _read(content, layout)
            _tables.put(key, found, _CELL_BYTES * len(found.lines) * len(found.names))
        except InputError as error:
            found = _tables.put(key, type(error)(error.key, error.problem))
    if isinstance(found, InputError):
        raise type(found)(found.key, found.problem)
    return found


def lines(id: str, wanted: int | None, first: int) -> list[tuple[int, str]]:
    """The first lines of a file that cannot be read as a table, and the `wanted` one."""
    if (content := _contents.get(id)) is None:
        raise MissingUploadError
    text = "" if is_workbook(content) else decode(content)
    numbered = islice(enumerate(io.StringIO(text, newline=None), 1), max(wanted or 0, first))
    return [(n, line[:200].rstrip()) for n, line in numbered if n <= first or n == wanted]


def _read(content: bytes, layout: Layout) -> Table:
    if not content.startswith(_VALUES):
        return read_table(content, layout)
    try:
        return inline_table(json.loads(content.removeprefix(_VALUES)), layout)
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError):
        raise InputError("", "the data are damaged; open the experiment again") from None


UPLOAD_READERS.append(table)
