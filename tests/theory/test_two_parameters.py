import json
import pickle
import tracemalloc

import mpmath
import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure

import sgen_theory as sg
from sgen_theory.theory.two_parameters.attraction import attracts_at_fold

HENON = "a - b*x2 - x1**2 + R*x1*x2"
HENON_BOX = {"a": (-1.5, 4), "b": (-1.5, 2)}
SQUARE = {"a": (-2, 2), "b": (-2, 2)}


def diagram(text, box=SQUARE, **options):
    return sg.stability_diagram(sg.delay_map(text), box, **options)


def places(result, kind):
    return np.array([point.location for point in result.points if point.kind == kind], dtype=float)


def on(result, kind):
    return np.vstack([curve.points for curve in result.curves if curve.kind == kind]).T


def kinds(items):
    return sorted(item.kind for item in items)


@pytest.fixture(scope="module")
def henon():
    return sg.stability_diagram(sg.delay_map(HENON, R="-1/2"), HENON_BOX, 40, ["1/5"])


def test_the_henon_map_has_its_five_points_to_forty_digits(henon):
    with mpmath.workdps(50):
        exact = {"fold_flip": (0, -1)}
        for kind, trace in {"1:1": 2, "1:2": -2, "1:3": -1, "1:4": 0}.items():
            level = trace / mpmath.mpf(-2.5)
            exact[kind] = 2 * level + level**2, 1 - level / 2
        assert kinds(henon.points) == sorted(exact) and not henon.notes
        for point in henon.points:
            for name, value in zip("ab", exact[point.kind], strict=True):
                assert abs(point.parameters[name] - value) < 1e-39


def test_the_henon_curves_are_the_known_ones(henon):
    assert kinds(henon.curves) == ["flip", "fold", "hopf", "tongue", "tongue"]
    a, b = on(henon, "fold")
    assert np.allclose((1 + b) ** 2 + 6 * a, 0, atol=1e-12)
    a, b = on(henon, "hopf")
    assert np.allclose(a, 4 * (1 - b) + 4 * (1 - b) ** 2, rtol=0, atol=1e-12)
    (hopf,) = (curve for curve in henon.curves if curve.kind == "hopf")
    assert sorted(hopf.endings) == ["1:1", "1:2"] and hopf.borders_stable.all()


def test_the_shading_agrees_with_the_multipliers(henon):
    a, b = np.meshgrid(*henon.axes, indexing="ij")
    level = (np.sqrt((1 + b) ** 2 + 6 * a + 0j) - 1 - b) / 3
    first, second = -2.5 * level.real, -b - level.real / 2
    stable = (level.imag == 0) & (abs(first) < 1 - second) & (second > -1)
    wrong = stable != henon.stable
    beside = [np.roll(stable, way, axis) != stable for way in (1, -1) for axis in (0, 1)]
    assert stable.mean() > 0.1 and (wrong & ~np.any(beside, axis=0)).sum() < 10


def test_chenciner_points_part_the_subcritical_stretch():
    result = diagram("x1/2 - w*x2 + q*x1*x2 - x2**3/5", {"w": (0.8, 1.2), "q": (-1, 1)})
    assert kinds(result.points) == ["chenciner"] * 2
    assert np.allclose(places(result, "chenciner"), [[1, -(0.9**0.5)], [1, 0.9**0.5]], 0, 1e-15)
    (curve,) = (each for each in result.curves if each.kind == "hopf")
    q, plain = curve.points[:, 1], curve.criticality != ""
    assert np.allclose(curve.coefficients[plain], 0.3 - q[plain] ** 2 / 3)
    assert ((curve.criticality == "subcritical") == (q**2 < 0.9))[plain].all()


def test_a_map_that_preserves_area_has_no_chenciner_point():
    result = diagram("a - b*x2 - x1**2", HENON_BOX)
    assert kinds(result.points) == ["1:1", "1:2", "1:3", "1:4", "fold_flip"]


@pytest.mark.parametrize("box", [{"a": (-2, 4), "b": (-1, 1)}, {"b": (-1, 1), "a": (-2, 4)}])
def test_a_curve_along_the_edge_of_the_box_is_followed_to_its_ends(box):
    result = diagram("a - b*x2 - x1**2", box)
    assert kinds(result.points) == ["1:1", "1:2", "1:3", "1:4", "fold_flip"] and not result.notes
    (hopf,) = (curve for curve in result.curves if curve.kind == "hopf")
    assert sorted(hopf.endings) == ["1:1", "1:2"]


