import json
import math
import pickle
from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure

import sgen_theory as sg
from sgen_theory.analysis.centring import at_gain, centred, pivot
from tests.support import EXPECTED, trained_model


@cache
def analysis_of(name):
    return sg.analyze(trained_model(name), starts=8)


def in_other_units(model, factor, offset):
    """The network for factor * x + offset. Its last layer must be linear, with no shortcut."""
    first, *middle, last = model.layers
    first = first.replace(
        weights=first.matrix / factor,
        bias=first.bias.values - first.matrix.sum(axis=1) * offset / factor,
    )
    last = last.replace(weights=last.matrix * factor, bias=last.bias.values * factor + offset)
    return sg.network([first, *middle, last], history=model.history * factor + offset)


@pytest.mark.parametrize("name", EXPECTED)
def test_trained_models(name):
    analysis, expected = analysis_of(name), EXPECTED[name]["long_run"]
    run = analysis.long_run
    assert run.kind == expected["kind"]
    assert run.period == (expected["period"] if run.kind == "periodic" else None)
    if run.kind == "diverges":
        assert run.growth_factor == pytest.approx(expected["growth_factor"], rel=1e-6)
    else:
        assert run.lyapunov == pytest.approx(expected["lyapunov"][0], abs=0.01)
    if run.kind == "fixed_point":
        assert run.value == pytest.approx(expected["min"], rel=1e-10)
    (own,) = (basin for basin in analysis.attractors if basin.from_history)
    assert bool(own.comparison) == (run.kind not in ("chaotic", "diverges"))
    for pair in own.comparison:
        assert pair.predicted == pytest.approx(
            pair.simulated, rel=0.01 if "exp" in pair.quantity else 1e-5
        )
    assert sum(basin.share for basin in analysis.attractors) == pytest.approx(1)
    assert (
        json.loads(json.dumps(analysis.to_dict(), allow_nan=False))["long_run"]["kind"] == run.kind
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, -1e4)])
@pytest.mark.parametrize("name", ["nnet_lakehuron", "nnetar_lynx_boxcox"])
def test_units_and_offset_change_nothing(name, factor, offset):
    before = analysis_of(name)
    after = sg.analyze(in_other_units(before.model, factor, offset), starts=8)
    assert [(b.kind, b.share) for b in after.attractors] == [
        (b.kind, b.share) for b in before.attractors
    ]
    assert [(p.value - offset) / factor for p in after.fixed_points] == pytest.approx(
        [p.value for p in before.fixed_points], rel=1e-8
    )
    assert after.bifurcations.above.gain == pytest.approx(before.bifurcations.above.gain, rel=1e-3)


@pytest.mark.parametrize("name", ["nnet_lakehuron", "nnetar_lynx_boxcox"])
def test_the_predicted_bifurcation_is_where_the_simulation_changes(name):
    analysis = analysis_of(name)
    limit, model = analysis.bifurcations.above.gain, analysis.model
    for gain in np.linspace(1, 0.995 * limit, 12):
        model = at_gain(model, gain).replace(history=sg.simulate(model, 20, burn_in=2000))
        model = at_gain(analysis.model, gain).replace(history=model.history)
    before = sg.long_run(model)
    after = sg.long_run(at_gain(analysis.model, 1.005 * limit), before.tail)
    assert (before.kind, before.period) == (analysis.long_run.kind, analysis.long_run.period)
    assert after.period != before.period or abs(after.value - before.value) > 0.3


def test_the_centred_network_is_the_same_process():
    model = trained_model("nnet_skip_wwwusage")
    x = np.array([221.0, 224, 219])
    shifted = centred(model).with_gain(1.3).evaluate(x - pivot(model)) + pivot(model)
    assert shifted == pytest.approx(at_gain(model, 1.3).evaluate(x), rel=1e-12)


def test_flat_forecasts_are_explained():
    analysis = sg.analyze(sg.perceptron([0.8], history=[1]))
    assert "property of the model" in analysis.verdict
    assert "3.11 steps" in repr(analysis)
    assert analysis.bifurcations.above.gain == pytest.approx(1.25)
    assert pickle.loads(pickle.dumps(analysis)) == analysis


def test_a_strong_resonance_is_named():
    assert "1:4 resonance" in repr(sg.analyze(sg.perceptron([0, -1], 1.1)))
    assert "resonance" not in repr(sg.analyze(sg.perceptron([0.5, -1], 1.1)))


def test_the_verdict_names_its_start():
    model = sg.perceptron([1.5], activation="relu")
    up, down = (sg.analyze(model, history=[start]) for start in (1, -1))
    assert "(1), forecasts diverge, growing by a factor of 1.5" in up.verdict
    assert "(-1), forecasts settle at the fixed point 0," in down.verdict
    assert {basin.kind for basin in up.attractors} == {"diverges", "fixed_point"}


def test_when_a_diverging_path_leaves_the_data():
    analysis = sg.analyze(sg.linear([1.1], history=[10, 0, 1]))
    assert analysis.leaves_range_after == math.ceil(math.log(10, 1.1))


def test_a_continuum_blocks_nothing_else():
    analysis = sg.analyze(sg.linear([1], history=[3, 5], noise=sg.Gaussian(1)))
    assert "fixed_points" in dict(analysis.undecided)
    assert (analysis.long_run.value, analysis.stationarity.integration_order) == (5, 1)
    assert analysis.simulated_switch is None


