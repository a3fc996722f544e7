"""Three classic series that ship with the package, as R's ``datasets`` package has them."""

from importlib.resources import files

import pandas as pd

from ...core.arrays import one_of

CREDITS = {
    "lynx": "Lynx trapped each year in Canada, 1821-1934. Brockwell & Davis (1991), Series G.",
    "sunspots": "Yearly sunspot numbers, 1700-1988. Tong (1996), Non-Linear Time Series, p. 471.",
    "airpassengers": "International airline passengers each month, 1949-1960. "
    "Box, Jenkins & Reinsel, Time Series Analysis, Forecasting and Control, Series G.",
}


def dataset(name: str) -> pd.Series:
    """Return a classic series as a pandas series indexed by time.

    Its ``attrs["credit"]`` says what was counted and where it was published.

    Args:
        name: ``"lynx"`` (yearly, 1821-1934), ``"sunspots"`` (yearly, 1700-1988) or
            ``"airpassengers"`` (monthly, 1949-1960).

    Examples:
        >>> lynx = dataset("lynx")
        >>> len(lynx), float(lynx[1821])
        (114, 269.0)
    """
    one_of(name, "dataset", list(CREDITS))
    with (files(__package__) / "data" / f"{name}.csv").open() as file:
        series = pd.read_csv(file, index_col=0)[name].astype(float)
    if series.index.name == "month":
        series.index = pd.DatetimeIndex(series.index, freq="MS")
    series.attrs["credit"] = CREDITS[name]
    return series
