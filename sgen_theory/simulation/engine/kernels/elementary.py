"""Elementary functions on vectors, without branches. NaN and overflow pass through all of them."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache

from .lanes import Lanes, Variable, builtin, fma, libm, stored, when, where

# Adding this rounds a small float to an integer, and leaves that integer in the low bits.
ROUNDER = 1.5 * 2.0**52
_BIAS = 1023
_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459230781640629")
_LN2 = Fraction("0.69314718055994530941723212145817656807550013436025525412068")
_REDUCIBLE = 2.0**19


def _pieces(number: Fraction, count: int) -> list[float]:
    """Split a number into floats. All but the last are short, so their multiples are exact."""
    if count == 1:
        return [float(number)]
    unit = Fraction(2) ** (math.frexp(number)[1] - 32)
    head = round(number / unit) * unit
    return [float(head), *_pieces(number - head, count - 1)]


def _reduced(x: Lanes, multiple: Lanes, period: Fraction, pieces: int) -> Lanes:
    for piece in _pieces(period, pieces):
        x = fma(multiple, -piece, x)
    return x


def polynomial(x: Lanes, coefficients: Sequence[float | Lanes]) -> Lanes:
    """Return the sum of ``coefficients[k] x^k`` by Estrin's scheme, whose depth is logarithmic."""
    pairs = [
        fma(x, coefficients[k + 1], coefficients[k]) for k in range(0, len(coefficients) - 1, 2)
    ]
    terms = [*pairs, *coefficients[2 * len(pairs) :]]
    return pairs[0] if len(terms) == 1 else polynomial(x * x, terms)


def at_least(x: Lanes, low: float) -> Lanes:
    """Return max(x, low), or NaN."""
    return where(x < low, low, x)


def at_most(x: Lanes, high: float) -> Lanes:
    """Return min(x, high), or NaN."""
    return where(x > high, high, x)


def step(x: Lanes, below: float, at_zero: float | Lanes, above: float) -> Lanes:
    """Return one of three values by the sign of x, or NaN."""
    return where(x > 0, above, where(x < 0, below, where(x.equals(0), at_zero, x)))


def _rounded(x: Lanes, factor: float) -> tuple[Lanes, Lanes]:
    """Return the integer n nearest to x * factor, and 2^n."""
    shifted = fma(x, factor, ROUNDER + _BIAS)
    return shifted - (ROUNDER + _BIAS), (shifted.reinterpreted() << 52).reinterpreted()


def _small_expm1(r: Lanes) -> Lanes:
    return fma(r * r, polynomial(r, [1 / math.factorial(k) for k in range(2, 14)]), r)


def exp(x: Lanes) -> Lanes:
    """Return e^x."""
    x = at_most(at_least(x, -750.0), 710.0)
    n, _ = _rounded(x, float(1 / _LN2))
    # 2^n in two factors, since it may be out of range while the result is not.
    half, first = _rounded(n, 0.5)
    _, second = _rounded(n - half, 1.0)
    return fma(_small_expm1(_reduced(x, n, _LN2, 2)), first, first) * second


def prompt_exp(x: Lanes) -> Lanes:
    """Return e^x of one lane, with less latency: from a table of 2^(k/2048)."""
    bits, size = 11, 2048
    table = stored(x, "exp", [2.0 ** (k / size) for k in range(size)])
    shifted = fma(x, float(size / _LN2), ROUNDER)
    words = shifted.reinterpreted()
    entry = (table + (words[0] & (size - 1))).load(1)
    scale = (entry.reinterpreted() + ((words >> bits) << 52)).reinterpreted()
    r = _reduced(x, shifted - ROUNDER, _LN2 / size, 2)
    result = Variable(fma(r * r * scale, fma(r, 1 / 6, 0.5), fma(r, scale, scale)))
    with when(where(abs(x[0]) < 700.0, 0.0, 1.0) > 0):
        result.set(libm("exp", x))
    return result.get()


def expm1(x: Lanes) -> Lanes:
    """Return e^x - 1 for x <= 0."""
    x = at_least(x, -40.0)
    n, power = _rounded(x, float(1 / _LN2))
    return fma(_small_expm1(_reduced(x, n, _LN2, 2)), power, power - 1)


def tanh(x: Lanes) -> Lanes:
    """Return tanh x, from e^(2|x|) = 2^n q(r)/q(-r) with q of Pade's [6/6] approximant.

    The approximant's division merges with that of tanh, so that there is only one.
    """
    q = [2**k * math.comb(6, k) / math.perm(12, k) for k in range(7)]
    size = at_most(abs(x), 20.0)
    n, power = _rounded(size, float(2 / _LN2))
    r = _reduced(size, n, _LN2 / 2, 1)
    square = r * r
    odd = fma(r * square, polynomial(square, q[3::2]), r)
    below = fma(square, fma(square, polynomial(square, q[4::2]), q[2]), -odd)  # q(-r) - 1
    top = fma(power - 1, below, fma(odd, power + power, power - 1))
    return builtin("copysign", top / fma(below + 1, 2.0, top), x)


