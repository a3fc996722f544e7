import re

import numpy as np
import pytest
import sympy

import sgen_theory as sg
from tests.support import trained_model


def numbers(panel, label):
    row = re.search(rf">{label}[^<]*</td>.*?</tr>", panel.children[2].value)[0]
    return [float(cell) for cell in re.findall(r">([-\d.e]+)</td>", row)]


def test_sliders_drive_the_model_the_picture_and_the_table():
    panel = sg.explore(sg.perceptron(sg.fourier(100, 17), "1/40"))
    pictures = {bytes(panel.children[1].value)}
    for name, value in [("gain", 0.04), ("K", 23), ("N", 200)]:
        panel.sliders[name].value = value
        pictures.add(bytes(panel.children[1].value))
    assert panel.model == sg.perceptron(sg.fourier(200, 23), "1/50")
    assert numbers(panel, "amplitude") == pytest.approx([2.31634] * 2, rel=1e-5)
    for name, value in [("phase", 0.3), ("noise", 0.1)]:
        panel.sliders[name].value = value
        pictures.add(bytes(panel.children[1].value))
    assert len(pictures) == 6


def test_a_trained_network_and_a_diverging_one():
    panel = sg.explore(trained_model("nnet_lakehuron"))
    assert list(panel.sliders) == ["gain", "noise"]
    panel.sliders["gain"].value = 1.1
    predicted, measured = numbers(panel, "level")
    assert 578 < predicted == measured < 580
    assert "diverges" in sg.explore(trained_model("nnet_skip_wwwusage")).children[2].value


def test_a_hand_built_graph_is_explored():
    x = sg.filters([[1]])
    panel = sg.explore(sg.network(sg.parameter("r", 3.2) * x * (1 - x), history=[0.3]))
    panel.sliders["gain"].value = 0.9
    assert numbers(panel, "level") == pytest.approx([(1 - 1 / 2.88) / 0.9] * 2, rel=1e-5)


def test_every_parameter_has_a_slider():
    panel = sg.explore(sg.delay_map("r*x1*(1 - x2) + c", r=1.5, c=0, history=[0.3, 0.3]))
    assert list(panel.sliders) == ["c", "r", "noise"]
    panel.sliders["r"].value = 1.6
    assert numbers(panel, "level") == pytest.approx([0.375] * 2)
    assert "gain" not in panel.children[2].value
    network = sg.perceptron([0.5], bias=sympy.Symbol("b")).with_parameters(b=0)
    panel = sg.explore(network)
    panel.sliders["b"].value, panel.sliders["gain"].value = -0.3, 0.5
    assert panel.model == network.with_parameters(b=-0.3, gain=0.5)


def test_moving_n_writes_nothing_to_the_gain_and_keeps_the_distance_from_the_onset():
    panel = sg.explore(sg.perceptron(sg.fourier(100, 17), 0.014))
    written = []
    panel.sliders["gain"].observe(written.append)
    for size in (40, 400):
        panel.sliders["N"].value = size
        assert numbers(panel, "gain / onset") == [0.7]
    assert not written
    assert panel.model.gain == sympy.Rational(7, 2000)


@pytest.mark.parametrize("own", ["1/3", "-22/7", "1e-7", "123456.789", "0"])
def test_a_sliders_steps_reach_zero_and_the_models_own_value(own):
    model = sg.delay_map("x1/2 + c", c=own)
    panel = sg.explore(model)
    slider = panel.sliders["c"]
    for target, expected in ((slider.value, model), (0, model.with_parameters(c=0))):
        # As a browser does: a whole number of steps from the lower limit.
        slider.value = slider.min + round((target - slider.min) / slider.step) * slider.step
        assert panel.model == expected


def symbolic_fourier():
    height, phase = sympy.symbols("a phi")
    model = sg.perceptron(sg.fourier(8, 1, height, phase), bias=0.1, history=[0.2] * 8)
    return model.with_parameters(a=0.3, phi=0.1)


@pytest.mark.parametrize(
    "model",
    [
        sg.delay_map("x1*exp(1 - x1/K) + sqrt(N*x2)", K=2, N=0.01, history=[1, 1]),
        sg.delay_map("gain*x1 + noise", gain=0.6).with_parameters(noise=1),
        symbolic_fourier(),
    ],
    ids=["singular", "names", "weights"],
)
def test_any_parameter_goes_through_zero_and_comes_back(model):
    panel = sg.explore(model)
    before = panel.children[2].value
    for name in model.parameters:
        slider = panel.sliders[name]
        own = slider.value
        for value in (slider.min, 0):
            slider.value = value
            assert panel.children[2].value != before
        slider.value = own
    assert (panel.model, panel.children[2].value) == (model, before)


def test_a_slider_keeps_to_its_symbols_assumptions():
    x1, rate = sympy.Symbol("x1"), sympy.Symbol("r", nonnegative=True)
    power = sympy.Symbol("n", integer=True)
    sliders = sg.explore(sg.delay_map(rate / (1 + x1**power), r=1, n=2)).sliders
    assert (sliders["r"].min, sliders["n"].step) == (0, 1)


def test_an_idle_gain_is_switched_off_and_says_why():
    panel = sg.explore(sg.linear([0.5], 1))
    assert panel.sliders["gain"].disabled
    assert "no units for a gain to act on" in panel.children[2].value
    assert not sg.explore(sg.perceptron([0.5], activation="identity")).sliders["gain"].disabled


def test_a_black_box_gets_a_fixed_point_and_multipliers():
    history = sg.simulate(sg.delay_map("2.1*x1*(1 - x2)", history=[0.3, 0.3]), 50)
    model = sg.from_function(
        lambda x: 2.1 * x[:, 1] * (1 - x[:, 0]), 2, order="oldest_first", history=history
    )
    panel = sg.explore(model)
    assert numbers(panel, "fixed point") == pytest.approx([1 - 1 / 2.1], rel=1e-5)
    assert numbers(panel, "largest multiplier") == pytest.approx([np.sqrt(1.1)], rel=1e-5)
