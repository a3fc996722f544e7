"""Libraries that a plain install leaves out."""

import importlib
from typing import Any

from .errors import SgenError


def optional_library(module: str, extra: str) -> Any:
    """Import a module, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SgenError(
            f'this needs {module}; in a clone of sgen-theory, run: pip install ".[{extra}]"'
        ) from None
