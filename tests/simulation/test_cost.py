"""A default ``long_run`` does a bounded amount of counted work, whatever the network's size."""

from itertools import pairwise

import numpy as np
import pytest

import sgen_theory as sg
from sgen_theory.simulation.engine import cost
from sgen_theory.simulation.lyapunov.tangent import Tangents
from sgen_theory.simulation.outcomes import stage
from sgen_theory.simulation.outcomes.classifier import step_limit


def stack(*sizes):
    rng = np.random.default_rng(0)
    tables = [rng.normal(size=(m, n)) * 3 / n**0.5 for n, m in pairwise(sizes)]
    return sg.Model([sg.layer(table, np.zeros(len(table)), "tanh") for table in tables])


def costing(seconds, model):
    """Return a small model whose steps are counted like those of a large one."""
    vars(model)["_work"] = round(seconds * cost.WORK_PER_SECOND)
    return model


def test_only_a_large_network_gets_fewer_steps():
    whole = sum(4096 * 4**k for k in range(6))
    assert whole <= step_limit(stack(24, 128, 1), None) == step_limit(sg.linear([0.5]), None)
    assert step_limit(stack(336, 512, 512, 1), None) == 5 * 16384
    assert step_limit(stack(336, 512, 512, 1), whole) == whole


@pytest.mark.parametrize(("seconds", "words"), [(1, "judging the path"), (3e-3, "rounding")])
def test_work_past_the_allowance_is_undecided(seconds, words):
    model = costing(seconds, sg.perceptron([0.5, 0.2]))
    found = sg.long_run(model)
    assert found.kind == "undecided" and words in found.reason and "max_steps" in found.reason
    assert np.isfinite(found.tail).all() and len(found.tail) > model.lags
    assert sg.long_run(model, max_steps=4096).kind == "fixed_point"


def test_dear_slopes_are_taken_over_part_of_a_stage(monkeypatch):
    lengths, follow = [], Tangents.follow

    def counted(self, run, *others):
        lengths.append(len(run))
        follow(self, run, *others)

    monkeypatch.setattr(Tangents, "follow", counted)
    monkeypatch.setattr(stage, "_WATCH_SECONDS", 0)
    found = sg.long_run(sg.delay_map("1 - 1.4*x1**2 + 0.3*x2"), [0, 0])
    assert found.kind == "chaotic" and found.lyapunov == pytest.approx(0.419, abs=0.01)
    assert max(lengths) < found.steps / 16
