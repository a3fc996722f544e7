"""What a forecaster reads first: the verdict, the warnings, the limit of trust and the advice."""

import json
import math
import re
from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure

import sgen_theory as sg
from sgen_theory.analysis.centring import at_gain
from sgen_theory.analysis.pattern import regular_period
from sgen_theory.cli.main import main
from tests.support import DATA, trained_model

TIME = np.arange(144)
SEASON = np.sin(2 * np.pi * TIME / 12)
ALARMS = r"diverge|blow|explo"


@cache
def analysis_of(name):
    return sg.analyze(trained_model(name))


def topics(analysis):
    return [concern.topic for concern in analysis.concerns if concern.warning]


def first_screen(analysis):
    return " ".join(" ".join(repr(analysis).splitlines()[:24]).split())


def numbers(words):
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*\.?\d*", words)]


def seasonal(damping=1.0, drift=0.0, **fields):
    """The model x[t] = damping x[t-12] + 12 drift."""
    return sg.linear([0] * 11 + [damping], 12 * drift, **fields)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_trend_with_a_season_is_no_explosion(unit):
    history = unit * (100 + 0.5 * TIME + 10 * SEASON)
    analysis = sg.analyze(seasonal(drift=0.5 * unit, history=history))
    assert analysis.long_run.kind == "diverges"
    assert "a rising trend with a season of 12 steps" in analysis.verdict
    assert analysis.course.slope == pytest.approx(0.5 * unit)
    assert not re.search(ALARMS, repr(analysis)) and analysis.warnings == []


def test_the_airline_series_has_a_trend_and_a_season():
    analysis = sg.analyze(sg.fit(sg.dataset("airpassengers")))
    assert "rising trend with a season of 12 steps" in analysis.verdict
    assert not re.search(ALARMS, first_screen(analysis))


def test_a_trend_that_fades_compounds_or_hides_in_a_black_box():
    history, growing = 100 + 0.5 * TIME, 100 * 1.01**TIME
    fading = sg.analyze(sg.linear([1.99, -0.99], history=history))
    assert fading.long_run.value == pytest.approx(history[-1] + 0.5 * 99)
    assert "rising trend" in fading.verdict and "fades" in fading.verdict
    assert "not a fault" not in fading.verdict
    assert sg.analyze(sg.linear([1.01], history=growing)).course.behaviour == "trend"
    assert sg.analyze(sg.linear([1.2], history=growing)).course.behaviour == "explodes"
    logs = sg.linear([1], math.log(1.01), history=growing, transform=sg.BoxCox(0))
    assert "The trend is 1% a step" in sg.analyze(logs).verdict
    box = sg.from_function(lambda x: x[:, 0] - 0.5, 1, history=history[::-1] + 500)
    assert "falling trend" in sg.analyze(box, starts=2, budget=1).verdict


def test_growing_swings_are_no_trend():
    assert sg.analyze(sg.linear([-2, -1], history=[0, 1])).course.behaviour == "explodes"


def test_the_verdict_says_what_to_expect_with_noise():
    # On the log scale the stationary law is normal, so its mean is exp(level + variance/2).
    model = sg.linear([0.8], 1.3, noise=sg.Gaussian(0.6), transform=sg.BoxCox(0), history=[900])
    analysis = sg.analyze(model)
    outlook, median = analysis.outlook, math.exp(6.5)
    assert outlook.mean == pytest.approx(median * math.exp(0.5), rel=0.05)
    ends = median * np.exp([-1.96, 1.96])
    assert (outlook.lower, outlook.upper) == pytest.approx(ends, rel=0.08)
    said = numbers(analysis.verdict.partition("With noise")[2])
    assert any(each == pytest.approx(outlook.mean, rel=0.005) for each in said)
    # The interval's width is sqrt(1 - 0.64^h) of its limit: 0.77 at step 2, and 0.86 at step 3.
    assert analysis.trusted_steps in (1, 2)