@pytest.mark.parametrize(
    "box",
    [{"w": (0.8, 1), "q": (-1, 1)}, {"q": (-1, 1), "w": (0.8, 1)}, {"q": (-1, 1), "w": (1, 2)}],
)
def test_a_curve_along_the_edge_is_found_though_it_meets_no_other(box):
    result = diagram("x1/2 - w*x2 + q*x1*x2 - x2**3/5", box)
    assert kinds(result.curves) == ["hopf"] and kinds(result.points) == ["chenciner"] * 2


@pytest.mark.parametrize("size", ["1e-6", "1e6"])
def test_a_lone_fixed_point_at_zero_has_its_chenciner_points_in_any_unit(size):
    first, second = (f"tanh(x{lag}/{size})" for lag in (1, 2))
    text = f"x1/2 - w*x2 + {size}*(q*{first}*{second}/10 - {second}**3/500)"
    result = diagram(text, {"w": (0.8, 1.2), "q": (0, 2)})
    assert kinds(result.points) == ["chenciner"] and not result.notes
    assert np.allclose(places(result, "chenciner"), [[1, 0.9**0.5]], 0, 1e-15)


def test_a_cusp_is_found_though_its_wedge_is_thinner_than_the_grid():
    result = diagram("tanh(a*x1 + b)", {"a": (0, 1.05), "b": (-2, 2)})
    assert kinds(result.points) == ["cusp"] and np.array_equal(places(result, "cusp"), [[1, 0]])


def test_a_generalized_flip_is_where_the_cubic_and_the_square_cancel():
    result = diagram("a*x1 + b*x1**2 - x1**3/4", {"a": (-1.2, -0.8), "b": (0, 1)})
    assert np.allclose(places(result, "generalized_flip"), [[-1, 0.5]], 0, 1e-15)


def test_pairs_of_multipliers_meet_others_where_the_polynomial_says():
    # The polynomial is (z^2 - z/2 + a)(z^2 + 3z/4 + b).
    text = "-x1/4 - (a + b - 3/8)*x2 - (3*a/4 - b/2)*x3 - a*b*x4 - x1**3"
    result = diagram(text, {"a": (0.9, 1.1), "b": (-1.8, 1.2)}, within=(-0.01, 0.01))
    for kind, b in {"double_hopf": 1, "flip_hopf": -0.25, "fold_hopf": -1.75}.items():
        assert np.allclose(places(result, kind), [[1, b]], 0, 1e-15)


def test_curves_that_cross_beside_a_fold_have_their_double_hopf_point():
    text = "a + (b - .42)*x5 + .12*x1 + .1*x2 - .12*x3 - .33*x4 - 1.08*x4*x5 - .14*x4**3"
    result = diagram(text, within=(-1, 1))
    assert abs(places(result, "double_hopf") - [-0.0461539, 1.2060392]).max(axis=1).min() < 1e-7


@pytest.mark.parametrize(("centre", "size"), [(3, 1), (1000, 1), (0, 1e-5), (5e6, 1e5)])
def test_closed_curves_of_disconnected_fixed_points_at_any_scale(centre, size):
    text = f"x1 + 2*{size}*(1/4 - a**2 - b**2 - ((x2 - {centre})/{size})**2)"
    result = diagram(text, {"a": (-1, 1), "b": (-1, 1)})
    assert kinds(result.curves) == ["fold", "hopf"] and not result.points and not result.notes
    assert all(curve.endings == ("closed", "closed") for curve in result.curves)
    assert np.allclose(np.hypot(*on(result, "fold")), 0.5)
    assert np.allclose(np.hypot(*on(result, "hopf")), 3**0.5 / 4)
    assert (result.stable > 0).mean() == pytest.approx(np.pi / 64, rel=0.02)


def test_a_fold_is_not_mistaken_for_the_crossing_beside_it():
    result = diagram("a*x1 + b*x2 - x2**2 - x1**3/5", {"a": (-1, 1), "b": (-0.9, 0.9)})
    assert np.allclose(on(result, "transcritical").sum(axis=0), 1)
    assert np.allclose(on(result, "fold").sum(axis=0), -0.25)


