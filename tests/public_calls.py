"""Every public function and method, each with arguments that are right and quick.

Functions come from the public homes, and methods from what those return. An
argument is found by its name, so a new function needs an entry only for a name that is new.
"""

import functools
import importlib
import importlib.util
import inspect
import shutil
from collections.abc import Callable
from typing import NamedTuple

import flint
import numpy as np
import sympy

import sgen_theory as sg
from sgen_theory.core.display import shown_fields
from sgen_theory.core.records import Record
from sgen_theory.io.series import read_observations
from sgen_theory.model.graph import Graph
from sgen_theory.model.noise import Noise
from sgen_theory.plot.style import drawing
from tests.support import ROOT

HOMES = [sg, sg.theory, sg.simulation, sg.measure]
MODEL_FIELDS = ["gain", "shortcut", "noise", "history", "transform", "timeline", "name", "notes"]
IMPORT_OPTIONS = ["lags", "center", "scale", "noise", "history", "transform", "name", "insist"]
IMPORT_OPTIONS += ["output", "differences", "regressors"]
# What ``**options`` stands for.
KEYWORDS = {
    "backtest": ["lags", "transform", "differences", "hidden"],
    "read_series": list(read_observations.__kwdefaults__),
    "Model.replace": ["layers", *MODEL_FIELDS],
    "Sweep.select": ["a"],
    "sweep": ["a"],
    "delay_map": ["r"],
    "from_function": ["center", "scale", "differences", "transform", "name", "insist"],
    **dict.fromkeys(["from_sklearn", "from_torch", "from_onnx", "load"], IMPORT_OPTIONS),
    **dict.fromkeys(["perceptron", "network", "linear", "on_levels"], MODEL_FIELDS[1:]),
}


class Call(NamedTuple):
    """A function, its right arguments, and the names of all that it takes."""

    name: str
    function: Callable
    arguments: dict
    parameters: list[str]

    def __call__(self, **changes):
        arguments = self.arguments | changes
        known = inspect.signature(self.function).parameters
        first = [
            arguments.pop(n, p.default) for n, p in known.items() if p.kind == p.POSITIONAL_ONLY
        ]
        result = self.function(*first, **arguments)
        return list(result) if inspect.isgenerator(result) else result


def functions():
    """Return the public functions and classes by name. Exceptions are not for calling."""
    found = {name: getattr(home, name) for home in HOMES for name in home.__all__}
    errors = [n for n, f in found.items() if isinstance(f, type) and issubclass(f, Exception)]
    return {name: each for name, each in found.items() if callable(each) and name not in errors}


