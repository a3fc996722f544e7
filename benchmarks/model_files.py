"""Building, saving, loading and importing models."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor
from statsmodels.tsa.ar_model import AutoReg

import sgen_theory as sg
from benchmarks.harness import Job


def jobs(rng):
    with tempfile.TemporaryDirectory() as folder:
        path, graph = Path(folder) / "model.json", Path(folder) / "model.onnx"
        for lags, units in ((12, 20), (1000, 200)):
            size = f"{lags}-{units}-1"
            hidden, output = rng.normal(size=(units, lags)), rng.normal(size=units)
            model = sg.two_layer(hidden, output)
            yield Job(f"two_layer, {size}", lambda: sg.two_layer(hidden, output))
            yield Job(f"save, {size}", lambda: sg.save(model, path))
            yield Job(f"load, {size}", lambda: sg.load(path))
            rows = rng.normal(size=(20, lags)).astype(np.float32)
            with warnings.catch_warnings(action="ignore"):
                fitted = MLPRegressor(hidden_layer_sizes=units, max_iter=2).fit(rows, rows[:, 0])
            graph.write_bytes(to_onnx(fitted, rows).SerializeToString())
            yield Job(f"from_sklearn, {size}", lambda: sg.from_sklearn(fitted, "newest_first"))
            yield Job(f"from_onnx, {size}", lambda: sg.from_onnx(graph, "newest_first"))
    for count in (300, 100_000):
        results = AutoReg(rng.normal(size=count), 12).fit()
        yield Job(f"from_statsmodels, {count:,} values", lambda: sg.from_statsmodels(results))
