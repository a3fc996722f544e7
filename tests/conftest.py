import os
import signal
import sys

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
# A shell starts background jobs deaf to Ctrl-C, and the tests of interrupts would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def figures_without_windows(monkeypatch):
    """Set for each test, not for the process: the notebooks' kernels need their own backend."""
    monkeypatch.setitem(os.environ, "MPLBACKEND", "Agg")
    if "matplotlib" in sys.modules:
        sys.modules["matplotlib"].use("Agg")
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
