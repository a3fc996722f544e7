"""Reading a series from a CSV, TSV, plain-text, xlsx or Parquet file."""

import numbers
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from ...core.arrays import FloatArray, one_of
from ...core.errors import SgenError, brief
from ...core.files import FilePath, read_bytes
from ...core.limits import MAX_FILE_BYTES
from ...model.series.grids import DUPLICATE_RULES, Grid, on_grid
from ...model.series.observations import Observations
from ...model.series.times import time_zone
from .axis import axis_grids
from .cells import MARKS, is_missing
from .choice import column_values, decimal_mark, pick_column, require_one_series, selected, upright
from .files import opened
from .layout import find_columns
from .separators import SEPARATORS, text_table

_AS_IS = "or set the option time to 'none' to take the rows as they come"


def read_series(path: FilePath, column: str | int | None = None, **options: Any) -> FloatArray:
    """Return a file's series as floats in time order, with NaN at empty cells and skipped dates.

    Args:
        path: A file as in ``read_observations``, which keeps the dates too.
        column: A name, or a position from 0, if several columns could be the series.
        **options: Those of ``read_observations``.

    Examples:
        >>> from importlib.resources import files
        >>> read_series(files("sgen_theory.io.series") / "data" / "lynx.csv")[:3]
        array([269., 321., 585.])
    """
    for name in options:
        one_of(name, "option", list(read_observations.__kwdefaults__ or {}))
    return read_observations(path, column, **options).values.copy()


