"""Each arm's mean and its error, from independent units such as people."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

_UNITS_A_COVARIATE = 10
"""With fewer, a regression costs more than it can gain."""


@dataclass(frozen=True)
class Units:
    """One entry for each independent unit. An arm's mean is Σ values / Σ counts."""

    arms: np.ndarray
    """Codes from 0."""
    values: np.ndarray
    counts: np.ndarray | None = None
    """How many visits, or the like, each value sums up. None stands for one each."""
    covariates: np.ndarray | None = None
    """Units × numbers that were known before the test."""

    def take(self, is_kept: np.ndarray) -> Self:
        if is_kept.all():
            return self
        kept = {name: array[is_kept] for name, array in vars(self).items() if array is not None}
        return replace(self, **kept)


@dataclass(frozen=True)
class Mean:
    """An estimate of one arm's mean."""

    value: float
    variance: float
    """Of the estimate: the square of its standard error."""
    units: int
    trials: float | None = None
    """For a rate, how many independent trials would tell as much."""
    people: int | None = field(default=None, repr=False)
    """How many the units sum up, where they are days or the like."""
    outlier: int | None = field(default=None, repr=False)
    """The place of any unit that makes over half of the variance."""

    @classmethod
    def of_trials(cls, successes: float, trials: float) -> Self:
        """The rate of independent trials."""
        rate = float(successes / trials)
        variance = rate * (1 - rate) / max(trials - 1, 1)
        return cls(rate, float(variance), int(trials), float(trials))

    @property
    def size(self) -> int:
        return self.units if self.people is None else self.people

    @property
    def degrees(self) -> int:
        return max(self.units - 1, 1)

    @property
    def unit_variance(self) -> float:
        """The variance of the estimate from a single unit."""
        return self.variance * self.units


def estimate_means(units: Units, arm_count: int, *, is_rate: bool = False) -> list[Mean]:
    """Each arm's ratio of sums R = Σy / Σn, with the delta method's variance: that of mean((y − R·n) / n̄).

    What covariates predict of those terms is taken out, with one slope for all arms (CUPED).

    Args:
        units: Every arm needs some, with counts that add up to more than 0.
        arm_count: How many arms there are.
        is_rate: Whether the values count successes among the counts.

    Example:
        >>> people = Units(arms=np.zeros(3, int), values=np.array([0.0, 2, 4]), counts=np.array([1.0, 2, 3]))
        >>> estimate_means(people, arm_count=1)
        [Mean(value=1.0, variance=0.08333333333333333, units=3, trials=None)]
    """
    arms = units.arms.astype(np.intp, copy=False)
    sizes = np.bincount(arms, minlength=arm_count)
    exposures = sizes if units.counts is None else np.bincount(arms, units.counts, arm_count)
    means = np.bincount(arms, units.values, arm_count) / exposures

    terms = means[arms]
    if units.counts is not None:
        terms *= units.counts
    np.subtract(units.values, terms, out=terms)
    if units.counts is not None:
        terms *= (sizes / exposures)[arms]

    inflation = 1.0
    if units.covariates is not None and len(arms) >= _UNITS_A_COVARIATE * units.covariates.shape[1]:
        shifts, inflation = _take_out(units.covariates, terms, arms, sizes)
        means = means - shifts

    squares = np.bincount(arms, np.square(terms, out=terms), arm_count)
    variances = inflation * squares / (sizes * np.maximum(sizes - 1, 1))
    by_arm = zip(means.tolist(), variances.tolist(), sizes.tolist(), strict=True)
    estimates = [Mean(value, variance, size) for value, variance, size in by_arm]
    # By now `terms` holds each unit's square.
    heavy = np.flatnonzero(terms > squares.min() / 2)
    outliers = heavy[terms[heavy] > squares[arms[heavy]] / 2]
    for place in outliers.tolist():
        arm = arms[place]
        estimates[arm] = replace(estimates[arm], outlier=place)
    if is_rate:
        return [_as_rate(mean) for mean in estimates]
    return estimates


def _take_out(
    covariates: np.ndarray, terms: np.ndarray, arms: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, float]:
    """Leave in `terms` what the covariates do not predict.

    Returns how far each arm's covariates have moved its mean, and the factor by which estimating the slopes
    raises the variance. Slopes are fitted within arms, so that the treatment's effect does not bend them.
    """
    by_arm = np.column_stack([np.bincount(arms, column, len(sizes)) / sizes for column in covariates.T])
    centred = covariates - by_arm[arms]
    gram = centred.T @ centred
    scales = np.sqrt(np.diag(gram))
    scales[scales == 0] = 1
    correlations = gram / np.outer(scales, scales)
    slopes, _, rank, _ = np.linalg.lstsq(correlations, centred.T @ terms / scales, rcond=1e-10)
    slopes /= scales
    terms -= centred @ slopes

    overall = sizes @ by_arm / sizes.sum()
    degrees = max(len(arms) - len(sizes) - rank, 2)
    inflation = (1 + rank / degrees) * (1 + rank / (degrees - 1))
    return (by_arm - overall) @ slopes, float(inflation)


def _as_rate(mean: Mean) -> Mean:
    """With the effective sample size of Korn and Graubard (1998)."""
    rate = min(max(mean.value, 0.0), 1.0)
    if 0 < rate < 1 and mean.variance > 1e-24:
        return replace(mean, trials=rate * (1 - rate) / mean.variance + 1)
    # Nothing shows how alike a unit's trials are, so each unit counts once.
    return replace(mean, value=rate, trials=float(mean.units))


@dataclass(frozen=True)
class Caps:
    """Bounds for the units' values and counts, the same in every arm."""

    low: float
    high: float
    count: float

    @classmethod
    def at_quantile(cls, units: Units, level: float) -> Self:
        """Low values are bounded only where they are negative: else none can be far out."""
        high = np.quantile(units.values, level)
        low = 0
        if units.values.min() < 0:
            low = min(np.quantile(units.values, 1 - level), 0)
        count = np.inf
        if units.counts is not None:
            count = np.quantile(units.counts, level)
        return cls(float(low), float(high), float(count))

    def apply(self, units: Units) -> Units:
        counts = None if units.counts is None else np.minimum(units.counts, self.count)
        return replace(units, values=units.values.clip(self.low, self.high), counts=counts)
