import functools
import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.sweeps.digests import code_digests
from tests.support import ROOT

SCRIPT = """
import os, sys, time
import sgen_theory as sg
model = sg.perceptron([0.4, -1.0, 0.7], activation="sin")

def run(gain, seed):
    with open(sys.argv[1] + "/calls", "a") as log:
        print(gain, file=log)
    while gain == 8 and not os.path.exists(sys.argv[1] + "/go"):
        time.sleep(0.01)
    return sg.simulate(model.with_gain(gain), 99, noise=sg.Gaussian(0.1), seed=seed)[-1]

result = sg.sweep(run, gain=range(12), seed=5, workers=1, checkpoint=sys.argv[1] + "/kept")
print(result.values.tolist())
"""


def test_a_killed_sweep_resumes(tmp_path):
    command, calls = [sys.executable, "-c", SCRIPT, str(tmp_path)], tmp_path / "calls"
    with subprocess.Popen(command, cwd=ROOT) as process:
        while process.poll() is None and not (calls.exists() and "8" in calls.read_text()):
            time.sleep(0.02)
        process.kill()
    (tmp_path / "go").touch()
    resumed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    made = list(map(int, calls.read_text().split()))
    assert made[:9] + made[12:] == [*range(9), *range(8, 12)]  # with three samples between

    def run(gain, seed):
        model = sg.perceptron([0.4, -1.0, 0.7], gain, "sin")
        return sg.simulate(model, 99, noise=sg.Gaussian(0.1), seed=seed)[-1]

    assert resumed.stdout.strip() == str(sg.sweep(run, gain=range(12), seed=5).values.tolist())


def test_failed_and_damaged_points_are_computed_again_with_the_first_runs_seeds(tmp_path):
    calls, broken = [], {2}

    def run(n, seed):
        calls.append(n)
        return 1 / (n not in broken) * seed

    options = {"n": range(5), "workers": 1, "checkpoint": tmp_path, "version": "1"}
    first = sg.sweep(run, **options)
    (points,) = tmp_path.glob("points-*")
    points.write_bytes(points.read_bytes().replace(b"[[0,", b"[[1,")[:-9])
    broken.clear()
    second = sg.sweep(run, **options)
    assert calls[5:] == [3, 1, 0, 2, 4] and len(first.failures) == 1 and not second.failures
    assert (np.delete(first.values, 2) == np.delete(second.values, 2)).all()


def scaled_by(factor):
    return lambda n, seed: factor * n


@pytest.mark.parametrize(
    ("factor", "change", "message"),
    [
        (2, {"n": [1, 3]}, "different parameters"),
        (2, {"n": [2, 1]}, "different parameters"),
        (2, {"seed": 1}, "different seed"),
        (2, {"seed": None}, "different seed"),
        (3, {}, "different function"),
    ],
)
def test_a_checkpoint_of_another_sweep_is_refused(tmp_path, factor, change, message):
    options = {"n": [1, 2], "seed": 0, "checkpoint": tmp_path}
    sg.sweep(scaled_by(2), **options)
    with pytest.raises(sg.SgenError, match=message):
        sg.sweep(scaled_by(factor), **options | change)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format": 1}', b"\xff", None])