def test_the_lynx_headline_agrees_with_the_forecast():
    model = sg.fit(sg.dataset("lynx"))
    analysis = sg.analyze(model, starts=2)
    said = numbers(analysis.verdict.partition("With noise")[2].partition("95%")[0])
    span = slice(analysis.outlook.first - 1, analysis.outlook.last)
    expected = sg.forecast(model, span.stop, paths=4000, seed=1).mean[span].mean()
    assert any(each == pytest.approx(expected, rel=0.15) for each in said)


def test_starts_that_diverge_are_on_the_first_screen():
    analysis = analysis_of("sklearn_relu2_lynx")
    share = sum(b.share for b in analysis.attractors if b.kind == "diverges")
    assert 0.2 < share < 0.45
    assert f"can blow up: {share:.0%} of 32 other starts" in first_screen(analysis)
    assert "sg.stabilize(model, series)" in analysis.advice[0]
    mended = sg.stabilize(analysis.model, sg.dataset("lynx"))
    assert sg.analyze(mended, starts=8).blow_up is None
    data = json.loads(json.dumps(analysis.to_dict(), allow_nan=False))
    assert (data["warnings"], data["advice"]) == (analysis.warnings, analysis.advice)
    assert analysis.warnings[0] in analysis._repr_html_().partition("Fixed points")[0]


def literal_escape_time(sigma, paths=400):
    rng, (new, old) = np.random.default_rng(0), np.zeros((2, paths))
    steps = 0
    while len(new):
        steps += len(new)
        new, old = 0.5 * new + new * old + sigma * rng.normal(size=len(new)), new
        new, old = new[abs(new) < 1e6], old[abs(new) < 1e6]
    return steps / paths


def test_the_time_until_noise_blows_a_quiet_model_up():
    analysis = sg.analyze(sg.delay_map("0.5*x1 + x1*x2", noise=sg.Gaussian(0.11)))
    time = literal_escape_time(0.11)
    assert float(analysis.escape.steps) == pytest.approx(time, rel=0.25)
    assert analysis.simulated_escape.steps == pytest.approx(time, rel=0.35)
    assert "Its noise causes that after about" in first_screen(analysis)
    assert "Predicted time to blow up" in repr(analysis) and "Simulated time" in repr(analysis)


def test_a_black_box_is_tried_from_far_out_and_with_its_noise():
    def predict(x):
        return 0.5 * x[:, 0] + x[:, 0] * x[:, 1]

    model = sg.from_function(predict, 2, "newest_first", [0, 0.1], sg.Gaussian(0.15))
    analysis = sg.analyze(model, starts=2)
    assert abs(analysis.blow_up.far_start) > 0.5
    assert analysis.blow_up.mean_steps == pytest.approx(literal_escape_time(0.15), rel=0.2)
    assert -1 < analysis.outlook.lower < analysis.outlook.upper < 1
    assert "blow up" in analysis.warnings[0] and "stabilize" not in analysis.advice[0]


def test_negative_forecasts_of_counts_get_a_warning():
    analysis = analysis_of("nnetar_lynx")
    step = int((sg.simulate(analysis.model, 50) < 0).argmax()) + 1
    assert topics(analysis) == ["negative"] and f"below 0 at step {step}" in first_screen(analysis)
    assert analysis.trusted_steps == step - 1 and 'transform="log"' in analysis.advice[0]
    counts = np.random.default_rng(0).poisson(1, 100)
    analysis = sg.analyze(sg.linear([0.1], 0.9, history=counts, noise=sg.Gaussian(1)))
    assert topics(analysis) == ["negative_interval"] and '"sqrt"' in analysis.advice[0]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (1e6, -1e9)])
