"""exp, log and a point on the circle, over lanes, to float32 accuracy. LLVM would call libm lane by lane."""

import math

from .compiling import inlined
from .lanes import Lanes, bits_of, fma, from_bits, full, maximum, to_float, where

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**23  # Adding it to a float32 leaves the nearest integer in the lowest bits.
_BITS_OF_ROOT_HALF = 0x3F3504F3


@inlined
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """The highest power's coefficient comes first."""
    total = full(coefficients[0])
    for index in range(1, len(coefficients)):
        total = fma(total, x, coefficients[index])
    return total


@inlined
def exp(x: Lanes) -> Lanes:
    """For x ≤ 60: 2ⁿ eʳ with |r| ≤ ln 2 / 2, by Taylor's series. Below e⁻⁶⁰ it is 0."""
    shifted = fma(maximum(x, -60.0), 1 / _LN2, _ROUNDER)
    r = fma(shifted - _ROUNDER, -_LN2, x)
    series = polynomial(r, (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0))
    return where(x > -60.0, from_bits(bits_of(series) + (bits_of(shifted) << 23)), 0.0)


@inlined
def log(x: Lanes) -> Lanes:
    """For x > 0: x = 2ⁿ m with m in [√½, √2), and ln m = 2 artanh((m − 1) / (m + 1))."""
    moved = bits_of(x) + (0x3F800000 - _BITS_OF_ROOT_HALF)
    m = from_bits((moved & 0x007FFFFF) + _BITS_OF_ROOT_HALF)
    s = (m - 1) / (m + 1)
    q = s * s
    return fma(s, polynomial(q, (2 / 7, 2 / 5, 2 / 3, 2.0)), to_float((moved >> 23) - 127) * _LN2)


@inlined
def circle(turn: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine of 2π (turn − ½), for turn in [0, 1].

    The polynomials are Chebyshev fits of √2 sin πh and √2 cos πh, at half the angle.
    """
    h = turn - 0.5
    q = h * h
    sine = h * polynomial(q, (0.10982204, -0.84611041, 3.606354, -7.3082457, 4.4428829))
    cosine = polynomial(q, (0.31067786, -1.8835528, 5.7394596, -6.9788509, 1.4142135))
    return 1 - sine * sine, sine * cosine
