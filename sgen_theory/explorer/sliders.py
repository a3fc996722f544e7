"""Which sliders a model gets, and the model at their values.

No slider's value is computed from another's. A browser answers each new value or limit with the
value that it then shows, and by the time that arrives it may be out of date.
"""

import math
import time
from contextlib import suppress
from typing import Any

import sympy

from ..analysis.centring import at_gain
from ..analysis.snapshot import first_onset, gain_acts
from ..core.budget import OutOfTime, time_limit
from ..core.errors import SgenError
from ..model.network import Model
from ..model.weights import Fourier
from ..simulation.attractors import observed_levels
from ..theory.bifurcations.parameter import is_gain
from ..theory.bifurcations.starts import own_value
from ..theory.onset import Onset, onset

# An onset is looked for up to this many times a parameter's size, or 1, above its own value.
_SEARCHED = 10
# The processor's seconds that the search for one onset may take.
_SEARCH_SECONDS = 3
_FEWEST_POSITIONS = 200
# A browser's arithmetic leaves noise beyond this many digits in a slider's value.
_DIGITS = 12
# In place of 0 it leaves less than this share of a step.
_ZERO = 1e-6


def timely_onset(model: Model) -> Onset | None:
    """Return the onset in the gain, if it is found soon."""
    with suppress(OutOfTime), time_limit(_SEARCH_SECONDS, time.thread_time):
        return first_onset(model)
    return None


def sliders_for(widgets: Any, model: Model, first: Onset | None) -> dict[str, Any]:
    """Return sliders by name, at the model's own values. ``first`` is its onset in the gain."""
    look = {"style": {"description_width": "6.5em"}, "layout": {"width": "26em"}}

    def whole(name: str, value: float, low: float, high: float) -> Any:
        limits = {"min": math.floor(low), "max": math.ceil(high)}
        return widgets.IntSlider(int(value), description=name, **limits, **look)

    def real(name: str, value: float, low: float, high: float) -> Any:
        grid = _grid(value, low, high)
        return widgets.FloatSlider(value, description=name, readout_format=".4g", **grid, **look)

    sliders = {}
    symbols = model.family.symbols if model.family else {}
    for name in _parameters(model):
        own, symbol = own_value(model, name), symbols.get(name, sympy.Dummy())
        if is_gain(model, name):  # it keeps its sign, as the onset does
            reach = max(2 * abs(own) or 1.0, 5 * abs(float(first.gain)) if first else 0)
            low, high = (-reach, 0.0) if own < 0 else (0.0, reach)
        else:
            reach = _reach(model, name, own)
            low, high = -reach * (not symbol.is_nonnegative), reach * (not symbol.is_nonpositive)
        sliders[name] = (whole if symbol.is_integer else real)(name, own, low, high)
    if idle_gain(model):
        sliders["gain"].disabled = True
    spread = 0 if model.history is None else float(observed_levels(model).std())
    if model.noise is not None and math.isfinite(model.noise.std):
        spread = 3 * model.noise.std or spread
    sliders[noise_name(model)] = real(noise_name(model), 0, 0, spread or 0.5)
    if (weights := _fourier(model)) is not None:
        wave, size = weights.components[0], weights.size
        sliders["K"] = whole("K", wave.K, 0, max(size // 2, int(wave.K)))
        phase = float(wave.phi)
        sliders["phase"] = real("phase", phase, min(-1, phase), max(1, phase))
        if model.shortcut is None and all(isinstance(w, Fourier) for w in model.body.bank.rows):
            sliders["N"] = whole("N", size, min(4, size), max(400, 2 * size))
            sliders["gain"].description = f"gain · N/{size}"
            sliders["N"].observe(lambda n: setattr(sliders["K"], "max", n.new // 2), "value")
    return sliders


def noise_name(model: Model) -> str:
    """Return the key of the noise's slider, which gives way to a parameter of its name."""
    return "added noise" if "noise" in model.parameters else "noise"


def idle_gain(model: Model) -> bool:
    """Say whether the gain changes nothing, wherever the other sliders are."""
    return model.formula is None and model.family is None and not gain_acts(model)


def slider_values(sliders: dict[str, Any]) -> dict[str, float]:
    """Return the sliders' values without the browser's rounding errors."""
    return {
        name: _rounded(slider.value) if abs(slider.value) > _ZERO * slider.step else 0.0
        for name, slider in sliders.items()
    }


def adjusted(model: Model, values: dict[str, float]) -> Model:
    """Return the model at some sliders' values. One that has not moved leaves its number exact."""
    weights = _fourier(model)
    moved = {
        name: values[name]
        for name in _parameters(model)
        if name in values and _differs(values[name], own_value(model, name))
    }
    gain = moved.pop("gain", None) if model.formula is None else None
    model = model.with_parameters(**moved)
    model = model if gain is None else at_gain(model, gain)
    if weights is None:
        return model
    first, *deeper = model.stack
    wave, size = weights.components[0], int(values.get("N", model.lags))
    phase = values["phase"] if _differs(values["phase"], float(wave.phi)) else wave.phi
    waves = (wave.replace(K=int(values["K"]), phi=phase), *weights.components[1:])
    rows = [weights.replace(components=waves), *first.weights[1:]]
    if size != model.lags:
        rows = [row.replace(N=size) for row in rows]
    history = model.history if model.history is not None and len(model.history) >= size else None
    layers = (first.replace(weights=rows), *deeper)
    return model.replace(layers=layers, history=history, gain=model.gain * model.lags / size)


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


def _differs(value: float, own: float) -> bool:
    return not math.isclose(value, own, rel_tol=10.0 ** (2 - _DIGITS))


def _grid(value: float, low: float, high: float) -> dict[str, float]:
    """Return limits and a step that reach both 0 and the value, since a browser snaps to them."""
    step = 10.0 ** math.floor(math.log10((high - low) / _FEWEST_POSITIONS))
    if value:
        step = abs(value) / math.ceil(_rounded(abs(value) / step))
    ends = math.floor(_rounded(low / step)) * step, math.ceil(_rounded(high / step)) * step
    low, high = min(_rounded(ends[0]), value), max(_rounded(ends[1]), value)
    return {"min": low, "max": high, "step": float(f"{step:.15g}")}


def _parameters(model: Model) -> list[str]:
    """Return the parameters, without a gain that is a formula in the others."""
    written = model.with_symbols.gain.free_symbols - {sympy.Symbol("gain")}
    return [name for name in model.parameters if not (written and is_gain(model, name))]


def _reach(model: Model, name: str, own: float) -> float:
    """Return how far from 0 a slider must go to show the onset in its parameter."""
    reach = 2 * abs(own) or 1.0
    with suppress(SgenError, OutOfTime), time_limit(_SEARCH_SECONDS, time.thread_time):
        critical = onset(model, 4, name, own + _SEARCHED * max(abs(own), 1)).critical
        reach = max(reach, 1.5 * abs(float(critical or 0)))
    return reach if model.formula is not None else max(reach, 1.0)  # a unit's own scale


def _fourier(model: Model) -> Fourier | None:
    """Return the first unit's Fourier weights, unless symbols say how the model is to vary."""
    row = model.body.bank.rows[0] if model.is_stack and model.family is None else None
    if isinstance(row, Fourier) and row.components[0].K.is_Integer and row.components[0].K >= 0:
        return row
    return None
