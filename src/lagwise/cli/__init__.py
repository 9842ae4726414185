"""The command line. Nothing heavy is imported until the settings hold."""

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lagwise.core.errors import LagwiseError, describe
from lagwise.core.redaction import printable, redact


def program() -> int:
    """`main`, as a whole process. Imports make many objects and no garbage, so collect less."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()  # nor is there a need to search for garbage on the way out
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    try:
        return _dispatch(_parser().parse_intermixed_args(argv))
    except (LagwiseError, OSError) as error:
        print(printable(f"Error: {describe(error)}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("\nStopped.", *getattr(stop, "__notes__", ()), file=sys.stderr)
        return 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(redact(message)))  # it repeats the words that it refuses


def _parser() -> argparse.ArgumentParser:
    usage = "lagwise [FILE.yaml] [KEY=VALUE ...] [-m]   (--help says more)"
    parser = _Parser("lagwise", usage, add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--cfg", "-c", choices=["job"])
    parser.add_argument("--config-dir", "-cd", type=Path)
    parser.add_argument("--config-path", "-cp", type=Path)
    parser.add_argument("--config-name", "-cn")
    return parser


def _dispatch(arguments: argparse.Namespace) -> int:
    if arguments.help or arguments.version:
        from lagwise.cli.help import help_page, version_line

        page = help_page() if arguments.help else version_line()
        print(printable(page.rstrip(), sys.stdout.encoding or "utf-8"))
        return 0

    from lagwise.cli.compose import Request

    request = Request.from_arguments(arguments)
    if request.is_sweep and not arguments.cfg:
        from lagwise.cli.sweep import sweep

        return sweep(request)
    settings = request.settings()
    if arguments.cfg:
        from lagwise.cli.help import settings_page

        print(settings_page(settings), end="")
        return 0

    from lagwise.cli.commands import COMMANDS

    return COMMANDS[settings.command](settings) or 0
