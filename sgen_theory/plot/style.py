"""The one visual style, and the table of how each result is drawn."""

from functools import singledispatch
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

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
    """Apply the library's style to every later figure, as the notebooks do."""
    matplotlib.rcParams.update(STYLE)


@singledispatch
def drawing(result: Any, ax: Axes, **options: Any) -> None:
    """Draw a result on ``ax``. Modules add their own with ``@drawing.register``."""
    raise SgenError(f"there is no figure for a {type(result).__name__}")


def draw(result: Any, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw a result on the given axes, or on those of a new figure, and return them."""
    if ax is None:
        from matplotlib import pyplot  # deferred: pages and widgets need no window system

        with matplotlib.rc_context(STYLE):
            ax = pyplot.subplots()[1]
    drawing(result, ax, **options)
    return ax
