"""Finding the table among a file's rows: what is title, header, body and footer."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ...core.arrays import FloatArray
from ...core.errors import SgenError, brief
from .cells import Row, is_datum, require_cells
from .dates import is_date
from .numbers import is_missing, is_number, readings

MAX_COLUMNS = 2_000
_SAMPLED_ROWS = 600
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt|mean|average|avg|count)\b", re.IGNORECASE
)


class Column:
    """One column of the body. ``names`` are the header cells above it, nearest first."""

    def __init__(self, position: int, names: list[str], cells: list[str], kind: str) -> None:
        self.position, self.names, self.cells, self.kind = position, names, cells, kind

    @cached_property
    def readings(self) -> dict[str, FloatArray]:
        """The values under each decimal mark."""
        return readings(self.cells)

    def __str__(self) -> str:
        return f"{self.position} {brief(self.names[0])}" if self.names else str(self.position)


class Body(NamedTuple):
    """The columns, each row's line in the file, and what was left out."""

    columns: list[Column]
    lines: list[int]
    remarks: list[str]


def find_body(rows: Sequence[Row], separator: str | None) -> Body:
    """Return the table. No row that could be an observation is left out in silence."""
    rows = _upright(rows)
    filled = [row for row in rows if row.cells]
    kinds = _kinds([row for row in filled if not _is_comment(row)])
    typed = [position for position, kind in kinds.items() if kind != "text"]
    if not typed:
        raise SgenError("it has no column of numbers; the series needs one value in each row")

    def fits(row: Row, wholly: bool = False) -> bool:
        cells = [_cell(row, position) for position in typed]
        valid = [_kind(cell) == kinds[p] for p, cell in zip(typed, cells, strict=True)]
        if wholly:
            return all(valid[:2]) and not _is_comment(row)
        # The first such column is mostly the time: with a time, even a mistyped row is data.
        first = cells[0]
        mistyped = re.match(r"[-+]?(\d|inf$|infinity$)|#[A-Z/0]+[!?]$", first, re.IGNORECASE)
        if _is_comment(row) or any(_SUMMARY.match(c) for c in _labels(row, kinds)):
            return False
        if valid[0] or (mistyped and not re.search(r"\d.*[^\W\d]{3}", first)):
            return len(typed) == 1 or is_datum(first) or any(valid[1:]) or len(row.cells) > 1
        return is_missing(first) and all(
            v or is_missing(c) for v, c in zip(valid, cells, strict=True)
        )

    start = next((i for i, row in enumerate(filled) if fits(row, wholly=True)), None)
    if start is None:
        start = next((i for i, row in enumerate(filled) if fits(row)), 0)
    while (
        start and fits(filled[start - 1]) and _may_be_data(filled[start - 1], filled[start], typed)
    ):
        start -= 1
    end = len(filled)
    while end > start + 1 and not (fits(filled[end - 1]) and _has_content(filled[end - 1], typed)):
        end -= 1
    _refuse_data_outside(filled[end:], kinds, typed)
    headers = [row.cells for row in filled[max(start - 2, 0) : start]][::-1]
    first, last = filled[start].line, filled[end - 1].line
    body = [row for row in rows if first <= row.line <= last and not _is_comment(row)]
    body = [row for row in body if not row.cells or row.cells not in headers]
    blank = sum(not row.cells for row in body)
    # In a lone column an empty line is an empty cell, unless the file is double-spaced.
    if len(kinds) > 1 or blank >= len(body) // 2 > 1:
        body = [row for row in body if row.cells]
    width = _checked_width(body, headers, separator, typed)
    names = _names(headers, body, width, separator)
    columns = [
        Column(p, names[p], [_cell(row, p) for row in body], kinds.get(p, "text"))
        for p in range(width)
    ]
    footer = [f"left out the footer from line {filled[end].line}"] if end < len(filled) else []
    return Body(columns, [row.line for row in body], footer)


def _upright(rows: Sequence[Row]) -> Sequence[Row]:
    """Turn a series that is written along one row, or two with its times, into columns."""
    long = [row for row in rows if sum(map(is_datum, row.cells[:9])) >= 2 or len(row.cells) > 9]
    if 0 < len(long) <= 2 and all(len(row.cells) >= 4 * len(long) for row in long):
        numeric = [row for row in rows if any(map(is_number, row.cells[:9]))]
        if numeric and all(row in long for row in numeric) and any(map(is_datum, long[0].cells)):
            width = max(len(row.cells) for row in long)
            return [Row(p + 1, _trimmed([_cell(row, p) for row in long])) for p in range(width)]
    return rows


def _trimmed(cells: list[str]) -> list[str]:
    return cells if not cells or cells[-1] else _trimmed(cells[:-1])


def _cell(row: Row, position: int) -> str:
    return row.cells[position] if position < len(row.cells) else ""


def _kind(cell: str) -> str:
    if is_number(cell):
        return "number"
    return "date" if is_date(cell) else "clock" if is_datum(cell) else "text"


def _is_comment(row: Row) -> bool:
    first = _cell(row, 0)
    return first.startswith(("#", "//")) and not re.fullmatch(r"#[A-Z/0]+[!?]?", first)


