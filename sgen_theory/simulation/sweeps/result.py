"""The labelled result of a sweep."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import display
from ...core.arrays import listed, one_of, read_only, whole_number
from ...core.errors import SgenError, brief
from ...core.records import Plottable, Record
from .outputs import NUMERIC, object_array, plain_value

SHOWN_FAILURES = 3


class Failure(Record):
    """A point that raised.

    Attributes:
        index: Its place on each axis.
        error: The exception's type.
        message: The exception's message.
    """

    index: tuple[int, ...]
    error: str
    message: str


class Sweep(Plottable):
    """A function's outputs over a grid.

    ``result[name]`` is an output, with one dimension for each parameter followed by its own, or the
    values of a parameter. A point that failed or lacks the output is NaN, or ``None`` among text
    and arrays of unequal shapes.

    Attributes:
        parameters: The parameters' names.
        axes: The values of each.
        outputs: The outputs' names: ``outer.inner`` for a nested field, ``value`` for a bare one.
        columns: The array of each output.
        failures: The points that raised.
    """

    parameters: tuple[str, ...]
    axes: tuple[NDArray[Any], ...]
    outputs: tuple[str, ...]
    columns: tuple[NDArray[Any], ...]
    failures: tuple[Failure, ...] = ()

    def _checked(self) -> dict[str, Any]:
        return {name: tuple(map(read_only, getattr(self, name))) for name in ("axes", "columns")}

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of values of each parameter."""
        return tuple(len(axis) for axis in self.axes)

    @property
    def values(self) -> NDArray[Any]:
        """The output, if there is only one."""
        self.require_output()
        if len(self.outputs) > 1:
            raise SgenError(f"the sweep has the outputs {', '.join(self.outputs)}; index it by one")
        return self.columns[0]

    def require_output(self) -> None:
        """Raise the reason if no point gave an output."""
        if not self.outputs:
            reason = self._described(self.failures[0]) if self.failures else "all were empty"
            raise SgenError(f"no point of the sweep gave an output: {reason}")

    def __getitem__(self, name: str) -> NDArray[Any]:
        if not isinstance(name, str) or name not in self.parameters:
            self.require_output()
        names = self.outputs + self.parameters
        return (self.columns + self.axes)[names.index(one_of(name, "name", names))]

    def point(self, index: tuple[int, ...]) -> dict[str, Any]:
        """Return the parameters at an index, such as a failure's.

        Args:
            index: A place on each axis.

        Examples:
            >>> from sgen_theory import sweep
            >>> int(sweep(lambda a: -a, a=[5, 7]).point((1,))["a"])
            7
        """
        places = listed(index, "index")
        if len(places) != len(self.axes):
            raise SgenError(f"index needs a place for each of {', '.join(self.parameters)}")
        return {
            name: axis[whole_number(place, f"the place of {name}", -len(axis), len(axis) - 1)]
            for name, axis, place in zip(self.parameters, self.axes, places, strict=True)
        }

    def select(self, **fixed: Any) -> "Sweep":
        """Return the part of the sweep where some parameters have the given values.

        Args:
            **fixed: For each parameter to fix, one of its values.

        Examples:
            >>> from sgen_theory import sweep
            >>> sweep(lambda a, b: a * b, a=[1, 2], b=[3, 4]).select(a=2).values
            array([6, 8])
        """
        chosen = {}
        for name, value in fixed.items():
            k = self.parameters.index(one_of(name, "parameter", self.parameters))
            chosen[k] = _position(self.axes[k], value, name)
        free = [k for k in range(len(self.axes)) if k not in chosen]
        if not free:
            raise SgenError("select must leave a parameter free; index an output for one point")
        cut = tuple(chosen.get(k, slice(None)) for k in range(len(self.axes)))
        return Sweep(
            tuple(self.parameters[k] for k in free),
            tuple(self.axes[k] for k in free),
            self.outputs,
            tuple(values[cut] for values in self.columns),
            tuple(
                failure.replace(index=tuple(failure.index[k] for k in free))
                for failure in self.failures
                if all(failure.index[k] == i for k, i in chosen.items())
            ),
        )

    def to_pandas(self) -> Any:
        """Return a ``DataFrame`` with a row for each point: parameters, outputs, and ``failure``.

        A column whose name is taken gets a trailing underscore.
        """
        import pandas  # deferred: a slow import

        size, table = math.prod(self.shape), {}
        indices = np.indices(self.shape).reshape(-1, size)
        reasons = np.full(self.shape, None, dtype=object)
        for failure in self.failures:
            reasons[failure.index] = f"{failure.error}: {failure.message}"
        for name, axis, index in zip(self.parameters, self.axes, indices, strict=True):
            table[name] = axis[index]
        for name, values in zip((*self.outputs, "failure"), (*self.columns, reasons), strict=True):
            rows = values.reshape(size, *values.shape[len(self.shape) :])
            while name in table:
                name += "_"
            table[name] = rows if rows.ndim == 1 else object_array(list(rows))
        return pandas.DataFrame(table)

    def rows(self) -> list[tuple[str, Any]]:
        rows: list[tuple[str, Any]] = list(zip(self.parameters, self.axes, strict=True))
        rows.append(("outputs", ", ".join(self.outputs) or "none"))
        rows.append(("failed", f"{len(self.failures)} of {math.prod(self.shape)} points"))
        return rows + [("", self._described(f)) for f in self.failures[:SHOWN_FAILURES]]

    def __repr__(self) -> str:
        return display.text_table(self.rows())

    def _described(self, failure: Failure) -> str:
        where = ", ".join(f"{n}={display.text(v)}" for n, v in self.point(failure.index).items())
        return f"{failure.error} at {where}: {failure.message}"


def _position(axis: NDArray[Any], value: Any, name: str) -> int:
    number = plain_value(value)
    if axis.dtype.kind in NUMERIC and isinstance(number, int | float) and math.isfinite(number):
        # A value typed as 0.3 must find the 0.30000000000000004 of a linspace.
        distances = np.nan_to_num(np.abs(axis - float(number)), nan=np.inf)
        matches = (distances == distances.min()) & (distances <= 1e-12 * abs(number))
    else:
        matches = np.array([np.array_equal(item, value) for item in axis])
    if not matches.any():
        raise SgenError(f"{name} is never {brief(value)}; its values are {display.text(axis)}")
    return int(matches.argmax())