@cache
def _tanh_series(centre: float, terms: int) -> list[float]:
    """Return Taylor coefficients, from tanh' = 1 - tanh^2."""
    growth = Fraction(Context(prec=40).exp(Decimal(str(2 * centre))))
    value = (growth - 1) / (growth + 1)
    c = [float(value), float(1 - value**2)]
    for k in range(1, terms - 1):
        c.append(-sum(c[i] * c[k - i] for i in range(k + 1)) / (k + 1))
    return c


def prompt_tanh(x: Lanes) -> Lanes:
    """Return tanh of a scalar, with half the latency: from a table of series 1/64 apart."""
    density, reach, terms = 64, 20, 8
    centres = range(-density * reach, density * reach + 1)
    table = stored(x, "tanh", [c for k in centres for c in _tanh_series(k / density, terms)])
    result = Variable(where(x > 0, 1.0, where(x < 0, -1.0, x)))
    with when(abs(x) < reach):
        shifted = x + (ROUNDER / density + reach)
        row = table + (shifted.reinterpreted() & 0xFFFF) * terms
        r = x - (shifted - (ROUNDER / density + reach))
        result.set(polynomial(r, [row[k] for k in range(terms)]))
    return result.get()


def logistic(x: Lanes) -> Lanes:
    """Return 1/(1 + e^-x), from e^-|x| = 2^n q(r)/q(-r) as in ``tanh``, with one division."""
    q = [math.comb(6, k) / math.perm(12, k) for k in range(7)]
    exponent, spare = at_least(-abs(x), -750.0), 64  # 2^n itself may be out of range
    shifted = fma(exponent, float(1 / _LN2), ROUNDER + _BIAS + spare)
    r = _reduced(exponent, shifted - (ROUNDER + _BIAS + spare), _LN2, 2)
    square = r * r
    even, odd = square * polynomial(square, q[2::2]), polynomial(square, q[1::2])
    power = (shifted.reinterpreted() << 52).reinterpreted()
    small, large = power * fma(fma(r, odd, even), 2.0**-spare, 2.0**-spare), 1 - fma(r, odd, -even)
    return where(x < 0, small, large) / (small + large)


def log1p(x: Lanes, terms: int = 17) -> Lanes:
    """Return log(1 + x) = 2 atanh(x/(2 + x)) for x in [-1/2, 1]."""
    s = x / (2 + x)
    square = s * s
    tail = square * polynomial(square, [2 / (2 * k + 3) for k in range(terms)])
    return fma(s, tail - x, x)


def log(x: Lanes) -> Lanes:
    """Return log x for positive normal numbers."""
    # Dividing by 2^n brings x within a factor sqrt(2) of 1.
    exponent = (x * math.sqrt(2)).reinterpreted() >> 52
    mantissa = (x.reinterpreted() - ((exponent - _BIAS) << 52)).reinterpreted()
    return fma((exponent - _BIAS).as_float(), float(_LN2), log1p(mantissa - 1, 10))


def small_sin(r: Lanes) -> Lanes:
    """Return sin r for |r| <= pi/2."""
    series = [(-1) ** k / math.factorial(2 * k + 1) for k in range(1, 11)]
    return fma(r * r * r, polynomial(r * r, series), r)


def small_cos(r: Lanes) -> Lanes:
    """Return cos r for |r| <= pi/2, to a small absolute error."""
    return polynomial(r * r, [(-1) ** k / math.factorial(2 * k) for k in range(11)])


def _wave(x: Lanes, name: str, phase: float) -> Lanes:
    """Return sin(x + pi phase). The C library takes the arguments too large to reduce here."""
    shifted = fma(x, float(1 / _PI), phase) + ROUNDER
    value = small_sin(_reduced(x, shifted - ROUNDER - phase, _PI, 4))
    value = at_most(at_least(value, -1.0), 1.0)
    result = Variable((value.reinterpreted() ^ (shifted.reinterpreted() << 63)).reinterpreted())
    large = abs(x) > _REDUCIBLE
    with when(large.any()):
        result.set(where(large, libm(name, x), result.get()))
    return result.get()


def sin(x: Lanes) -> Lanes:
    """Return sin x."""
    return _wave(x, "sin", 0.0)


def cos(x: Lanes) -> Lanes:
    """Return cos x."""
    return _wave(x, "cos", 0.5)


def normal_cdf(x: Lanes) -> Lanes:
    """Return the standard normal distribution function."""
    x = at_most(at_least(x, -40.0), 40.0)
    root = math.sqrt(0.5)
    z = x * root
    # The tail magnifies the rounding of z by x^2, so that is put back to first order.
    root_error = float((Fraction(1, 2) - Fraction(root) ** 2) / (2 * Fraction(root)))
    lost = fma(x, root_error, builtin("fma", x, root, -z))
    density = exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))
    return fma(lost * math.sqrt(2), density, 0.5 * libm("erfc", -z))
