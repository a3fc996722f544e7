"""Figures. Each module here registers how to draw some results; only these import matplotlib."""

import importlib
import pkgutil

from .style import COLOURS, draw, use_style

__all__ = ["COLOURS", "draw", "use_style"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
