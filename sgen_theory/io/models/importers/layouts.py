"""How a row of lags, followed by any regressors, is laid out as a network's input tensors."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import whole_number
from ....core.errors import SgenError, brief
from ....core.limits import MAX_LAGS, MAX_WEIGHTS
from ....model.families import checked_lags
from .assembly import held_values
from .operations import joined
from .signal import Signal


class Layout(NamedTuple):
    """For each input tensor without its batch axis, the place in the row of each entry."""

    places: tuple[Any, ...]
    batch_axis: int | None = 0

    def tensors(self, rows: Any) -> list[Any]:
        """Return the input tensors of a batch of rows."""
        if self.batch_axis is None:
            return [rows[0, places] for places in self.places]
        return [rows[:, places].swapaxes(0, self.batch_axis) for places in self.places]

    def signals(self, row: Signal, batch: int) -> list[Signal]:
        """Return the inputs of a batch whose first row is the signal, and whose others are ones."""
        rows = joined([row, np.ones((batch - 1, row.shape[1]))], 0) if batch > 1 else row
        return list(map(rows.take, self.tensors(rows.positions)))

    def first_row(self, output: Any, batch: int) -> Any:
        """Return the first row's part of an output of ``signals``."""
        return output.take(self.by_row(output.positions, batch)[0])

    def by_row(self, output: Any, batch: int) -> Any:
        """Return an output as a table, which is empty if it has no part for each row."""
        output = np.moveaxis(output, self.batch_axis or 0, 0) if output.ndim == 3 else output
        return np.empty((batch, 0), int) if output.size % batch else output.reshape(batch, -1)


def with_channels(lags: int, regressors: int) -> Any:
    """Return the places of a tensor (time, channel) whose first channel is the series."""
    return np.c_[np.arange(lags), np.tile(lags + np.arange(regressors), (lags, 1))]


def usual_layouts(lags: int, regressors: int, arguments: int, are_last: bool) -> Iterator[Layout]:
    """Yield the layouts that forecasters are written for, the plainest first.

    Regressors that ``are_last`` may be further channels, or a second argument.
    """
    row = np.arange(lags + regressors)
    if arguments > 1:
        for alone in usual_layouts(lags, 0, 1, are_last) if are_last and regressors else ():
            for others in (row[lags:], with_channels(lags, regressors)[:, 1:]):
                yield alone._replace(places=(*alone.places, others))
        return
    yield Layout((row,))
    steps = with_channels(lags, regressors)
    if are_last:
        yield from (Layout((steps,)), Layout((steps.T,)), Layout((steps,), batch_axis=1))
    if regressors:
        yield Layout((row[None],))


def declared_layout(
    shapes: dict[str, list[int]], options: dict[str, Any]
) -> tuple[Layout, int, dict[str, Any]]:
    """Return the layout and batch size of inputs with these shapes, and the options to go with it.

    The first input is the window. An axis of size 0 is left open: the batch, or else time.
    """
    if not shapes:
        raise SgenError("the graph has no input; export it again")
    first, *others = (shape or [0, 0] for shape in shapes.values())
    regressors = options.get("regressors")
    if others and isinstance(regressors, Mapping) and regressors.keys() == {*list(shapes)[1:]}:
        parts = [regressors[name] for name in list(shapes)[1:]]
        regressors = [value for part in parts for value in held_values(part).values()]
    held = held_values(regressors)
    is_time_first = len(first) == 3 and first[0] > 0 and first[1:] == [0, 1]
    axis = None if len(first) == 1 else int(is_time_first)
    batch = 1 if axis is None else first.pop(axis) or 1
    others = [[size or 1 for size in shape[axis is not None :]] for shape in others]
    widths = [shape[-1] if shape else 1 for shape in others]
    inside = len(held) - sum(widths)
    if inside < 0 or (others and list(held) != list(range(-len(held), 0))):
        raise SgenError(
            f"the graph has the inputs {brief(list(shapes))}; the first is taken as the window, so "
            f"give regressors, a list of {sum(widths)} values for the others"
        )
    has_channels = len(first) == 2 and 1 not in first
    if 0 in first:
        if options.get("lags") is None:
            raise SgenError(
                "the graph leaves the length of its window open; give lags, the number of past "
                "values that it was trained on"
            )
        count = len(checked_lags(options["lags"]))
        if has_channels and inside:
            first[first.index(0)] = count
        else:
            first[first.index(0)] = (count + inside) // math.prod(size for size in first if size)
        first = [size or 1 for size in first]
    size = whole_number(math.prod(first), "the number of inputs", maximum=MAX_LAGS)
    whole_number(batch * (size + sum(map(math.prod, others))), "the input's size", 1, MAX_WEIGHTS)
    places = [np.arange(size).reshape(first)]
    if has_channels and inside and 1 + inside in first and min(held) == -len(held):
        if first[0] == first[1]:
            raise SgenError(
                "the graph has as many channels as lags, so nothing shows which axis is time; "
                "give regressors by position, as {1: 0.5, 3: 0.5}"
            )
        steps = with_channels(size // (1 + inside), inside)
        places = [steps if first[1] == 1 + inside else steps.T]
    elif has_channels and 1 not in first and options.get("lags") is None:
        raise SgenError(
            f"the graph takes windows of shape {tuple(first)}; give regressors, a value for each "
            "channel after the first, or lags if all the entries are lags of one series"
        )
    for shape, width in zip(others, widths, strict=True):
        entries = places[-1].max() + 1 + np.arange(width)
        places.append(np.broadcast_to(entries, shape) if shape else entries[0])
    return Layout(tuple(places), axis), batch, options | {"regressors": regressors}
