"""The coupled amplitudes of a layered network with Fourier weights, at any depth.

Fourier weights pass only their own wave numbers. So if the series has the amplitude X_k at wave
number K_k, and the mean X_0, the input of first-layer unit m is

    u_m = gain N (b_m X_0 + sum_k a_mk X_k cos(theta_k) / 2),

and the amplitudes solve ``X_k = 2 <S cos(theta_k)>`` and ``X_0 = <S>``, where S is the network's
output for those inputs and the average is over independent phases. This holds Priel & Kanter's
eq. 27 as the case of one component in each unit below a linear output, and covers eq. 4, offsets,
several components in a unit and further layers.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, float_series, generator
from ..core.errors import SgenError
from ..core.exact import to_float
from ..core.records import Record
from ..model.arithmetic import FLOAT64
from ..model.graph import Graph
from ..model.network import Model
from ..model.weights import Fourier
from .two_layer import output_weights

MOST_WAVE_NUMBERS = 5
_MOST_GRID_VALUES = 2**22
_ACCURACY = 1e-12
# Past this share of the amplitudes, the phases are not independent in any useful sense.
_MOST_ALIASING = 0.02


class ModeBalance(Record):
    """A stable solution of the coupled amplitude equations.

    Attributes:
        wave_numbers: The distinct K, ascending.
        series_amplitudes: The amplitude of the series at each.
        mean: The mean of the series.
        amplitudes: The paper's A, by unit and by wave number.
        offsets: The paper's B of each unit.
        error: How far the equations miss on the N steps of a real period, through aliasing and
            quadrature, in units of the series.
    """

    wave_numbers: tuple[int, ...]
    series_amplitudes: FloatArray
    mean: float
    amplitudes: FloatArray
    offsets: FloatArray
    error: float


def mode_balance(model: Model, start: Any = None) -> ModeBalance:
    """Return the amplitudes at which the modes of a layered network settle, in float64.

    Args:
        model: Layers of smooth odd activations, without biases or a shortcut. The first needs
            Fourier weights without phases, and at most five distinct whole wave numbers without a
            strong resonance.
        start: The mean and then the amplitude at each wave number, ascending; by default small and
            equal. Where several states are stable, it selects one.

    Examples:
        >>> from sgen_theory import fourier, two_layer
        >>> model = two_layer([fourier(120, 7), fourier(120, 26)], [1, 1], gain="1/50")
        >>> mode_balance(model).amplitudes.round(6)
        array([[0.923805, 0.      ],
               [0.      , 0.923805]])
    """
    output_weights(model)  # refuses the networks that this theory does not describe
    wave_numbers, response = _responses(model)
    state = np.full(len(response.T), 0.01) if start is None else float_series(start, "start")
    if len(state) != len(response.T):
        raise SgenError(f"start needs the mean and one amplitude for each of K = {wave_numbers}")
    widest = max(len(state), model.body.width)
    finest = int((_MOST_GRID_VALUES / widest) ** (1 / max(len(wave_numbers), 1)))
    points = min(8, finest)
    equations = partial(_Equations, model.body, response)
    state = equations(_grid(len(wave_numbers), points)).relaxed(state)
    while True:
        points, earlier = min(3 * points // 2, finest, 4096), state
        state = equations(_grid(len(wave_numbers), points)).solved(state)
        change = float(np.abs(state - earlier).max())
        if change <= _ACCURACY or points == min(finest, 4096):
            break
    state = np.where(np.abs(state) < _ACCURACY, 0.0, state)
    angles = 2 * math.pi / model.lags * np.outer(np.arange(model.lags), wave_numbers)
    for phases in generator(0).uniform(0, 2 * math.pi, (8, len(wave_numbers))):
        waves = np.c_[np.ones(model.lags), np.cos(angles + phases)]
        change = max(change, float(np.abs(equations(waves).velocity(state)).max()))
    if change > _MOST_ALIASING * np.abs(state).max() + _ACCURACY:
        raise SgenError(
            f"the wave numbers {wave_numbers} are in resonance with each other or with N, or the "
            "gain is very high, so their phases are not independent; use orbit on the model"
        )
    sizes, inputs = np.abs(state[1:]), response * state
    return ModeBalance(
        wave_numbers, sizes, float(state[0]), abs(inputs[:, 1:]), inputs[:, 0], change
    )


def _responses(model: Model) -> tuple[tuple[int, ...], FloatArray]:
    """Return the wave numbers, and each unit's input for a unit of mean and of each amplitude."""
    size, rows = model.lags, model.body.bank.rows
    table: dict[int, FloatArray] = {0: np.zeros(len(rows))}
    for unit, row in enumerate(rows):
        if not isinstance(row, Fourier) or not all(
            c.K.is_Integer and c.phi == 0 and 2 * c.K % size for c in row.components
        ):
            raise SgenError(
                f"unit {unit} needs fourier weights without a phase, and whole wave numbers other "
                "than 0 and N/2; use orbit on the model instead"
            )
        table[0][unit] = size * to_float(row.offset)
        for c in row.components:
            folded = min(int(c.K) % size, -int(c.K) % size)
            table.setdefault(folded, np.zeros(len(rows)))[unit] += size * to_float(c.a) / 2
    if len(table) > MOST_WAVE_NUMBERS + 1:
        raise SgenError(f"there are more than {MOST_WAVE_NUMBERS} wave numbers; simulate instead")
    columns = [table[k] for k in sorted(table)]
    return tuple(sorted(table)[1:]), model.gain_value * np.array(columns).T


