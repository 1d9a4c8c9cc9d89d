"""The classical tests that stand beside a Bayesian comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

_MIN_EXPECTED = 5  # Cochran's rule for trusting the chi-squared approximation
_SHUFFLES = 9999


@dataclass(frozen=True)
class ClassicalTest:
    name: str
    p_value: float


def equal_rates(successes: np.ndarray, trials: np.ndarray) -> ClassicalTest:
    """For two arms, chi-squared is the two-proportion z-test. Small counts get an exact test."""
    table = np.array([successes, trials - successes], dtype=np.int64)
    if not table.sum(axis=1).all():
        return ClassicalTest("Fisher's exact test", 1.0)
    if stats.contingency.expected_freq(table).min() >= _MIN_EXPECTED:
        return _named("chi-squared test", stats.chi2_contingency(table, correction=False))
    if len(trials) == 2:
        return _named("Fisher's exact test", stats.fisher_exact(table))
    shuffles = stats.MonteCarloMethod(n_resamples=_SHUFFLES, rng=np.random.default_rng(0))
    result = stats.chi2_contingency(table, correction=False, method=shuffles)
    return _named("simulated chi-squared test", result)


def equal_means(samples: Sequence[np.ndarray]) -> ClassicalTest:
    """Neither test assumes equal variances."""
    if len(samples) == 2:
        return _named("Welch's t-test", stats.ttest_ind(samples[0], samples[1], equal_var=False))
    return _named("Welch's ANOVA", stats.f_oneway(*samples, equal_var=False))


def planned_split(counts: np.ndarray, shares: np.ndarray) -> ClassicalTest:
    """The test for sample ratio mismatch: did the arms get the shares that were planned?"""
    return _named("chi-squared test", stats.chisquare(counts, counts.sum() * shares / shares.sum()))


def _named(name: str, result: Any) -> ClassicalTest:
    return ClassicalTest(name, float(result.pvalue))
