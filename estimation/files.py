"""Reading and writing users' files."""

import os
import tempfile
from functools import partial
from pathlib import Path

from . import limits
from .errors import InputError


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError("", f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > limits.FILE_BYTES:
        raise InputError("", f"{path} is larger than {limits.FILE_BYTES >> 20} MB")
    return content


def decode(content: bytes) -> str:
    """As a byte-order mark says, or else UTF-8, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # slow to import

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(path: Path) -> str:
    return decode(read_bytes(path))


def write_all(contents: dict[Path, str]) -> None:
    """Write every file, or replace none of them."""
    drafts: dict[Path, Path] = {}
    try:
        for path, text in contents.items():
            if path.is_dir():
                raise IsADirectoryError(0, "it is a folder")
            if path.exists() and not path.is_file():  # such as /dev/stdout
                path.write_text(text, encoding="utf-8", newline="")
                continue
            target = path.resolve()
            drafts[target] = Path(tempfile.mkdtemp(dir=target.parent)) / target.name
            drafts[target].write_text(text, encoding="utf-8", newline="")
        for path, draft in drafts.items():
            os.replace(draft, path)
    except OSError as error:
        raise InputError("", f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
            draft.parent.rmdir()


def write_new(contents: dict[Path, str], private: Path | None = None) -> None:
    """Write every file or none, and replace nothing. Only its owner may read `private`."""
    written: list[Path] = []
    try:
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            opener = partial(os.open, mode=0o600 if path == private else 0o666)
            with open(path, "x", encoding="utf-8", newline="", opener=opener) as file:
                written.append(path)
                file.write(text)
        written = []
    except OSError as error:
        raise InputError("", f"cannot write {path}: {error.strerror}") from None
    finally:
        for path in written:
            path.unlink()
