"""Coverage-guided fuzzing of one reader: anything but a result or an SgenError is a finding.

pip install atheris
python -m studies.fuzz_readers READER -max_total_time=600

READER is model, graph, r, onnx, series, workbook, formula or grammar. Mutated text seldom parses,
so "grammar" spends the fuzzer's bytes on choices among well-formed formulas with extreme numbers.
"""

import io
import json
import pickle
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
import sympy

import sgen_theory as sg

DATA = Path(__file__).parent.parent / "tests" / "data"
SHEET = "xl/worksheets/sheet1.xml"
SERIES = [
    b"year,value\n1821,269\n1822,321\n1823,\n1825,1475\n",
    b"Title;;\n\nDatum;Wert\n03.01.2024;1,5\n02.01.2024;NA\n01.01.2024;1.234,5\n",
    b'"month"\t"x"\nJan 2020\t1e3\nFeb 2020\t-2\nMar 2020\t(3)\nSource: none\n',
    b"2020-01-01T10:00:00+01:00 5\r\n2020-01-01T11:00:00+01:00 6%\r\n2020Q1 $7\r\n",
]
FORMULAS = [
    b"r*x1*(1 - x2)",
    b"0.9*x1 + b*x17/(1 + x17^n) - 1e-3*pi",
    b"max(u, 0, -u/3) + abs(u**2 - 2)*sign(u - 1/2)",
    b"sqrt(exp(-u) + log(2 + sin(u)))/atan(cosh(3))**(2/3)",
    b"softplus(tan(x1)) - logistic(erf(x2))*acosh(2)^-x1 + relu(min(asin(x1), tanh(1)))",
]
LEAVES = [
    *["x1"] * 6,
    *("x2", "a", "a", "0", "1", "2", "12", "(-1)", "(1/3)", "0.5", "pi", "999", "1e15"),
    *("1e308", "1e-308", "1e-999", "0.999999999999", "0.123456789"),
]
OPERATORS = ["({})**({})", "({}+{})", "({}-{})", "{}*{}", "{}/({})", "-{}"]
VALUES = [2, 0, -1, 0.999999999, 1e300]


def well_formed(content):
    """Return the formula that some bytes choose, and a value for its parameter."""
    from sgen_theory.model.formulas.algebra import FUNCTIONS

    calls = [f"{name}({{}})" for name in FUNCTIONS if name not in ("max", "min")]
    forms = [*calls, *["max({},{})", "min({},{})"] * 3, *OPERATORS * 6]
    choices = iter(content)

    def choose(options):
        return options[next(choices, 0) % len(options)]

    def part(depth):
        form = choose(forms if depth else LEAVES)
        return form.format(*(part(depth - 1) for _ in range(form.count("{}"))))

    return part(choose(range(1, 5))) + choose(["", "*x1"]), choose(VALUES)


def graph_files():
    from sgen_theory.io.models.model_file import to_data

    w, x = sympy.Symbol("w", positive=True), sg.filters([[1, 0], sg.fourier(2, 1)])
    hidden = (sg.parameter("r", 2) * x + [w, 1]).through("abs(u - 1)").join(x[0])
    models = [
        sg.delay_map("r*x1*(1 - x2)^n", history=[1, 2], r=sympy.sqrt(2)),
        sg.perceptron([w, 1 - w], w / 2, "erf(u)", shortcut=[w, 0]).with_parameters(w=0.5),
        sg.network([[1, 2, 3]] @ hidden).with_parameters(w=1),
    ]
    return [json.dumps(to_data(model)).encode() for model in models]


def use(model, value=2):
    """What loads must also save, pickle, print and evaluate."""
    from sgen_theory.io.models.model_file import from_data, to_data

    assert pickle.loads(pickle.dumps(model)) == model
    assert from_data(to_data(model)).parameters == model.parameters
    repr(model), model.to_latex()
    if model.lags < 1000:
        free = [name for name, known in model.parameters.items() if known is None]
        model = model.with_parameters(**dict.fromkeys(free, value))
        with np.errstate(all="ignore"):
            model.gradient(np.ones(model.lags))
        assert model.parameter_graph.bank.inputs == model.lags


