"""FILE as ``fit``, ``forecast`` and ``analyze`` take it: a model, or a series to read and fit."""

import argparse
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sgen_theory as sg

from ..core.errors import brief
from .main import tell

if TYPE_CHECKING:
    from ..model.network import Model
    from ..model.series.observations import Observations

_READING = (
    *("column", "time", "select", "missing", "separator", "decimal", "dayfirst", "date_format"),
    *("timezone", "duplicates", "empty_lines", "sheet", "encoding"),
)
_FITTING = (
    *("period", "lags", "transform", "differences", "seasonal_differences"),
    *("drift", "hidden", "penalty"),
)


def add_formula_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--formula`` and ``--set``, which ``model_with_symbols`` reads."""
    parser.add_argument(
        "--formula", metavar="G", help='a delay map in place of a file, such as "r*x1*(1 - x2)"'
    )
    parser.add_argument(
        "--set", action="append", metavar="NAME=VALUE", help="a parameter's value, such as r=2.1"
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add what a file may leave unsaid: the order of its inputs, and where to start."""
    parser.add_argument(
        "--order",
        choices=["newest_first", "oldest_first"],
        help="the order of the inputs of an ONNX or bare nnet file, which does not record it",
    )
    parser.add_argument(
        "--history",
        metavar="SERIES",
        help="what to continue from: a series file, or values such as 0.1,0.2, oldest first",
    )
    add_formula_options(parser)
    parser.add_argument(
        "--insist",
        action="store_true",
        help="take an imported network even if it predicts --history very poorly",
    )


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for reading a series."""
    add = parser.add_argument_group(
        "reading a series (needed only if the file is ambiguous)"
    ).add_argument
    add("--column", help="the column of the series: its name, or its position from 0")
    add("--time", metavar="COLUMN", help="the column of times, or none to keep the rows' order")
    add("--select", action="append", metavar="LABEL", help="one of several series, by its label")
    add("--missing", action="append", metavar="CODE", help="marks a gap, such as -999")
    add("--separator", help="one of , ; | tab space none")
    add("--decimal", metavar="MARK", help="the decimal mark, . or ,")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="01/02/2024 is 1 February")
    add("--date-format", metavar="FORMAT", help="such as %%y-%%m-%%d, or unix")
    add("--timezone", metavar="ZONE", help="of the times, such as Europe/Berlin")
    add("--duplicates", metavar="RULE", help="for a repeated time: first, last, mean or sum")
    add("--empty-lines", metavar="RULE", help="in a lone column: gap or skip")
    add("--sheet", help="the sheet of a workbook")
    add("--encoding", help="of a text file, such as cp1252")


def add_series_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for reading a series and for fitting it, ``--seed`` among them."""
    add_reading_options(parser)
    add = parser.add_argument_group("fitting (by default left to the data)").add_argument
    add("--period", type=_periods, metavar="N", help="1 for no season, 12, or two as in 7,365.25")
    add("--lags", type=_lags, help="a count such as 3, or a list such as 1,2,12 or 12,")
    add("--transform", help="none, log, sqrt or a Box-Cox power")
    add("--differences", type=int, metavar="N", help="the order of differencing")
    add("--seasonal-differences", type=int, metavar="N", help="by default none")
    add("--drift", action=argparse.BooleanOptionalAction, help="a constant in the differences")
    add("--hidden", type=int, metavar="N", help="tanh units, 0 for a linear model")
    add("--penalty", type=float, help="on the squared weights of the network")
    parser.add_argument("--seed", type=int, default=0, help="fixes every random draw (default 0)")


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE and every option that ``open_source`` reads."""
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="a model file, or a series to fit (- for stdin)"
    )
    add_model_options(parser)
    add_series_options(parser)


def open_source(arguments: argparse.Namespace) -> tuple["Model", dict[str, Any] | None]:
    """Load FILE if it is a model, or else fit it; then continue from ``--history``, if given.

    A fit comes with a summary of its series, for ``--json``.
    """
    if arguments.file is None or arguments.formula is not None or is_model_file(arguments.file):
        return open_model(arguments.file, arguments), None
    if arguments.set:
        raise sg.SgenError(f"--set is for a model, but {arguments.file} holds a series")
    model, summary = fit_file(arguments.file, arguments)
    history = _history(arguments)
    return model if history is None else model.replace(history=history), summary


def is_model_file(path: str) -> bool:
    """Say whether a path is meant as a model. A pipe can be read only once, so it is a series."""
    if path.lower().endswith(".csv"):  # spares importing the reader of models
        return False
    from ..io.models.loading import holds_model

    is_pipe = path == "-" or (os.path.exists(path) and Path(path).is_fifo())
    return not is_pipe and holds_model(path)


def open_model(path: str | None, arguments: argparse.Namespace) -> "Model":
    """Return the model of a file or of ``--formula``, with a number for every parameter."""
    for name in _given(arguments, _FITTING if arguments.history else _FITTING + _READING):
        source = "--formula gives" if path is None else f"{path} holds"
        raise sg.SgenError(f"--{name.replace('_', '-')} is for a series, but {source} a model")
    model = model_with_symbols(path, arguments)
    if names := sorted(map(str, model.free_symbols)):
        raise sg.SgenError(f"no value for {', '.join(names)}; give one, as in --set {names[0]}=2")
    return model


def model_with_symbols(path: str | None, arguments: argparse.Namespace) -> "Model":
    """Return the model of a file or of ``--formula``, at the values of ``--set``.

    The command needs ``add_formula_options``, or all of ``add_model_options``.
    """
    if (path is None) == (arguments.formula is None):
        raise sg.SgenError(f"give a file or --formula{'' if path is None else ', not both'}")
    values, history = _settings(arguments.set or []), _history(arguments)
    if path is None:
        model = sg.delay_map(arguments.formula).with_parameters(**values)
        return model if history is None else model.replace(history=history)
    options = _given(arguments, ("order", "insist"))
    return sg.load(path, history=history, **options).with_parameters(**values)


def _settings(texts: list[str]) -> dict[str, Any]:
    from ..model.formulas.text import formula

    values = {}
    for text in texts:
        for setting in re.split(r",(?=\s*\w+\s*=)", text):
            name, _, value = (part.strip() for part in setting.partition("="))
            if not name.isidentifier() or not value:
                raise sg.SgenError(f"--set takes NAME=VALUE, such as r=2.1, not {brief(setting)}")
            if name in values:
                raise sg.SgenError(f"--set gives {name} twice; keep one value")
            values[name] = formula(value)
            if not values[name].is_number:
                raise sg.SgenError(f"--set needs a number for {name}, not {brief(value)}")
    return values


def _history(arguments: argparse.Namespace) -> "Observations | list[str] | None":
    from ..core.exact import is_number_text

    if getattr(arguments, "history", None) is None:
        return None
    values: list[str] = arguments.history.split(",")
    if all(map(is_number_text, values)) and not os.path.exists(arguments.history):
        return values
    series, summary = _read(arguments.history, arguments)
    tell(_described(arguments.history, summary))
    return series


def fit_file(path: str, arguments: argparse.Namespace) -> tuple["Model", dict[str, Any]]:
    """Read a series, say what was read, and fit it."""
    series, summary = _read(path, arguments)
    model = sg.fit(series, **_given(arguments, _FITTING))
    tell(_described(path, summary))  # afterwards, so that a refusal stays the only message
    return model, summary


def _read(path: str, arguments: argparse.Namespace) -> tuple["Observations", dict[str, Any]]:
    """Return a file's series up to its last value, and a summary."""
    import numpy as np

    from ..model.series.times import time_labels, times_at

    series = sg.read_observations(path, **_given(arguments, _READING))
    known = np.flatnonzero(~np.isnan(series.values))
    remarks, count = list(series.remarks), int(known[-1]) + 1
    if count < len(series.values):
        remarks.append(f"left out {len(series.values) - count} empty values at the end")
        series = series.until(count)
    ends = series.timeline and time_labels(times_at(series.timeline, [known[0] + 1 - count, 0]))
    summary = {
        "column": series.name,
        "count": len(known),
        "gaps": count - len(known),
        "first": float(series.values[known[0]]),
        "last": float(series.values[-1]),
        "times": ends,
        "period": series.period,
        "remarks": remarks,
    }
    return series, summary


def _described(path: str, summary: dict[str, Any]) -> str:
    column = "an unnamed column" if summary["column"] is None else f"column {summary['column']!r}"
    first, last = (f" ({time})" for time in summary["times"]) if summary["times"] else ("", "")
    gaps = f" and {summary['gaps']} gaps" if summary["gaps"] else ""
    line = (
        f"Read {summary['count']} values{gaps} from {column} of {path}: "
        f"first {summary['first']:.15g}{first}, last {summary['last']:.15g}{last}"
    )
    return "; ".join([line, *summary["remarks"]]) + "."


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def _periods(text: str) -> list[float]:
    try:
        return [float(length) for length in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError("give a length such as 12, or two: 7,365.25") from None


def _lags(text: str) -> int | list[int]:
    try:
        return [int(lag) for lag in text.rstrip(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            "give a count such as 3, or a list such as 1,2,12"
        ) from None


def check_output(output: str, *inputs: str | None) -> None:
    """Refuse, before any work, a result's path that cannot be written or is that of an input."""
    from ..core.files import as_path, writable_file

    target = str(writable_file(output))
    if any(path and os.path.realpath(as_path(path)) == target for path in inputs):
        raise sg.SgenError(f"writing {output} would overwrite the input; name another file")
