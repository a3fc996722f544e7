"""The change of scale between the data's units and those that the network works in."""

from typing import Any

import numpy as np

from ..core.arrays import FloatArray, flag, float_array
from ..core.errors import SgenError
from ..core.exact import exact, to_float
from ..core.records import Record


class BoxCox(Record):
    """``y = (x^power - 1)/power``, and ``log x`` for power 0.

    Values with ``power y + 1 < 0`` have no inverse. They are taken to the edge of the data's
    domain: 0 for a positive power, infinity for a negative one.

    Args:
        power: The exponent, any real number.
        signed: With a positive power, use R's extension ``sign(x) |x|^power``, which is invertible
            everywhere.

    Examples:
        >>> BoxCox(0.5).inverse(np.array([2.0, -4.0]))
        array([4., 0.])
        >>> BoxCox(0.5, signed=True).inverse(np.array([2.0, -4.0]))
        array([ 4., -1.])
    """

    power: Any
    signed: bool = False

    def _checked(self) -> dict[str, Any]:
        power = exact(self.power, "the Box-Cox power")
        return {"power": power, "signed": flag(self.signed, "signed") and bool(power > 0)}

    @property
    def label(self) -> str:
        """The transform in words."""
        power = to_float(self.power)
        return {0.0: "log", 0.5: "square root"}.get(power, f"Box-Cox {power:g}")

    def forward(self, data: FloatArray) -> FloatArray:
        """Return data on the network's scale. Gaps stay gaps.

        Args:
            data: Values in the data's units: positive, or 0 for a positive power, unless
                ``signed``.

        Examples:
            >>> BoxCox(0.5).forward([1, 9]).round(9)
            array([0., 4.])
        """
        power, data = to_float(self.power), float_array(data, "the data")
        outside = data < 0 if power > 0 else data <= 0
        if outside.any() and not self.signed:
            raise SgenError(
                f"the Box-Cox transform with power {power:g} needs positive data, "
                f"but one value is {data[outside][0]:g}"
            )
        with np.errstate(divide="ignore", over="ignore"):
            logs = np.log(np.abs(data))
            if power == 0:
                return logs
            return np.where(data < 0, -np.exp(power * logs) - 1, np.expm1(power * logs)) / power

    def inverse(self, values: FloatArray) -> FloatArray:
        """Return values of the network in the data's units.

        Args:
            values: Values on the network's scale.

        Examples:
            >>> BoxCox(0.5).inverse([0, 4]).round(9)
            array([1., 9.])
        """
        power, values = to_float(self.power), float_array(values, "the values")
        with np.errstate(divide="ignore", over="ignore"):
            if power == 0:
                return np.exp(values)
            data = np.exp(np.log1p(np.maximum(power * values, -1.0)) / power)
            if self.signed:
                data = data - np.maximum(-1 - power * values, 0.0) ** (1 / power)
            return np.asarray(data)

    def has_inverse(self, values: FloatArray) -> Any:
        """Say which values of the network come from data that is not negative.

        Args:
            values: Values on the network's scale.

        Examples:
            >>> BoxCox(0.5).has_inverse([-3, 0])
            array([False,  True])
        """
        return to_float(self.power) * float_array(values, "the values") + 1 >= 0
