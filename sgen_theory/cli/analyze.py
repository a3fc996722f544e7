"""``sgen analyze``: the long-run report of a model, or of a model fitted to a series."""

import argparse
from pathlib import Path

import sgen_theory as sg

from .main import Output, tell
from .source import add_source_arguments, check_output, open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    add_source_arguments(parser)
    parser.add_argument("--html", metavar="OUT", help="also write the report as one offline page")
    parser.add_argument("--starts", type=int, metavar="N", help="histories to try (up to 32)")
    parser.add_argument("--budget", type=float, metavar="SECONDS", help="the time to spend")
    parser.add_argument(
        "--within",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the range in which to look for fixed points and to start paths",
    )


def run(arguments: argparse.Namespace) -> Output:
    """Analyze."""
    if arguments.html:
        check_output(arguments.html, arguments.file, arguments.history)
    model, series = open_source(arguments)
    options = {"starts": arguments.starts, "seed": arguments.seed, "within": arguments.within}
    analysis = sg.analyze(model, budget=arguments.budget, **options)
    analysis = analysis.replace(title=_title(arguments))
    if arguments.html:
        analysis.to_html(arguments.html)
        tell(f"Wrote {arguments.html}.")
    if not arguments.json:
        return Output(None, repr(analysis))
    return Output(analysis.to_dict() | ({"series": series} if series else {}), "")


def _title(arguments: argparse.Namespace) -> str | None:
    """Return the file's name, with what was picked out of it."""
    if arguments.formula or arguments.file == "-":
        return arguments.formula or None
    picked = [*(arguments.select or []), *filter(None, [arguments.column])]
    return Path(arguments.file).name + (f" ({', '.join(picked)})" if picked else "")
