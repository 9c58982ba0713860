"""Serve the dashboard."""

import importlib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from types import ModuleType

from .. import lessons
from .paths import place


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: 8050, or the next free one")
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens it to your network")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--lessons", type=place, metavar="FOLDER", help="offer your own lessons too"
    )
    parser.set_defaults(action=act)


def act(given: Namespace) -> None:
    lessons.use_folder(given.lessons)
    web_app().serve(given.host, given.port, open_browser=not given.no_browser)


def web_app() -> ModuleType:
    # A wheel holds the web app inside this package; a checkout has it at the top level.
    installed = (Path(__file__).parents[1] / "web" / "app.py").exists()
    return importlib.import_module("estimation.web.app" if installed else "app")
