"""The posterior of one parameter under any prior and any likelihood, on a grid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, special

from .conjugate import Distribution


@dataclass(frozen=True, eq=False)
class Grid(Distribution):
    """A density at rising `points`, integrated by the trapezoid rule. Logarithms keep it from underflow.

    Example:
        >>> rates = np.linspace(0, 1, 5)
        >>> Grid.prior(rates).update(bernoulli_log_likelihood(rates, successes=3, failures=1)).mode
        0.75
    """

    points: np.ndarray
    log_density: np.ndarray
    log_likelihood: np.ndarray
    """Of all the evidence so far."""

    @classmethod
    def prior(cls, points: ArrayLike, density: ArrayLike = 1.0) -> "Grid":
        """A prior with `density` at the rising `points`. The density need not be normalised."""
        points = np.asarray(points, dtype=float)
        if points.ndim != 1 or len(points) < 2 or not np.all(np.diff(points) > 0):
            raise ValueError("Expected at least two points, in rising order.")
        density = np.broadcast_to(np.asarray(density, dtype=float), points.shape)
        if not (np.isfinite(density).all() and density.min() >= 0 and density.max() > 0):
            raise ValueError("A prior density must be finite, nowhere negative and somewhere positive.")
        logs = special.xlogy(1, density / np.trapezoid(density, points))
        return cls(points, logs, np.zeros_like(points))

    def log_evidence(self, log_likelihood: ArrayLike) -> float:
        """ln ∫ prior × likelihood."""
        joint = self.log_density + np.asarray(log_likelihood)
        peak = joint.max()
        if not np.isfinite(peak):
            raise ValueError("The evidence is impossible under the prior, or its likelihood is not finite.")
        return float(peak + np.log(np.trapezoid(np.exp(joint - peak), self.points)))

    def update(self, log_likelihood: ArrayLike) -> "Grid":
        """Bayes' rule, given the log-likelihood of new evidence at each point."""
        logs = np.asarray(log_likelihood, dtype=float)
        log_density = self.log_density + logs - self.log_evidence(logs)
        return Grid(self.points, log_density, self.log_likelihood + logs)

    @property
    def maximum_likelihood(self) -> float:
        return float(self.points[self.log_likelihood.argmax()])

    @property
    def mode(self) -> float:
        """The MAP estimate."""
        return float(self.points[self.log_density.argmax()])

    @property
    def mean(self) -> float:
        return float(np.trapezoid(self.points * np.exp(self.log_density), self.points))

    def density(self, x: ArrayLike) -> Any:
        return np.interp(np.asarray(x, dtype=float), self.points, np.exp(self.log_density), left=0, right=0)

    def cdf(self, x: ArrayLike) -> Any:
        return np.interp(np.asarray(x, dtype=float), self.points, self._cumulative())

    def quantile(self, probability: ArrayLike) -> Any:
        return np.interp(np.asarray(probability, dtype=float), self._cumulative(), self.points)

    def _cumulative(self) -> np.ndarray:
        return integrate.cumulative_trapezoid(np.exp(self.log_density), self.points, initial=0)


def bernoulli_log_likelihood(rates: ArrayLike, successes: float, failures: float) -> np.ndarray:
    """The log-likelihood of so many successes and failures at each of `rates`, for `Grid.update`."""
    return special.xlogy(successes, rates) + special.xlog1py(failures, np.negative(rates))
