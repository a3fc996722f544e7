import numpy as np
import pytest

import sgen_theory as sg
from tests.support import DATA


@pytest.mark.parametrize(
    ("name", "source"),
    [("lynx", "lynx"), ("sunspots", "sunspot.year"), ("airpassengers", "AirPassengers")],
)
def test_shipped_series_are_those_of_r(name, source):
    times, values = np.loadtxt(DATA / "series" / f"{source}.csv", delimiter=",", skiprows=1).T
    series = sg.dataset(name)
    assert series.tolist() == values.tolist()
    assert str(series.index[0]).startswith(f"{times[0]:.0f}")
    assert series.attrs["credit"]


def test_unknown_name_lists_the_choices():
    with pytest.raises(sg.SgenError, match="lynx, sunspots, airpassengers"):
        sg.dataset("../lynx")