def test_a_far_level_a_dying_swing_and_a_wide_one(unit, offset):
    history = offset + unit * (100 + 10 * SEASON)

    def found(model):
        analysis = sg.analyze(model.replace(history=history), starts=2)
        assert "not a fault" not in analysis.verdict
        return topics(analysis)

    level = offset + 100 * unit
    assert "level" in found(sg.linear([0.9], 0.1 * (level + 100 * unit)))
    assert found(seasonal(drift=unit)) == ["level"]
    assert found(seasonal(0.5, level / 24)) == ["swing_dies"]
    assert found(seasonal()) == []
    weights, size = np.array([3**0.5, -1]) * 1.2, 50 * unit
    bias = [-level * weights.sum() / size]
    assert found(sg.two_layer([weights / size], [size], bias=bias, output_bias=level)) == ["swing"]


def test_a_swing_of_another_period():
    model = sg.linear([2 * math.cos(2 * math.pi / 9), -1], history=SEASON)
    assert topics(sg.analyze(model)) == ["period"]


@pytest.mark.parametrize("weights", [[0.6], [0.95], [1.3, -0.7], [1], [1.5, -0.5]])
def test_a_true_model_gets_no_warning(weights):
    model = sg.linear(weights, noise=sg.Gaussian(1))
    for seed in range(4):
        history = 1000 + sg.simulate(model, 200, noise=model.noise, seed=seed, burn_in=50)
        true = sg.linear(weights, round(1000 * (1 - sum(weights)), 9), noise=model.noise)
        assert sg.analyze(true, history, starts=2).warnings == []


def test_seasons_are_found_and_wandering_is_none():
    rng = np.random.default_rng(0)
    for period in (2, 4, 7, 12, 24, 52):
        shape = np.resize(rng.normal(size=period), 8 * period + 8)
        series = shape / shape.std() + 0.05 * rng.normal(size=len(shape)).cumsum()
        assert regular_period(series) is not None
    assert regular_period(100 + 0.5 * TIME + SEASON) == 12
    walks = rng.normal(size=(100, 150)).cumsum(axis=1)
    assert sum(regular_period(walk) is not None for walk in walks) <= 3


@pytest.mark.parametrize("name", ["nnetar_lynx", "sklearn_relu2_lynx"])
def test_chaos_ends_at_the_reported_gain(name):
    analysis = analysis_of(name)
    gain = analysis.bifurcations.below.gain
    inside, outside = (
        [sg.lyapunov(at_gain(analysis.model, g), steps=10_000).exponents[0] for g in gains]
        for gains in gain + np.outer([1, -1], [0.002, 0.004, 0.007, 0.011])
    )
    assert np.median(inside) > 0.005 > np.median(outside)  # each has windows of the other
    assert "unstable fixed point" not in repr(analysis).partition("bifurcation")[2]


def test_the_logistic_maps_chaos_lies_between_feigenbaums_point_and_4():
    margin = sg.analyze(sg.delay_map("r*x1*(1 - x1)", r=3.7), starts=2).bifurcations
    assert (margin.below.gain, margin.above.gain) == pytest.approx((3.5699, 4), abs=0.01)
    assert (margin.below.event, margin.above.event) == ("oscillation", "escape")


def test_the_dominant_period_comes_before_a_long_exact_one():
    turn = 2 * math.pi * 31 / 307
    model = sg.linear([0] * 306 + [1], history=np.sin(turn * np.arange(307)))
    verdict = sg.analyze(model, starts=2).verdict
    assert 0 < verdict.index("a cycle of about 9.9 steps") < verdict.index("only every 307 steps")


@pytest.mark.parametrize(
    "model",
    [
        trained_model("torch_tanh2_nottem"),
        sg.linear([1.9998, -0.9998], history=300 + 0.1 * TIME, noise=sg.Gaussian(0.01)),
    ],
)
def test_the_first_figure_reaches_what_the_verdict_describes(model):
    analysis = sg.analyze(model, starts=2)
    run, ax = analysis.long_run, analysis.plot(Figure().subplots())
    (line,) = (line for line in ax.lines if line.get_label() == "without noise")
    times, values = line.get_data()
    assert ax.get_xlim()[1] >= times[-1] > run.transient > 2000
    ends = values[-24:].min(), values[-24:].max()
    assert ends == pytest.approx((run.minimum, run.maximum), rel=0.01)


