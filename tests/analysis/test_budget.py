"""The budget of an analysis: what it limits, and what the report then says."""

import itertools

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.analysis.effort import SHARES
from sgen_theory.core.budget import OutOfTime, time_limit

CYCLE = sg.perceptron([0.5, -1], 1.2, history=[0.1, 0.2])


def test_a_small_model_has_no_budget():
    assert sg.analyze(CYCLE, starts=2).budget is None


def test_the_verdict_says_over_how_many_steps_it_holds(capsys):
    analysis = sg.analyze(CYCLE, starts=2, budget=600, progress=True)
    assert f"over the {analysis.long_run.steps:,} steps" in analysis.verdict
    assert analysis.long_run.kind == "quasi_periodic" and not analysis.undecided
    assert f"/{len(SHARES)}" in capsys.readouterr().err


def test_no_time_leaves_all_undecided(tmp_path):
    analysis = sg.analyze(CYCLE, budget=1e-9)
    assert analysis.long_run.kind == "undecided" and "raise budget" in analysis.verdict
    assert "budget" in dict(analysis.undecided)["fixed_points"]
    assert "There is none" not in repr(analysis)
    analysis.to_html(tmp_path / "report.html")


def test_a_large_model_gets_one_by_default():
    weights = np.random.default_rng(0).normal(size=(128, 100)) / 30
    analysis = sg.analyze(sg.two_layer(weights, weights[:, 0], history=np.ones(100)), starts=2)
    assert analysis.budget == 8 and analysis.long_run.value == pytest.approx(0)


def test_the_starts_so_far_stand():
    model, starts = sg.perceptron([2]), [[1], [-1]] * 50
    with time_limit(60, itertools.count().__next__):
        found = sg.attractors(model, starts)
    assert 0 < sum(len(one.starts) for one in found) < 100
    assert sum(one.share for one in found) == pytest.approx(1)
    with pytest.raises(OutOfTime), time_limit(0, itertools.count().__next__):
        sg.attractors(model, starts)
