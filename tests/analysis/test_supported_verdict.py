"""A verdict about data leads with what the plausible fits do, whatever the central one does."""

import json

import numpy as np

import sgen_theory as sg
from sgen_theory.model.uncertainty import Draws, Uncertainty

NOISE = sg.Gaussian(0.1)
HISTORY = sg.simulate(sg.perceptron([0.5, -1]), 60, noise=NOISE, seed=0)


def with_draws(central, gains):
    """The perceptron at one gain, with draws at others. It oscillates above a gain of 1."""
    gains, count = np.array(gains), len(gains)
    zeros, ones = np.zeros(count), np.ones(count)
    units = gains[:, None, None] * [0.5, -1], zeros[:, None], ones[:, None]
    draws = Draws(None, NOISE, np.zeros((count, 2)), zeros, ones, zeros, *units)
    model = sg.perceptron([0.5, -1], central, history=HISTORY, noise=NOISE)
    return sg.analyze(model.replace(uncertainty=Uncertainty((draws,))), starts=2)


def test_the_best_supported_behaviour_leads_whatever_the_central_fit_does():
    gains = [0.8] * 2 + [1.2] * 8
    agreeing, differing = with_draws(1.2, gains), with_draws(0.8, gains)
    lead = "The data support a lasting cycle: without noise, 80% of the plausible fits keep"
    assert agreeing.verdict.startswith(lead) and differing.verdict.startswith(lead)
    assert "central fit" in differing.verdict and "central fit" not in agreeing.verdict
    assert (differing.long_run.kind, differing.support["fixed_point"]) == ("fixed_point", 0.2)
    data = json.loads(json.dumps(differing.to_dict(), allow_nan=False))
    assert data["support"] == differing.support and sum(data["support"].values()) == 1
    assert hash(agreeing) != hash(differing)


def test_the_headline_says_when_the_data_cannot_tell():
    analysis = with_draws(1.2, [0.8, 0.8, 1.2, 1.2])
    assert analysis.verdict.startswith("The data cannot tell the long run: without noise, 50% ")
    assert "sg.forecast" in analysis.advice[-1]


def test_fits_that_blow_up_are_a_warning():
    slopes, zeros = np.array([[0.5]] * 9 + [[1.02]]), np.zeros(10)
    draws = Uncertainty((Draws(None, NOISE, slopes, zeros, zeros + 1, zeros),))
    model = sg.linear([0.5], history=[0.1], noise=NOISE).replace(uncertainty=draws)
    assert "blowing up: 10% of the plausible fits" in sg.analyze(model, starts=2).warnings[0]


def test_only_a_fit_has_support():
    assert sg.analyze(sg.linear([0.5]), starts=2).support is None


def test_sunspots_get_one_answer_for_every_seed():
    series = sg.dataset("sunspots")
    found = [sg.analyze(sg.fit(series, seed=seed), starts=2, seed=seed) for seed in (0, 1)]
    first, second = (each.verdict.partition(":")[0] for each in found)
    assert first == second and first.startswith("The data ")
    assert found[0].support == found[1].support


def test_a_fit_with_a_long_window_is_still_about_its_series():
    time = np.arange(240)
    series = 100 + 30 * np.sin(2 * np.pi * time / 48) + np.random.default_rng(0).normal(size=240)
    model = sg.fit(series, period=48, hidden=0)
    analysis = sg.analyze(model, series[-max(model.lags, 200) :], starts=2)
    assert "48 steps" in analysis.verdict and "not a fault" not in analysis.verdict
    assert analysis.warnings == [] and "whole series" not in "".join(analysis.advice)


def test_a_return_to_one_level_must_rule_out_wandering():
    def verdict(walks):
        roots, zeros = np.arange(20) < walks, np.zeros(20)
        draws = Draws(None, NOISE, np.where(roots, 1, 0.5)[:, None], zeros, zeros + 1, 1 * roots)
        model = sg.linear([0.5], history=HISTORY, noise=NOISE)
        return sg.analyze(model.replace(uncertainty=Uncertainty((draws,))), starts=2).verdict

    assert verdict(1).startswith("The data support a return") and "not a fault" in verdict(1)
    assert verdict(5).startswith("The data cannot tell") and "not a fault" not in verdict(5)
