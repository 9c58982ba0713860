"""Arguments that name a file or folder."""

from argparse import ArgumentTypeError
from pathlib import Path


def place(text: str) -> Path:
    """It need not exist, but the system must be able to look for it."""
    try:
        Path(text).stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise ArgumentTypeError(f"cannot use {text!r:.200}: {error.strerror}") from None
    return Path(text)