@functools.cache
def _examples():
    """Return arguments by name, and those that some functions need instead or as well."""
    rng, time = np.random.default_rng(0), np.arange(4000)
    noise, wave = sg.Gaussian(0.1), np.cos(1.3 * time)
    resting = sg.perceptron([0.5, -0.3], shortcut=[0.1, 0], noise=noise, history=[0.1, 0.2])
    circling = sg.perceptron([0.5, -1], 1.05)
    bistable, waves = sg.perceptron([1.5]), sg.fourier(20, 3)
    wavy = sg.perceptron(waves, 0.15)
    faint, loud = sg.Gaussian(0.001), sg.Gaussian(1)
    settling = 1 + 1e-3 * np.exp(-time / 150)
    short = 5 + rng.normal(size=40)
    usual = {
        "model": resting, "noise": noise, "steps": 5, "paths": 3, "digits": 6, "seed": 0,
        "series": wave + 0.01 * rng.normal(size=4000), "history": [0.1, 0.2], "lagged": [0.1, 0.2],
        "weights": [0.5, -1], "coefficients": [0.5], "centers": [[0, 1]], "output": [1],
        "layers": [sg.layer([[0.5, 0.2]])], "N": 60, "K": 15, "g": 2, "gain": 2, "gains": [0.5],
        "power": 0.5, "sigma": 1, "half_width": 1, "df": 3, "residuals": [1, -1],
        "header": ["a"], "body": [[1]], "embedding": 2, "window": 40, "frequency": 1.3,
        "lags": 3, "order": 3, "period": 4, "modes": 1, "dimensions": (2, 2), "later": "cycle",
        "ratio": 1.5, "half_power": 2, "amplitude": 1, "data": np.ones(2), "values": np.ones(2),
        "histories": [[0.1, 0.2]], "first": rng.normal(size=(40, 20)), "j": 1, "count": 3,
        "second": rng.normal(size=(40, 20)), "noise_free": wave, "path": "written.json",
        "phases": rng.normal(size=4000).cumsum(), "point": sg.fixed_points(resting)[0],
        "orbit": sg.orbit(circling, 6), "formula": "x1/2", "rng": rng, "out": np.empty(3),
    }  # fmt: skip
    leaning = sg.perceptron([0.5], bias=sympy.Symbol("r"))
    fitted = {"series": short, "lags": 2, "hidden": 0, "differences": 0, "transform": "none"}
    imported = {"order": "oldest_first"}
    own = {
        **{name: {"model": circling, "digits": 6} for name in ("normal_form", "orbit")},
        **{name: {"weights": [[0.5, -1]]} for name in ("layer", "two_layer")},
        **{name: {"weights": waves} for name in ("stable_states", "transfer_function")},
        **{name: {"path": "series.csv"} for name in ("read_series", "read_observations")},
        **{name: {"model": wavy} for name in ("relaxation_time", "mode_balance")},
        "phase_diffusion": {"model": circling, "orbit": usual["orbit"], "noise": faint},
        "phase_onset": {"weights": sg.fourier(20, 3, phi=0.2), "digits": 6},
        "bifurcation_diagram": {"model": bistable, "up_to": 1.2, "rivals": 0},
        "fluctuations": {"noise": faint},
        "Fluctuations.spectrum": {"frequencies": [0.5]},
        "passage_laws": {"model": sg.delay_map("x1 + x1**2 - r", r=0.001)},
        **{f"PassageLaw.{name}": {"noise": sg.Gaussian(0.004)} for name in ("steps", "range")},
        "passage_time": {"model": bistable, "noise": sg.Gaussian(0.5)},
        "simulate_passage_time": {"model": bistable, "noise": loud, "rtol": 0.3, "seed": 0,
                                  "escapes": 2},
        "parallel_phase_diffusion": {"model": wavy, "steps": 200, "paths": 4, "seed": 0},
        "stationary_density": {"model": bistable, "noise": sg.Gaussian(0.5), "cells": 100},
        "hidden_units": {"model": sg.two_layer([[0.5, -1]], [1]), "digits": 6},
        "taylor_coefficient": {"activation": sg.layer([[1]], activation="tanh").activation},
        "fit": fitted,
        "backtest": fitted | {"origins": 5},
        "forecast": {"paths": 200},
        "stabilize": {"model": sg.linear([1.1, 0.1], history=[1, 2, 3])},
        "analyze": {"starts": 2},
        "lyapunov": {"steps": 1000, "seed": 0},
        "exponent_scan": {"steps": 1000},
        "simulated_drift": {"steps": 1000},
        "gain_scan": {"margin": None},
        "regime_diagram": {"ratios": [1.2]},
        "stability_range": {"factor": 1.01},
        "correlation_dimension": {"series": wave[:600]},
        "independent_frequencies": {"series": wave},
        "measured_relaxation": {"series": np.cos(np.pi / 4 * time) * settling},
        "measured_diffusion": {"window": 5},
        "attractor_width": {"model": wavy, "noise": faint},
        "PassageTime.chance": {"steps": 1000},
        "PassageTime.rung": {"method": "exact integral equation"},
        "CoupledEquations.returned": {"state": [1.0]},
        "AmplitudeEquation.harmonic": {"amplitude": flint.arb(1)},
        "Observations.place": {"index": 0},
        "decay_time": {"values": 1 + 1e-3 * np.exp(-time[:200] / 5)},
        "variance_growth": {"paths": rng.normal(size=(40, 200))},
        "fractional_difference": {"order": 0.3},
        "delay_map": {"formula": "r*x1*(1 - gain*x2)", "r": 1.5, "gain": 1},
        "stability_diagram": {"box": {"gain": (0.1, 0.2), "r": (0, 0.1)}, "model": leaning},
        "filters": {"weights": [[1, 0]]},
        "parameter": {"name": "r"},
        "dataset": {"name": "lynx"},
        "load": {"path": "model.json"},
        "verify": {"only": "pk2_onset"},
        "sweep": {"function": lambda a, b=0: 1.0, "grid": {"b": [1, 2]}, "a": [1, 2]},
        "from_sklearn": imported | {"estimator": _regression(short)},
        "from_function": imported | {"predict": lambda x: x.mean(axis=1) / 2, "lags": 2},
        "from_statsmodels": {"results": _autoregression(short)},
        "from_skforecast": {"forecaster": _forecaster(short)},
        "from_onnx": imported | {"source": _graph()},
        "from_torch": imported | {"module": _module()},
        "Sweep.select": {"a": 1},
        "Sweep.point": {"index": (0, 0)},
        "Sweep.__getitem__": {"name": "value"},
        "NormalForm.amplitude": {"gain": 1.001},
        "NormalForm.frequency_at": {"gain": 1.001},
        "Fourier.term": {"j": sympy.Symbol("j")},
    }  # fmt: skip
    return usual, own


