"""What a link or a file may hold: data that either of them can write again."""

import sys
from typing import Any

from . import limits
from .errors import InputError, under


def check_plain(value: Any, depth: int = 0) -> None:
    """JSON has null and TOML has dates; both have whole numbers of any size, at any depth."""
    if isinstance(value, dict | list):
        if depth > limits.NESTING:
            raise InputError("", "is nested too deeply")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            if type(item) is not float:  # as nearly all of a long table are
                with under(str(key)[: limits.NAME_LENGTH]):
                    check_plain(key)
                    check_plain(item, depth + 1)
    elif isinstance(value, int):
        if abs(value) > sys.float_info.max:
            raise InputError("", "this number is too large")
    elif isinstance(value, str):
        if value.encode(errors="replace").decode() != value:  # half a surrogate pair
            raise InputError("", f"{value!r:.60} is not valid text")
    elif value is None:
        raise InputError("", "null is not a value; leave the key out")
    elif not isinstance(value, float):
        raise InputError("", f"expected a number or text in quotes, not the date or time {value}")
