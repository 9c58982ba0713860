"""Print the ids of the scenarios and the methods, each with its title."""

from argparse import ArgumentParser, Namespace

from ..catalogue import METHODS
from ..scenarios import scenarios

NAME = "list"


def declare(parser: ArgumentParser) -> None:
    parser.set_defaults(action=act)


def act(given: Namespace) -> None:
    for titles in (
        {name: scenario.about.title for name, scenario in scenarios().items()},
        {name: method.title for name, method in METHODS.items()},
    ):
        for name, title in titles.items():
            print(f"{name:<20}{title}")
