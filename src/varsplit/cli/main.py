"""The entry point of the `varsplit` command."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from types import ModuleType

from varsplit.cli import analyze, classroom, practice, site
from varsplit.errors import VarsplitError

# Each module has `register(commands)`, and imports what does the work only when it runs, so that --help is instant.
COMMAND_MODULES: list[ModuleType] = [site, practice, classroom, analyze]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="varsplit", description="Read, work and assign the course Splitting Variance, or analyse your own study."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMAND_MODULES:
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # a process of its own
        gc.set_threshold(200_000)  # imports leave no garbage, and searching them for it takes a tenth of the time
        atexit.register(gc.freeze)  # and so does the last search, as Python exits
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows has a code page without Greek letters
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = build_parser().parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except (VarsplitError, OSError) as error:
        print(f"varsplit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
