"""PyTorch modules, whatever the shape of the window that they take."""

import copy
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ....core.arrays import FloatArray, generator
from ....core.errors import SgenError
from ....core.optional import optional_library
from ....model.families import checked_lags
from ....model.network import Model
from .agreement import Source
from .assembly import checked_order, held_values, imported_model
from .layouts import Layout, usual_layouts
from .signal import INSTEAD, Signal, Unsupported

_GIVE_LAGS = "give lags, the number of past values that the module was trained on"
_ROWS = 7
_MOST_FEATURES = 16


def from_torch(module: Any, order: str | None = None, **options: Any) -> Model:
    """Return the model of a module that maps a batch of windows to the next values.

    Its input is (batch, lags), (batch, lags, 1), (batch, 1, lags) or (lags, batch, 1).
    It is read as in ``eval()`` mode and in float64, and left as it is. ``order`` and the options
    are those of ``from_sklearn``. A module that takes windows of any length needs ``lags``.

    Args:
        module: A ``torch.nn.Module``.
        order: ``"newest_first"`` or ``"oldest_first"``: the order of the values in a window.
        **options: Those of ``from_sklearn``.

    Examples:
        >>> import torch  # doctest: +SKIP
        >>> from_torch(torch.nn.Linear(3, 1), "oldest_first").lags  # doctest: +SKIP
        3
    """
    torch = optional_library("torch", "torch")
    if not isinstance(module, torch.nn.Module):
        raise SgenError(f"expected a torch.nn.Module, not a {type(module).__name__}")
    held = held_values(options.get("regressors"))
    with (
        warnings.catch_warnings(),
        torch.inference_mode(False),
        torch.no_grad(),
        torch.random.fork_rng(devices=[]),
    ):
        warnings.simplefilter("ignore")
        net = _Module(torch, getattr(module, "_orig_mod", module), list(held))
        order = checked_order(order, net.name)
        asked = options.get("lags")
        lags = net.evident_length(order) if asked is None else len(checked_lags(asked))
        layout = net.layout(lags)
        source = Source(net.name, partial(net.predict, layout))
        size = lags + len(held)
        return imported_model(partial(net.follow, layout), (1, size), source, order, options)


