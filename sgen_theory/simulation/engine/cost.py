"""About how long one step of one path takes, so that work can be sized before it is done."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ...model.network import Model
from .kernels.plan import DIRECT_LAGS

# Multiply-adds a second, for weights that are read from the second or third cache at every step.
WORK_PER_SECOND = 5e9
# What Python adds to each call of a black box.
_WALK_SECONDS = 2e-5
# What a node and a unit cost beside their weights, in multiply-adds. A small network's share of
# that passes while it waits for its sums.
_NODE_WORK, _UNIT_WORK, _HIDDEN_WORK = 20, 8, 1000
# Slopes are taken by NumPy, in which nodes and units cost so many times as much.
_SLOPE_FACTOR = 15
# Many windows at once go about so many times as fast as one by one.
BLOCK_SPEED = 3

_allowance: ContextVar[float] = ContextVar("allowance", default=float("inf"))


class Spent(BaseException):
    """The work that comes next is past the allowance. It ends the whole computation."""


@contextmanager
def allowance(seconds: float) -> Iterator[None]:
    """Let ``charge`` raise past so many seconds. They are counted, so every run stops alike."""
    token = _allowance.set(seconds)
    try:
        yield
    finally:
        _allowance.reset(token)


def charge(seconds: float) -> None:
    """Count the work that comes next, or raise ``Spent``."""
    if (left := _allowance.get() - seconds) < 0:
        raise Spent
    _allowance.set(left)


def _overhead(model: Model) -> int:
    units = sum(len(part.rows) for part in model.body.matrices)
    return max(_NODE_WORK * len(model.body.nodes) + _UNIT_WORK * units - _HIDDEN_WORK, 0)


def step_work(model: Model) -> int:
    """Return the multiply-adds of a step, or as many as would take its time."""
    if "_work" not in (kept := vars(model)):
        bank, *head = model.body.matrices
        seconds = sum(box.seconds + _WALK_SECONDS for box in model.body.black_boxes)
        work = len(bank.rows) * min(model.lags, DIRECT_LAGS)  # distant lags cost next to nothing
        work += sum(part.values.size for part in head) + _overhead(model)
        kept["_work"] = work + round(seconds * WORK_PER_SECOND)
    return int(kept["_work"])


def step_seconds(model: Model) -> float:
    """Return about the time of a step."""
    return step_work(model) / WORK_PER_SECOND


def slope_seconds(model: Model) -> float:
    """Return about the time of the slopes at one step of a long run."""
    distant = len(model.body.bank.rows) * max(model.lags - DIRECT_LAGS, 0) / BLOCK_SPEED
    more = distant + (_SLOPE_FACTOR - 1) * _overhead(model)
    return step_seconds(model) + more / WORK_PER_SECOND


def steps_within(model: Model, seconds: float) -> int:
    """Return the steps that fit into a time, rounded down to a power of two."""
    return 1 << max(int(seconds / step_seconds(model)).bit_length() - 1, 0)
