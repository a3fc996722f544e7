"""Section 3.2 and figure 5: sin, chaos and even activations."""

import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import generator
from ...measure.period import exact_period
from ...model.families import perceptron
from ...model.weights import fourier
from ...simulation.exponent_scan import exponent_scan
from ...simulation.long_run import LongRun, long_run
from ...simulation.lyapunov import lyapunov
from ...theory.onset import onset
from ..ledger import PRIEL_KANTER, Claim
from ..network_runs import in_words, unit_inputs
from ..perceptron_runs import measured_onset, settled

ZERO_SUM = (5, -5, -3, 5, -2)
TWELVE = (-1, -2, 5, -1, -1, -4, 2, -3, 1, -2, 2, 4)
DOUBLING_GAINS = (1.73, 1.748, 1.755, 1.7563, 1.85)
FIGURE_5 = perceptron(fourier(100, 17, phi="0.471"), "1/25", "sin")
FIGURE_5_WORDS = "sin, N = 100, K = 17, a = 1, phi = 0.471"
# A short window, since at large N many modes turn unstable almost at once.
EVEN = perceptron(fourier(4, 1, offset="1/2"), activation="cos")
EVEN_WORDS = "cos, eq. 15's weights with N = 4, K = 1, a = 1, b = 1/2"

claim = partial(Claim, paper=PRIEL_KANTER, where="section 3.2", notebook="06_tori_and_chaos")


def claims(seed: int) -> Iterator[Claim]:
    """Compare the section's remarks with simulations."""
    yield from _sine(seed)
    yield from _chaos(seed)
    first = onset(EVEN, 15)
    start = float(first.value) + generator(seed).uniform(-0.01, 0.01, EVEN.lags)
    ends = [
        in_words(long_run(EVEN.with_gain(g * float(first.gain)), start)) for g in (0.999, 1.001)
    ]
    yield claim(
        id="even_no_hopf",
        says="Even activations are left aside, as they lack a linear term and so have no Hopf "
        "bifurcation.",
        quantity="whether the fixed point gives way to a circle",
        parameters=f"{EVEN_WORDS}; 0.999 and 1.001 times the onset",
        printed="no",
        corrected="yes" if first.kind == "hopf" else "no",
        correction="That is right at zero input, where the paper's analysis starts. With biased "
        "weights the unit rests where cos has a slope, and a Hopf bifurcation occurs there.",
        measured="yes" if ends == ["fixed point", "circle"] else "no",
    )


def _chaotic(run: LongRun) -> str:
    return run.kind if run.kind in ("chaotic", "undecided") else "not chaotic"


def _sine(seed: int) -> Iterator[Claim]:
    below, above = (settled(perceptron(fourier(100, 17), g / 50, "sin"), seed) for g in (0.9, 1.1))
    yield claim(
        id="sine_results",
        says="Other odd functions, such as sin, give similar results that differ in detail.",
        quantity="states on either side of eq. 11's onset",
        parameters="sin, N = 100, K = 17, a = 1, 0.9 and 1.1 times 2/(aN)",
        printed="zero, then period 100",
        measured=f"{'zero' if abs(below).max() < 1e-12 else 'not zero'}, "
        f"then period {exact_period(above)}",
    )
    folded = FIGURE_5.with_gain("2/15")
    reach = abs(unit_inputs(folded, seed)[0]).max()
    yield claim(
        id="sine_folds_back",
        says="At a higher gain a non-monotonic function folds the solution back, not saturating.",
        quantity="whether the unit's input passes the sine's maximum at pi/2",
        parameters=f"{FIGURE_5_WORDS}, gain 2/15",
        printed="folds",
        measured="folds" if reach > math.pi / 2 else "does not fold",
    )
    critical = measured_onset(fourier(100, 17, phi="0.471"), 0.03, seed, "sin")[0]
    yield claim(
        id="figure_5_ratios",
        where="fig. 5",
        says="The gains 1/25 and 2/15 are about 1.35 and 4.5 times the onset.",
        quantity="the gains over the measured onset, to the caption's digits",
        parameters=FIGURE_5_WORDS,
        printed="1.35 and 4.5",
        measured=f"{1 / 25 / critical:.2f} and {2 / 15 / critical:.1f}",
    )
    yield claim(
        id="figure_5_circle",
        where="fig. 5",
        says="The caption has a line for the gain 1/25, which we take for a closed curve.",
        quantity="attractor",
        parameters=f"{FIGURE_5_WORDS}, gain 1/25",
        printed="circle",
        measured=in_words(long_run(FIGURE_5, seed=seed)),
    )
    yield claim(
        id="figure_5_folded",
        where="fig. 5",
        says="The figure draws the gain 2/15 as a solid line, and the text puts chaos at higher "
        "gains.",
        quantity="attractor",
        parameters=f"{FIGURE_5_WORDS}, gain 2/15",
        printed="not chaotic",
        corrected="chaotic",
        correction="The solution folds back as stated, but is already weakly chaotic. We have not "
        "seen the figure, which may look the same; eq. 29's sign of the phase gives a 2-torus.",
        measured=_chaotic(long_run(folded, seed=seed)),
    )


