"""What the commands share."""

import argparse
import sys
from collections.abc import Callable
from typing import Any


def add_command(commands: Any, name: str, run: Callable[..., int | None], about: str) -> argparse.ArgumentParser:
    """`run` is called with the command's options as keywords, and may return an exit status."""
    parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
    parser.set_defaults(run=run)
    return parser


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", help="auto (LMLIB_DEVICE, else a GPU if it helps), cpu, mps or cuda"
    )


def note(message: str) -> None:
    print(message, file=sys.stderr)