def test_switching_between_two_attractors():
    analysis = sg.analyze(sg.perceptron([2], history=[1], noise=sg.Gaussian(0.3)))
    assert [basin.share for basin in analysis.attractors] == [0.5, 0.5]
    seen = analysis.simulated_switch
    assert abs(float(analysis.switch.steps) - seen.steps) < 4 * seen.error < 0.6 * seen.steps


def test_coherence_of_a_noisy_cycle():
    model = sg.perceptron(sg.fourier(50, 17, phi=0.123), "1/17", noise=sg.Uniform(0.1))
    assert sg.analyze(model, starts=4).coherence.coefficient == pytest.approx(1.0016e-5, rel=0.05)


def test_an_undecided_verdict_gets_the_simulated_drift():
    model = sg.two_layer(
        [[1, 0], [3, -3]], [-0.2, 1], bias=[0, 1], output_bias=-0.25, shortcut=[1, 0],
        noise=sg.Gaussian(1),
    )  # fmt: skip
    analysis = sg.analyze(model, starts=2)
    assert (analysis.stationarity.verdict, analysis.drift.suggests) == ("undecided", "stationary")


@pytest.mark.parametrize("name", ["nnet_skip_wwwusage", "sklearn_relu2_lynx", "nnet_lakehuron"])
def test_the_page_keeps_users_text_as_text(name, tmp_path):
    hostile = "<script>alert(1)</script> $x^$"
    analysis = analysis_of(name)
    named = analysis.replace(model=analysis.model.replace(name=hostile, notes=[(hostile, hostile)]))
    named.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in (page + named._repr_html_()).lower()
    assert "&lt;script&gt;" in page
    assert "<math" in page
    assert "\\" not in page


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (sg.linear([1], history=[3]), "stay at 3. Nothing pulls them back"),
        (sg.linear([1.5, -0.5], history=[0, 1]), "level off at 2, within"),
        (sg.linear([0, 1], history=[0, 1]), "2 steps between 0 and 1. Nothing pulls"),
        (sg.perceptron([2], history=[0]), "fixed point 0. It is unstable"),
        (sg.linear([1], -0.1, history=[2], transform=sg.BoxCox(0)), "so they fall towards 0"),
        (sg.linear([0.5], 4, history=[0.2, 0.3], transform=sg.BoxCox(-0.5)), "taken to its edge"),
    ],
)
def test_the_verdict_calls_only_an_attractor_one(model, words):
    analysis = sg.analyze(model)
    assert words in analysis.verdict
    assert np.isfinite(analysis.start_range).all()


def test_a_neutral_family_has_no_attractors_to_switch_between():
    analysis = sg.analyze(sg.linear([0.75, -1], history=[1, 2], noise=sg.Gaussian(0.1)))
    assert (analysis.starts, analysis.simulated_switch) == (4, None)
    assert "There is none: from 4 starts" in repr(analysis)


def test_dear_starts_are_skipped_with_a_reason(monkeypatch):
    monkeypatch.setattr("sgen_theory.analysis.basins._MOST_WORK", 10)
    model = sg.perceptron([2], history=[1])
    skipped, asked = sg.analyze(model), sg.analyze(model, starts=4)
    assert (len(skipped.attractors), len(asked.attractors)) == (1, 2)
    assert "Other starts were not tried" in repr(skipped)


def test_a_cycle_that_cannot_be_followed_is_simulated():
    analysis = analysis_of("nnetar_sunspot")
    limit = analysis.bifurcations.below
    inside, outside = (sg.long_run(at_gain(analysis.model, limit.gain + d)) for d in (0.01, -0.01))
    assert (limit.event, inside.kind, outside.kind) == ("rest", "quasi_periodic", "fixed_point")


def test_a_radial_network_can_be_rebuilt_from_its_stack():
    model = sg.radial([[0, 1], [1, 0]], [1, -1], history=[0.2, 0.4])
    assert centred(model).evaluate([0, 0]) + 0.3 == pytest.approx(model.evaluate([0.3, 0.3]))
    assert not sg.analyze(model, starts=2).undecided


@pytest.mark.parametrize("name", ["\ud800", "売上"])
def test_a_name_that_the_font_lacks_is_not_drawn(name):
    analysis = sg.analyze(sg.linear([0.5], history=[1], name=name))
    assert analysis.plot(Figure().subplots()).get_ylabel() == "value"


def test_a_hand_built_graph_is_analysed_and_reported(tmp_path):
    x = sg.filters([[1]])
    logistic = sg.network(sg.parameter("r", 3.2) * x * (1 - x), history=[0.3])
    found = sg.analyze(logistic, starts=4)
    assert found.long_run.period == 2 and not found.undecided
    assert [point.value for point in found.fixed_points] == pytest.approx([0, 1 - 1 / 3.2])
    # The gain multiplies r, and the cycle is stable from r = 3 to 1 + sqrt(6).
    margins = found.bifurcations.below.gain, found.bifurcations.above.gain
    assert margins == pytest.approx((3 / 3.2, (1 + 6**0.5) / 3.2), rel=1e-3)
    assert "layer" not in repr(found)
    found.to_html(tmp_path / "page.html")
    assert "exactly 2 steps" in (tmp_path / "page.html").read_text()