def _chaos(seed: int) -> Iterator[Claim]:
    sine = perceptron([-1, 1], activation="sin")
    *cycles, last = (long_run(sine.with_gain(gain), seed=seed) for gain in DOUBLING_GAINS)
    periods = [cycle.period or math.nan for cycle in cycles]
    doubles = all(later == 2 * earlier for earlier, later in itertools.pairwise(periods))
    yield claim(
        id="period_doubling",
        says="With a non-monotonic function, period doubling leads to chaos even without a bias.",
        quantity="attractors at rising gains",
        parameters=f"sin, W = (-1, 1), gains {DOUBLING_GAINS}",
        printed="doublings, then chaotic",
        measured=f"{'doublings' if doubles else periods}, then {in_words(last)}",
    )
    yield claim(
        id="chaos_needs_bias",
        says="A monotonic function needs a bias in the weights to be chaotic (an aside on the "
        "authors' earlier work).",
        quantity="attractor",
        parameters="tanh, eq. 18's weights with N = 32, K = 3, a = 1, phi = -0.6 and no bias; "
        "gain 4.79, which is 36 times the onset",
        printed="not chaotic",
        corrected="chaotic",
        correction="Such chaos is rare, but a search finds it without a bias, even in the paper's "
        "own weights of one Fourier component.",
        measured=_chaotic(long_run(perceptron(fourier(32, 3, phi="-0.6"), 4.79), seed=seed)),
    )
    around = np.linspace(0.9, 1.1, 21)
    scan = exponent_scan(perceptron(ZERO_SUM), 0.464 * around, seed=seed)
    yield claim(
        id="fragile_chaos",
        where="section 1",
        says="The chaos of a monotonic function is fragile: small changes of parameter destroy it.",
        quantity="whether some of 21 gains within 10% are chaotic, but under half",
        parameters=f"tanh, W = {ZERO_SUM}, around gain 0.464",
        printed="fragile",
        measured="fragile" if 0 < scan.chaotic_share < 0.5 else f"{scan.chaotic_share:.0%} chaotic",
    )
    runs = [lyapunov(perceptron(TWELVE, g, "sin"), 12, 3000, seed=seed) for g in 0.7 * around]
    least = min(run.kaplan_yorke or 0 for run in runs)
    yield claim(
        id="robust_chaos",
        where="section 1",
        says="A non-monotonic function may generate chaos that is robust and high-dimensional.",
        quantity="whether the Kaplan-Yorke dimension is above N/2 at all of 21 gains within 10%",
        parameters=f"sin, W = {TWELVE}, around gain 0.7",
        printed="robust and high-dimensional",
        measured="robust and high-dimensional" if least > 6 else f"down to dimension {least:.1f}",
    )
