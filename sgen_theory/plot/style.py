"""The one visual style, and the table of how each result is drawn."""

import inspect
from functools import singledispatch
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

from ..core.arrays import instance
from ..core.errors import SgenError

# Okabe & Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {
    "theory": "#0072B2",
    "simulation": "#D55E00",
    "printed": "#009E73",
    "other": "#CC79A7",
    "highlight": "#E69F00",
    "light": "#56B4E9",
    "data": "#333333",
    "guide": "#999999",
}

STYLE: dict[Any, Any] = {
    "figure.figsize": (6.4, 3.6),
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
    "axes.prop_cycle": cycler(color=list(COLOURS.values())),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "legend.fontsize": "small",
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "image.cmap": "cividis",
}


def use_style() -> None:
    """Apply the library's style to every later figure, as the notebooks do.

    Examples:
        >>> with matplotlib.rc_context():  # which undoes it at the end
        ...     use_style()
    """
    matplotlib.rcParams.update(STYLE)


def literal(words: str) -> str:
    """Return a user's text as a label that is drawn as it is.

    Matplotlib reads a formula between dollar signs, and keeps a label that starts with an
    underscore out of the legend.
    """
    return " " * words.startswith("_") + words.replace("$", r"\$")


@singledispatch
def drawing(result: Any, ax: Axes, **options: Any) -> None:
    """Draw a result on ``ax``. Modules add their own with ``@drawing.register``."""
    raise SgenError(f"there is no figure for a {type(result).__name__}")


def draw(result: Any, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw a result, as its ``plot`` does, and return the axes.

    Args:
        result: Any result that has a figure.
        ax: Matplotlib axes; by default those of a new figure.
        **options: Those of the result's figure.

    Examples:
        >>> import sgen_theory as sg
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> sg.plot.draw(sg.orbit(sg.perceptron([0.5, -1], 1.2)), ax) is ax
        True
    """
    try:
        inspect.signature(drawing.dispatch(type(result))).bind(result, ax, **options)
    except TypeError as error:
        raise SgenError(f"the figure of a {type(result).__name__} {error}; leave it out") from None
    if ax is None:
        from matplotlib import pyplot  # deferred: pages and widgets need no window system

        with matplotlib.rc_context(STYLE):
            ax = pyplot.subplots()[1]
    try:
        drawing(result, instance(ax, "ax", Axes, "Matplotlib axes, or None"), **options)
    except AttributeError as error:  # Matplotlib's answer to a property that it does not know
        if unknown := [name for name in options if f"keyword argument {name!r}" in str(error)]:
            raise SgenError(f"the figure has no option {unknown[0]}; check its spelling") from None
        raise
    return ax
