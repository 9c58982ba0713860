"""Arguments that name a file or folder."""

from argparse import ArgumentTypeError
from pathlib import Path

from ..errors import InputError
from ..experiment import Experiment


def place(text: str) -> Path:
    """It need not exist, but the system must be able to look for it."""
    try:
        Path(text).stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise ArgumentTypeError(f"cannot use {text!r:.200}: {error.strerror}") from None
    return Path(text)


def check_outputs(outputs: list[Path | None], file: Path, experiment: Experiment) -> None:
    """No output may replace an input or another output."""
    taken = [file.resolve()]
    if experiment.data and experiment.data.file:
        taken.append((file.parent / experiment.data.file).resolve())
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError("", f"{path} is an input or another output; choose another name")
        taken.append(path.resolve())
