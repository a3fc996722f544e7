"""Our findings on networks without noise, beside Priel & Kanter's sections 3 and 4."""

import cmath
import math
from collections.abc import Iterator
from functools import partial

from ...measure.oscillation import amplitude, frequency, phasor
from ...model.families import perceptron, two_layer
from ...model.weights import fourier
from ...simulation.long_run import long_run
from ...simulation.lyapunov import lyapunov
from ...simulation.paths import simulate
from ...theory.amplitude import amplitude_equation
from ...theory.mode_balance import mode_balance
from ...theory.modes.bistability import stability_threshold
from ...theory.modes.locking import locked_cycle
from ...theory.onset import onset
from ...theory.orbits.orbit import orbit
from ..ledger import PRIEL_KANTER, Claim, finding
from ..network_runs import amplitude_at, figure_6, in_words, unit_inputs, waves
from ..perceptron_runs import measured_onset, neutral_gain, rival_growth, settled_input, wave
from ..priel_kanter.bias import CYCLE_FIRST, FIXED_POINT_FIRST
from ..priel_kanter.other_activations import EVEN, EVEN_WORDS, FIGURE_5, FIGURE_5_WORDS, TWELVE

ours = partial(finding, paper=PRIEL_KANTER)


def on_onset(seed: int) -> Iterator[Claim]:
    """Yield the degenerate wave number."""
    flip = onset(perceptron(fourier(60, 30))).gain
    yield ours(
        id="onset_at_half_n",
        where="eq. 11",
        beside="onset_gain",
        says="At K = N/2 the wave is an alternation, and eq. 10 gives 1/(aN) instead.",
        quantity="onset gain",
        parameters="N = 60, K = 30, a = 1",
        predicted=flip,
        measured=measured_onset(fourier(60, 30), flip, seed)[0],
        tolerance=1e-11,
        notebook="02_onset",
    )


def on_amplitude(seed: int) -> Iterator[Claim]:
    """Yield the locking of a short cycle."""
    inputs = settled_input(perceptron(fourier(120, 30), "1/30"), seed)
    yield ours(
        id="locked_phase",
        where="eq. 12",
        beside="pure_wave",
        says="A short cycle locks the cosine's phase: at pi/q if 4 divides the period q.",
        quantity="phase, up to a shift in time and the sign",
        parameters="N = 120, K = 30, a = 1, twice the onset",
        predicted=locked_cycle(120, 30, 2).phase,
        measured=abs(cmath.phase(phasor(inputs, math.pi / 2) ** 4)) / 4,
        tolerance=1e-10,
        notebook="04_competing_modes",
    )


def on_bias(seed: int) -> Iterator[Claim]:
    """Yield the gains at which the third regime begins."""
    for name, later, weights, own, rival, first in (
        ("later_fixed_point", "fixed_point", CYCLE_FIRST, 0, 17, 0.03),
        ("third_regime_cycle", "cycle", FIXED_POINT_FIRST, 17, 0, 0.02),
    ):
        model, threshold = perceptron(weights), float(stability_threshold(1.5, later, 15) or 0)

        def growth(ratio: float) -> float:
            return rival_growth(model.with_gain(ratio * first), own, rival)  # noqa: B023

        yield ours(
            id=name,
            where="section 3.1",
            beside="third_regime_fixed_point",
            says=f"A {later.replace('_', ' ')} whose onset is 1.5 times its rival's attracts from "
            f"{threshold:.2f} times its own onset.",
            quantity="gain, over its onset, at which the rival stops growing on it",
            parameters=f"N = 100, K = 17, a = 1, b = {weights.offset}",
            predicted=threshold,
            measured=neutral_gain(growth, threshold),
            tolerance=1e-4,
            notebook="04_competing_modes",
        )


def on_several_modes(seed: int) -> Iterator[Claim]:
    """Yield two hand-picked exceptions to the rule of one survivor."""
    model = perceptron(fourier(101, 17) + fourier(101, 50), "4/101")
    inputs = settled_input(model, seed, wave(101, 17))
    yield ours(
        id="resonant_modes",
        where="eq. 21-22",
        beside="one_survivor",
        says="A harmonic that folds onto another K keeps it alive, already at twice the onset.",
        quantity="components with an amplitude above 0.1",
        parameters="N = 101, K = 17 and 50 = 101 - 3 x 17, a = 1, started on K = 17",
        predicted=2,
        measured=sum(amplitude_at(inputs, number, 101) > 0.1 for number in (17, 50)),
        notebook="04_competing_modes",
    )
    yield ours(
        id="hand_picked_torus",
        where="section 3.1",
        beside="torus_at_low_gain",
        says="Hand-picked weights give one unit a 2-torus at 1.5 times the onset.",
        quantity="attractor",
        parameters=f"W = {TWELVE}, gain 0.172",
        predicted="2-torus",
        measured=in_words(long_run(perceptron(TWELVE, 0.172), wave(12, 3.5) + wave(12, 2))),
        notebook="04_competing_modes",
    )


