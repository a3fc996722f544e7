"""PyTorch modules and their ONNX exports, against their own outputs."""

import re
import tracemalloc

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import sgen_theory as sg
from tests.torch_modules import MODULES, REFUSED, L, Net, made, mlp, next_values, recurrent

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS = np.random.default_rng(0).normal(0, 2, (20, 3)).astype(np.float32)


class WithShortcut(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out, self.skip = nn.Linear(3, 40), nn.Linear(40, 1), nn.Linear(3, 1)
        self.register_buffer("scale", torch.tensor(2.5))

    def forward(self, x):
        z = (x.view(x.size(0), -1) - 1) / self.scale
        return (self.out(torch.tanh(self.hidden(z))) + self.skip(x)).squeeze(-1) + 0.5 * x[:, -1]


def stack(*middle):
    return nn.Sequential(nn.Flatten(), nn.Linear(3, 4), *middle, nn.Linear(4, 1))


def modules():
    torch.manual_seed(0)
    norm = nn.BatchNorm1d(4)
    norm(torch.randn(9, 4) * 3 + 1)
    singles = [nn.Tanh, nn.Sigmoid, nn.ReLU, nn.SiLU, nn.GELU, nn.ELU, nn.Softplus, nn.LeakyReLU]
    deep = [part for kind in singles for part in (kind(), nn.Linear(4, 4))]
    others = stack(norm, nn.PReLU(), nn.Dropout(), nn.Linear(4, 4, bias=False), nn.Hardtanh())
    return [stack(*deep), others, nn.Sequential(stack(nn.ReLU()), nn.Sigmoid()), WithShortcut()]


def outputs(module):
    return module.eval()(torch.from_numpy(ROWS)).detach().numpy().ravel()


@pytest.mark.parametrize("module", modules())
def test_modules(module):
    model = sg.from_torch(module, order="oldest_first")
    assert module.training
    assert model.is_stack
    assert next(module.parameters()).dtype == torch.float32
    assert model.evaluate(ROWS[:, ::-1]) == pytest.approx(outputs(module), abs=2e-6)


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.parametrize("module", modules())
def test_their_onnx_exports(module, dynamo, tmp_path):
    path = tmp_path / "net.onnx"
    torch.onnx.export(module.eval(), (torch.zeros(2, 3),), path, dynamo=dynamo, verbose=False)
    model = sg.load(path, order="newest_first")
    assert model.evaluate(ROWS) == pytest.approx(outputs(module), abs=2e-6)


def test_a_layer_without_a_bias():
    module = nn.Linear(1, 1, bias=False)
    nn.init.constant_(module.weight, 0.5)
    model = sg.from_torch(module, order="newest_first", history=[2])
    assert sg.forecast(model, 3).path.tolist() == [1, 0.5, 0.25]


WINDOWS = np.random.default_rng(1).normal(0, 2, (20, L)).astype(np.float32)
# The older exporter has no form for the first, and ONNX's own evaluator none for the second.
EXPORTABLE = sorted(MODULES.keys() - REFUSED.keys() - {"rms norm", "rnn"})


@pytest.fixture
def in_float64(monkeypatch):
    """Return a function that runs a module wholly in float64, by means of PyTorch's own."""

    def run(module, name, windows):
        monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double)
        torch.set_default_dtype(torch.float64)
        with torch.no_grad():
            return next_values(module.double(), name, torch.tensor(windows.copy()).double()).numpy()

    yield run
    torch.set_default_dtype(torch.float32)


def imported(name, module=None, **options):
    options |= {"lags": L, "output": MODULES[name][2]}
    return sg.from_torch(module or made(name), "oldest_first", **options)


@pytest.mark.parametrize("name", sorted(MODULES.keys() - REFUSED.keys()))
def test_forecasters_match_their_source(name, in_float64):
    model = imported(name, module := made(name))
    expected = in_float64(module, name, WINDOWS)
    assert model.evaluate(WINDOWS[:, ::-1]) == pytest.approx(expected, rel=0, abs=1e-11)
    assert sg.simulate(model, 1, WINDOWS[0].astype(float)) == pytest.approx(expected[0], abs=1e-11)


