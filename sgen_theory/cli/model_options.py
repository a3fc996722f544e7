"""The options of every command that opens a model file."""

import argparse
from typing import TYPE_CHECKING

import sgen_theory as sg

if TYPE_CHECKING:
    from ..model.network import Model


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
        help="a series file to continue from, instead of the model's own history",
    )


def open_model(path: str, arguments: argparse.Namespace) -> "Model":
    """Load a model as the options ask."""
    model = sg.load(path, order=arguments.order)
    if arguments.history is None:
        return model
    history = sg.read_series(arguments.history, getattr(arguments, "column", None))
    return model.replace(history=history, timeline=None)
