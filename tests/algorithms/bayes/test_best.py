import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bakeoff.algorithms.bayes.best import difference_interval, expected_loss, probability_best
from bakeoff.algorithms.bayes.classical import equal_means, equal_rates, planned_split
from bakeoff.algorithms.bayes.conjugate import Beta, Negated, Normal, Student
from bakeoff.algorithms.experiments.means import Mean

shapes = st.integers(1, 3000)


def test_known_probabilities():
    # Evan Miller, "Formulas for Bayesian A/B testing": 100 of 1,000 against 120 of 1,000.
    assert probability_best([Beta(101, 901), Beta(121, 881)])[1] == pytest.approx(0.92318343897, abs=1e-10)
    assert probability_best([Beta(2, 1), Beta(1, 1)])[0] == pytest.approx(2 / 3, abs=1e-10)


@given(shapes, shapes, shapes, shapes)
def test_agrees_with_millers_closed_form(a, b, c, d):
    i = np.arange(c)
    terms = special.betaln(a + i, b + d) - np.log(d + i) - special.betaln(1 + i, d) - special.betaln(a, b)
    assert probability_best([Beta(a, b), Beta(c, d)])[1] == pytest.approx(np.exp(terms).sum(), abs=1e-8)


@given(st.floats(-5, 5), st.floats(1e-4, 10), st.floats(1e-4, 10))
def test_two_normals_of_any_widths(gap, first, second):
    beliefs, sd = [Normal(gap, first), Normal(0, second)], np.hypot(first, second)
    assert probability_best(beliefs)[0] == pytest.approx(stats.norm.cdf(gap / sd), abs=1e-8)
    loss = sd * stats.norm.pdf(gap / sd) - gap * stats.norm.cdf(-gap / sd)
    assert expected_loss(beliefs) == pytest.approx([loss, loss + gap], abs=1e-7)
    assert difference_interval(*beliefs) == pytest.approx(stats.norm(gap, sd).interval(0.95), abs=1e-5)


@pytest.mark.parametrize("count", [3, 60])
def test_many_arms_match_sampling(count):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0.3, 30, (2, count))
    draws = rng.beta(a, b, (100_000, count))
    beliefs = [Beta(*pair) for pair in zip(a, b, strict=True)]
    wins = np.bincount(draws.argmax(axis=1), minlength=count) / len(draws)
    assert probability_best(beliefs) == pytest.approx(wins, abs=0.006)
    assert expected_loss(beliefs) == pytest.approx(draws.max(axis=1).mean() - draws.mean(axis=0), abs=0.002)


def test_infinite_densities_and_heavy_tails():
    assert probability_best([Beta(0.5, 0.5), Beta(1, 1)]) == pytest.approx([0.5, 0.5], abs=1e-3)
    losses = expected_loss([Student(0, 1, 2), Student(3, 1, 2)])
    assert losses[0] - losses[1] == pytest.approx(3, abs=1e-4)


def test_negation_finds_the_lowest():
    assert probability_best([Negated(Beta(2, 1)), Negated(Beta(1, 1))]) == pytest.approx([1 / 3, 2 / 3])


def test_classical_tests():
    # The pooled two-proportion z-test, by its formula.
    z = 0.02 / np.sqrt(0.11 * 0.89 * 2 / 1000)
    assert equal_rates(np.array([100, 120]), np.array([1000, 1000])).p_value == pytest.approx(
        2 * stats.norm.sf(z)
    )
    # Fisher's lady tasting tea, two-sided: 2 of the 70 arrangements are as extreme.
    assert equal_rates(np.array([4, 0]), np.array([4, 4])).p_value == pytest.approx(2 / 70)
    assert equal_rates(np.array([0, 0, 9]), np.array([9, 9, 9])).p_value < 0.001
    assert equal_rates(np.array([0, 0]), np.array([4, 4])).p_value == 1
    assert equal_means([Mean(2.0, 0.5, 5)] * 3).p_value == pytest.approx(1)
    assert planned_split(np.array([900, 100]), np.array([9, 1])).p_value == pytest.approx(1)