def test_an_odd_map_has_a_pitchfork():
    result = diagram("tanh(a*x1 + b*x2)", {"a": (-3, 3), "b": (-2, 2)})
    assert np.allclose(on(result, "pitchfork").sum(axis=0), 1) and result.stable.max() == 2
    assert np.array_equal(places(result, "1:1"), [[2, -1]]) and not result.notes


def test_a_fixed_point_on_the_rim_of_the_domain_is_followed():
    result = diagram("9*x1/10 + b*x8/(1 + x8**n)", {"b": (0.05, 0.5), "n": (2, 12)})
    assert kinds(result.curves) == ["hopf", "transcritical"] and not result.notes
    assert np.allclose(on(result, "transcritical")[0], 0.1) and result.stable[0].all()


def test_what_cannot_be_followed_is_reported():
    result = diagram("a*relu(x1) + b*x2 + 1")
    assert any("infinity" in ending for curve in result.curves for ending in curve.endings)
    assert any("away from the curves" in note for note in result.notes)
    assert (result.stable > 0).mean() == pytest.approx(0.25, abs=0.005)
    kinked = diagram("a*x1 - b*x2 + relu(x1)/2 + a", {"a": (-1, 1), "b": (0.5, 1.5)})
    assert any("stops at a = " in note for note in kinked.notes)
    assert "continuum" in diagram("a*x1 + b*x2").notes[0]
    assert diagram("x1 + 1 + a**2 + b**2").notes == ("There is no fixed point in the box.",)


def test_the_papers_network_locks_within_its_tongue_and_not_outside():
    phi = sympy.Symbol("phi")
    model = sg.perceptron(sg.fourier(10, 2, phi=phi))
    box = {"gain": (0.1, 0.6), "phi": (-0.3, 0.3)}
    result = sg.stability_diagram(model, box, tongues=["1/5", "1/9"])
    edges = [curve.points for curve in result.curves if curve.kind == "tongue"]
    assert len(edges) == 2 and np.allclose([edge[0] for edge in edges], [0.2, 0])
    assert len(result.notes) == 1 and "No 1/9 tongue" in result.notes[0]
    assert all(curve.borders_stable.all() for curve in result.curves if curve.rotation)
    for gain, phase in (edge[index] for edge in edges for index in (-1, -12)):
        for share, locks in ((0.99, True), (1.01, False)):
            there = model.with_parameters(gain=gain, phi=share * phase)
            tail = sg.simulate(there, 50, seed=0, burn_in=200_000)
            assert (abs(tail[5:] - tail[:-5]).max() < 1e-9) == locks


def test_an_edge_whose_cycle_is_unstable_says_so_and_is_dotted():
    # Each step multiplies areas by |b + 0.68|, which is then a fold's other multiplier, per step.
    result = diagram("a + (b + 0.68)*x2 + 0.77*x1 + 0.75*x1**2 + 0.09*x1**3", tongues=["1/5"])
    edges = [curve for curve in result.curves if curve.rotation and abs(curve.values[0]) < 2]
    areas = np.concatenate([abs(edge.points[:, 1] + 0.68) for edge in edges])
    attracts = np.concatenate([edge.borders_stable for edge in edges])
    clear = abs(areas - 1) > 1e-4
    assert (attracts == (areas < 1))[clear].all() and 0.2 < attracts[clear].mean() < 0.8
    result.plot(ax=(ax := Figure().subplots()))
    dotted = np.vstack([line.get_xydata() for line in ax.lines if line.get_ls() == ":"])
    assert dotted[:, 1].min() < -1.8 and not ((dotted[:, 1] > -1.67) & (dotted[:, 1] < 0)).any()
    assert "Arnold tongue, cycle unstable" in [text.get_text() for text in ax.get_legend().texts]