def read_formula(text, value=2):
    with suppress(sg.SgenError):
        use(sg.perceptron([1], activation=text.replace("x1", "u")))
    use(sg.delay_map(text), value)


def model_files():
    from sgen_theory.io.models.model_file import to_data

    models = [
        sg.perceptron(sg.fourier(8, 1, "3/2", 0.1), "1/3", noise=sg.StudentT(3), name="a"),
        sg.radial([[0, 1]], [1], shortcut=[1, 0], history=[1, 2], transform=sg.BoxCox(0.5)),
        sg.linear([0.5], 1, noise=sg.Resampled([1, -1], 0.1), notes=[("a", "b")]),
    ]
    return [json.dumps(to_data(model)).encode() for model in models]


def r_exports():
    names = ("nnetar_lh_unscaled", "nnet_lh_skip", "nnetar_ldeaths_skip_log")
    return [(DATA / "trained-models" / "r-exports" / f"{n}.json").read_bytes() for n in names]


def onnx_files():
    from skl2onnx import to_onnx
    from sklearn import linear_model, neural_network, pipeline, preprocessing

    rows = sg.simulate(sg.linear([0.5]), 20, noise=sg.Gaussian(1), seed=0).reshape(10, 2)
    ends = linear_model.Ridge(), neural_network.MLPRegressor(hidden_layer_sizes=2, tol=1)
    fits = (pipeline.make_pipeline(preprocessing.StandardScaler(), end) for end in ends)
    return [to_onnx(f.fit(rows, rows[:, 0]), rows.astype("f")).SerializeToString() for f in fits]


def workbook_parts():
    import datetime

    import openpyxl

    book = openpyxl.Workbook()
    for row in [("date", "x"), *((datetime.date(2020, m, 1), m / 2) for m in range(1, 6))]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def main():
    reader, folder = sys.argv.pop(1), Path(tempfile.mkdtemp())
    hook = "sgen_theory.model.formulas.effort"  # it runs at every call in sympy
    with atheris.instrument_imports(include=["sgen_theory"], exclude=[hook]):
        import sgen_theory.io.models.importers.onnx
        import sgen_theory.io.models.importers.r_nnet
        import sgen_theory.io.models.loading
        import sgen_theory.io.series  # noqa: F401
    parts = workbook_parts()
    suffix, samples = {
        "model": (".json", model_files),
        "formula": (".txt", lambda: FORMULAS),
        "grammar": (".bin", lambda: [np.random.bytes(40) for _ in range(200)]),
        "graph": (".json", graph_files),
        "r": (".json", r_exports),
        "onnx": (".onnx", onnx_files),
        "series": (".csv", lambda: SERIES),
        "workbook": (".xlsx", lambda: [parts[SHEET]]),
    }[reader]
    (corpus := folder / "corpus").mkdir()
    for index, sample in enumerate(samples()):
        (corpus / str(index)).write_bytes(sample)
    path = folder / f"input{suffix}"
    warnings.simplefilter("error", RuntimeWarning)

    def read(content):
        if reader == "workbook":  # a damaged archive would never get past its checksum
            with zipfile.ZipFile(path, "w") as archive:
                for name, part in (parts | {SHEET: content}).items():
                    archive.writestr(name, part)
        else:
            path.write_bytes(content)
        try:
            if reader in ("series", "workbook"):
                sg.read_series(path)
            elif reader == "formula":
                read_formula(content.decode(errors="replace"))
            elif reader == "grammar":
                read_formula(*well_formed(content))
            elif reader == "graph":
                use(sg.load(path))
            else:
                sg.load(path, order="newest_first")
        except sg.SgenError:
            pass

    limits = ["-timeout=20", "-rss_limit_mb=2048", f"-artifact_prefix={folder}/"]
    if reader == "formula":
        from sgen_theory.model.formulas.algebra import FUNCTIONS

        words = [*(f"{name}(" for name in FUNCTIONS), "x1", "**", "^999", "pi", "1e300", "(u)"]
        (folder / "words").write_text("".join(f'"{word}"\n' for word in words))
        limits.append(f"-dict={folder / 'words'}")
    atheris.Setup([*sys.argv, *limits, str(corpus)], read)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
