"""Write a homework file for each student, and a private key to mark them with."""

from argparse import ArgumentParser, Namespace

from ..errors import InputError
from ..experiment import load
from ..homework.assigning import assign, check_places
from ..homework.roster import read_names
from .paths import place
from .terminal import remark

NAME = "assign"


def declare(parser: ArgumentParser) -> None:
    add, who = parser.add_argument, parser.add_mutually_exclusive_group(required=True).add_argument
    add("file", type=place, metavar="FILE", help="the simulated experiment, in TOML")
    who("--names", type=place, metavar="LIST", help="the class: a name on each line, or a table")
    who("--count", type=int, metavar="N", help="or just the number of students")
    help = "the table's column with the names; repeat it to join columns"
    add("--column", action="append", default=[], metavar="NAME", help=help)
    add("--out", type=place, required=True, metavar="FOLDER", help="the new folder to hand out")
    add("--key", type=place, metavar="KEY", help="the key; by default FOLDER-key.toml, beside it")
    help = "scale each student's true variances by secret factors from 1/FACTOR to FACTOR"
    add("--vary", type=float, default=1.0, metavar="FACTOR", help=help)
    parser.set_defaults(action=act)


def act(given: Namespace) -> None:
    if given.column and not given.names:
        raise InputError("--column", "needs a class list; give it with --names")
    folder = given.out.resolve()
    key = given.key or folder.parent / f"{folder.name}-key.toml"
    check_places(given.out, key)
    students = read_names(given.names, given.column) if given.names else given.count
    homework = assign(load(given.file), students, vary=given.vary)
    homework.write(given.out, key)
    print(f"Wrote {len(homework.files)} file(s) to hand out in {given.out}.")
    print(f"Keep the key, {key}, to yourself: marking needs it, and it cannot be made again.")
    remark(homework.notices)
