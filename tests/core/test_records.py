import json
import math
import threading

import mpmath
import numpy as np
import sympy

import sgen_theory as sg
from sgen_theory.core.precision import working_precision
from sgen_theory.core.records import Record


class Result(Record):
    label: str
    values: object


def test_records_compare_by_content():
    assert Result("a", np.array([0.0, math.nan])) == Result("a", np.array([-0.0, math.nan]))
    assert Result("a", np.zeros(2)) != Result("a", np.zeros(3))
    assert len({Result("a", math.nan), Result("a", float("nan"))}) == 1


def test_json_is_strict_and_keeps_what_float64_cannot():
    values = (math.nan, -math.inf, 1j, mpmath.mpf(10) ** 400, sympy.Rational(1, 4))
    data = json.loads(json.dumps(Result("a", values).to_dict(), allow_nan=False))["values"]
    assert data[:3] == [None, "-inf", {"real": 0, "imag": 1}]
    assert data[3].endswith("e+400")
    assert data[4] == 0.25


def test_text_stays_text_in_a_table():
    assert "<script" not in Result("<script>", None)._repr_html_()
    assert "<script" not in sg.linear([1], notes=[("<script>", "<script>")])._repr_html_()


def test_threads_keep_their_own_precision():
    seen = {}

    def compute(digits):
        for _ in range(200):
            with working_precision(digits):
                mpmath.exp(digits)
                seen.setdefault(digits, set()).add(mpmath.mp.dps)

    threads = [threading.Thread(target=compute, args=(d,)) for d in (20, 300, 900)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == {20: {35}, 300: {315}, 900: {915}}
    assert mpmath.mp.dps == 15