@pytest.mark.parametrize(("period", "lags"), [(5, 2), (3, 3), (7, 4), (4, 9), (6, 40), (30, 3)])
def test_attraction_at_a_fold_agrees_with_the_product_of_the_steps(period, lags):
    rng = np.random.default_rng(lags)
    sizes = np.geomspace(0.02, 3, 40)[:, None, None] / lags**0.5
    slopes = sizes * rng.normal(size=(40, period, lags))
    slopes[..., 0] += 1 - slopes.sum(axis=2)  # a constant disturbance lasts
    expected = []
    for cycle in slopes:
        product = np.eye(lags)
        for row in cycle:
            product = np.vstack([row @ product, product[:-1]])
        expected.append(abs(np.linalg.eigvals(product)).max() < 1 + 1e-8)
    assert attracts_at_fold(slopes).tolist() == expected and 0 < sum(expected) < 40


def test_a_second_neutral_multiplier_does_not_attract():
    assert not attracts_at_fold(np.tile([2.0, -1.0], (1, 5, 1))).any()


def test_an_edge_keeps_to_its_own_fold_where_another_passes_close_by():
    text = "a + b*x3 + 0.35*x1 - 0.37*x2 - 0.61*x3 + 0.30*x3*x1 + 0.04*x2**3"
    curves = diagram(text, tongues=["1/6"], within=(-6, 6)).curves
    ends = sorted(curve.points[-1, 1] for curve in curves if curve.rotation)
    # As with steps a tenth as long. The other fold ends at -0.118.
    assert ends == pytest.approx([-0.20631, 0.08731], abs=1e-5)


def test_a_bias_turns_the_papers_onset_subcritical():
    model = sg.perceptron(sg.fourier(17, 3), bias=sympy.Symbol("b"))
    result = sg.stability_diagram(model, {"gain": (0.05, 0.3), "b": (-6, 6)})
    gain, bias = places(result, "chenciner").T
    assert np.allclose(gain, 3 / 17, 0, 1e-15) and len(gain) == 2
    inputs = [float(point.value) for point in result.points]
    assert np.allclose(np.square(inputs), 1 / 3) and bias[0] == -bias[1]


def test_a_thousand_lags_take_little_memory():
    tracemalloc.start()
    result = diagram("b*x1 - a*tanh(x1000)", {"a": (0, 0.6), "b": (0.5, 0.95)}, max_curves=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and "Only 2" in result.notes[0]
    (border,) = (curve for curve in result.curves if curve.borders_stable.all())
    (a, b), z = border.points.T, np.exp(1j * border.frequencies)
    assert abs(1 - b / z + a / z**1000).max() < 1e-11 and border.frequencies.max() < np.pi / 999


def test_results_are_data_and_draw_over_a_sweep(henon):
    assert pickle.loads(pickle.dumps(henon)) == henon
    assert json.loads(json.dumps(henon.to_dict()))["points"][0]["parameters"].keys() == {"a", "b"}
    regimes = sg.sweep(lambda a, b: "up" if a > b else "down", a=[0, 1, 2], b=[0, 1])
    ax = henon.plot(Figure().subplots(), over=regimes)
    legend = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"up", "down", "fold", "stable fixed point", "flip, subcritical"} <= legend
    assert {"1:3", "1/5"} <= {text.get_text() for text in ax.texts}
    with pytest.raises(sg.SgenError, match="in that order"):
        henon.plot(Figure().subplots(), over=sg.sweep(lambda a, b: 1, b=[0, 1], a=[0, 1]))


@pytest.mark.parametrize(
    ("text", "box", "options", "message"),
    [
        ("a + b*x1", {"a": (0, 1), "c": (0, 1)}, {}, "no parameter 'c'"),
        ("a + b*x1", {"a": (0, 1), "gain": (0, 1)}, {}, "no parameter 'gain'"),
        ("a + b*x1", {"a": (1, 1), "b": (0, 1)}, {}, "range of a is empty"),
        ("a + b*x1", {"a": (0, 1), "b": (1, 0)}, {}, "range of b is empty"),
        ("a + b*x1", {}, {}, "two parameters"),
        ("a + b*x1", SQUARE, {"tongues": ["1/2"]}, "denominator"),
        (HENON, SQUARE, {}, "R"),
        ("x1 + a*sin(x2) + b/9", SQUARE, {}, "within="),
        ("x1 + a*(x1 - x2) + b*(x2 - x3)", SQUARE, {}, "continuum"),
    ],
)
def test_bad_input_is_refused_by_name(text, box, options, message):
    with pytest.raises(sg.SgenError, match=message):
        diagram(text, box, **options)
