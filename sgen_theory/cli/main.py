"""Choosing a command, printing its answer, and turning bad input into one message.

A command is a module of this package with ``add_arguments(parser)`` and ``run(arguments)``, which
returns an ``Output``. Only the chosen one is imported, so that ``sgen --help`` is quick.
"""

import argparse
import atexit
import gc
import importlib
import io
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from .. import __version__
from ..core.errors import SgenError

COMMANDS = {
    "verify": "check the papers' claims: predicted beside simulated",
    "analyze": "say what a model, or a model fitted to a series, does in the long run",
    "derive": "show, step by step, where and how a model's fixed points lose stability",
    "simulate": "print a model's path",
    "fit": "fit a network to a series",
    "forecast": "forecast from a model or a series",
}

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Output(NamedTuple):
    """A command's answer: ``data`` (records, arrays, dicts) for ``--json``, else ``text``."""

    data: Any
    text: str
    status: int = 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SgenError(f"{message} (see {self.prog} --help)")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        _answer("", end="")  # the help or the version is still in the buffer
        super().exit(status, message)


def tell(message: str) -> None:
    """Say something on standard error, where it cannot spoil JSON or a column of numbers."""
    print(_printable(message), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``sgen`` and return its exit status."""
    if argv is None:  # the process is ours
        # Searching the imported modules for garbage, again and again and at exit, takes 0.5 s.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(list(sys.argv[1:] if argv is None else argv))
        output: Output = arguments.run(arguments)
        _answer(_as_json(output.data) if arguments.json else _printable(output.text))
    except SgenError as error:
        tell(f"sgen: {error}")
        return 2
    except MemoryError:
        tell("sgen: not enough memory for this request; ask for less")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        return 141
    return output.status


def _answer(text: str, end: str = "\n") -> None:
    try:
        print(text, end=end, flush=True)
    except OSError as error:
        # Python would try the unwritten rest again at exit, and report that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise SgenError(f"cannot write the output: {error.strerror}; send it elsewhere") from None


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="sgen", description="The long run of autoregressive neural networks.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if argv[:1] == [name]:
            module = importlib.import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON value")
            command.set_defaults(run=module.run)
    return parser.parse_args(_joined(argv))


def _joined(argv: list[str]) -> list[str]:
    """Attach a formula or a history to its option; argparse takes ``-x1`` for another option."""
    words: list[str] = []
    for word in argv:
        if words[-1:] in (["--formula"], ["--history"]) and re.match(r"-[^-]", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _as_json(data: Any) -> str:
    from ..core.display import plain

    return json.dumps(plain(data), allow_nan=False)


def _printable(text: str) -> str:
    """Keep text from users' files from acting as terminal commands."""
    return _CONTROL_CHARACTERS.sub("?", text)
