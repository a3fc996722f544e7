import sympy

import sgen_theory as sg


def test_a_scan_stays_within_the_assumptions_of_its_parameter():
    r, x1, x2 = sympy.symbols("r x1 x2", positive=True)
    model = sg.delay_map(r * x1 * (1 - x2), r=0.5, history=[0.3, 0.3])
    scan = sg.gain_scan(model, sg.analyze(model, starts=2).bifurcations, 0)
    assert 0 < scan.gains.min() < 0.5 and len(scan.gains) == len(scan.values)