def read_observations(
    path: FilePath,
    column: str | int | None = None,
    *,
    time: str | int | None = None,
    select: Any = None,
    missing: Any = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    date_format: str | None = None,
    timezone: str | None = None,
    duplicates: str = "refuse",
    empty_lines: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Observations:
    """Return a file's series with its name, its dates and its season, ready for ``fit``.

    An option is needed only where the file is ambiguous, and the refusal then names it.

    Args:
        path: A CSV, TSV, plain text, xlsx or Parquet file of up to 64 MiB, which may be packed by
            gzip, bzip2 or xz; ``"-"`` is standard input.
        column: A name, or a position from 0, if several columns hold values.
        time: The column of times, or ``"none"`` for the rows' own order.
        select: Which of several series, one in each row or under ids in a long table: a label,
            ``"column=label"`` or a list of them. ``"all"`` takes all rows as one series.
        missing: A code for a gap, such as -999, or a list of them.
        separator: ``","``, ``";"``, ``"|"``, ``"tab"``, ``"space"`` or ``"none"``.
        decimal: The decimal mark, ``"."`` or ``","``.
        dayfirst: Whether a date such as 03/04/2024 has the day first.
        date_format: A format of pandas' ``to_datetime``, such as ``"%y-%m-%d"``; or ``"unix"`` for
            seconds since 1970.
        timezone: The zone of local times, such as ``"Europe/Berlin"``.
        duplicates: For one time with different values: ``"refuse"``, ``"first"``, ``"last"``,
            ``"mean"`` or ``"sum"``.
        empty_lines: For empty lines in a lone column: ``"gap"`` or ``"skip"``.
        sheet: The name of a workbook's sheet.
        encoding: The text's encoding, such as ``"cp1252"``; by default it is detected.

    Examples:
        >>> from importlib.resources import files
        >>> air = read_observations(files("sgen_theory.io.series") / "data" / "airpassengers.csv")
        >>> len(air.values), air.period, air.timeline.last
        (144, 12, '1960-12-01')
    """
    texts = [separator, decimal, date_format, timezone, empty_lines, sheet, encoding]
    select, missing = _texts(select, "select"), _texts(missing, "missing")
    for value in [*texts, None if isinstance(time, numbers.Integral) else time]:
        if not isinstance(value, str | None):
            raise SgenError(f"an option is {brief(value)} where a text belongs")
    if not isinstance(dayfirst, bool | np.bool_ | None):
        raise SgenError(f"dayfirst must be True or False, not {brief(dayfirst)}")
    if separator not in (None, "\t", " "):
        separator = SEPARATORS[one_of(separator, "separator", list(SEPARATORS))]
    one_of(decimal or ".", "decimal mark", list(MARKS))
    one_of(empty_lines or "gap", "rule for empty lines", ("gap", "skip"))
    one_of(duplicates, "rule for duplicates", DUPLICATE_RULES)
    time_zone(timezone or "UTC")
    is_input = isinstance(path, str) and path == "-" and hasattr(sys.stdin, "buffer")
    content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if is_input else read_bytes(path)
    try:
        source = opened(content, sheet, encoding)
        is_text = isinstance(source, str)
        table, separator = text_table(source, separator, decimal) if is_text else (source, None)
        spelling = (dayfirst, date_format, timezone or table.attrs.get("zone"))
        table, labels = upright(table, select)
        columns, remarks = find_columns(table, separator, empty_lines)
        if labels:
            rows = selected(columns, labels, len(columns[0].cells))
            columns = [each.only(rows) for each in columns]
        chosen, axis = pick_column(columns, column, time)
        others = [each for each in columns if each is not chosen and each not in axis]
        if "all" not in select:
            require_one_series(others, axis, merging=duplicates != "refuse")
        # Times such as 01.2024 have a point whatever the decimal mark is.
        witnesses = [*others, *(c for c in axis if c.kind == "number" and c.mark == ",")]
        mark = decimal or decimal_mark(chosen, witnesses, separator, missing)
        values = column_values(chosen, mark, missing)
        name = str(column) if column in chosen.names else next(iter(chosen.names), None)
        if not axis:
            return Observations(values, name, remarks=tuple(remarks))
        rivals = [c for c in others if c.kind == "date" and c.distinct == len(c.cells)]
        values, grid = _placed(values, axis, rivals * (time is None), spelling, duplicates, remarks)
        return Observations(values, name, grid.timeline, grid.period, tuple(remarks))
    except SgenError as error:
        raise SgenError(f"{path}: {error}") from None


def _texts(given: Any, name: str) -> list[str]:
    items = [] if given is None else given if isinstance(given, list | tuple | set) else [given]
    if not all(isinstance(item, str | numbers.Real) for item in items):
        raise SgenError(f"{name} must be a text, a number or a list of them, not {brief(given)}")
    return [str(item) for item in items]


def _placed(
    values: FloatArray, axis: Any, rivals: Any, spelling: Any, duplicates: str, remarks: list[str]
) -> tuple[FloatArray, Grid]:
    """Return the values in time order, and add to the remarks what that took."""
    timed = np.array([not is_missing(cell) for cell in axis[-1].cells])
    for row in np.flatnonzero(~np.isnan(values) & ~timed):
        with np.errstate(over="ignore", invalid="ignore"):
            is_total = row == len(values) - 1 and np.isclose(np.nansum(values[:-1]), values[row])
        if not is_total or not timed.any():
            raise SgenError(f"line {axis[0].lines[row]} has a value but no time; add it, {_AS_IS}")
        remarks.append(f"left out the total in line {axis[0].lines[row]}")
    try:
        remedy = "mend the times, give their date_format"
        grid, *others = axis_grids([column.only(timed) for column in axis], *spelling)
        if any((other.places != grid.places).any() for other in others):
            remedy = "set the option dayfirst or date_format"
            raise SgenError(f"dates such as {brief(axis[0].cells[0])} can be read in two ways")
        for rival in rivals:
            remedy, readings = "choose one with the option time", []
            with suppress(SgenError):
                readings = axis_grids([rival.only(timed)], *spelling)
            if readings and all((other.places != grid.places).any() for other in readings):
                raise SgenError(f"the dates give another order or other gaps than in {rival}")
        remedy = "set the option duplicates to first, last, mean or sum, or else timezone or time"
        placed = on_grid(values[timed], grid, duplicates)
    except SgenError as error:
        raise SgenError(f"in column {axis[0]}, {error}; {remedy}, {_AS_IS}") from None
    steps, distinct = np.diff(grid.places), len(np.unique(grid.places))
    if others:
        remarks.append("kept the order but not the dates, which need the option dayfirst")
    if (steps < 0).any():
        remarks.append("reversed the rows" if (steps <= 0).all() else "sorted the rows by time")
    if distinct < timed.sum():
        remarks.append(f"merged {timed.sum() - distinct} rows that repeat a time")
    if distinct < grid.length:
        remarks.append(f"took {grid.length - distinct} skipped times as gaps")
    return placed, Grid(grid.places, None) if others else grid
