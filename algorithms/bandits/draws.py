"""Random numbers over lanes. `state` is four rows of words, so every episode has its own generator."""

from .compiling import inlined
from .elementary import circle, exp, log, polynomial
from .lanes import (
    Lanes,
    Rows,
    WordRows,
    anywhere,
    fma,
    full,
    maximum,
    minimum,
    sqrt,
    to_float,
    to_word,
    where,
)


@inlined
def uniform(state: WordRows) -> Lanes:
    """Strictly between 0 and 1, from the top 23 bits of xoshiro128+ (Blackman and Vigna, 2021)."""
    a = state[0]
    b = state[1]
    c = state[2]
    d = state[3]
    word = a + d
    c = c ^ a
    d = d ^ b
    state[0] = a ^ d
    state[1] = b ^ c
    state[2] = c ^ (b << 9)
    state[3] = (d << 11) | (d >> 21)
    return to_float((word >> 8) | 1) * 2.0**-24


@inlined
def any_index(state: WordRows, count: int) -> Lanes:
    """A whole number from 0 to `count` − 1, each as likely as the others."""
    return to_float(to_word(uniform(state) * count))


@inlined
def normal_pair(state: WordRows) -> tuple[Lanes, Lanes]:
    """Two independent standard normals (Box and Muller, 1958)."""
    radius = sqrt(-2 * log(uniform(state)))
    cosine, sine = circle(uniform(state))
    return radius * cosine, radius * sine


@inlined
def pick(state: WordRows, weights: Rows, count: int, total: Lanes) -> Lanes:
    """An index drawn in proportion to `count` weights. `total` is their sum, added up in the same order."""
    point = uniform(state) * total
    index = full(0.0)
    running = full(0.0)
    for row in range(count - 1):
        running += weights[row]
        index = where(running < point, index + 1, index)
    return index


@inlined
def argmax(state: WordRows, scores: Rows, count: int, top: Lanes) -> Lanes:
    """An index whose score is `top`; ties break at random."""
    luck = uniform(state)  # Drawn even without ties, so that rival settings stay on the same numbers.
    index = full(0.0)
    ties = full(0.0)
    for row in range(count):
        is_top = scores[row] == top
        index = where(is_top, row, index)
        ties = where(is_top, ties + 1, ties)
    if anywhere(ties > 1):
        left = luck * ties
        for row in range(count):
            is_top = scores[row] == top
            index = where(is_top & (left > 0), row, index)
            left = where(is_top, left - 1, left)
    return index


# The odds x / (1 − x) of a Beta draw are the ratio of a Gamma(a) to a Gamma(b).


@inlined
def _raised(shape: Lanes) -> Lanes:
    """Both methods need a shape of 1 or more. `log_tilt` makes up for it."""
    return where(shape < 1, shape + 1, shape)


@inlined
def log_tilt(state: WordRows, a: Lanes, b: Lanes) -> Lanes:
    """What to add to the log-odds where a shape was raised: Gamma(a) is Gamma(a + 1) u^(1/a)."""
    if anywhere(minimum(a, b) < 1):
        tilt_of_a = where(a < 1, log(uniform(state)) / a, 0.0)
        tilt_of_b = where(b < 1, log(uniform(state)) / b, 0.0)
        return tilt_of_a - tilt_of_b
    return full(0.0)


@inlined
def _log_gamma_quantile(inverse: Lanes, normal: Lanes) -> Lanes:
    """ln(x / shape), where x is the quantile of Gamma(shape) that `normal` is of the standard normal.

    It has the form of Temme's (1992) series in η = normal / √shape and `inverse` = 1 / shape. The
    coefficients, a least-squares fit to SciPy's quantiles, put every probability within 0.00015 of the truth.
    """
    eta = normal * sqrt(inverse)
    first = polynomial(eta, (4.7726e-5, -2.1564e-4, -2.6909e-3, 0.028631, -0.16753, 1.0))
    second = polynomial(eta, (3.6162e-3, -0.036691, 0.14, -0.33293))
    third = fma(inverse, 3.6621e-3, polynomial(eta, (0.011541, -0.037076)))
    return fma(inverse, fma(inverse, third, second), eta * first)


@inlined
def log_odds_at(a: Lanes, b: Lanes, first: Lanes, second: Lanes) -> Lanes:
    """With `log_tilt` added, the log-odds of a Beta draw, made of two standard normals.

    Thompson sampling draws for every arm at every step. Rejection would nearly always send one of the 64
    lanes round again, and all the others with it.
    """
    a = _raised(a)
    over_b = 1 / _raised(b)
    return log(a * over_b) + _log_gamma_quantile(1 / a, first) - _log_gamma_quantile(over_b, second)


@inlined
def _try_gamma(state: WordRows, shape: Lanes, normal: Lanes) -> Lanes:
    """A draw, or 0 where it is rejected (Marsaglia and Tsang, 2000).

    With d = shape − ⅓ and t = normal / 3√d, accept d (1 + t)³ if ln u < 3d (ln(1 + t) − t + t²/2 − t³/3).
    """
    d = _raised(shape) - 1 / 3
    t = normal / sqrt(9 * d)
    base = maximum(1 + t, 0.0)
    square = t * t
    direct = log(base) - t * polynomial(t, (1 / 3, -1 / 2, 1.0))
    # The direct form cancels to nothing in float32 once the shape is large.
    series = square * square * polynomial(t, (-1 / 8, 1 / 7, -1 / 6, 1 / 5, -1 / 4))
    accepted = log(uniform(state)) < 3 * d * where(square < 0.01, series, direct)
    return where(accepted, d * base * base * base, 0.0)


@inlined
def exact_beta(state: WordRows, a: Lanes, b: Lanes) -> Lanes:
    """For the arms of an episode, which are drawn once and must stay the same in a study that resumes."""
    x = full(0.0)
    y = full(0.0)
    while anywhere((x == 0) | (y == 0)):
        first, second = normal_pair(state)
        x = where(x == 0, _try_gamma(state, a, first), x)
        y = where(y == 0, _try_gamma(state, b, second), y)
    return x / (x + y * exp(minimum(0 - log_tilt(state, a, b), 60.0)))
