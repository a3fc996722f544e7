import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.model.uncertainty import Draws, Uncertainty

HISTORY, NOISE = 5 + np.sin(np.arange(40.0)), sg.Gaussian(2)


def draws(roots=0, units=2, lags=3, count=4, transform=None, noise=NOISE, size=1.0):
    rng = np.random.default_rng(roots)
    polynomials = np.c_[np.ones(count), rng.normal(0, 0.2, (count, lags))]
    hidden = size * rng.normal(size=(count, units, lags))
    for _ in range(roots):
        polynomials, hidden = (np.diff(p, prepend=0, append=0) for p in (polynomials, hidden))
    constants, sizes = rng.normal(size=count), 1 + rng.random(count)
    biases, outputs = rng.normal(size=(2, count, units))
    shortcuts, each = -polynomials[:, 1:], np.full(count, roots)
    return Draws(transform, noise, shortcuts, constants, sizes, each, hidden, biases, outputs)


def fitted(*groups):
    fields = {"noise": sg.Gaussian(1), "history": HISTORY, "uncertainty": Uncertainty(groups)}
    return sg.two_layer([[0.5]], [1], shortcut=[0.2], **fields)


MODEL = fitted(
    draws(), draws(1, 0, 20, transform=sg.BoxCox(0), noise=sg.Resampled([-1.0, 0.5], 0.1))
)


@pytest.mark.parametrize("size", [1e-40, 1.0, 1e9])
@pytest.mark.parametrize("roots", [0, 1, 2, 3])
def test_a_draw_is_its_formula_with_exact_unit_roots(roots, size):
    group = draws(roots, size=size)
    lags = np.random.default_rng(1).normal(size=group.lags) / size
    for k, model in enumerate(fitted(group).plausible_fits()):
        units = np.tanh(group.hidden[k] @ lags + group.biases[k])
        expected = group.shortcuts[k] @ lags + group.outputs[k] @ units + group.constants[k]
        assert model.evaluate(lags) == pytest.approx(expected, rel=1e-9)
        assert model.noise.std == pytest.approx(2 * group.noise_sizes[k])
        rows = [(Fraction(-1), *model.shortcut.fractions)]
        rows += [row.fractions for row in model.layers[0].weights]
        for power in range(roots):
            assert not any(sum(w * j**power for j, w in enumerate(row)) for row in rows)


def test_noise_of_any_law_is_scaled():
    for noise in (sg.StudentT(5, 2), sg.Uniform(3), sg.Resampled([-1.0, 2.0], 0.5)):
        group = draws(noise=noise, count=1)
        (model,) = fitted(group).plausible_fits()
        assert model.noise.std == pytest.approx(noise.std * group.noise_sizes[0])


def test_draws_are_spread_over_the_groups_that_can_follow_the_history():
    assert [m.lags for m in MODEL.plausible_fits(4)] == [3, 3, 21, 21]
    gappy = np.where(np.arange(40) == 20, np.nan, HISTORY)
    for history in (HISTORY[:10], -HISTORY, gappy):
        assert [m.lags for m in MODEL.replace(history=history).plausible_fits()] == [3] * 4
    assert MODEL.replace(history=[1]).plausible_fits() == () == sg.linear([1]).plausible_fits()


def test_it_is_kept_while_the_process_is(tmp_path):
    same = MODEL.replace(history=None, name="a", notes=[("b", "c")], noise=sg.Gaussian(1))
    assert same.with_gain(1).uncertainty == MODEL.uncertainty
    sg.save(MODEL, tmp_path / "model.json")
    assert sg.load(tmp_path / "model.json") == MODEL == pickle.loads(pickle.dumps(MODEL))
    assert fitted(draws()) != MODEL
    sg.save(MODEL.replace(uncertainty=None), tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["format"] == "sgen-model/1"


def test_it_is_dropped_with_the_process():
    others = [
        MODEL.with_gain(2),
        MODEL.with_parameters(gain=None),
        MODEL.replace(noise=None),
        MODEL.replace(shortcut=[0.3]),
        MODEL.replace(transform=sg.BoxCox(0)),
        sg.stabilize(MODEL.replace(shortcut=[1.5], uncertainty=MODEL.uncertainty)),
    ]
    assert [model.uncertainty for model in others] == [None] * len(others)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lags": 10**12}, "shortcuts has 12 numbers"),
        ({"units": 0}, "hidden has 24 numbers"),
        ({"hidden": None}, "hidden has 0 numbers"),
        ({"unit_roots": [1] * 4}, "lack the unit roots"),
        ({"unit_roots": [-1] * 4}, "from 0 to 3"),
        ({"unit_roots": [10**400] * 4}, "unit_roots"),
        ({"unit_roots": [0] * 10_001}, "at most 10000"),
        ({"constants": {"float64": "?"}}, "base64"),
        ({"constants": {"float64": "/" * 42 + "8="}}, "finite"),
        ({"noise": {"kind": "gaussian", "sigma": -1}}, "negative"),
        ({"weights": 1}, "unknown key"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    sg.save(MODEL, path := tmp_path / "model.json")
    data = json.loads(path.read_text())
    data["uncertainty"][0] |= change
    path.write_text(json.dumps(data))
    with pytest.raises(sg.SgenError, match=message):
        sg.load(path)