def _regression(series):
    from sklearn.linear_model import LinearRegression

    return LinearRegression().fit(np.c_[series[:-2], series[1:-1]], series[2:])


def _autoregression(series):
    from statsmodels.tsa.ar_model import AutoReg

    return AutoReg(series, 1).fit()


def _forecaster(series):
    """Return a forecaster, or ``None`` without skforecast, which no other extra installs."""
    if not importlib.util.find_spec("skforecast"):
        return None
    from pandas import Series
    from skforecast.recursive import ForecasterRecursive
    from sklearn.linear_model import Ridge

    forecaster = ForecasterRecursive(Ridge(), 2)
    forecaster.fit(Series(series))
    return forecaster


def _module():
    """Return a torch module, or ``None`` in the quick suite, which does not install torch."""
    return importlib.util.find_spec("torch") and importlib.import_module("torch").nn.Linear(2, 1)


def _graph():
    from onnx.parser import parse_model

    return parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[N, 2] x) => (float[N, 1] y) <float[2, 1] w = {0.5, 0.25}> { y = MatMul(x, w) }""")


def prepare(folder):
    """Put the files that the arguments name into a folder."""
    shutil.copy(ROOT / "sgen_theory" / "io" / "series" / "data" / "lynx.csv", folder / "series.csv")
    sg.save(sg.linear([0.5]), folder / "model.json")


def call_of(name, function):
    """Return a function with its right arguments. One that has no example is left as ``None``."""
    usual, own = _examples()
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    required = {p.name: usual.get(p.name) for p in named if p.default is p.empty}
    if name == "Ledger.__getitem__":
        required = dict.fromkeys(required, function.__self__.claims[0].id)
    extra = KEYWORDS.get(name, []) + ["no_such"] * any(p.kind == p.VAR_KEYWORD for p in parameters)
    return Call(name, function, required | own.get(name, {}), [p.name for p in named] + extra)


def methods(result, seen):
    """Yield the calls of a result's methods and of its parts', for classes not yet ``seen``."""
    if isinstance(result, list | tuple):
        for item in result[:3]:
            yield from methods(item, seen)
    elif isinstance(result, Graph):
        return  # its walks take an arithmetic, and serve the library alone
    elif isinstance(result, Record) and type(result) not in seen:
        seen.add(type(result))
        for name, _ in inspect.getmembers(type(result), inspect.isfunction):
            if isinstance(result, Noise) and name not in ("fill", "replace"):
                continue  # a law's density and the like serve the theory's inner loops
            # Results are not built by users, so only a model's parts are given other fields.
            rebuilt = name == "replace" and type(result).__name__ not in sg.__all__
            # Weights are indexed as arrays are, with an array's errors.
            indexed = name == "__getitem__" and not hasattr(result, "__array__")
            if (name[0] != "_" or indexed) and not rebuilt:
                call = call_of(f"{type(result).__name__}.{name}", getattr(result, name))
                if name == "plot":  # its options are those of the figure
                    figure = inspect.signature(drawing.dispatch(type(result))).parameters.values()
                    call.parameters.extend(p.name for p in figure if p.default is not p.empty)
                yield call
        for part in shown_fields(result).values():  # the hidden ones are machinery
            yield from methods(part, seen)
