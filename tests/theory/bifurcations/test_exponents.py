import sgen_theory as sg


def test_an_exponent_that_is_not_varied_takes_a_negative_fixed_point():
    # At a = 3/4 the fixed point is -2/3, and the slope 2 a x is -1.
    found = sg.onset(sg.delay_map("a*x1^n - 1", a=0.5, n=2), parameter="a")
    assert (found.kind, float(found.critical)) == ("flip", 0.75)


def test_an_exponent_that_is_not_varied_takes_an_orbit_around_zero():
    models = (sg.delay_map(f"a*(x1 - x2)/(1 + x1^{n}) + n - 2", a=1.05, n=2) for n in "n2")
    assert len({round(float(sg.orbit(m, 6, "a").frequencies[0]), 6) for m in models}) == 1
