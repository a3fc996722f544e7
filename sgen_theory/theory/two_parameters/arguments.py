"""The arguments of ``stability_diagram``, checked."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ...core.arrays import listed
from ...core.errors import SgenError, brief
from ...core.exact import exact, to_float
from ...model.family import require_range
from ...model.network import Model, checked_model
from ..bifurcations.local import Local
from ..bifurcations.parameter import varied
from .plane import Plane

# A cycle's Jacobian is a dense matrix, and longer ones lock too weakly to be seen.
MAX_PERIOD = 200


def checked_plane(model: Model, box: Any, within: Any) -> Plane:
    """Return a model over a box, in which neither parameter needs a value of its own."""
    if not isinstance(box, Mapping) or len(box) != 2:
        raise SgenError(
            'box must give a range for each of two parameters, as in {"a": (0, 1), "b": (-1, 1)}, '
            f"not {brief(box)}"
        )
    names = [varied(model, "None" if name is None else name) for name in box]
    if names[0] == names[1]:
        raise SgenError(f"box names {names[0]} twice; choose two different parameters")
    ranges = np.array([_range(ends, name) for name, ends in zip(names, box.values(), strict=True)])
    inner = ranges @ [0.4142, 0.5858]  # not the middle, at which a formula may divide by zero
    model = checked_model(model.with_parameters(**dict(zip(names, inner.tolist(), strict=True))))
    for name, ends in zip(names, ranges.tolist(), strict=True):
        require_range(model.family, name, *ends)
    if within is not None:
        within = tuple(model.from_data(np.array(_range(within, "within"))).tolist())
    local = Local(model, names)
    if missing := [name for name in names if name not in local.graph.parameters]:
        raise SgenError(f"the model does not depend on {missing[0]}; choose another parameter")
    return Plane(local, ranges, within)


def _range(ends: Any, name: str) -> list[float]:
    what = f"the range of {name}" if name != "within" else name
    found = [to_float(exact(end, what)) for end in listed(ends, what)]
    if len(found) != 2 or not 1e-9 * max(map(abs, found)) < found[1] - found[0] < np.inf:
        raise SgenError(
            f"{what} is empty or not a pair; give (low, high), with low clearly below high, "
            f"not {brief(ends)}"
        )
    return found


def checked_ratios(tongues: Any) -> list[Fraction]:
    """Return rotation numbers, each once and below 1/2."""
    found = []
    for item in [tongues] if isinstance(tongues, str) else listed(tongues, "tongues"):
        ratio = exact(item, "each of tongues")
        if not (ratio.is_Rational and 0 < ratio < 1 and 3 <= ratio.q <= MAX_PERIOD):
            raise SgenError(
                f'a tongue is a fraction between 0 and 1, such as "2/7", with a denominator from 3 '
                f"to {MAX_PERIOD}, not {brief(item)}"
            )
        found.append(Fraction(min(ratio.p, ratio.q - ratio.p), ratio.q))
    return list(dict.fromkeys(found))
