"""Parses the command line and turns failures into exit codes."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from dvasmesh import __version__
from dvasmesh.errors import InputError
from dvasmesh.own_process import tune_for_speed

# Each is a module beside this one: its docstring is the help, and it has add_arguments(parser) and run(arguments).
VERBS = (
    "generate",
    "trace",
    "mesh",
    "export",
    "evaluate",
    "batch",
    "template",
    "train",
    "simulate",
)

BAD_INPUT = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dvasmesh", description="Hexahedral vessel meshes from CT and MR angiograms.")
    parser.add_argument("--version", action="version", version=f"dvasmesh {__version__}")
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in VERBS:
        verb = import_module(f"dvasmesh.cli.{name}")
        verb_parser = verbs.add_parser(name, help=(verb.__doc__ or "").partition("\n")[0], description=verb.__doc__)
        verb.add_arguments(verb_parser)
        verb_parser.set_defaults(run=verb.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # otherwise another program is calling
        tune_for_speed()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console need not have every letter of a name
    try:
        arguments = build_parser().parse_args(argv)
        return arguments.run(arguments) or 0
    except (InputError, OSError) as error:
        print("dvasmesh: error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("dvasmesh: error: out of memory; crop the scan, or mesh with fewer points around", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("dvasmesh: interrupted", file=sys.stderr)
        return INTERRUPTED
