"""Trained networks: ensembles and one path beside NumPy, torch and onnxruntime; the analysis."""

import io
import itertools
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.neural_network import MLPRegressor

import sgen_theory as sg
from benchmarks.harness import Job, close

PATHS = 1024
PATH_STEPS = 1000
SIZES = [
    (12, 16, 1),
    (24, 64, 1),
    (24, 128, 1),
    (168, 256, 1),
    (336, 512, 512, 1),
    (168, 1024, 1024, 1),
]


def fed_back(step, starts, steps, empty=np.empty):
    """Each column of a table is a step, and each row a path."""
    lags = starts.shape[1]
    x = empty((len(starts), lags + steps))
    x[:, :lags] = starts
    for t in range(steps):
        x[:, lags + t] = step(x[:, t : t + lags])[:, 0]
    return np.asarray(x[:, lags:])


def by_numpy(layers, activation, starts, steps):
    def step(h):
        for index, (weights, bias) in enumerate(layers, start=1):
            h = h @ weights
            h += bias
            if index < len(layers):
                h = np.tanh(h, out=h) if activation == "tanh" else np.maximum(h, 0, out=h)
        return h

    return fed_back(step, starts, steps)


def by_torch(layers, activation, starts, steps):
    import torch

    tensors = [tuple(map(torch.from_numpy, layer)) for layer in layers]

    def step(h):
        for index, (weights, bias) in enumerate(tensors, start=1):
            h = torch.addmm(bias, h, weights)
            h = getattr(h, f"{activation}_")() if index < len(layers) else h
        return h

    torch.set_num_threads(1)
    with torch.inference_mode():
        return fed_back(
            step, torch.from_numpy(starts), steps, lambda s: torch.empty(s, dtype=torch.float64)
        )


def one_thread_session(content):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def session_of(layers, activation):
    from onnx import TensorProto, helper, numpy_helper

    nodes, tensors, h = [], [], "x"
    for i, (weights, bias) in enumerate(layers, start=1):
        tensors += [
            numpy_helper.from_array(weights, f"w{i}"),
            numpy_helper.from_array(bias, f"b{i}"),
        ]
        nodes.append(helper.make_node("Gemm", [h, f"w{i}", f"b{i}"], [h := f"u{i}"]))
        if i < len(layers):
            nodes.append(helper.make_node(activation.title(), [h], [h := f"h{i}"]))
    ends = ([helper.make_tensor_value_info(n, TensorProto.DOUBLE, [None, None])] for n in ("x", h))
    graph = helper.make_graph(nodes, "network", *ends, tensors)
    proto = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return one_thread_session(proto.SerializeToString())


def ensemble_job(rng, sizes, activation):
    layers = [
        (rng.normal(size=(a, b)) / a**0.5, rng.normal(size=b) / 10)
        for a, b in itertools.pairwise(sizes)
    ]
    names = [activation] * (len(layers) - 1) + ["identity"]
    stack = [sg.layer(w.T, b, name) for (w, b), name in zip(layers, names, strict=True)]
    model = sg.network([stack[0].replace(weights=stack[0].matrix[:, ::-1]), *stack[1:]])
    starts, sessions = rng.normal(size=(PATHS, sizes[0])), []
    steps = int(np.clip(5e6 / sum(w.size for w, _ in layers), 4, 50))

    def by_onnxruntime():
        sessions[:] = sessions or [session_of(layers, activation)]
        return fed_back(lambda x: sessions[0].run(None, {"x": x})[0], starts, steps)

    least = 2 if max(sizes[1:]) <= 128 else 0.9
    return Job(
        f"ensemble, {'-'.join(map(str, sizes))} {activation}",
        lambda: sg.ensemble(model, steps, PATHS, starts, workers=1),
        peers={
            "NumPy": lambda: by_numpy(layers, activation, starts, steps),
            "torch": lambda: by_torch(layers, activation, starts, steps),
            "onnxruntime": by_onnxruntime,
        },
        same=close(1e-9),
        target={"NumPy": least, "torch": least},
        per=(PATHS * steps, "value"),
    )


def modules(lags, units):
    """Return the classes of an LSTM and of a residual network, by name."""
    from torch import nn

    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.out = nn.LSTM(1, units, batch_first=True), nn.Linear(units, 1)

        def forward(self, x):
            return self.out(self.lstm(x[..., None])[0][:, -1])

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.out = nn.Linear(lags, units), nn.Linear(units, 1)
            self.blocks = nn.ModuleList(
                nn.Sequential(nn.Linear(units, units), nn.ReLU(), nn.Linear(units, units))
                for _ in range(2)
            )

        def forward(self, x):
            h = self.first(x)
            for block in self.blocks:
                h = h + block(h)
            return self.out(h)

    return {"LSTM": Recurrent, "residual": Residual}


def path_job(rng, name, lags, units, target):
    """The peers run in float32, as trained: it is faster, and onnxruntime's LSTM has no other."""
    import torch

    torch.manual_seed(rng.integers(2**31))
    torch.set_num_threads(1)
    module, start = modules(lags, units)[name]().eval(), rng.normal(size=lags).astype(np.float32)
    model, sessions = sg.from_torch(module, "oldest_first", lags=lags), []
    with warnings.catch_warnings(action="ignore"):
        example = (torch.from_numpy(start[None]),)
        torch.onnx.export(module, example, file := io.BytesIO(), input_names=["x"], dynamo=False)
        script = torch.jit.freeze(torch.jit.trace(module, example))

    def one_path(step):
        x = np.concatenate([start, np.empty(PATH_STEPS, np.float32)])[None]
        for t in range(PATH_STEPS):
            x[0, lags + t] = step(x[:, t : t + lags]).item()
        return x[0, lags:]

    def by_onnxruntime():
        sessions[:] = sessions or [one_thread_session(file.getvalue())]
        return one_path(lambda x: sessions[0].run(None, {"x": x})[0])

    def by_torchscript():
        with torch.inference_mode():
            return one_path(lambda x: script(torch.from_numpy(x)))

    return Job(
        f"one path, {name} of {units} units on {lags} lags",
        lambda: sg.simulate(model, PATH_STEPS, start),
        peers={"onnxruntime": by_onnxruntime, "torch": by_torchscript},
        same=close(1e-4),
        target=target,
        per=(PATH_STEPS, "step"),
    )


def trained(rng, lags, hidden):
    """Return a ReLU network that is trained on a noisy hourly series with a day and a week."""
    hours = 2 * np.pi * np.arange(3000)
    series = np.sin(hours / 24) * (1 + 0.4 * np.sin(hours / 168)) + 0.1 * rng.normal(size=3000)
    network = MLPRegressor(hidden_layer_sizes=hidden, max_iter=8, random_state=rng.integers(2**31))
    with warnings.catch_warnings(action="ignore"):
        network.fit(sliding_window_view(series[:-1], lags), series[lags:])
    return sg.from_sklearn(network, "oldest_first", history=series, noise="residuals")


def jobs(rng):
    for sizes, activation in itertools.product(SIZES, ("tanh", "relu")):
        yield ensemble_job(rng, sizes, activation)
    for name in ("LSTM", "residual"):
        yield path_job(rng, name, 12, 16, target=5)
        yield path_job(rng, name, 24, 32, target=None)
    for lags, hidden, limit in ((168, (256,), 10), (336, (512, 512), 30)):
        model = trained(rng, lags, hidden)
        name = f"analyze, {'-'.join(map(str, (lags, *hidden, 1)))}"
        yield Job(name, lambda: sg.analyze(model.replace()), limit=limit)
