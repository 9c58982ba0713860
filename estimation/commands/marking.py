"""Run each submission's filter against the key's truth, and write a row of marks for each."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter

from .. import limits
from ..errors import InputError
from ..files import write_new
from ..homework.key import load_key
from ..homework.marking import mark, to_csv
from .paths import place

NAME = "mark"


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("key", type=place, metavar="KEY", help="the key that `assign` wrote")
    add("submissions", type=place, nargs="+", metavar="SUBMISSIONS", help="folders or files")
    add("--csv", type=place, required=True, metavar="OUT", help="the new file for the marks")
    help = "the time that one submission may take (default: %(default)s)"
    add("--seconds", type=float, default=limits.MARKING_SECONDS, metavar="S", help=help)
    parser.set_defaults(action=act)


def act(given: Namespace) -> None:
    if os.path.lexists(given.csv):
        raise InputError("", f"{given.csv} is already there; choose another name")
    rows = mark(load_key(given.key), given.submissions, seconds=given.seconds)
    write_new({given.csv: to_csv(rows)})
    counts = Counter(row["status"] for row in rows).most_common()
    print(f"Wrote {given.csv}: {', '.join(f'{count} {status}' for status, count in counts)}.")
