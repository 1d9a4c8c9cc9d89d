"""The classical tests that stand beside a Bayesian comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ..experiments.means import Mean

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
    expected = np.outer(table.sum(axis=1, dtype=float), trials) / trials.sum()
    if expected.min() >= _MIN_EXPECTED:
        return _chi_squared(table, expected, degrees=len(trials) - 1)

    from scipy import stats  # It takes longer to import than a million rows take to analyse.

    if len(trials) == 2:
        return _named("Fisher's exact test", stats.fisher_exact(table))
    shuffles = stats.MonteCarloMethod(n_resamples=_SHUFFLES, rng=np.random.default_rng(0))
    result = stats.chi2_contingency(table, correction=False, method=shuffles)
    return _named("simulated chi-squared test", result)


def equal_means(means: Sequence[Mean]) -> ClassicalTest:
    """Welch's test (1951), which does not assume equal variances. Each variance must be above 0."""
    count = len(means)
    values = np.array([mean.value for mean in means])
    precisions = np.array([1 / mean.variance for mean in means])
    degrees = np.array([mean.degrees for mean in means])
    shares = precisions / precisions.sum()
    between = precisions @ (values - shares @ values) ** 2 / (count - 1)
    doubt = np.sum((1 - shares) ** 2 / degrees) / (count**2 - 1)
    p_value = special.fdtrc(count - 1, 1 / (3 * doubt), between / (1 + 2 * (count - 2) * doubt))
    name = "Welch's t-test" if count == 2 else "Welch's ANOVA"
    return ClassicalTest(name, float(p_value))


def planned_split(counts: np.ndarray, shares: np.ndarray) -> ClassicalTest:
    """The test for sample ratio mismatch: did the arms get the shares that were planned?"""
    return _chi_squared(counts, counts.sum() * shares / shares.sum(), degrees=len(counts) - 1)


def _chi_squared(counts: np.ndarray, expected: np.ndarray, degrees: int) -> ClassicalTest:
    pearson = np.sum((counts - expected) ** 2 / expected)
    return ClassicalTest("chi-squared test", float(special.chdtrc(degrees, pearson)))


def _named(name: str, result: Any) -> ClassicalTest:
    return ClassicalTest(name, float(result.pvalue))
