"""Homework: a file for each student, a private key, and marks. docs/homework.md is the manual."""

from .assigning import Homework, assign
from .key import Key, load_key
from .marking import mark
from .roster import read_names

__all__ = ["Homework", "Key", "assign", "load_key", "mark", "read_names"]