def on_activations(seed: int) -> Iterator[Claim]:
    """Yield the details for sin and cos."""
    detail = partial(ours, where="section 3.2", notebook="06_tori_and_chaos")
    inputs = unit_inputs(perceptron(fourier(100, 17), "4/50", "sin"), seed)[0]
    yield detail(
        id="sine_amplitude",
        says="With sin, the amplitude solves A = 2 g J1(A).",
        quantity="A",
        parameters="N = 100, K = 17, g = 4 times the onset",
        predicted=amplitude_equation("sin").solve(4, 15),
        measured=amplitude_at(inputs, 17, 100),
        tolerance=1e-10,
    )
    yield detail(
        id="figure_5_amplitude",
        where="fig. 5",
        says="Harmonic balance gives the figure's first curve exactly.",
        quantity="A",
        parameters=f"{FIGURE_5_WORDS}, gain 1/25",
        predicted=orbit(FIGURE_5).amplitudes[0],
        measured=amplitude(unit_inputs(FIGURE_5, seed, keep=200)[0]),
        tolerance=1e-10,
    )
    first = onset(EVEN, 15)
    above, start = EVEN.with_gain(1.001 * float(first.gain)), [float(first.value) + 0.01] * 4
    yield detail(
        id="even_frequency",
        beside="even_no_hopf",
        says="An even activation's bifurcations follow from its slope at the fixed point.",
        quantity="frequency just above the onset",
        parameters=f"{EVEN_WORDS}; 1.001 times the onset",
        predicted=first.frequency,
        measured=frequency(simulate(above, 4000, start, burn_in=50_000)),
        tolerance=1e-3,  # the frequency moves in proportion to the distance from the onset
    )


def on_two_layers(seed: int) -> Iterator[Claim]:
    """Yield the ways in which hidden units do feel each other."""
    units = partial(ours, notebook="06_tori_and_chaos")
    exponents = lyapunov(figure_6(), 4, 60_000, seed=seed, burn_in=200_000).exponents
    yield units(
        id="figure_6_torus",
        where="fig. 6",
        beside="figure_6_period",
        says="The points lie on a torus with two angles, as we read the paper's 3D-torus.",
        quantity="Lyapunov exponents within 1e-5 of zero",
        parameters="N = 1024, K = (71, 211), 1.2 times the onset",
        predicted=2,
        measured=int((abs(exponents) < 1e-5).sum()),
    )
    driven = unit_inputs(two_layer([fourier(120, 7), fourier(120, 21)], [1, 1], "1/50"), seed)[1]
    change = amplitude_at(driven, 21, 120) / amplitude_equation().solve(1.2, 15) - 1
    yield units(
        id="resonant_units",
        where="eq. 26",
        beside="independent_units",
        says="The condition is needed: a unit at three times another's K is driven by it.",
        quantity="whether the second unit's amplitude is over 10% from its value alone",
        parameters="N = 120, K = (7, 21), 1.2 times the onset",
        predicted="yes",
        measured="yes" if abs(change) > 0.1 else "no",
    )
    model = two_layer([fourier(120, 7, 1, 0, 0.2), fourier(120, 26, 0.1, 0, 1)], [1, 1], "1/30")
    yield units(
        id="biases_couple_units",
        where="eq. 30",
        beside="biased_units",
        says="All biases see one mean output, so one unit's can switch another's cycle off.",
        quantity="amplitude of the first unit, at twice its onset",
        parameters="N = 120, (K, a, b) = (7, 1, 0.2) and (26, 0.1, 1), gain 1/30",
        predicted=mode_balance(model).amplitudes[0, 0],
        measured=amplitude_at(unit_inputs(model, seed, waves(120, {7: 0.1}, 0.1))[0], 7, 120),
        tolerance=1e-8,
    )
    pair = [fourier(1024, 71), fourier(1024, 211)]
    model = two_layer(pair, [1, 1], "1/1024", output_gain=3, output_activation="tanh")
    inputs = unit_inputs(model, seed, waves(1024, {71: 0.3, 211: 0.6}), 4)
    yield units(
        id="non_linear_output",
        where="eq. 4",
        says="Hidden units compete for an output unit that saturates.",
        quantity="amplitude of the second unit",
        parameters="N = 1024, K = (71, 211), tanh output, gains 1/1024 and 3",
        predicted=mode_balance(model, [0, 0.3, 0.6]).amplitudes[1, 1],
        measured=amplitude_at(inputs[1], 211, 1024),
        tolerance=1e-8,
    )
