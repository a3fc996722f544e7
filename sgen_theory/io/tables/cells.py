"""From a file's bytes to rows of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import charset_normalizer
import numpy as np

from ...core.errors import SgenError, brief
from ..times import look_like_years
from .dates import is_clock, is_date
from .numbers import is_missing, is_number

MAX_CELLS = 5_000_000
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " ", "none": ""}
_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030"),
]
_SAMPLED_LINES = 400
_EDGES = " \t\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\x1a"
# How spreadsheets are told to keep a cell as it is typed.
_PROTECTED = re.compile(r"""="(.*)"|'(.*?)'?""")


class Row(NamedTuple):
    """A row's number in the file, and its cells without the empty ones at the end."""

    line: int
    cells: list[str]


def clean_row(line: int, cells: Sequence[str]) -> Row:
    """Return a row without padding and without protective quotes."""
    kept = [cell.strip(_EDGES) for cell in cells]
    for index, cell in enumerate(kept):
        if cell[:1] in ("=", "'") and (inner := _PROTECTED.fullmatch(cell)):
            kept[index] = inner[1] or inner[2] or ""
    while kept and not kept[-1]:
        kept.pop()
    return Row(line, kept)


def require_cells(count: int) -> None:
    """Refuse a table past the limit."""
    if count > MAX_CELLS:
        raise SgenError(f"it has more than the limit of {MAX_CELLS:,} cells; save fewer of them")


def is_datum(cell: str) -> bool:
    """Say whether a cell is a number, a date or a time of day."""
    return is_number(cell) or is_date(cell) or is_clock(cell)


def text_rows(content: bytes, separator: str | None, decimal: str | None) -> tuple[list[Row], str]:
    """Return the rows of a text file, and the character that separates its cells."""
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise SgenError("it is not a text file or an xlsx workbook; save it as CSV or xlsx")
    require_cells(max(text.count("\n"), text.count("\r")) + max(map(text.count, "\t;|,")))
    lines = io.StringIO(text, newline=None).readlines()
    if separator is None:
        stride = len(lines) // _SAMPLED_LINES + 1
        head = lines[:_SAMPLED_LINES]
        separator = _separator(head + lines[_SAMPLED_LINES::stride], decimal)
    if separator == " ":
        require_cells(len(re.findall(r" (?=[^ ])", text)))
    return _split(lines, separator), separator


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    # A comment may hold a lone quote, which would swallow the rows below it.
    lines = [line.replace('"', "") if line.startswith("#") else line for line in lines]
    reader = csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if reader.line_num > line and _swallows_rows(cells, separator):
                raise csv.Error("a quote is not closed")
            rows.append(clean_row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise SgenError(f"line {line} is not valid CSV ({error}); mend that line") from None
    return rows


def _swallows_rows(cells: Sequence[str], separator: str) -> bool:
    """Say whether a cell of several lines holds what looks like rows of the table."""
    inner = (line for cell in cells for line in cell.split("\n")[1:])
    return any(is_datum(line.split(separator or "\x1f")[0].strip()) for line in inner)


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    """Return the separator under which the file is most of all a table of numbers and dates."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    numeric = [line for line in lines if re.search(r"\d", line)]

    def cells_of(line: str, separator: str) -> list[str]:
        # Line by line, since the sample may cut a quoted cell in two.
        try:
            return _split([line], separator)[0].cells
        except SgenError:
            return []

    def quality(separator: str) -> float:
        rows = [cells_of(line, separator) for line in numeric]
        digits = ([cell for cell in row if re.search(r"\d", cell)] for row in rows)
        return sum(sum(map(is_datum, row)) / len(row) for row in digits if row)

    def splits(separator: str) -> bool:
        # A final separator counts too: it shows what the others in the row are not.
        return 2 * sum(
            len(cells_of(f"{x.rstrip(chr(10))}x", separator)) > 1 for x in numeric
        ) >= len(numeric)

    whole = quality("")
    scores = {s: quality(s) for s in "\t;|, " if any(s in line for line in numeric) and splits(s)}
    for separator in "\t;|":
        if scores.get(separator, 0) > max(whole / 2, max(scores.values(), default=0) / 4):
            return separator
    if not scores:
        return ""
    # Spaces cut any text into pieces, so they must do clearly better than commas.
    best = max(scores, key=lambda s: scores[s] * (0.8 if s == " " else 1.0))
    if "," in scores and best == " " and not _is_space_table([cells_of(x, " ") for x in numeric]):
        best = ","
    if whole < 0.8 * scores[best]:
        return best
    if best == "," and decimal == ",":
        return ""
    rows = [cells_of(line, best) for line in lines]
    return best if _has_columns(rows, [cells_of(line, "") for line in lines]) else ""


def _is_space_table(rows: Sequence[list[str]]) -> bool:
    clean = [all(is_datum(cell) or "," not in cell for cell in row) for row in rows]
    return sum(clean) >= 0.8 * len(rows)


def _has_columns(split: Sequence[list[str]], whole: Sequence[list[str]]) -> bool:
    """Decide whether lines such as ``12,5`` or ``1 234`` are two cells or one number."""
    is_value = [len(row) == 1 and is_datum(row[0]) for row in whole]
    start = is_value.index(True) if any(is_value) else len(whole)
    header = split[start - 1] if start else []
    body = [row for row, value in zip(split, is_value, strict=True) if value][: _SAMPLED_LINES // 2]
    if not body or any(is_date(row[0]) for row in whole[start : start + 1] if row):
        return False
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = [[row[i] for row in body if len(row) == width] for i in range(width)]
    counters = [numbers for column in columns if (numbers := _counter(column)) is not None]
    named = len(header) == width and not all(map(is_missing, header))
    if (
        named
        and " " not in whole[start - 1][0].replace(", ", ",").strip()
        and "," in whole[start - 1][0]
    ):
        return True
    if named and "," in whole[start - 1][0]:
        return True
    if not counters:
        return False
    if named or any(map(look_like_years, counters)) or (not header and len(body) >= 8):
        return True
    if len(header) == 1 and len(body) < 8:
        return False
    if len(body) >= 8 and counters[0].min() in (0, 1) and (counters[0].max() > 20):
        return True
    raise SgenError(
        f"{brief(whole[start][0])} may be one number or a row number and a value; say which with "
        "the option separator: 'none', ',' or 'space'"
    )


def _counter(cells: Sequence[str]) -> np.ndarray | None:
    """Return a column that counts up or down, nearly always by the same step."""
    if len(cells) < 2 or not all(
        re.fullmatch(r"(0|[1-9][0-9]{0,14})(\.[0-9]+)?", c) for c in cells
    ):
        return None
    numbers = np.array(cells, dtype=float)
    if look_like_years(numbers) and len(set(cells)) > 0.9 * len(cells) > 8:
        numbers = np.unique(numbers)
    steps = np.diff(numbers)
    usual = np.median(steps)
    return numbers if usual and np.mean(np.abs(steps - usual) < 0.2 * abs(usual)) >= 0.7 else None