def test_a_damaged_or_missing_manifest_is_refused(tmp_path, content):
    sg.sweep(scaled_by(1), n=[1], checkpoint=tmp_path)
    manifest = tmp_path / "sweep.json"
    manifest.unlink() if content is None else manifest.write_bytes(content)
    with pytest.raises(sg.SgenError, match=r"sweep\.json"):
        sg.sweep(scaled_by(1), n=[1], checkpoint=tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x + ?",
        "def f(x, y=?): return x + y",
        "N = ?\ndef f(x): return [N for _ in x]",
        "def g(): return ? + g()\ndef f(x): return g()",
        "W = np.zeros(5000); W[2500] = ?\ndef f(x): return W",
        "model = sg.perceptron(sg.fourier(8, ?))\ndef f(x): return model",
        "options = {'a': {?, 'b'}}\ndef f(x): return options",
        "f = functools.partial(sg.simulate, steps=?)",
        "@functools.cache\ndef f(x): return ?",
        "import numba\n@numba.njit\ndef f(x): return ?",
        "class C:\n def __call__(self, x): return self.k\nf = C(); f.k = ?",
        "class C:\n def run(self, x): return self.k()\n def k(self): return ?\nf = C().run",
        "class C:\n k = ?\ndef f(x): return C.k",
        "class B:\n def k(self): return ?\nclass C(B): pass\ndef f(x): return C().k()",
        "class C:\n @property\n def k(self): return ?\nc = C()\ndef f(x): return c.k",
        "class C:\n @staticmethod\n def k(): return ?\ndef f(x): return C.k()",
        "g = [np.sin, np.cos][? - 1]\ndef f(x): return g(x)",
        "import math\nlib = [np, math][? - 1]\ndef f(x): return lib.sin(x)",
        "import pandas\ndata = pandas.Series([0.5, ?])\ndef f(x): return data",
        "import fractions\nr = fractions.Fraction(?, 3)\ndef f(x): return r",
        "rng = np.random.default_rng(?)\ndef f(x): return rng",
        "def make(k): return lambda x: k\nf = make(?)",
    ],
)
def test_the_digests_follow_what_a_function_uses(source):
    def digest(number, blank_lines=0):
        scope = {"__name__": "__main__", "np": np, "sg": sg, "functools": functools}
        exec("\n" * blank_lines + source.replace("?", str(number)), scope)
        return code_digests(scope["f"])

    assert digest(1) == digest(1, blank_lines=3) != digest(2)


@pytest.fixture
def helpers(tmp_path, monkeypatch):
    """Writes the user's module ``mine.rates``, as if before a new process."""
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("mine", "mine.rates"):
            sys.modules.pop(name, None)

    def write(formula):
        (tmp_path / "mine" / "rates.py").write_text(f"def f(n):\n    return {formula}\n")
        forget()

    yield write
    forget()


WAYS = [
    "import mine.rates\ndef run(n): return mine.rates.f(n)",
    "from mine import rates\ndef run(n): return getattr(rates, 'f')(n)",
    "def run(n):\n from mine.rates import f\n return f(n)",
    "import importlib\ndef run(n): return importlib.import_module('mine.rates').f(n)",
]


@pytest.mark.filterwarnings("ignore:resuming the sweep")
@pytest.mark.parametrize("script", WAYS)
def test_an_edit_to_another_module_is_refused_whichever_point_it_changes(script, helpers, tmp_path):
    def swept(formula):
        helpers(formula)
        exec(script, scope := {"__name__": "__main__"})
        return sg.sweep(scope["run"], n=range(20), checkpoint=tmp_path / "kept")

    first = swept("n / 2")
    for formula in ["n / 3", *(f"n / 2 + (n == {n})" for n in range(20)), "n / (n - n)"]:
        with pytest.raises(sg.SgenError, match="different function: at n="):
            swept(formula)
    assert swept("0.5 * n") == first


def test_a_changed_data_file_is_refused_also_under_a_version(tmp_path):
    def run(a, b):
        return a + (b == 1) * float((tmp_path / "rate").read_text())

    for version in (None, "1"):
        options = {"a": range(15), "b": range(2), "checkpoint": tmp_path / str(version)}
        (tmp_path / "rate").write_text("1")
        sg.sweep(run, **options, version=version)
        (tmp_path / "rate").write_text("1.000001")
        with pytest.raises(sg.SgenError, match="b=1 the function now gives value"):
            sg.sweep(run, **options, version=version)


def test_only_samples_are_computed_again_after_an_upgrade_or_with_a_counter(tmp_path, monkeypatch):
    calls, model = [], sg.perceptron([2])

    def run(n):
        calls.append(n)
        return sg.simulate(model, 5, history=[n])

    first = sg.sweep(run, n=range(100), checkpoint=tmp_path)
    monkeypatch.setattr(sg, "__version__", "9.0")
    monkeypatch.setattr(np, "__version__", "9.0")
    assert sg.sweep(run, n=range(100), checkpoint=tmp_path) == first
    assert len(calls) == 108