def test_a_file_gives_the_title_and_the_page_opens_with_the_summary(tmp_path, capsys):
    page = tmp_path / "page.html"
    assert main(["analyze", str(DATA / "series" / "Nile.csv"), "--html", str(page)]) == 0
    assert capsys.readouterr().out.startswith("The long run of Nile.csv\n")
    html = page.read_text(encoding="utf-8")
    assert "<h1>The long run of Nile.csv</h1>" in html
    assert html.index("How far ahead") < html.index("<img") < html.index("<math")


def test_remedies_exist_and_words_are_plain():
    analysis = sg.analyze(sg.perceptron([0.5, -1], 1.0000001), starts=2, budget=0.3)
    assert "max_steps" not in repr(analysis)
    relu = sg.two_layer([[1, 0], [0, 1]], [1, -1], activation="relu", shortcut=[0.5, 0])
    undecided = sg.analyze(relu, starts=2)
    undecided = undecided.replace(
        stationarity=undecided.stationarity.replace(verdict="undecided", reason="No V for H")
    )
    assert "no theorem here decides" in repr(undecided) and "for H" not in repr(undecided)


def test_a_slow_explosion_still_has_a_first_year():
    model = seasonal(1.01, history=SEASON + 0.5 * np.cos(TIME), noise=sg.Gaussian(0.01))
    analysis = sg.analyze(model, starts=2)
    assert "diverge" in analysis.verdict and "blow up" in analysis.warnings[0]
    assert analysis.outlook.median == pytest.approx(sg.simulate(model, 12)[-1], abs=0.01)


def test_leaving_a_formulas_domain_is_a_warning_but_no_blow_up():
    noisy = sg.analyze(sg.delay_map("log(x1) + 2", noise=sg.Gaussian(0.7), history=[3]), starts=2)
    assert "noise takes the forecast out of the formula's domain" in noisy.warnings[0]
    assert sg.analyze(sg.delay_map("log(x1)", history=[3]), starts=4).blow_up is None


def test_noise_excuses_a_fading_cycle_but_not_a_fading_season():
    noise, cycle = sg.Gaussian(1), sg.linear([1.65, -0.96])
    history = sg.simulate(cycle, 400, noise=noise, seed=0, burn_in=100)
    assert regular_period(history) == pytest.approx(11, abs=0.5)
    assert topics(sg.analyze(cycle.replace(noise=noise), history, starts=2)) == []
    assert topics(sg.analyze(seasonal(0.5, noise=noise), 10 * SEASON, starts=2)) == ["swing_dies"]


def test_noise_that_carries_forecasts_far_from_the_history():
    history = np.random.default_rng(0).normal(size=100)
    found = [sg.analyze(sg.linear([0.3], noise=sg.Gaussian(s)), history) for s in (1, 4)]
    assert list(map(topics, found)) == [[], ["wide_interval"]]


def test_a_cycle_that_is_no_season_is_not_advised_to_be_one():
    analysis = sg.analyze(sg.fit(sg.dataset("lynx"), hidden=0), starts=2)
    assert "period=" not in "".join(analysis.advice)
    assert "keep oscillating" not in analysis.verdict  # every linear fit is stable
    fading = sg.linear([0.5], noise=sg.Gaussian(0.7))
    assert "period=8.5" in sg.analyze(fading, np.sin(2 * np.pi * TIME / 8.5), starts=2).advice[0]