@pytest.mark.parametrize("name", REFUSED)
def test_the_rest_are_named_and_work_by_their_values(name, in_float64):
    with pytest.raises(sg.SgenError, match=f"{REFUSED[name]}.*from_function"):
        imported(name, module := made(name))
    model = sg.from_function(lambda rows: in_float64(module, name, rows), L, "oldest_first")
    expected = in_float64(module, name, WINDOWS)[0]
    assert sg.simulate(model, 2, WINDOWS[0].astype(float))[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "dynamo"),
    [(name, False) for name in EXPORTABLE]
    + [(name, True) for name in ("rms norm", "mean and scale", "revin", "n-hits", "tcn", "lstm")],
)
def test_exports_of_forecasters(name, dynamo, tmp_path):
    module, (_, shape, output), path = made(name), MODULES[name], tmp_path / "net.onnx"
    version = {} if dynamo else {"opset_version": 17}
    torch.onnx.export(
        module, (torch.randn(3, *shape),), path, dynamo=dynamo, verbose=False, **version
    )
    model = sg.load(path, order="oldest_first", output=output)
    expected = next_values(module, name, torch.from_numpy(WINDOWS)).detach().numpy()
    assert model.evaluate(WINDOWS[:, ::-1]) == pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize(
    "name", ["lstm", "cnn and lstm", "cnn, global pool", "layer norm", "rms norm", "instance norm"]
)
def test_a_bounded_network_is_stationary_and_has_its_fixed_point(name, in_float64):
    model = imported(name, module := made(name))
    assert sg.stationarity(model).verdict == "stationary"
    (point,) = sg.fixed_points(model)
    level = float(point.value)
    assert in_float64(module, name, np.full((1, L), level)) == pytest.approx(level, abs=1e-12)


@pytest.mark.parametrize("name", ["nlinear", "revin", "differences inside"])
def test_a_network_that_takes_out_the_level_has_an_exact_unit_root(name):
    model = imported(name, center=3.3, scale=1.7)
    assert sum(model.shortcut.fractions) == 1
    assert not any(sum(row.fractions) for row in model.body.bank.rows)


@pytest.mark.parametrize("name", MODULES)
def test_a_window_is_never_guessed_wrongly(name):
    try:
        lags = sg.from_torch(made(name), "oldest_first", output=MODULES[name][2]).lags
    except sg.SgenError as error:
        assert re.search("give lags|from_function", str(error))
    else:
        assert lags == L


def in_place(m, x):
    x[:, 1:] *= x[:, :1].clone()
    view = x.t()[0]
    view.tanh_()
    return m.net(x.add_(1))


@pytest.mark.parametrize(
    "function",
    [
        in_place,
        lambda m, x: m.net(x.detach().float().clamp(-1, 2).permute(1, 0).T),
        lambda m, x: m.net(x / x.size(1)).tanh_(),
        lambda m, x: F.softplus(m.net(x), 2),
        lambda m, x: m.net(x.cumsum(1).roll(1, 1)[:, [2, 0, 0]]),
        lambda m, x: m.net(F.pad(x, (1, -1), value=0.3)) * torch.minimum(x[:, :1], x[:, 2:]),
        lambda m, x: m.net(x.masked_fill(torch.tensor([True, False, False]), 2)),
        lambda m, x: m.net(x.squeeze()[:, :3]),
        lambda m, x: m.net((x**2 + 1).log()).exp(),
        lambda m, x: (x.median(), m.net(x))[1],
    ],
)
def test_steps_around_a_network(function):
    module = Net(function, net=stack(nn.Tanh()))
    expected = module(torch.tensor(ROWS)).detach().numpy().ravel()
    model = sg.from_torch(module, "newest_first", lags=3)
    assert model.evaluate(ROWS) == pytest.approx(expected, abs=2e-6)


def remembering(m, x):
    m.state = getattr(m, "state", 0) + 1
    return m.net(x) * m.state


def forgiving(m, x):
    try:
        return m.net(x) * (2 if x.max() > 1e9 else 1)
    except Exception:
        return m.net(x)


