"""The command line: `python -m estimation`, or `filterlab` once installed."""

import argparse
import os
import sys
from collections.abc import Sequence

from .commands import assigning, listing, marking, running, serving, tuning
from .errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="filterlab", description="Filter experiments. With no command, serves the dashboard."
    )
    serving.declare(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in (listing, running, tuning, assigning, marking):
        summary = (command.__doc__ or "").strip()
        command.declare(commands.add_parser(command.NAME, help=summary, description=summary))
    given = parser.parse_args(arguments)
    try:
        given.action(given)
        sys.stdout.flush()
    except InputError as error:
        print(f"filterlab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


if __name__ == "__main__":
    sys.exit(main())