def test_both_seasons_of_daily_data_are_named():
    days = np.arange(1461)
    for phase in (0, 1, 2):
        series = 30 * np.sin(2 * np.pi * days / 365.25 + phase) + 10 * (days % 7 > 4)
        assert regular_period(series) == 365
    week_and_year = sg.linear([0] * 363 + [1], history=np.resize(series[:364], 1461))
    assert sg.analyze(week_and_year, starts=2).course.rhythm == "7 and 364 steps"


def test_a_sure_trend_is_trusted_until_it_turns_negative():
    series = 100 - 0.8 * np.arange(100) + np.random.default_rng(0).normal(0, 2, 100)
    analysis = sg.analyze(sg.fit(series))
    assert analysis.trusted_steps == pytest.approx(125 - 100, abs=3)
    assert "sg.forecast stop at 0" in analysis.warnings[0]
    assert sg.forecast(analysis.model, 40).path[-1] == 0


def test_short_and_constant_series_get_no_idle_words():
    assert sg.analyze(sg.fit([7.5] * 40)).advice == []
    assert sg.analyze(sg.fit(np.random.default_rng(0).normal(size=15))).outlook.last <= 15


@pytest.mark.parametrize(("size", "sd"), [(1, 0.1), (1, 0.01), (0, 0.1)])
def test_the_late_range_holds_95_percent_of_a_season_that_noise_widens(size, sd):
    model = seasonal(0.999, history=size * SEASON, noise=sg.Gaussian(sd))
    outlook = sg.analyze(model, starts=2).outlook
    runs = sg.ensemble(model, outlook.last, 500, noise=model.noise, seed=1)[:, outlook.first - 1 :]
    assert outlook.in_step == bool(size)
    assert np.mean((outlook.lower <= runs) & (runs <= outlook.upper)) > 0.94


def test_a_cycle_keeps_its_timing_although_a_few_runs_slip():
    model = sg.delay_map("3.2*x1*(1 - x1)", history=[0.8], noise=sg.Gaussian(0.02))
    analysis = sg.analyze(model, starts=2)
    late = sg.ensemble(model, analysis.outlook.last, 500, noise=model.noise, seed=1)[:, -2:]
    assert 0.03 < np.mean(late[:, 1] < late[:, 0]) < 0.25
    assert "keeps its timing" in analysis.verdict and analysis.outlook.lower < np.quantile(
        late, 0.03
    )


def test_a_steady_trend_that_forecasts_drop_is_a_warning_with_a_remedy():
    series = 30 + 0.1 * TIME[:60] + np.random.default_rng(0).normal(size=60)
    flat = sg.analyze(sg.linear([0.8], 6.6, noise=sg.Gaussian(1)), series, starts=2)
    assert topics(flat) == ["lost_trend"] and "not a fault" not in flat.verdict
    assert "differences=1, drift=True" in flat.advice[0]
    mended = sg.analyze(sg.fit(series, differences=1, drift=True), starts=2)
    assert mended.warnings == [] and mended.course.slope == pytest.approx(0.1, abs=0.03)


def test_a_median_at_the_floor_is_plain_zero():
    counts = np.random.default_rng(2).poisson(0.15, 200)
    assert "(median 0)" in sg.analyze(sg.fit(counts), starts=2).verdict


def test_wild_noise_is_no_swing_and_an_infinite_mean_is_not_expected():
    assert "swing" not in sg.analyze(sg.fit(50.0 * (np.arange(61) == 40)), starts=2).verdict
    skewed = np.exp(np.random.default_rng(0).normal(size=80))
    assert "expect a median of" in sg.analyze(sg.fit(skewed, transform=-1), starts=2).verdict


def test_a_week_within_a_year_is_not_another_period():
    days, noise = np.arange(800), np.random.default_rng(0).normal(0, 3, 800)
    series = 100 + 30 * np.sin(2 * np.pi * days / 365.25) + 10 * (days % 7 > 4) + noise
    analysis = sg.analyze(sg.fit(series, period=(7, 365.25)), starts=2)
    assert regular_period(series) == analysis.course.inner_period == 7
    assert analysis.warnings == []
