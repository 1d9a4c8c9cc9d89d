"""The frequentist figures, beside those of statsmodels and SciPy on the same data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.power import TTestIndPower
from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail

from bakeoff.algorithms.bayes.classical import equal_means, equal_rates
from bakeoff.algorithms.bayes.conjugate import Beta, Normal, Student
from bakeoff.algorithms.experiments.contrasts import Standard, contrast
from bakeoff.algorithms.experiments.means import Mean, Units, estimate_means
from bakeoff.objectives import plan_test

SEEDS = st.integers(0, 1000)


def regression(y, *columns, **fit):
    return OLS(y, np.column_stack([np.ones(len(y)), *columns])).fit(**fit)


@given(SEEDS, st.integers(2, 4))
def test_welch(seed, count):
    rng = np.random.default_rng(seed)
    samples = [rng.normal(arm / 2, 1 + arm, 20 + arm) for arm in range(count)]
    arms = np.repeat(range(count), list(map(len, samples)))
    means = estimate_means(Units(arms, np.concatenate(samples)), count)
    found, welch = contrast(means[1], means[0], Standard()), stats.ttest_ind(*samples[1::-1], equal_var=False)
    assert (found.p_value, *found.interval) == pytest.approx((welch.pvalue, *welch.confidence_interval()))
    assert equal_means(means).p_value == pytest.approx(stats.f_oneway(*samples, equal_var=False).pvalue)


def test_chi_squared():
    won, sizes = np.array([30, 50, 41]), np.array([300, 310, 280])
    assert equal_rates(won, sizes).p_value == pytest.approx(stats.chi2_contingency([won, sizes - won]).pvalue)


@pytest.mark.parametrize(
    ("own", "scipys"),
    [
        (Beta(0.5, 40), stats.beta(0.5, 40)),
        (Normal(1, 2), stats.norm(1, 2)),
        (Student(1, 2, 3), stats.t(3, 1, 2)),
    ],
)
def test_distributions(own, scipys):
    x, levels = np.array([-1, 0.001, 0.02, 0.7, 5]), np.array([0, 1e-9, 0.3, 0.5, 0.99, 1])
    assert own.density(x) == pytest.approx(scipys.pdf(x))
    assert own.cdf(x) == pytest.approx(scipys.cdf(x))
    assert own.quantile(levels) == pytest.approx(scipys.ppf(levels))


@given(SEEDS)
def test_a_ratio_has_the_cluster_robust_error(seed):
    rng = np.random.default_rng(seed)
    visits, arms = 1 + rng.geometric(0.3, 1000), np.arange(1000) % 2
    person = np.repeat(range(1000), visits)
    y = rng.exponential(rng.lognormal(size=1000)[person])
    control, arm = estimate_means(Units(arms, np.bincount(person, y), visits), 2)
    found, fit = (
        contrast(arm, control, Standard()),
        regression(y, arms[person], cov_type="cluster", cov_kwds={"groups": person}),
    )
    assert found.difference == pytest.approx(fit.params[1])
    assert found.standard_error == pytest.approx(fit.bse[1], rel=1e-3)


@given(SEEDS)
def test_covariates_give_the_analysis_of_covariance(seed):
    rng = np.random.default_rng(seed)
    arms, before = np.arange(2000) % 2, rng.normal(size=(2000, 2)) * [1, 1e9]
    y = arms + before @ [1, 1e-9] + rng.normal(size=2000)
    control, arm = estimate_means(Units(arms, y, covariates=before[:, [0, 1, 1]]), 2)
    found, fit = contrast(arm, control, Standard()), regression(y, arms, before / [1, 1e9], cov_type="HC1")
    assert found.difference == pytest.approx(fit.params[1])
    assert found.standard_error == pytest.approx(fit.bse[1], rel=0.02)


@given(st.integers(0, 400), st.integers(0, 400), st.sampled_from([None, 1000]))
def test_the_lift_is_clear_just_when_the_difference_is(won, other, planned):
    found = contrast(Mean.of_trials(won, 400), Mean.of_trials(other, 500), Standard(planned=planned))
    assert 0 <= found.p_value <= 1
    if found.lift_interval:
        low, high = found.lift_interval
        assert low <= found.lift <= high
        assert (low > 0) - (high < 0) == found.sign


def test_intervals_for_every_look_hold_at_every_look():
    looks = np.arange(1, 201) * 100
    scores = np.random.default_rng(0).normal(size=(4000, 200)).cumsum(axis=1) / np.sqrt(looks / 100)
    needed = [Standard(planned=5000).errors_needed(size, size) for size in looks]
    assert 0.02 < (np.abs(scores) > needed).any(axis=1).mean() < 0.05


@pytest.mark.parametrize(("rate", "lift", "power", "arms"), [(0.1, 0.2, 0.8, 2), (0.02, -0.1, 0.9, 4)])
def test_the_size_for_a_rate(rate, lift, power, arms):
    wanted = samplesize_proportions_2indep_onetail(rate * lift, rate, power, alpha=0.05 / (arms - 1))
    assert plan_test(baseline=rate, lift=lift, power=power, arms=arms).arms == pytest.approx(
        [wanted] * arms, abs=3
    )


@pytest.mark.parametrize(("effect", "split"), [(1.0, [1, 1]), (0.5, [1, 1]), (0.02, [9, 1])])
def test_the_size_for_a_mean(effect, split):
    wanted = TTestIndPower().solve_power(effect, alpha=0.05, power=0.8, ratio=split[1] / split[0])
    plan = plan_test(baseline=0, sd=3, difference=3 * effect, split=split)
    assert plan.arms[0] == pytest.approx(wanted, rel=1e-4, abs=1.1)