def _kinds(rows: Sequence[Row]) -> dict[int, str]:
    """Return what each column that is in use mostly holds."""
    half = _SAMPLED_ROWS // 2
    sample = [*rows[:half], *rows[half :: len(rows) // half + 1]]
    if max((len(row.cells) for row in rows), default=0) > MAX_COLUMNS:
        raise SgenError(f"it has more than the limit of {MAX_COLUMNS:,} columns; save fewer")
    data = [row for row in sample if any(map(is_datum, row.cells))]
    tallies: dict[int, Counter[str]] = {}
    for row in data:
        for position, cell in enumerate(row.cells):
            if not is_missing(cell):
                tallies.setdefault(position, Counter())[_kind(cell)] += 1
    kinds = {}
    for position, tally in sorted(tallies.items()):
        kind = max(("number", "date", "clock"), key=lambda name: tally[name])
        stray = tally.total() <= min(2, len(data) / 10)  # a cell of a title, or a note at the side
        kinds[position] = kind if tally[kind] >= 0.3 * tally.total() and not stray else "text"
    return kinds


def _labels(row: Row, kinds: dict[int, str]) -> list[str]:
    """Return the cells up to the first typed column, where a total is labelled."""
    first = min(position for position, kind in kinds.items() if kind != "text")
    return [cell for cell in row.cells[: first + 1] if len(cell) < 16][-1 if first == 0 else 0 :]


def _may_be_data(row: Row, below: Row, typed: Sequence[int]) -> bool:
    """Tell a first row with a gap from a header such as ``,0`` or a title such as ``2024``."""
    if len(typed) == 1:
        return bool(_cell(row, typed[0])) or len(row.cells) == len(below.cells)
    if len(row.cells) <= typed[1] and row.line < below.line - 1:
        return False
    return not is_missing(_cell(row, typed[0])) or (row.line > 1 and len(row.cells) > typed[1])


def _has_content(row: Row, typed: Sequence[int]) -> bool:
    cells = [_cell(row, position) for position in typed]
    return any(cells) and not (len(cells) > 1 and all(map(is_missing, cells)))


def _refuse_data_outside(
    footer: Sequence[Row], kinds: dict[int, str], typed: Sequence[int]
) -> None:
    """Refuse a last row whose time is unreadable but whose value is there."""
    for row in footer[:1]:
        labelled = _is_comment(row) or any(_SUMMARY.match(cell) for cell in row.cells)
        if not labelled and re.search(r"\d", _cell(row, typed[0])) and len(typed) > 1:
            if all(_kind(_cell(row, p)) == kinds[p] for p in typed[1:]):
                raise SgenError(
                    f"line {row.line} starts with {brief(row.cells[0])}; mend or remove it"
                )


def _checked_width(
    body: Sequence[Row], headers: Sequence[list[str]], separator: str | None, typed: Sequence[int]
) -> int:
    """Return the table's width, refusing rows in which the cells may have slipped."""
    widths = Counter(len(row.cells) for row in body)
    usual = widths.most_common(1)[0][0]
    named = max(map(len, headers), default=0)
    allowed = max(usual, named) if named < 2 or _has_row_names(body, named) else named
    for row in body if separator in (",", " ") else ():
        if len(row.cells) > allowed and is_number(row.cells[allowed]) and named != 1 + allowed:
            if separator == " " and named > 1 and len(row.cells) == usual:
                continue
            raise SgenError(
                f"line {row.line} has {len(row.cells)} cells where {allowed} are expected; if a "
                "number there has a comma or a space in it, put it in quotes"
            )
        if separator == " " and len(typed) > 2 and 1 < len(row.cells) <= typed[-1]:
            raise SgenError(f"line {row.line} lacks a cell, and spaces do not show which; write NA")
    require_cells(len(body) * max(widths))
    return max(widths)


def _has_row_names(body: Sequence[Row], named: int) -> bool:
    """Say whether the rows start with R's row numbers, which have no header cell."""
    return all(
        len(row.cells) <= named + 1 and _cell(row, 0) == str(number)
        for number, row in enumerate(body, 1)
    ) and any(len(row.cells) > named for row in body)


def _names(
    headers: Sequence[list[str]], body: Sequence[Row], width: int, separator: str | None
) -> list[list[str]]:
    used = sum(any(_cell(row, p) for row in body[:50]) for p in range(width))
    names: list[list[str]] = [[] for _ in range(width)]
    for depth, header in enumerate(headers):
        header = [cell.lstrip("#/ ") or cell for cell in header]
        if separator == " " and header[0] == "#" and len(header) > width:
            header = header[1:]
        if _has_row_names(body, len(header)) and (len(header) > 1 or " " not in header[0]):
            header = ["", *header]
        is_title = sum(map(bool, header)) == 1 and used > 1 and header[0] != ""
        if is_title or (separator == " " and len(header) != width) or (depth and used == 1):
            continue
        for position, cell in enumerate(header[:width]):
            names[position] += [cell] * bool(cell)
    return names
