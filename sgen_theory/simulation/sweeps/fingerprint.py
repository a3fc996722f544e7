"""A digest of a function and of what it refers to, which is the same in every process."""

import functools
import hashlib
import pickle
import sys
import types
from collections.abc import Iterator, Mapping, Set
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import numpy as np
import sympy

from ...core.records import Record

# Digests by id. Each value is held too, so that no other can take its id.
_Known: TypeAlias = dict[int, tuple[Any, str]]


def fingerprint(value: Any) -> str:
    """Return a digest of data, or of a function: its code, defaults, closure and globals.

    The user's own functions and classes are followed, and those of installed packages count by name
    and version. Files that a function reads are not seen.

    >>> fingerprint(lambda x: 2 * x) == fingerprint(lambda x: 2 * x) != fingerprint(lambda x: 3 * x)
    True
    """
    return _digest(value, {})


def _digest(value: Any, known: _Known) -> str:
    if id(value) not in known:
        known[id(value)] = value, "itself"  # for what refers back to it
        digest = hashlib.sha256()
        for part in _parts(value, known):
            content = part if isinstance(part, bytes) else _digest(part, known).encode()
            digest.update(len(content).to_bytes(8) + content)
        known[id(value)] = value, digest.hexdigest()
    return known[id(value)][1]


def _parts(value: Any, known: _Known) -> Iterator[Any]:
    """Yield bytes, and further values to digest."""
    if isinstance(value, np.generic):
        value = value.item()
    yield type(value).__name__.encode()
    if isinstance(value, None | bool | int | float | str | bytes | PurePath | sympy.Basic):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tolist() if value.dtype == object else value.tobytes()
    elif isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, Set):
        yield from sorted(_digest(item, known) for item in value)
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, Record):
        yield value.fields()
    elif isinstance(value, types.CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, types.MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, property | functools.cached_property):
        yield value.fget if isinstance(value, property) else value.func
    elif isinstance(value, types.ModuleType):
        yield from (value.__name__, _version(value.__name__))
    elif isinstance(value, type | types.FunctionType):
        yield from _definition(value)
    elif hasattr(value, "__wrapped__"):  # a cache or a compiler around a function
        yield value.__wrapped__
    else:
        yield from _state(value)


def _definition(value: Any) -> Iterator[Any]:
    module = value.__module__ or ""
    if isinstance(value, types.FunctionType):
        module = value.__globals__.get("__name__", "")
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield [_content(cell) for cell in value.__closure__ or ()]
    if _is_installed(module):
        yield from (module, value.__qualname__, _version(module))
    elif isinstance(value, type):
        yield value.__bases__
        yield {
            k: v for k, v in vars(value).items() if k in ("__init__", "__call__") or k[:2] != "__"
        }
    else:
        names = sorted(set(_names(value.__code__)))
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        yield used
        for item in used.values():  # ``helpers.rate``, for a module of the user's
            if isinstance(item, types.ModuleType) and not _is_installed(item.__name__):
                yield {name: vars(item)[name] for name in names if name in vars(item)}


def _state(value: Any) -> Iterator[Any]:
    """Yield what pickle would keep of an object. One that it refuses counts by its type alone."""
    yield type(value)
    try:
        state = value.__reduce_ex__(4)
    except (TypeError, NotImplementedError, RuntimeError, pickle.PicklingError):
        state = getattr(value, "__name__", None)
    if isinstance(state, tuple):
        state = [list(part) if isinstance(part, Iterator) else part for part in state]
    yield state


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that is not assigned yet
        return None


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package == __name__.partition(".")[0]:
        return True
    folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    return package != "__main__" and not {"site-packages", "dist-packages"}.isdisjoint(folders)


def _version(module: str) -> str:
    package = sys.modules.get(module.partition(".")[0])
    return str(vars(package).get("__version__", "")) if package else ""