def _grid(modes: int, points: int) -> FloatArray:
    """Return 1 and each mode's cosine at the midpoints of a grid over half a turn of each phase."""
    cosines = np.cos((np.arange(points) + 0.5) * math.pi / points)
    return np.stack(np.meshgrid([1.0], *[cosines] * modes), axis=-1).reshape(-1, modes + 1)


class _Equations:
    """The amplitude equations, averaged over the rows of ``waves``."""

    def __init__(self, head: Graph, response: FloatArray, waves: FloatArray) -> None:
        self.head, self.response, self.waves = head, response, waves
        self.projection = waves.T * np.r_[1, [2] * (waves.shape[1] - 1)][:, None] / len(waves)

    def _signals(self, state: FloatArray) -> list[Any]:
        return self.head.forward(FLOAT64, self.response @ (self.waves * state).T)

    def velocity(self, state: FloatArray) -> Any:
        """Return dX/dt, which is what the network returns less X, over times of order N."""
        return self.projection @ self._signals(state)[-1][0] - state

    def jacobian(self, state: FloatArray) -> Any:
        slopes = self.head.gradient(FLOAT64, self._signals(state)).T @ self.response
        return self.projection @ (slopes * self.waves) - np.eye(len(state))

    def relaxed(self, state: FloatArray) -> Any:
        """Follow the velocity to a stable state."""
        nudges = generator(0)
        step = 0.5 / max(1.0, np.abs(self.jacobian(0 * state)).sum(axis=1).max())
        for _ in range(100):
            for _ in range(50):
                velocity = self.velocity(state)
                state = state + step * velocity
            if np.abs(velocity).max() > 1e-3 * max(np.abs(state).max(), 0.01):
                continue
            nearby = self.solved(state)
            rates, directions = np.linalg.eig(self.jacobian(nearby))
            if rates.real.max() < 1e-9:
                return nearby
            # A saddle, such as equal rival modes: leave it along its unstable direction.
            away = directions[:, rates.real.argmax()].real
            side = np.sign(away @ (state - nearby)) or nudges.choice([-1, 1])
            state = state + 0.05 * side * max(np.abs(state).max(), 0.1) * away
        raise SgenError("the amplitudes do not settle; give another start, or use long_run")

    def solved(self, state: FloatArray) -> Any:
        for _ in range(80):
            step = np.linalg.lstsq(self.jacobian(state), self.velocity(state))[0]
            state = state - step
            if np.abs(step).max() < 0.1 * _ACCURACY:
                return state
        raise SgenError("the amplitudes do not converge, as at a bifurcation; move the gain")
