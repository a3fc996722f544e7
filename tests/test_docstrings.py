"""The reference is generated from docstrings, so each must name every parameter and show a call.

The examples themselves run as doctests.
"""

import dataclasses
import inspect
import re
import typing

import pytest

import sgen_theory as sg
from sgen_theory.core.records import Plottable, Record
from tests import public_calls


def records_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Record):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from records_in(argument)


def results(functions):
    """Return the records that functions return, and those shown inside them."""
    found = [r for one in functions for r in records_in(inspect.get_annotations(one).get("return"))]
    for record in found:
        if record not in functions:  # a model's insides are no result
            shown = (field.type for field in dataclasses.fields(record) if field.repr)
            found += [r for r in records_in(tuple[*shown]) if r not in found]
    return {record.__name__: record for record in found if record not in functions}


def methods(classes):
    """Return the public methods that take arguments."""
    return {
        f"{owner.__name__}.{name}": method
        for owner in classes
        for name, method in vars(owner).items()
        if name[0] != "_" and inspect.isfunction(method) and parameters(method)
    }


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def section(one, title):
    found = re.search(rf"^{title}:\n((?: {{4}}.*\n|\n)+)", f"{inspect.getdoc(one)}\n", re.MULTILINE)
    return found[1] if found else ""


def entries(one, title):
    return re.findall(r"^ {4}\**(\w+): \S", section(one, title), re.MULTILINE)


FUNCTIONS = public_calls.functions()
RESULTS = results(list(FUNCTIONS.values()))
# A noise law's methods serve the theory's inner loops.
CALLS = FUNCTIONS | methods([Record, Plottable, sg.Model, sg.BoxCox, *RESULTS.values()])


def test_the_search_finds_functions_results_and_methods():
    assert {"onset", "autocorrelation", "Model.evaluate", "Sweep.select"} <= CALLS.keys()
    assert {"FixedPoint", "Crossing", "LongRun"} <= RESULTS.keys()


@pytest.mark.parametrize("name", CALLS)
def test_every_parameter_is_described_and_there_is_an_example(name):
    assert entries(CALLS[name], "Args") == parameters(CALLS[name])
    assert ">>> " in section(CALLS[name], "Examples")


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_describes_the_fields_that_it_shows(name):
    record = RESULTS[name]
    named = {*entries(record, "Attributes"), *re.findall(r"``(\w+)", record.__doc__), "digits"}
    shown = [field.name for field in dataclasses.fields(record) if field.repr]
    assert [field for field in shown if field not in named] == []
