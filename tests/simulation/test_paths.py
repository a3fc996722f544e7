import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
import sympy

import sgen_theory as sg
from sgen_theory.core.arrays import generator
from sgen_theory.simulation.paths import iterate
from tests.support import EXPECTED, literal_path, trained_model

RNG = np.random.default_rng(0)
NOISES = [
    sg.Gaussian(0.1),
    sg.Uniform(0.2),
    sg.StudentT(5, 0.1),
    sg.Resampled([-0.2, 0.05, 0.15], bandwidth=0.01),
]
CHAOTIC = sg.perceptron([0.4, -1.0, 0.7], gain=6, activation="sin")


def test_equation_3_literally():
    N, gain = 100, 0.03
    W = np.cos(2 * np.pi * 7 * np.arange(1, N + 1) / N - np.pi * 0.2)
    history = RNG.uniform(-1, 1, N)
    expected = literal_path(lambda S: np.tanh(gain * np.sum(W * S)), history, 3000)
    path = sg.simulate(sg.perceptron(sg.fourier(N, 7, phi=0.2), gain), 3000, history)
    np.testing.assert_allclose(path, expected, rtol=0, atol=1e-11)


def test_equation_4_literally():
    W, R, history = RNG.normal(size=(3, 20)) / 5, RNG.normal(size=3), RNG.normal(size=20)
    expected = literal_path(lambda S: np.tanh(0.8 * R @ np.tanh(1.1 * W @ S)), history, 300)
    model = sg.two_layer(W, R, 1.1, output_gain=0.8, output_activation="tanh")
    np.testing.assert_allclose(sg.simulate(model, 300, history), expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("noise", NOISES, ids=lambda noise: type(noise).__name__)
def test_noise_is_added_to_the_output_and_fed_back(noise):
    draws = np.empty(200)
    noise.fill(generator(5), draws)
    expected = literal_path(lambda x: np.tanh(0.5 * x[0] - 0.3 * x[1]), [1, 2], 200, draws)
    path = sg.simulate(sg.perceptron([0.5, -0.3]), 200, [1, 2], noise, seed=5)
    np.testing.assert_allclose(path, expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("name", EXPECTED)
def test_trained_models_reproduce_their_tools_forecasts(name):
    case, model = EXPECTED[name], trained_model(name)
    forecast = np.array(case["forecast"])
    # R clips its sigmoid at +-15.
    tolerance = 1e-5 if name.startswith("nnet") else 1e-9
    allowed = tolerance * np.maximum(case["series_sd"], np.abs(forecast))
    assert (np.abs(sg.simulate(model, len(forecast)) - forecast) <= allowed).all()
    together = sg.ensemble(model, len(forecast), 9, noise=sg.Gaussian(0))
    assert (np.abs(together - forecast) <= allowed).all()


def test_only_the_last_values_of_a_history_count_and_it_is_left_alone():
    history = np.array([np.nan, 9.0, 0.1, 0.2, 0.3])
    assert (sg.simulate(CHAOTIC, 50, history) == sg.simulate(CHAOTIC, 50, history[2:])).all()
    assert history[1:].tolist() == [9.0, 0.1, 0.2, 0.3]


def test_the_default_history_is_the_models_or_small_and_seeded():
    assert sg.simulate(sg.linear([1], history=[3]), 1, seed=1) == 3
    first, again, other = (sg.simulate(sg.linear([1]), 1, seed=seed)[0] for seed in (1, 1, 2))
    assert first == again != other and 0 < abs(first) <= 0.1


def test_a_models_own_noise_is_not_used_unasked():
    assert sg.simulate(sg.linear([0.5], noise=sg.Gaussian(1)), 1, [2]) == 1


@pytest.mark.parametrize(
    "model",
    [
        CHAOTIC,
        sg.perceptron(RNG.normal(size=700) / 5, activation="sin"),
        sg.perceptron(sg.fourier(700, 3.3), activation="sin"),
    ],
    ids=["direct", "convolution", "sliding"],
)
def test_what_is_kept_of_a_chaotic_run_does_not_change_it(model):
    run = {"noise": sg.Gaussian(0.01), "seed": 3}
    whole = sg.simulate(model, 70_000, **run)
    assert (sg.simulate(model, 777, **run) == whole[:777]).all()
    assert (
        sg.simulate(model, 7000, burn_in=20_001, thin=7, **run) == whole[20_001::7][:7000]
    ).all()
    assert (sg.simulate(model, 3, thin=33_000, **run) == whole[::33_000]).all()
    for chunk in (999, 50_000):
        parts = list(iterate(model, 70_000, chunk=chunk, **run))
        assert {len(part) for part in parts[:-1]} == {chunk}
        assert (np.concatenate(parts) == whole).all()


def test_long_runs_need_memory_only_for_what_is_kept():
    sg.simulate(CHAOTIC, 1)
    tracemalloc.start()
    sg.simulate(CHAOTIC, 100, burn_in=10**6, thin=10**4)
    for _ in itertools.islice(iterate(CHAOTIC, 10**11, chunk=10**4), 100):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_an_overflow_is_raised_with_the_finite_part():
    with pytest.raises(sg.Diverged, match="1,023 steps") as caught:
        sg.simulate(sg.perceptron([2], activation="relu"), 40_000, [1], burn_in=1000, thin=10)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.step == 1023
    assert error.path.tolist() == [2.0**1001, 2.0**1011, 2.0**1021]


def test_an_overflow_during_burn_in_or_in_a_later_chunk_is_not_missed():
    with pytest.raises(sg.Diverged) as caught:
        sg.simulate(sg.linear([1.01]), 1, [1], burn_in=10**6)
    assert caught.value.step == int(np.log(np.finfo(float).max) / np.log(1.01))
    assert caught.value.path.size == 0


def test_iterating_yields_whole_chunks_before_it_raises():
    parts = iterate(sg.linear([2]), 2000, [1], chunk=1000)
    assert next(parts)[-1] == 2.0**1000
    with pytest.raises(sg.Diverged) as caught:
        next(parts)
    assert len(caught.value.path) == 23


def test_an_overflow_can_be_kept():
    path = sg.simulate(sg.linear([2]), 1100, [1], on_divergence="keep")
    assert path[1022] == 2.0**1023 and path[1023] == np.inf
    assert not np.isfinite(path[1023:]).any()


def test_an_overflow_in_the_datas_units_counts():
    model = sg.linear([1], constant=100, transform=sg.BoxCox(0))
    with pytest.raises(sg.Diverged) as caught:
        sg.simulate(model, 10, [1])
    np.testing.assert_allclose(np.log(caught.value.path), 100 * np.arange(1, 8))


def test_no_steps_give_an_empty_array():
    assert sg.simulate(CHAOTIC, 0).shape == (0,)
    assert sg.ensemble(CHAOTIC, 0, 40, noise=NOISES[0]).shape == (40, 0)


@pytest.mark.parametrize("function", [sg.simulate, iterate, sg.ensemble])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": [1, 2]}, "expected a model"),
        ({"model": sg.perceptron([1], sympy.Symbol("beta"))}, "symbols beta"),
        ({"steps": -1}, "at least 0"),
        ({"steps": 2.5}, "whole number"),
        ({"steps": 1e12}, "past the limit"),
        ({"steps": 10**6, "thin": 10**6}, "past the limit"),
        ({"thin": 0}, "thin"),
        ({"burn_in": -1}, "burn_in"),
        ({"history": [1, 2]}, "3 lags"),
        ({"history": [1, np.nan, 2]}, "gap"),
        ({"history": [1, np.inf, 2]}, "finite"),
        ({"noise": 0.1}, "Gaussian"),
        ({"seed": "one"}, "seed"),
        ({"on_divergence": "ignore"}, "raise, keep"),
    ],
)
def test_bad_input_is_refused_at_the_call(function, change, message):
    arguments = {"model": CHAOTIC, "steps": 5} | ({"paths": 2} if function is sg.ensemble else {})
    with pytest.raises(sg.SgenError, match=message):
        function(**arguments | change)


def test_a_result_past_the_memory_limit_is_refused():
    with pytest.raises(sg.SgenError, match="GiB"):
        sg.simulate(CHAOTIC, 10**10)
    with pytest.raises(sg.SgenError, match="GiB"):
        sg.ensemble(CHAOTIC, 10**5, 10**5)


def test_an_array_as_history_is_checked_like_a_list():
    model = sg.linear([0.5, 0.25])
    for history in ([1.0, 2.0, 3.0], [np.nan, 2.0, 3.0], [1.0, 2.0, np.nan]):
        assert (sg.simulate(model, 2, np.array(history)) == sg.simulate(model, 2, history)).all()
    for history, words in (([1.0], "2 lags"), ([np.inf, 2.0, 3.0], "inf at index 0")):
        with pytest.raises(sg.SgenError, match=words):
            sg.simulate(model, 2, np.array(history))