class _Module:
    """A private copy of a module, in float64."""

    def __init__(self, torch: Any, module: Any, regressors: list[Any]) -> None:
        from . import torch_following  # deferred: it imports PyTorch

        self.modes = torch_following
        self.torch, self.name = torch, f"PyTorch's {type(module).__name__}"
        self.regressors = len(regressors)
        self.are_last = regressors == list(range(-len(regressors), 0))
        # A result that a layer keeps, as weight_norm does, cannot be copied with its gradient.
        kept = (value for part in module.modules() for value in vars(part).values())
        detached = {id(value): value.detach().clone() for value in kept if torch.is_tensor(value)}
        try:
            self.module = copy.deepcopy(module, detached).cpu().double().eval()
        except Exception as error:  # the user's own class runs here
            raise SgenError(f"{self.name} cannot be copied ({error}); {INSTEAD}") from None
        self.arguments = 1
        if inspect.ismethod(forward := self.module.forward):
            named = inspect.signature(forward).parameters.values()
            needed = sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in named)
            self.arguments = max(needed, 1)
        if self.arguments > 1 + bool(regressors):
            raise SgenError(
                f"{self.name} takes {self.arguments} arguments; give the values of a second one as "
                f"regressors, or wrap it in a module that takes the window alone; {INSTEAD}"
            )

    def call(self, tensors: list[Any], follower: Any = None) -> list[Any]:
        """Return the tensors that the module returns, however it packs them."""
        try:
            with self.modes.InFloat64(follower):
                pending, found = [self.module(*tensors)], []
        except Unsupported:
            raise
        except Exception as error:  # the user's own forward method runs here
            shapes = " and ".join(str(tuple(tensor.shape)) for tensor in tensors)
            cause = str(error).partition("\n")[0]
            raise SgenError(f"{self.name} fails on a batch of shape {shapes}: {cause}") from None
        while pending:
            if isinstance(part := pending.pop(0), tuple | list | dict):
                pending[:0] = part.values() if isinstance(part, dict) else part
            elif self.torch.is_tensor(part):
                found.append(part)
        return found

    def predict(self, layout: Layout, rows: FloatArray) -> list[FloatArray]:
        """Return a table for each tensor that the module returns."""
        outputs = self.call(self._tensors(layout, rows))
        return [layout.by_row(output.detach().numpy(), len(rows)) for output in outputs]

    def readings(self, window: FloatArray) -> tuple[dict[int, FloatArray], list[Layout], str]:
        """Return the outputs in each layout that the module takes, all layouts, and one failure."""
        rows = np.c_[window, np.ones((len(window), self.regressors))]
        layouts = [*usual_layouts(window.shape[1], self.regressors, self.arguments, self.are_last)]
        sound, mixed, failure = {}, {}, f"{self.name} takes regressors as a list"
        for index, layout in enumerate(layouts):
            whole = None
            try:
                whole = self.predict(layout, rows)
                part = self.predict(layout, rows[2:])
            except SgenError as error:
                failure = failure if index else str(error)
                if whole and window.shape[1] != _ROWS:  # or the batch passed for the window
                    failure = f"{error}, after a larger batch, as if it kept a state between calls"
                continue
            if not whole or not whole[0].size:
                failure = f"{self.name} returns no tensor with a value for each row of a batch"
            elif _same(whole[0][2:], part[0]):
                sound[index] = whole[0]
                if not index:
                    break
            elif whole[0].shape[1:] == part[0].shape[1:]:
                mixed[index] = whole[0]  # random, or with a memory: following it will say which
        return sound or dict(list(mixed.items())[:1]), layouts, failure

    def layout(self, lags: int) -> Layout:
        """Return the layout that the module is written for."""
        outputs, layouts, failure = self.readings(_windows(lags))
        if not outputs:
            raise SgenError(
                f"{failure}; nor does it take a third axis. If its window is not of {lags} values, "
                f"{_GIVE_LAGS}; if it has other inputs, give regressors; {INSTEAD}"
            )
        first, *others = outputs.values()
        if 0 in outputs and not self.regressors:
            # One written for (batch, lags, 1) may also run without that axis, and mean another.
            with suppress(SgenError):
                deep, again = (self.predict(layouts[i], _windows(lags)) for i in (1, 0))
                if _same(first, again[0]):  # or it is random, which following it will say
                    others += [table for table in deep[:1] if table.shape == first.shape]
        if not all(_same(first, other) for other in others):
            raise SgenError(
                f"{self.name} takes its window in two shapes, with different results; wrap it in a "
                f"module that first reshapes (batch, lags) to the one it was trained on; {INSTEAD}"
            )
        return layouts[min(outputs)]

    def evident_length(self, order: str) -> int:
        """Return the length of window that the module takes, where that is evident.

        It is if the module runs on one length only, or ignores whatever is older than the shortest.
        """
        entry, nn = self.module, self.torch.nn
        while type(entry) is nn.Sequential and len(entry):
            entry = entry[0]
        if type(entry) is nn.Linear and entry.in_features > 1 and not self.regressors:
            return int(entry.in_features)
        parts = list(self.module.modules())
        widths = {getattr(p, "in_features", getattr(p, "input_size", None)) for p in parts}
        sizes = {width for width in widths if isinstance(width, int)}
        sizes |= {n for w in sizes for n in (w - self.regressors, w // (1 + self.regressors))}
        lengths = {size + more for size in sizes for more in (-1, 0, 1)}
        lengths.add(2 * max(sizes, default=0) + 1)
        newest_first = _windows(max(lengths))

        def running(tried: Iterable[int]) -> Iterator[tuple[int, int, FloatArray]]:
            for length in sorted(length for length in tried if length > 0):
                rows = newest_first[:, :length]
                outputs, *_ = self.readings(rows if order == "newest_first" else rows[:, ::-1])
                yield from [(length, layout, output) for layout, output in outputs.items()][:1]

        found = list(running(lengths))
        if found and found[0][1]:  # features joined to a shorter window may pass for a third axis
            found[:0] = running(range(found[0][0] - _MOST_FEATURES, found[0][0]))
        if found:
            (shortest, usual, first), *others = found
            # A layer of one input also runs on a third axis, with an output for each step.
            rivals = [out for _, kind, out in others if kind == usual or out.shape == first.shape]
            if shortest in sizes and all(_same(first, rival) for rival in rivals):
                return shortest
        raise SgenError(f"the length of the window of {self.name} is not evident; {_GIVE_LAGS}")

    def follow(self, layout: Layout, row: Signal) -> list[Signal]:
        """Repeat the module's operators on a signal."""
        example, batch = _windows(row.shape[1]), 1
        try:
            self.predict(layout, example[:1])
        except SgenError:  # as when squeeze() takes a batch of one for an idle axis
            batch = 2
        tensors = self._tensors(layout, example[:batch])
        follower = self.modes.Follower(tensors, layout.signals(row, batch))
        try:
            with follower:
                outputs = self.call(tensors, follower)
        finally:
            if follower.refusal:
                raise follower.refusal from None
        return [layout.first_row(row.lifted(follower.read(output)), batch) for output in outputs]

    def _tensors(self, layout: Layout, rows: FloatArray) -> list[Any]:
        return [self.torch.from_numpy(np.array(t, order="C")) for t in layout.tensors(rows)]


def _windows(lags: int) -> FloatArray:
    """Return a few windows. They are positive, since a module may take their logarithm."""
    return generator(0).uniform(0.1, 2, (_ROWS, lags))


def _same(first: FloatArray, second: FloatArray) -> bool:
    size = np.abs(first[np.isfinite(first)]).max(initial=0)
    return first.shape == second.shape and np.allclose(first, second, 0, 1e-12 * size, True)