def test_mending_what_made_points_fail_keeps_the_others(tmp_path):
    options = {"n": range(-5, 15), "checkpoint": tmp_path}
    assert len(sg.sweep(lambda n: 1 / n, **options).failures) == 1
    mended = lambda n: 1 / n if n else 0.0  # noqa: E731
    with pytest.warns(UserWarning, match="the function has changed, so all 19 stored points"):
        assert sg.sweep(mended, **options) == sg.sweep(mended, n=range(-5, 15))
    with warnings.catch_warnings(action="error"):
        sg.sweep(mended, **options)
        sg.sweep(lambda n: n and 1 / n, **options, version="1")
    with pytest.raises(sg.SgenError, match="its version is not '2'"):
        sg.sweep(mended, **options, version="2")


def test_outputs_that_never_repeat_are_left_out_of_the_comparison(tmp_path):
    def scaled(factor):
        return lambda n: {
            "draw": factor * np.random.default_rng().random(),
            "sure": n * float(os.environ["K"]),
        }

    options = {"n": range(9), "checkpoint": tmp_path}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("K", "1")
        first = sg.sweep(scaled(1), **options)
        with pytest.warns(UserWarning, match="does not repeat draw"):
            assert sg.sweep(scaled(1), **options) == first
        with pytest.raises(sg.SgenError, match="the variable factor has changed"):
            sg.sweep(scaled(2), **options)
        patch.setenv("K", "2")
        with pytest.raises(sg.SgenError, match="now gives sure"):
            sg.sweep(scaled(1), **options)


@pytest.mark.filterwarnings("ignore:resuming the sweep")
@pytest.mark.parametrize("place", range(12))
def test_one_other_model_in_the_grid_is_refused(tmp_path, place):
    def run(model):
        return model.evaluate([1.0])

    models = [sg.linear([k + 1]) for k in range(12)]
    sg.sweep(run, model=models, checkpoint=tmp_path)
    models[place] = sg.linear([0.5])
    with pytest.raises(sg.SgenError, match="different parameters"):
        sg.sweep(run, model=models, checkpoint=tmp_path)


ENDLESS = """
import sys, time
import sgen_theory as sg
model = sg.perceptron([0.4, -1.0, 0.7], 5, "sin")
sg.simulate(model, 10, burn_in=10)

def run(n):
    if n in (25, 75):
        print("started", flush=True)
        {}
    return n

sg.sweep(run, n=range(100), workers=2, checkpoint=sys.argv[1], version="1")
"""


@pytest.mark.parametrize(
    "forever", ["time.sleep(1e4)", "while True: pass", "sg.simulate(model, 1, burn_in=10**11 - 9)"]
)
def test_ctrl_c_ends_a_program_whose_points_would_never_end(forever, tmp_path):
    command = [sys.executable, "-c", ENDLESS.format(forever), str(tmp_path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        try:
            assert "started" in process.stdout.readline() and process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()


@pytest.mark.parametrize("workers", [1, 2])
def test_an_interrupt_stops_the_threads_and_keeps_every_finished_point(workers, tmp_path):
    finished, stuck, ended = [], threading.Event(), threading.Event()

    def run(n):
        if n == 213 and not ended.is_set():  # in the middle of a batch
            stuck.set()
            try:
                while True:
                    time.sleep(0.001)
            finally:
                ended.set()
        finished.append(n)
        return n

    def interrupt():
        stuck.wait()
        # The other thread finishes all but the rest of the stuck batch.
        while workers > 1 and 399 not in finished:
            time.sleep(0.001)
        time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)

    options = {"n": range(400), "workers": workers, "checkpoint": tmp_path, "version": "1"}
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        sg.sweep(run, **options)
    assert ended.wait(60) and 212 in finished
    assert sg.sweep(run, **options).values.tolist() == list(range(400))
    assert len(finished) == 400 + 8  # each once, and the samples


def test_a_finished_sweep_is_read_from_a_folder_that_cannot_be_written(tmp_path):
    first = sg.sweep(scaled_by(2), n=range(5), checkpoint=tmp_path)
    (tmp_path / "digests.json").chmod(0o444)
    assert sg.sweep(scaled_by(2), n=range(5), checkpoint=tmp_path) == first
