"""The hand-written elementary functions and samplers, against NumPy and SciPy."""

import ctypes

import numpy as np
import pytest
from scipy import special, stats

from bakeoff.algorithms.bandits.compiling import load_numba
from bakeoff.algorithms.bandits.draws import exact_beta, log_odds_at, log_tilt, normal_pair, uniform
from bakeoff.algorithms.bandits.elementary import circle, exp, log
from bakeoff.algorithms.bandits.lanes import LANES, full
from bakeoff.algorithms.bandits.lowering import FLOAT_ROWS, WORD_ROWS
from bakeoff.algorithms.bandits.workspace import allocate

ROWS = 3000


def compiled(body):
    """Run `body(state, rows, a, b)` over an array of rows, and return the array."""
    numba = load_numba()
    function = numba.cfunc(numba.void(WORD_ROWS, FLOAT_ROWS, numba.float64, numba.float64))(body)
    pointer, double = ctypes.c_void_p, ctypes.c_double

    def run(values=0.0, a=0.0, b=0.0, state=None):
        if state is None:
            state = np.random.default_rng(0).integers(2**32, size=(4, LANES), dtype=np.uint32)
        words, rows = (each.ravel() for each in allocate(state=4, rows=ROWS).values())
        words.view(np.uint32)[:], rows[:] = state.ravel(), values
        call = ctypes.CFUNCTYPE(None, pointer, pointer, double, double)(function.address)
        call(words.ctypes.data, rows.ctypes.data, a, b)
        return rows.astype(float)

    return run


@pytest.mark.parametrize(
    ("ours", "exact", "x"),
    [
        (exp, np.exp, np.linspace(-59, 0, ROWS * LANES)),
        (log, np.log, np.geomspace(1e-30, 1e30, ROWS * LANES)),
    ],
)
def test_exp_and_log(ours, exact, x):
    def body(state, rows, a, b):
        for row in range(ROWS):
            rows[row] = ours(rows[row])

    x = x.astype(np.float32).astype(float)
    np.testing.assert_allclose(compiled(body)(x), exact(x), rtol=4e-6)


def test_circle():
    def body(state, rows, a, b):
        for row in range(ROWS):
            cosine, sine = circle(rows[row])
            rows[row] = a * cosine + b * sine

    run, turns = compiled(body), np.linspace(0, 1, ROWS * LANES)
    np.testing.assert_allclose(run(turns, 1, 0), np.cos(2 * np.pi * (turns - 0.5)), atol=2e-6)
    np.testing.assert_allclose(run(turns, 0, 1), np.sin(2 * np.pi * (turns - 0.5)), atol=2e-6)


def test_uniform_is_xoshiro128_plus():
    def body(state, rows, a, b):
        for row in range(ROWS):
            rows[row] = uniform(state)

    # The generator as Blackman and Vigna define it, one word at a time.
    s, expected = [0x9E3779B9, 0x243F6A88, 0xB7E15162, 12345], []
    draws = compiled(body)(state=np.repeat(np.array(s, dtype=np.uint32), LANES))
    for _ in range(ROWS):
        expected.append(((s[0] + s[3]) % 2**32 >> 8 | 1) / 2**24)
        t = (s[1] << 9) % 2**32
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= t
        s[3] = (s[3] << 11 | s[3] >> 21) % 2**32
    assert draws[::LANES].tolist() == expected


def test_normals_are_normal_and_independent():
    def body(state, rows, a, b):
        for row in range(ROWS):
            first, second = normal_pair(state)
            rows[row] = a * first + b * second

    run = compiled(body)
    for a, b in (1, 0), (0, 1), (0.6, 0.8):
        assert stats.kstest(run(0, a, b), "norm").pvalue > 0.001


@pytest.fixture(scope="module")
def log_odds():
    def body(state, rows, a, b):
        for row in range(ROWS):
            first, second = normal_pair(state)
            rows[row] = log_odds_at(full(a), full(b), first, second) + log_tilt(state, full(a), full(b))

    return compiled(body)


@pytest.fixture(scope="module")
def rates():
    def body(state, rows, a, b):
        for row in range(ROWS):
            rows[row] = exact_beta(state, full(a), full(b))

    return compiled(body)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (2, 7), (0.5, 0.5), (0.2, 30), (1, 1e6), (40, 90), (3e6, 7e6)])
def test_beta_draws_have_the_beta_distribution(log_odds, rates, a, b):
    assert stats.kstest(np.exp(log_odds(0, a, b)), stats.betaprime(a, b).cdf).pvalue > 0.001
    assert stats.kstest(rates(0, a, b), stats.beta(a, b).cdf).pvalue > 0.001


def test_thompsons_gamma_quantiles_are_as_close_as_claimed():
    def body(state, rows, a, b):
        for row in range(ROWS):
            rows[row] = log_odds_at(full(a), full(b), rows[row], full(0.0))

    run, normals, huge = compiled(body), np.linspace(-5.7, 5.7, ROWS * LANES), 2.0**24
    for shape in 1, 1.2, 1.6, 2, 3, 7, 40, 1000:
        gammas = huge * np.exp(run(normals, shape, huge)[::100])
        assert (np.diff(gammas) > 0).all()
        assert special.gammainc(shape, gammas) == pytest.approx(special.ndtr(normals[::100]), abs=1.5e-4)