def far(x):
    return [[(row - 1e9).relu().max()] for row in x]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (forgiving, "branch"),
        (lambda m, x: m.net(x) + torch.tensor(far(x)), "out of PyTorch"),
        (lambda m, x: m.net(x) + x.new_tensor(far(x)), "out of PyTorch"),
        (lambda m, x: m.net(x) + torch.Tensor(far(x)), "Python number"),
        (lambda m, x: m.net(x) * (2 if x.max() > 1e9 else 1), "branch"),
        (lambda m, x: m.net(x) + (x.detach().numpy().max() > 1e9), "numpy"),
        (lambda m, x: m.net(x) + len(x[x > 1e9]), "gt"),
        (lambda m, x: m.net(torch.where(x > 1e9, 0, x)), "gt"),
        (lambda m, x: m.net(F.dropout(x, 1e-9)), "random"),
        (lambda m, x: m.net(x.sort(1).values), "sort"),
        (lambda m, x: m.net(x) + x.max(1, keepdim=True).indices, "index"),
        (lambda m, x: m.net(x - x.mean(0)), "does not match"),
        (remembering, "does not match"),
    ],
)
def test_what_no_graph_holds_is_named_even_if_no_probe_shows_it(function, cause):
    with pytest.raises(sg.SgenError, match=f"{cause}.*from_function"):
        sg.from_torch(Net(function, net=stack(nn.Tanh())), "newest_first", lags=3)


def test_a_module_that_means_two_things_by_two_shapes_is_not_guessed_at():
    module = Net(lambda m, x: m.net(torch.cat([x, x.abs()], -1).flatten(1)), net=mlp(6))
    with pytest.raises(sg.SgenError, match="two shapes"):
        sg.from_torch(module, "newest_first", lags=3)
    wrapped = Net(lambda m, x: m.inner(x.reshape(-1, 3, 1)), inner=module)
    expected = module(torch.tensor(ROWS[..., None])).detach().numpy().ravel()
    model = sg.from_torch(wrapped, "newest_first", lags=3)
    assert model.evaluate(ROWS) == pytest.approx(expected, abs=2e-6)


def test_a_state_kept_between_calls_is_named():
    def stateful(m, x):
        steps, m.state = m.rnn(x, getattr(m, "state", None))
        return m.out(steps[:, -1])

    module = Net(stateful, rnn=nn.GRU(1, 4, batch_first=True), out=nn.Linear(4, 1))
    with pytest.raises(sg.SgenError, match="kept a state"):
        sg.from_torch(module, "newest_first", lags=3)


def test_a_hook_is_followed():
    module = stack(nn.Tanh())
    module[1].register_forward_hook(lambda part, given, result: result * 1.001)
    model = sg.from_torch(module, "newest_first")
    assert model.evaluate(ROWS) == pytest.approx(outputs(module), abs=2e-6)


def test_the_output_is_asked_for():
    with pytest.raises(sg.SgenError, match=r"2 outputs.*output=0"):
        sg.from_torch(nn.Linear(3, 2), "newest_first")
    with pytest.raises(sg.SgenError, match=r"2 tensors.*output=\(1, 0\)"):
        sg.from_torch(made("n-beats, interpretable"), "oldest_first", output=0)


def test_time_as_the_first_axis():
    module = Net(lambda m, x: m.out(m.rnn(x)[0][-1]), rnn=nn.GRU(1, 4), out=nn.Linear(4, 1))
    expected = module(torch.tensor(ROWS.T[..., None])).detach().numpy().ravel()
    model = sg.from_torch(module, "newest_first", lags=3)
    assert model.evaluate(ROWS) == pytest.approx(expected, abs=2e-6)


