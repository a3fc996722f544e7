"""``sgen forecast``: a forecast from a model file or straight from a series."""

import argparse

import sgen_theory as sg

from .main import Output
from .source import add_source_arguments, check_output, open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("--steps", type=float, required=True, metavar="N", help="how far ahead")
    parser.add_argument("--level", type=float, default=0.95, help="of the interval (default 0.95)")
    parser.add_argument("--paths", type=float, metavar="N", help="noisy runs (default 10,000)")
    parser.add_argument(
        "--output", "--csv", metavar="CSV", help="write the forecast to this file too"
    )
    parser.add_argument(
        "--allow-negative", action="store_true", help="also if the series has never been below 0"
    )
    add_source_arguments(parser)


def run(arguments: argparse.Namespace) -> Output:
    """Forecast."""
    from ..core.arrays import whole_number
    from ..forecasting.forecast import checked_level

    whole_number(arguments.steps, "steps")  # before the work of a fit
    checked_level(arguments.level)
    if arguments.output:
        check_output(arguments.output, arguments.file, arguments.history)
    model, series = open_source(arguments)
    options = {name: getattr(arguments, name) for name in ("level", "paths", "seed")}
    nonnegative = False if arguments.allow_negative else None
    result = sg.forecast(model, arguments.steps, nonnegative=nonnegative, **options)
    if arguments.output:
        result.to_csv(arguments.output)
    if series is None:
        return Output(result, repr(result))
    return Output(result.to_dict() | {"series": series}, f"{model!r}\n\n{result!r}")
