"""The `lmlib` command. Results go to standard output; progress and errors go to standard error."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from ..runs.memory import keep_freed_memory
from . import lab, scoring, training
from .common import note


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a character that the console lacks
    options = vars(build_parser().parse_args(argv))
    command = options.pop("run")
    keep_freed_memory()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"lmlib: note: {message}")
            status = command(**options) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush again as it leaves
        return 141
    except (ValueError, OSError, FloatingPointError) as error:
        note("lmlib: error: " + " ".join(str(error).splitlines()))
        return 1
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not re.search("out of memory|allocate memory|bad_alloc", str(error)):
            raise
        note("lmlib: error: out of memory. Try a smaller model, text, --columns, --num-steps or --context")
        return 1
    except KeyboardInterrupt:
        advice = {training.run_train: ": add --resume to go on", training.run_sweep: ": run it again to go on"}
        note("lmlib: interrupted" + advice.get(command, ""))
        return 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def build_parser() -> Parser:
    parser = Parser(prog="lmlib", description="Train, score and sample language models.")
    parser.add_argument("--version", action="version", version=version("lmlib"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    lab.add_commands(commands)
    training.add_commands(commands)
    scoring.add_commands(commands)
    return parser