class TwoArguments(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = mlp(5)

    def forward(self, x, z):
        return self.net(torch.cat([z, x], 1))


@pytest.mark.parametrize("is_exported", [False, True])
@pytest.mark.parametrize("place", ["columns", "channels", "argument"])
def test_regressors(place, is_exported, tmp_path):
    x, z = torch.tensor(ROWS), torch.tensor([[0.5, -2]]).expand(len(ROWS), 2)
    lags, regressors = 3, [0.5, -2]
    if place == "channels":
        regressors, module = [0.5], recurrent(nn.LSTM(2, 8, batch_first=True))
        given = (torch.stack([x, torch.full_like(x, 0.5)], -1),)
    else:
        module, given = (
            (mlp(5), (torch.cat([x, z], 1),)) if place == "columns" else (TwoArguments(), (x, z))
        )
    if is_exported:
        torch.onnx.export(module, given, tmp_path / "net.onnx", dynamo=False)
        model = sg.load(tmp_path / "net.onnx", "newest_first", regressors=regressors)
    else:
        model = sg.from_torch(module, "newest_first", lags=lags, regressors=regressors)
    assert model.evaluate(ROWS) == pytest.approx(module(*given).detach().numpy().ravel(), abs=2e-6)


class Sliced(nn.Module):
    def __init__(self, formula):
        super().__init__()
        torch.manual_seed(0)
        self.net, self.skip, self.formula = stack(nn.Tanh()), nn.Linear(12, 1), formula

    def forward(self, x):
        return self.formula(self, x)


@pytest.mark.parametrize(
    ("formula", "evident_lags"),
    [
        (lambda m, x: x[:, :1] + m.net(x[:, -3:]), None),
        (lambda m, x: m.net(x[:, :3]), None),
        (lambda m, x: m.net(x[:, ::4]), None),
        (lambda m, x: m.net(x[:, -3:]) + x[:, -12:-11], 12),
        (lambda m, x: m.net(x[:, -3:]) + x[:, -1:], 3),
        (lambda m, x: m.net(x[:, -3:]) + m.skip(x), 12),
    ],
)
def test_the_length_of_the_window_is_evident_or_asked_for(formula, evident_lags):
    module, history = Sliced(formula), np.random.default_rng(0).normal(size=12)
    expected = module(torch.tensor(history[None], dtype=torch.float32)).item()
    models = [sg.from_torch(module, "oldest_first", lags=12)]
    if evident_lags:
        models.append(sg.from_torch(module, "oldest_first"))
    else:
        with pytest.raises(sg.SgenError, match="give lags"):
            sg.from_torch(module, "oldest_first")
    assert models[-1].lags == (evident_lags or 12)
    for model in models:
        assert sg.simulate(model, 1, history)[0] == pytest.approx(expected, abs=1e-6)


class Clamp(nn.Module):
    def forward(self, x):
        return x.clamp(min=-3.4e38, max=1)


@pytest.mark.parametrize("bounds", [(-1e20, 1), (-1, 1e20), (-1e20, 1e20)])
def test_a_far_bound_costs_no_digits(bounds):
    module = stack(nn.Hardtanh(*bounds))
    model = sg.from_torch(module, "newest_first")
    assert model.evaluate(ROWS) == pytest.approx(outputs(module), abs=2e-6)


def test_exports_of_a_clamp_and_of_batch_normalisation_at_opset_13(tmp_path):
    norm = nn.BatchNorm1d(4)
    norm(torch.randn(9, 4) * 3 + 1)
    module, path = stack(norm, Clamp()).eval(), tmp_path / "net.onnx"
    torch.onnx.export(module, (torch.zeros(2, 3),), path, dynamo=False, opset_version=13)
    model = sg.load(path, order="newest_first")
    assert model.evaluate(ROWS) == pytest.approx(outputs(module), abs=2e-6)


def test_a_long_recurrence_takes_many_windows_in_bounded_memory():
    torch.manual_seed(0)
    module = recurrent(nn.LSTM(1, 8, batch_first=True))
    model = sg.from_torch(module, "newest_first", lags=48)
    rows = np.random.default_rng(0).normal(size=(6000, 48))
    tracemalloc.start()
    values, slopes = model.evaluate(rows), model.gradient(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250e6  # one walk over them all would hold over 800 MB
    given = torch.tensor(rows[::50, :, None], requires_grad=True)
    (own := module.double()(given)).sum().backward()
    assert values[::50] == pytest.approx(own.detach().numpy().ravel(), abs=1e-12)
    assert slopes[::50] == pytest.approx(given.grad.numpy()[..., 0], abs=1e-12)
