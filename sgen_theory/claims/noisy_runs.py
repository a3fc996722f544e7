"""The noisy runs behind sections 5 and 6: a perceptron with one wave, measured on its attractor.

Nothing here uses a formula, but for the onset that sets the gain.
"""

import math
from typing import Any

import numpy as np

from ..core.arrays import FloatArray, Seed
from ..measure.diffusion import MeasuredDiffusion, measured_diffusion
from ..measure.oscillation import frequency
from ..measure.relaxation import MeasuredRelaxation, decay_time
from ..measure.width import MeasuredWidth, measured_width
from ..model.families import perceptron
from ..model.network import Model
from ..model.noise import Noise
from ..model.weights import fourier
from ..simulation.paths import ensemble, simulate
from ..theory.onset import onset

# In windows of N steps: at least forty relaxation times at 5% above the onset.
SETTLING = 300


def wave_network(size: int, wave_number: int, phi: float, ratio: float) -> Model:
    """Return the perceptron of eq. 18 at ``ratio`` times its onset."""
    model = perceptron(fourier(size, wave_number, phi=phi))
    return model.with_gain(ratio * float(onset(model).gain))


def _seed_wave(model: Model, phases: FloatArray) -> FloatArray:
    """Return the weights' strongest wave at each phase, as rows of histories."""
    wave_number = np.abs(np.fft.rfft(model.stack[0].matrix[0])).argmax()
    angles = 2 * math.pi * wave_number * np.arange(model.lags) / model.lags
    return np.asarray(0.5 * np.cos(phases[:, None] + angles))


def settled(model: Model, rows: int = 1, windows: int = 2) -> FloatArray:
    """Return noise-free runs on the attractor, started at phases spread evenly."""
    histories = _seed_wave(model, 2 * math.pi * (0.618034 * np.arange(rows) % 1))
    return ensemble(model, windows * model.lags, rows, histories, burn_in=SETTLING * model.lags)


def field_of(model: Model, runs: FloatArray) -> FloatArray:
    """Return the unit's input after each full window, along each row."""
    size = runs.shape[-1]
    weights = np.fft.rfft(model.gain_value * model.stack[0].matrix[0], size)
    return np.fft.irfft(np.fft.rfft(runs) * weights, size)[..., model.lags - 1 :]


def widths(model: Model, noise: Noise, windows: int, seed: Seed) -> dict[str, MeasuredWidth]:
    """Measure the widths of the field, the output and the noisy series over so many windows."""
    clean = settled(model, rows=16, windows=4)
    series = simulate(model, windows * model.lags, clean[0], noise, seed, burn_in=20 * model.lags)
    field, outline = field_of(model, series), field_of(model, clean)
    activation = model.stack[0].activation.function
    return {
        "field": measured_width(field, outline),
        "output": measured_width(activation(field), activation(outline)),
        "series": measured_width(series, activation(outline)),
    }


def diffusion(
    model: Model, noise: Noise, windows: int, seed: Seed, lag: int = 8
) -> MeasuredDiffusion:
    """Measure D between ``lag`` windows and three times that, in a run of so many windows."""
    series = simulate(model, windows * model.lags, settled(model)[0], noise, seed)
    turn = frequency(settled(model, windows=40)[0])
    return measured_diffusion(series, model.lags, turn, (lag, 3 * lag))


def amplitude_relaxation(model: Model) -> MeasuredRelaxation:
    """Measure how fast the amplitude settles without noise, for weights without a phase."""
    series = simulate(model, SETTLING * model.lags, _seed_wave(model, np.zeros(1))[0])
    spectra = np.abs(np.fft.rfft(series.reshape(SETTLING, -1))) * 2 / model.lags
    # Steps rather than distances, since a weakly locked phase makes the limit creep.
    changes = np.abs(np.diff(spectra[:, spectra[-1].argmax()]))
    floor = max(1e-9, 300 * changes[SETTLING // 2 :].max())
    return decay_time(changes, model.lags, limit=0, band=(floor, max(1e-4, 100 * floor)))


def log_slope(sizes: Any, values: Any, errors: Any) -> tuple[float, float]:
    """Return the exponent of a power law through measurements, and its standard error."""
    logs = np.log(sizes) - np.log(sizes).mean()
    shares = logs / (logs @ logs)
    return float(shares @ np.log(values)), float(np.linalg.norm(shares * errors / values))
