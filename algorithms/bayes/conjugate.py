"""Distributions that stay in their family as evidence arrives.

`mode` is the MAP estimate. Under a flat prior it is the maximum-likelihood estimate.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats


class Distribution:
    """A belief about one number. A subclass names a distribution of SciPy's, or has its own three methods."""

    _law: Any

    def density(self, x: ArrayLike) -> Any:
        return self._law.pdf(x)

    def cdf(self, x: ArrayLike) -> Any:
        return self._law.cdf(x)

    def quantile(self, probability: ArrayLike) -> Any:
        return self._law.ppf(probability)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The credible interval with equal tails."""
        low, high = self.quantile([(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)


def _require_positive(**values: Any) -> None:
    for name, value in values.items():
        if not np.all(np.greater(value, 0)):
            raise ValueError(f"{name} must be positive, not {value!r}.")


def _require_counts(counts: ArrayLike) -> None:
    if not np.all(np.greater_equal(counts, 0)):
        raise ValueError(f"Counts cannot be negative, got {counts!r}.")


@dataclass(frozen=True)
class Beta(Distribution):
    """A belief about a rate. The default is uniform.

    Example:
        >>> Beta().update(successes=2, failures=0).mean
        0.75
    """

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        _require_positive(a=self.a, b=self.b)

    def update(self, successes: float, failures: float) -> "Beta":
        _require_counts([successes, failures])
        return Beta(self.a + successes, self.b + failures)

    def evidence(self, successes: float, failures: float) -> float:
        """The probability of one sequence with these counts: B(a + s, b + f) / B(a, b)."""
        after = self.update(successes, failures)
        return math.exp(special.betaln(after.a, after.b) - special.betaln(self.a, self.b))

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    @property
    def mode(self) -> float:
        """NaN where there is no single peak."""
        if self.a > 1 and self.b > 1:
            return (self.a - 1) / (self.a + self.b - 2)
        return math.nan if self.a == self.b or max(self.a, self.b) < 1 else float(self.a > self.b)

    @cached_property
    def _law(self) -> Any:
        return stats.beta(self.a, self.b)


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """A belief about the shares of several categories."""

    concentrations: np.ndarray

    def __post_init__(self) -> None:
        _require_positive(concentrations=self.concentrations)

    def update(self, counts: ArrayLike) -> "Dirichlet":
        _require_counts(counts)
        return Dirichlet(np.add(self.concentrations, counts))

    @property
    def mean(self) -> np.ndarray:
        return np.divide(self.concentrations, np.sum(self.concentrations))

    @property
    def mode(self) -> np.ndarray:
        """NaN where there is no single peak."""
        excess = np.subtract(self.concentrations, 1.0)
        return excess / excess.sum() if excess.min() >= 0 < excess.max() else np.full(len(excess), np.nan)

    def marginal(self, category: int) -> Beta:
        own = float(self.concentrations[category])
        return Beta(own, float(np.sum(self.concentrations)) - own)


@dataclass(frozen=True)
class Normal(Distribution):
    """A belief about the mean of values whose noise is known. An infinite `sd` is a flat prior."""

    mean: float = 0.0
    sd: float = math.inf

    def __post_init__(self) -> None:
        _require_positive(sd=self.sd)

    def update(self, values: ArrayLike, *, noise: float) -> "Normal":
        """Precisions add, and the new mean weighs the old one and the values by theirs."""
        _require_positive(noise=noise)
        if not np.size(values):
            return self
        precision = self.sd**-2 + np.size(values) / noise**2
        return Normal(float(self.mean / self.sd**2 + np.sum(values) / noise**2) / precision, precision**-0.5)

    @property
    def mode(self) -> float:
        return self.mean

    @cached_property
    def _law(self) -> Any:
        return stats.norm(self.mean, self.sd)


@dataclass(frozen=True)
class Student(Distribution):
    """A belief about the mean of values whose noise is unknown too."""

    mean: float
    scale: float
    degrees: float

    def __post_init__(self) -> None:
        _require_positive(scale=self.scale, degrees=self.degrees)

    @classmethod
    def of_mean(cls, values: ArrayLike) -> "Student":
        """The posterior under the reference prior p(μ, σ²) ∝ 1/σ²."""
        sample = np.asarray(values, dtype=float)
        return cls(float(sample.mean()), float(sample.std(ddof=1)) / math.sqrt(len(sample)), len(sample) - 1)

    @property
    def mode(self) -> float:
        return self.mean

    @cached_property
    def _law(self) -> Any:
        return stats.t(self.degrees, self.mean, self.scale)


@dataclass(frozen=True)
class Negated(Distribution):
    """The belief about −θ, for comparisons in which lower is better."""

    original: Distribution

    def density(self, x: ArrayLike) -> Any:
        return self.original.density(np.negative(x))

    def cdf(self, x: ArrayLike) -> Any:
        return 1 - self.original.cdf(np.negative(x))

    def quantile(self, probability: ArrayLike) -> Any:
        return -self.original.quantile(np.subtract(1, probability))
