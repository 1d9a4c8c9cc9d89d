"""Distributions that stay in their family as evidence arrives.

`mode` is the MAP estimate. Under a flat prior it is the maximum-likelihood estimate.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


class Distribution(ABC):
    """A belief about one number.

    Subclasses use SciPy's special functions, since its distributions take half a second to import.
    """

    @abstractmethod
    def density(self, x: ArrayLike) -> Any:
        """The probability density at each `x`."""

    @abstractmethod
    def cdf(self, x: ArrayLike) -> Any:
        """The probability that the number is at most `x`."""

    @abstractmethod
    def quantile(self, probability: ArrayLike) -> Any:
        """The inverse of `cdf`."""

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The credible interval that holds with the probability `level`, with equal tails."""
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
    """A belief about a rate, as after `a` − 1 successes and `b` − 1 failures. The default is uniform.

    Example:
        >>> Beta().update(successes=2, failures=0).mean
        0.75
    """

    a: float = 1.0
    b: float = 1.0

    def __post_init__(self) -> None:
        _require_positive(a=self.a, b=self.b)

    def update(self, successes: float, failures: float) -> "Beta":
        """The belief after so many more successes and failures."""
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
        if self.a == self.b or max(self.a, self.b) < 1:
            return math.nan
        return 1.0 if self.a > self.b else 0.0

    def density(self, x: ArrayLike) -> Any:
        rates = np.clip(x, 0, 1)
        logs = special.xlogy(self.a - 1, rates) + special.xlog1py(self.b - 1, -rates)
        return np.where(rates == x, np.exp(logs - special.betaln(self.a, self.b)), 0.0)[()]

    def cdf(self, x: ArrayLike) -> Any:
        return special.betainc(self.a, self.b, np.clip(x, 0, 1))

    def quantile(self, probability: ArrayLike) -> Any:
        return special.betaincinv(self.a, self.b, probability)


@dataclass(frozen=True, eq=False)
class Dirichlet:
    """A belief about the shares of several categories. `concentrations` has a positive number for each."""

    concentrations: np.ndarray

    def __post_init__(self) -> None:
        _require_positive(concentrations=self.concentrations)

    def update(self, counts: ArrayLike) -> "Dirichlet":
        """The belief after seeing each category `counts` more times."""
        _require_counts(counts)
        return Dirichlet(np.add(self.concentrations, counts))

    @property
    def mean(self) -> np.ndarray:
        return np.divide(self.concentrations, np.sum(self.concentrations))

    @property
    def mode(self) -> np.ndarray:
        """NaN where there is no single peak."""
        excess = np.subtract(self.concentrations, 1.0)
        if excess.min() >= 0 and excess.max() > 0:
            return excess / excess.sum()
        return np.full(len(excess), np.nan)


@dataclass(frozen=True)
class Normal(Distribution):
    """A belief about the mean of values whose noise is known. An infinite `sd` is a flat prior."""

    mean: float = 0.0
    sd: float = math.inf

    def __post_init__(self) -> None:
        _require_positive(sd=self.sd)

    def update(self, values: ArrayLike, *, noise: float) -> "Normal":
        """The belief after seeing `values`, each with the standard deviation `noise`.

        Precisions add, and the new mean weighs the old one and the values by their precisions.
        """
        _require_positive(noise=noise)
        if not np.size(values):
            return self
        precision = self.sd**-2 + np.size(values) / noise**2
        mean = float(self.mean / self.sd**2 + np.sum(values) / noise**2) / precision
        return Normal(mean, precision**-0.5)

    @property
    def mode(self) -> float:
        return self.mean

    def density(self, x: ArrayLike) -> Any:
        scores = np.subtract(x, self.mean) / self.sd
        return np.exp(-(scores**2) / 2) / (self.sd * math.sqrt(2 * math.pi))

    def cdf(self, x: ArrayLike) -> Any:
        return special.ndtr(np.subtract(x, self.mean) / self.sd)

    def quantile(self, probability: ArrayLike) -> Any:
        return self.mean + self.sd * special.ndtri(probability)


@dataclass(frozen=True)
class Student(Distribution):
    """A belief about the mean of values whose noise is unknown too.

    Under the reference prior p(μ, σ²) ∝ 1/σ², it has the sample's mean, its standard error and n − 1 degrees.
    """

    mean: float
    scale: float
    degrees: float

    def __post_init__(self) -> None:
        _require_positive(scale=self.scale, degrees=self.degrees)

    @property
    def mode(self) -> float:
        return self.mean

    def density(self, x: ArrayLike) -> Any:
        scores = np.subtract(x, self.mean) / self.scale
        logs = -(self.degrees + 1) / 2 * np.log1p(scores**2 / self.degrees)
        return np.exp(logs - special.betaln(self.degrees / 2, 0.5)) / (self.scale * math.sqrt(self.degrees))

    def cdf(self, x: ArrayLike) -> Any:
        return special.stdtr(self.degrees, np.subtract(x, self.mean) / self.scale)

    def quantile(self, probability: ArrayLike) -> Any:
        # SciPy gives +inf at a probability of 0.
        scores = np.copysign(special.stdtrit(self.degrees, probability), np.subtract(probability, 0.5))
        return self.mean + self.scale * scores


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
