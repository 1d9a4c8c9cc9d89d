"""Random numbers over lanes. `state` is four rows of words: every episode has a generator of its own."""

from .compiling import inlined
from .elementary import circle, log
from .lanes import Lanes, Rows, anywhere, full, sqrt, to_float, to_word, where


@inlined
def uniform(state: Rows) -> Lanes:
    """Strictly between 0 and 1, from the top 23 bits of xoshiro128+ (Blackman and Vigna, 2021)."""
    a, b, c, d = state[0], state[1], state[2], state[3]
    word = a + d
    c, d = c ^ a, d ^ b
    state[0], state[1], state[2], state[3] = a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21)
    return to_float((word >> 8) | 1) * 2.0**-24


@inlined
def any_index(state: Rows, count: int) -> Lanes:
    return to_float(to_word(uniform(state) * count))


@inlined
def normal_pair(state: Rows) -> tuple[Lanes, Lanes]:
    """Two independent standard normals (Box and Muller, 1958)."""
    radius = sqrt(-2 * log(uniform(state)))
    cosine, sine = circle(uniform(state))
    return radius * cosine, radius * sine


@inlined
def pick(state: Rows, weights: Rows, count: int, total: Lanes) -> Lanes:
    """An index drawn in proportion to `count` weights. `total` is their sum, added up in the same order."""
    point = uniform(state) * total
    index = running = full(0.0)
    for row in range(count - 1):
        running += weights[row]
        index = where(running < point, index + 1, index)
    return index


@inlined
def argmax(state: Rows, scores: Rows, count: int, top: Lanes) -> Lanes:
    """An index whose score is `top`; ties break at random."""
    luck = uniform(state)  # Drawn even without ties, so that rival settings stay on the same numbers.
    index = ties = full(0.0)
    for row in range(count):
        is_top = scores[row] == top
        index, ties = where(is_top, row, index), where(is_top, ties + 1, ties)
    if anywhere(ties > 1):
        left = luck * ties
        for row in range(count):
            is_top = scores[row] == top
            index, left = where(is_top & (left > 0), row, index), where(is_top, left - 1, left)
    return index
