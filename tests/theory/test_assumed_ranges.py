import pytest
import sympy

import sgen_theory as sg

a, b, x1 = sympy.symbols("a b x1", positive=True)
MODEL = sg.delay_map(abs(a) * x1 * (1 - b * x1), a=2, b=1, history=[0.4])


@pytest.mark.parametrize(
    "call",
    [
        lambda: sg.onset(MODEL, parameter="a", until=-1),
        lambda: sg.bifurcation_diagram(MODEL, up_to=-1, parameter="a"),
        lambda: sg.stability_diagram(MODEL, {"b": (1, 2), "a": (-1, 4)}),
    ],
)
def test_a_range_must_meet_the_assumptions_of_its_parameter(call):
    with pytest.raises(sg.SgenError, match=r"a cannot be -1: .* positive=True"):
        call()


def test_a_range_may_end_on_the_edge_of_the_assumptions():
    assert float(sg.onset(MODEL, 10, "a", until=0).critical) == 1


def test_an_open_range_stops_at_the_edge_of_the_assumptions():
    n = sympy.Symbol("n", negative=True)
    found = sg.onset(sg.delay_map(abs(n) * x1 + 1, n=-0.2))  # sympy has made this -n
    assert found.kind == "none" and found.remark.endswith("as far as n = 0")


def test_a_whole_number_has_no_range():
    with pytest.raises(sg.SgenError, match="n cannot vary smoothly"):
        sg.onset(sg.delay_map(sympy.Symbol("n", integer=True) * x1 / 4, n=1))


def test_a_history_must_meet_the_assumptions_of_its_lags():
    with pytest.raises(sg.SgenError, match=r"x1 cannot be -1: .* positive=True"):
        sg.delay_map(abs(x1) / 2, history=[2, -1])


def test_a_derivation_does_not_simplify_with_the_assumptions_of_a_lag():
    # As a * (x1 + 1) this would have one smooth branch, and miss the one below -1.
    r, c = sympy.symbols("r c", real=True)
    assert not sg.derive(sg.delay_map(r * abs(x1 + c), c=1), r).complete
