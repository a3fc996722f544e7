"""A float64 array of weights, which is checked at once, against the same rows as lists."""

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.model.weights import matrix


def test_an_array_gives_the_same_rows_and_is_copied():
    table = np.random.default_rng(0).normal(size=(5, 3)).T
    made, listed = matrix(table, "weights"), matrix(table.tolist(), "weights")
    table[:] = 0
    assert made == listed and made.values.all()


@pytest.mark.parametrize(
    ("table", "words"), [([[1.0], [np.nan]], r"weights\[1\] has nan"), ([[], []], "is empty")]
)
def test_a_bad_row_is_named(table, words):
    with pytest.raises(sg.SgenError, match=words):
        matrix(np.array(table), "weights")
