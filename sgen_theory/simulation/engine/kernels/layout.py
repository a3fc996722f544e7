"""The layout of a program: one int64 array of records, followed by the tables they point to.

A *place* is an offset into the program. A *slot* is an offset into the floats that a run works in.
Records list their fields in the order below.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .lanes import LANES

Fields: TypeAlias = dict[int, int]

# The number of paths that are stepped together. At N = 100 their windows fit the first cache.
STRIP = 32
# The sums of this many units are kept in registers, and share each read of an input.
TILE = 4
# The perceptron's loop holds this many lags in registers. They are never part of a dot product,
# since a vector read of values that were just written singly has to wait for them.
RECENT = 4
# So many weights fit the second cache.
CACHED_WEIGHTS = 2**16
# The slot that holds zero, like the rest of its vector.
ZERO = 0

# The header, at place 0.
LAGS = 0
PATH = 1  # the address of the routine for one path
BLOCK = 2  # ... for a block of paths
NEAR = 3  # ... for the steps of one path between two visits to the stages
STRIP_STEP = 4  # ... for a strip; 0 if paths are faster one by one
OPERATION_COUNT = 5
OPERATIONS = 6  # the place of the operations for one path
STRIP_OPERATIONS = 7  # ... for a strip, where each slot is STRIP floats
STAGE_COUNT = 8
STAGES = 9
PERIOD = 10  # the shortest of the stages' blocks
HORIZON = 11  # the longest of them, which is the length of a row of far sums
RESULT = 12  # the two slots whose sum is g
SIGNALS = 14  # the number of slots for the operations' outputs
FAR_START = 15  # the first slot of the far sums, which come last
WORK = 16  # the number of slots in all
SCALAR = 17  # the address of the perceptron's activation
RECENT_WEIGHTS = 18  # the place of its weights for the lags 1..RECENT
CONSTANT_COUNT = 19  # so many operations come first, and are taken once in a call
DATA = 20  # the place of the numbers that a delay map's own routines read
FREE_PATH = 21  # the address of its routine for a path without noise; 0 for a network
HEADER_SIZE = 22

# An operation is pairwise, or it is a map, F(scale (weights . inputs) + bias). A map's sums have
# three parts: listed inputs, each multiplied into all units at once; a span of inputs, by one dot
# product for each unit; and far sums, which the stages have prepared.
UNITS = 0
WIDTH = 1  # the units with their padding
ON_WINDOW = 2  # 1 if an index -j is lag j, and 0 if an index is a slot
OUTPUT = 3
FUNCTION = 4  # the address of the activation; 0 for the identity
SCALE = 5
BIAS = 6
COUNT = 7
LISTED = 8  # the place of the COUNT indices, or of the pairs of slots
LISTED_WEIGHTS = 9  # COUNT rows of WIDTH; for a strip, of each tile and then each other unit
SPAN = 10  # a multiple of LANES
SPAN_START = 11
SPAN_WEIGHTS = 12  # UNITS rows of SPAN
FAR = 13  # the slot of UNITS rows of HORIZON; 0 for none
TILED = 14  # for a strip: how many units are summed TILE at a time, which needs a scale of 1
PADDING = 15  # the slot at which the span passes its last input; 0 if it does not
PAIRWISE = 16  # the address of the routine that combines the pairs; 0 for a map
# For a strip. A rectifier is too cheap for a pass of its own, so it is applied to the sums in
# their registers. A lone unit that reads them may add them up there too, into the first slot.
RECTIFIED = 17
READ_OUT = 18  # the place of that unit's weights; 0 if the tiles are stored
OPERATION_SIZE = 19

# A stage adds the part of the next LENGTH sums that comes from lags beyond LENGTH.
ROUTINE = 0
LENGTH = 1
ROWS = 2
TARGET = 3  # the slot of its far sums
STATE = 4  # the slot of what it keeps between blocks
TERMS = 5  # partitions of the weights, or Fourier components
COEFFICIENTS = 6
TABLE = 7
REACH = 8  # the largest lag
STAGE_SIZE = 9


def padded(count: int, multiple: int = LANES) -> int:
    """Round a count up to a multiple."""
    return -(-count // multiple) * multiple


def aligned(count: int, dtype: Any = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line; a vector across two lines costs two reads."""
    spare = np.zeros(count + LANES, dtype)
    start = -spare.__array_interface__["data"][0] // 8 % LANES
    return spare[start : start + count]


class Builder:
    """Collects a program's tables, and hands out places and slots."""

    def __init__(self) -> None:
        self._tables: list[tuple[int, NDArray[Any]]] = []
        self._shared: dict[bytes, int] = {}
        self._size = padded(HEADER_SIZE)
        self.slots = LANES

    def place(self, table: Any) -> int:
        """Add an array of floats or integers, and return its place."""
        place, values = self._size, np.asarray(table).ravel()
        self._tables.append((place, values))
        self._size += padded(len(values))
        return place

    def shared(self, weights: NDArray[np.float64]) -> int:
        """Like ``place``, but equal tables have one place: a recurrence's then stay cached."""
        if weights.size > CACHED_WEIGHTS:
            return self.place(weights)
        if (key := weights.tobytes()) not in self._shared:
            self._shared[key] = self.place(weights)
        return self._shared[key]

    def records(self, records: list[dict[int, int]], size: int) -> int:
        """Add records of one size, and return the place of the first. A missing field is 0."""
        words = [0] * (len(records) * size)
        for index, record in enumerate(records):
            for field, value in record.items():
                words[index * size + field] = value
        return self.place(np.array(words, np.int64)) if records else 0

    def reserve(self, count: int) -> int:
        """Return the first of some new slots."""
        self.slots += padded(count)
        return self.slots - padded(count)

    def program(self, header: dict[int, int]) -> NDArray[np.int64]:
        """Return the finished program."""
        program = aligned(self._size, np.int64)
        program[:HEADER_SIZE] = [header.get(field, 0) for field in range(HEADER_SIZE)]
        numbers = program.view(np.float64)
        for place, values in self._tables:
            (numbers if values.dtype.kind == "f" else program)[place : place + len(values)] = values
        return program
