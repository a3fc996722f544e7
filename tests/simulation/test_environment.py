"""Other installs, processors, threads and processes."""

import _thread
import math
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
import pytest

import sgen_theory as sg
from tests.support import ROOT

MODEL = sg.perceptron([0.4, -1.0, 0.7], gain=6, activation="sin")
NOISE = sg.Gaussian(0.1)


def python(*arguments, cwd=ROOT, **environment):
    kept = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=kept | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_install_with_nowhere_to_cache_simulates(tmp_path):
    package = tmp_path / "sgen_theory"
    shutil.copytree(ROOT / "sgen_theory", package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the way of each cache folder stops even a user whom permissions do not.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    code = "import sgen_theory as sg; print(sg.__file__, *sg.simulate(sg.linear([0.5]), 2, [4]))"
    found = python("-c", code, cwd=tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home))
    assert found.split() == [str(package / "__init__.py"), "2.0", "1.0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_kernels_are_right_on_a_generic_processor():
    files = [f"tests/simulation/{name}.py" for name in ("test_engine", "test_ensembles")]
    chosen = "ulp or extremes or structured or residuals or sfc64 or tie"
    options = ["-q", "-p", "no:cacheprovider", "-k", chosen]
    assert " passed" in python("-m", "pytest", *options, *files, NUMBA_CPU_NAME="generic")


def test_a_users_own_numba_code_still_finds_the_c_library():
    sg.simulate(sg.perceptron([1]), 1)
    assert numba.njit(lambda x: math.tanh(x))(0.5) == pytest.approx(math.tanh(0.5))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_threads_and_then_processes_give_the_same_numbers(method):
    run = partial(sg.ensemble, MODEL.replace(), 9000, 70, None, NOISE, workers=2)
    with ThreadPoolExecutor(4) as threads:
        threaded = list(threads.map(run, range(4)))
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as processes:
        apart = list(processes.map(run, range(4), timeout=120))
    serial = [run(seed, workers=1) for seed in range(4)]
    assert np.array_equal(threaded, serial) and np.array_equal(apart, serial)


@pytest.mark.parametrize(
    "run",
    [
        partial(sg.simulate, MODEL, 1, burn_in=10**10),
        partial(sg.ensemble, MODEL, 1, 64, None, NOISE, workers=2, burn_in=10**9),
        partial(sg.ensemble, MODEL, 1, 2, None, NOISE, workers=2, burn_in=10**10),
    ],
)
def test_an_interrupt_ends_a_long_run_and_its_threads(run):
    run(burn_in=1)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        run()
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced limit on address space")
def test_a_lack_of_memory_is_an_error_of_the_library():
    code = """
import resource, sgen_theory as sg
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
try:
    sg.ensemble(sg.linear([0.5]), 10**6, 500)
except sg.SgenError as error:
    print(error)
"""
    assert "not enough memory" in python("-c", code, OPENBLAS_NUM_THREADS="1")
