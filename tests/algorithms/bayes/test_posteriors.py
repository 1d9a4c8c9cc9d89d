import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bakeoff.algorithms.bayes.conjugate import Beta, Dirichlet, Normal, Student
from bakeoff.algorithms.bayes.grid import Grid, bernoulli_log_likelihood

RATES = np.linspace(0, 1, 4001)


def test_two_heads_by_conjugate_update():
    # Laplace's rule of succession: evidence 1/2 then 2/3, densities 2θ then 3θ², means 2/3 then 3/4.
    once = Beta().update(1, 0)
    twice = once.update(1, 0)
    assert [Beta().evidence(1, 0), once.evidence(1, 0)] == pytest.approx([1 / 2, 2 / 3])
    assert once.density(RATES) == pytest.approx(2 * RATES)
    assert twice.density(RATES) == pytest.approx(3 * RATES**2)
    assert [once.mean, twice.mean, twice.mode] == pytest.approx([2 / 3, 3 / 4, 1])


def test_two_heads_on_a_grid():
    heads = bernoulli_log_likelihood(RATES, 1, 0)
    prior = Grid.prior(RATES)
    once = prior.update(heads)
    twice = once.update(heads)
    assert np.exp([prior.log_evidence(heads), once.log_evidence(heads)]) == pytest.approx([1 / 2, 2 / 3])
    assert twice.density(RATES) == pytest.approx(3 * RATES**2, abs=1e-6)
    assert [once.mean, twice.mean] == pytest.approx([2 / 3, 3 / 4])


@given(st.integers(2, 20), st.integers(2, 20), st.integers(1, 3000), st.integers(1, 3000))
def test_grid_agrees_with_conjugate_update(a, b, successes, failures):
    prior = Beta(a, b)
    exact = prior.update(successes, failures)
    grid = Grid.prior(RATES, prior.density(RATES)).update(
        bernoulli_log_likelihood(RATES, successes, failures)
    )
    assert [grid.mean, grid.mode, *grid.interval()] == pytest.approx(
        [exact.mean, exact.mode, *exact.interval()], abs=3e-4
    )
    assert grid.maximum_likelihood == pytest.approx(successes / (successes + failures), abs=3e-4)


def test_a_prior_moves_the_map_but_not_the_maximum_likelihood():
    posterior = Grid.prior(RATES, RATES <= 0.5).update(bernoulli_log_likelihood(RATES, 8, 2))
    assert (posterior.mode, posterior.maximum_likelihood) == pytest.approx((0.5, 0.8))


def test_impossible_evidence_is_refused():
    with pytest.raises(ValueError, match="impossible"):
        Grid.prior(RATES, RATES == 0).update(bernoulli_log_likelihood(RATES, 1, 0))


def test_dirichlet():
    posterior = Dirichlet(np.ones(3)).update([6, 3, 1])
    assert posterior.mode == pytest.approx([0.6, 0.3, 0.1])
    assert posterior.mean == pytest.approx(np.array([7, 4, 2]) / 13)
    assert np.isnan(Dirichlet(np.ones(3)).mode).all()


def test_normal_weighs_prior_and_values_by_precision():
    posterior = Normal(0, 1).update([2, 4, 6], noise=1)
    assert (posterior.mean, posterior.sd) == pytest.approx((3, 0.5))
    assert Normal().update([2, 4, 6], noise=1).mode == pytest.approx(4)


@pytest.mark.parametrize(
    ("ours", "scipys"),
    [(Beta(3, 9), stats.beta(3, 9)), (Normal(1, 2), stats.norm(1, 2)), (Student(1, 2, 5), stats.t(5, 1, 2))],
)
def test_distributions_match_scipy(ours, scipys):
    x = np.array([0.1, 0.4, 0.9])
    assert ours.density(x) == pytest.approx(scipys.pdf(x))
    assert ours.cdf(x) == pytest.approx(scipys.cdf(x))
    assert ours.interval() == pytest.approx(scipys.interval(0.95))


@pytest.mark.parametrize("make", [lambda: Beta(0, 1), lambda: Beta().update(-1, 2), lambda: Normal(0, 0)])
def test_bad_parameters(make):
    with pytest.raises(ValueError, match=r"positive|negative"):
        make()
