"""The parallel update, Priel & Kanter's eq. 34: N + 1 units on a ring, all renewed at once.

Unit i applies the network to units i - 1, ..., i - N, counted round the ring, and gets noise of
its own. For a perceptron that is ``W_ij = W_((i - j) mod (N + 1))`` with ``W_ii = 0``. For whole
waves on a ring of M units, take the weights ``fourier(M, K).values[:-1]``. Switching times come
from ``simulate_passage_time(..., update="parallel")``.
"""

from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed, allocate, float_series, generator, whole_number
from ..core.errors import SgenError
from ..core.limits import MAX_STEPS
from ..measure.diffusion import MeasuredDiffusion, diffusion_of_phases, unwrapped
from ..model.arithmetic import FLOAT64
from ..model.network import Model, checked_model
from ..model.noise import Noise, checked_noise
from .engine import RANDOM_START

# Up to this many entries, multiplying by the whole matrix beats the FFT.
DENSE_ENTRIES = 2**15


class Ring:
    """A model on a ring. The sums of its filters are circular convolutions."""

    def __init__(self, model: Model) -> None:
        self.model = checked_model(model)
        self.size = model.lags + 1
        rows = [model.gain_value * model.body.bank.values]
        rows += [] if model.shortcut is None else [model.shortcut_values[None]]
        weights = np.pad(np.vstack(rows), ((0, 0), (1, 0)))
        self.spectra, self.matrix = np.fft.rfft(weights), None
        if weights.size * self.size <= DENSE_ENTRIES:
            units = np.arange(self.size)
            self.matrix = np.hstack(list(weights[:, units - units[:, None]]))

    def advance(self, frames: FloatArray) -> None:
        """Turn a first state followed by noise for each step into the run, in place.

        Rings lie along the last axis, and the array is contiguous.
        """
        rings, units = frames.reshape(len(frames), -1, self.size), frames.reshape(len(frames), -1)
        body, shape = self.model.body, (len(self.spectra), units.shape[1])
        with np.errstate(all="ignore"):
            for before, now in zip(rings, units[1:], strict=False):
                sums = self._sums(before).reshape(shape)
                if self.model.shortcut is not None:
                    now += sums[-1]
                now += body.forward(FLOAT64, sums)[-1][0]

    def step(self, units: FloatArray) -> FloatArray:
        """Return the noise-free successors of some rings."""
        frames = np.zeros((2, *units.shape))
        frames[0] = units
        self.advance(frames)
        return np.asarray(frames[1])

    def _sums(self, rings: FloatArray) -> FloatArray:
        """Return each filter's sum at each unit of each ring, ``(filters, rings, N + 1)``."""
        if self.matrix is None:
            return np.fft.irfft(np.fft.rfft(rings) * self.spectra[:, None], self.size)
        return np.dot(rings, self.matrix).reshape(len(rings), -1, self.size).swapaxes(0, 1)


def simulate_parallel(
    model: Model, steps: int, state: Any = None, noise: Noise | None = None, seed: Seed = None
) -> FloatArray:
    """Return ``(steps, N + 1)`` values of ``S_i <- g(S_(i-1), ..., S_(i-N)) + noise_i``.

    Args:
        model: The network of each unit of the ring.
        steps: The number of parallel updates.
        state: The N + 1 units to start from; by default small and random.
        noise: Added to every unit at every step; by default none.
        seed: For a random start and the noise.

    Examples:
        >>> from sgen_theory import linear
        >>> simulate_parallel(linear([0.5, 0.25]), 1, state=[4, 8, 16]).round(9)
        array([[10.,  6.,  5.]])
    """
    ring, rng = Ring(model), generator(seed)
    frames = allocate((whole_number(steps, "steps", 0) + 1, ring.size), "ask for fewer steps")
    frames[0] = _first_state(ring, state, rng)
    if noise is None:
        frames[1:] = 0.0
    else:
        checked_noise(noise).fill(rng, frames[1:])
    ring.advance(frames)
    _require_finite(frames)
    return np.asarray(model.to_data(frames[1:]))


def parallel_phase_diffusion(
    model: Model,
    noise: Noise,
    steps: int = 1000,
    paths: int = 32,
    state: Any = None,
    seed: Seed = None,
    *,
    burn_in: int = 200,
    lags: Any = None,
) -> MeasuredDiffusion:
    """Measure D, in rad^2 per parallel step, for the ring's strongest wave.

    Args:
        model: The network of each unit of the ring, as in ``simulate_parallel``.
        noise: Added to every unit at every step.
        steps: The noisy steps of each path.
        paths: The number of paths.
        state: The N + 1 units to start from; by default the wave that the weights amplify most.
        seed: For the start and the noise.
        burn_in: The noise-free steps before the paths part.
        lags: A pair in steps, as in ``diffusion_of_phases``.

    Examples:
        >>> from sgen_theory import Gaussian, fourier, perceptron
        >>> ring = perceptron(fourier(20, 3), gain=0.15)
        >>> found = parallel_phase_diffusion(ring, Gaussian(0.01), steps=200, paths=8, seed=0)
        >>> 1e-6 < found.coefficient < 1e-4
        True
    """
    ring, rng, noise = Ring(model), generator(seed), checked_noise(noise)
    shape = whole_number(paths, "paths"), whole_number(steps, "steps"), 2
    burn_in = whole_number(burn_in, "burn_in", 0)
    whole_number((shape[0] * shape[1] + burn_in) * ring.size, "the work", maximum=MAX_STEPS)
    parts = allocate(shape, "ask for fewer steps or paths")
    kicks = allocate((shape[0], ring.size), "ask for fewer paths")
    angles = 2 * np.pi * np.arange(ring.size) / ring.size
    units = _first_state(ring, state, rng)
    if state is None:
        units += np.cos((1 + np.abs(ring.spectra[:, 1:]).max(axis=0).argmax()) * angles)
    for _ in range(burn_in):
        units = ring.step(units)
    _require_finite(units)
    heights = np.abs(np.fft.rfft(units))[1:] / ring.size
    if heights.max() < 1e-9:
        raise SgenError("the ring settles without a wave, so it has no phase; raise the gain")
    turned = (1 + heights.argmax()) * angles
    wave = np.column_stack([np.cos(turned), -np.sin(turned)])
    for t in range(shape[1]):
        noise.fill(rng, kicks)
        units = ring.step(units) + kicks
        _require_finite(units)
        parts[:, t] = units @ wave
    return diffusion_of_phases(unwrapped(parts.view(complex)[..., 0]), lags=lags)


def ring_state(model: Model, state: Any) -> FloatArray:
    """Return a user's N + 1 unit values on the network's scale."""
    units = float_series(state, "the ring's state")
    if len(units) != model.lags + 1:
        raise SgenError(
            f"the ring has {model.lags + 1} units but its state has {len(units)} values; "
            "give one for each unit"
        )
    return model.from_data(units)


def _first_state(ring: Ring, state: Any, rng: np.random.Generator) -> FloatArray:
    if state is None:
        return rng.uniform(-RANDOM_START, RANDOM_START, ring.size)
    return ring_state(ring.model, state)


def _require_finite(values: FloatArray) -> None:
    if not np.abs(values).max() < 1e300:
        raise SgenError("the ring diverges, past the range of float64; ask for fewer steps")
