"""The base of every model and result: immutable, comparable, picklable and displayable."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from . import display
from .arrays import flag, listed, one_of, read_only, whole_number
from .digits import give_digits_to_results, with_digits
from .errors import SgenError
from .limits import MAX_DIGITS


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Record:
    """Subclasses are frozen dataclasses whose arrays are read-only and compare by content.

    A field declared with ``field(repr=False)`` is kept but left out of displays and of JSON.
    A field named ``digits`` sets how many digits of mpmath numbers are shown, also by ``str`` of
    a field or of what a method returns.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        if "digits" in cls.__dataclass_fields__:
            give_digits_to_results(cls)

    def __post_init__(self) -> None:
        for name, value in self._checked().items():
            object.__setattr__(self, name, value)
        digits = vars(self).get("digits")
        for name in self.__dataclass_fields__:
            value = getattr(self, name)
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, read_only(value))
            elif digits is not None:
                object.__setattr__(self, name, with_digits(value, digits))

    def _checked(self) -> dict[str, Any]:
        """Validate the fields, and return those to be replaced by their normal form."""
        return {}

    def fields(self) -> dict[str, Any]:
        """Return every field by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and _content(self) == _content(other)

    def __hash__(self) -> int:
        if "_hash" not in self.__dict__:
            self.__dict__["_hash"] = hash(_content(self))
        return int(self.__dict__["_hash"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.fields().values())

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed, checked like a new record.

        Args:
            **changes: New values, by the fields' names.

        Examples:
            >>> Table(["a"], [[1]]).replace(header=["b"]).header
            ('b',)
        """
        for name in changes:
            one_of(name, "field", tuple(self.__dataclass_fields__))
        return dataclasses.replace(self, **changes)

    def rows(self) -> list[tuple[str, Any]]:
        """Return the labelled values that a display shows."""
        shown = display.shown_fields(self).items()
        return [
            (name.replace("_", " "), v) for name, v in shown if v is not None and name != "digits"
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain JSON data, under their Python names."""
        return {name: display.plain(value) for name, value in display.shown_fields(self).items()}

    def to_latex(self, document: bool = False) -> str:
        """Return LaTeX to paste into a text that uses amsmath.

        Args:
            document: Return a whole document instead, which compiles as it is.

        Examples:
            >>> "documentclass" in Table(["a"], [[1]]).to_latex(document=True)
            True
        """
        from .latex import whole_document  # deferred, like all that needs sympy

        return whole_document(self._latex()) if flag(document, "document") else self._latex()

    def _latex(self) -> str:
        from .latex import labelled

        return labelled(self.rows(), getattr(self, "digits", None))

    def __repr__(self) -> str:
        fields = display.shown_fields(self).items()
        digits = getattr(self, "digits", None)
        listed = ", ".join(f"{name}={display.text(value, digits)}" for name, value in fields)
        return f"{type(self).__name__}({listed})"

    def _repr_html_(self) -> str | None:
        return display.html_table(self.rows(), digits=getattr(self, "digits", None))


class Plottable(Record):
    """A result that has a figure."""

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the result, and return the axes.

        Args:
            ax: Matplotlib axes to draw on; by default new ones.
            **options: Options of this result's figure.

        Examples:
            >>> from matplotlib.figure import Figure
            >>> from sgen_theory.measure import power_spectrum
            >>> ax = Figure().subplots()
            >>> power_spectrum(np.cos(np.arange(64))).plot(ax) is ax
            True
        """
        from sgen_theory.plot import draw

        return draw(self, ax, **options)


def _content(value: Any) -> Any:
    if isinstance(value, Record):
        return type(value), _content(tuple(value.fields().values()))
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return value.shape, _content(tuple(value.flat))
        # Adding zero makes -0.0 and 0.0 the same bytes.
        return value.shape, (value + 0.0 if value.dtype.kind in "fc" else value).tobytes()
    if isinstance(value, tuple):
        return tuple(_content(item) for item in value)
    if isinstance(value, Mapping):
        return frozenset((key, _content(item)) for key, item in value.items())
    if isinstance(value, float) and value != value:
        return "nan"
    return value


class Table(Record):
    """Rows under a header, shown as a table in Jupyter and in a terminal.

    Args:
        header: The columns' names; empty for none.
        body: The rows, all as long as the header.
        digits: How many digits of mpmath numbers to show.

    Examples:
        >>> Table(["lag", "weight"], [[1, 0.5]]).to_dict()["body"]
        [[1, 0.5]]
    """

    header: tuple[str, ...]
    body: tuple[tuple[Any, ...], ...]
    digits: int | None = None

    def _checked(self) -> dict[str, Any]:
        header = listed(self.header, "header")
        body = tuple(listed(row, "each row") for row in listed(self.body, "the rows"))
        if len(lengths := {len(row) for row in ((header, *body) if header else body)}) > 1:
            raise SgenError(
                f"the header and the rows have from {min(lengths)} to {max(lengths)} cells; "
                "give each the same number"
            )
        if self.digits is not None:
            whole_number(self.digits, "digits", 1, MAX_DIGITS)
        return {"header": header, "body": body, "digits": self.digits and int(self.digits)}

    def __repr__(self) -> str:
        return display.text_table(self.body, self.header, self.digits)

    def _latex(self) -> str:
        from .latex import table

        return table(self.body, self.header, self.digits)

    def _repr_html_(self) -> str:
        return display.html_table(self.body, self.header, self.digits)
