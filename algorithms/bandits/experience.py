"""What a log says of each arm: a start for policies, and a posterior from which to draw worlds."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

_LIFETIMES = 30
"""After this many times 1 / forgetting rows, nothing is left of a reward."""


@dataclass(frozen=True)
class Experience:
    seen: int
    pulls: np.ndarray
    """Each arm's effective number of rewards."""
    totals: np.ndarray
    grams: np.ndarray
    """Each arm's Σ x xᵀ, where x is (1, *context). `moments` is its Σ reward·x."""
    moments: np.ndarray
    log: tuple[np.ndarray, np.ndarray, np.ndarray] = field(repr=False)
    """Each row's arm, reward and weight, in order."""

    @classmethod
    def of(
        cls,
        count: int,
        arms: np.ndarray,
        rewards: np.ndarray,
        propensities: np.ndarray | None,
        contexts: np.ndarray,
    ) -> Self:
        """`arms` are codes below `count`. `contexts` has a row for each reward, and may have no columns.

        The logging policy may have shown an arm mostly to its likeliest buyers. So an arm's mean weighs each
        row by 1 / propensity, and counts for Kish's effective sample size, (Σw)² / Σw².
        """
        weights = np.ones(len(arms)) if propensities is None else 1 / propensities
        pulls, totals = _tally(count, arms, rewards, weights, np.ones(len(arms)))
        width = contexts.shape[1] + 1
        grams = np.zeros((count, width, width))
        moments = np.zeros((count, width))
        rows_by_arm = np.split(np.argsort(arms), np.bincount(arms).cumsum()[:-1])
        for arm, rows in enumerate(rows_by_arm):
            x = np.insert(contexts[rows].astype(float), 0, 1, axis=1)
            grams[arm] = x.T @ x
            moments[arm] = rewards[rows] @ x
        return cls(len(arms), pulls, totals, grams, moments, (arms, rewards, weights))

    def faded(self, forgetting: float) -> Self:
        """The experience of a policy whose every reward shrank all earlier ones by `forgetting`."""
        if not forgetting:
            return self
        remembered = round(_LIFETIMES / forgetting)
        arms, rewards, weights = (column[-remembered:] for column in self.log)
        kept = (1 - forgetting) ** np.arange(len(arms))[::-1]
        pulls, totals = _tally(len(self.pulls), arms, rewards, weights, kept)
        return replace(self, pulls=pulls, totals=totals)

    def means_posterior(self, *, binary: bool) -> np.ndarray:
        """For each arm, Beta's two shapes if `binary`, else a normal's mean and deviation."""
        level, strength = self._prior(binary)
        pulls = self.pulls + strength
        totals = self.totals + strength * level
        if binary:
            return np.column_stack([totals, pulls - totals])
        return np.column_stack([totals / pulls, pulls**-0.5])

    def slopes_posterior(self, *, binary: bool) -> np.ndarray:
        """For each arm and coefficient of a linear model: its mean, then its row of the covariance's root."""
        level, strength = self._prior(binary)
        width = self.moments.shape[1]
        # Beforehand, all features together may move an arm's mean as much as arms differ.
        features = width - 1
        ridge = strength * np.array([1] + [features] * features)
        inverses = np.linalg.inv(self.grams + np.diag(ridge))
        means = inverses @ (self.moments + strength * level * np.eye(width)[0])[..., None]
        noise = np.sqrt(level * (1 - level)) if binary else 1.0
        return np.concatenate([means, noise * np.linalg.cholesky(inverses)], axis=2)

    def _prior(self, binary: bool) -> tuple[float, float]:
        """The mean of all arms, and how many rows it is worth: one, or enough to hold one rare outcome.

        A flat prior would credit every little-shown arm with a rate far above all that were seen.
        """
        if not binary:
            return self.totals.sum() / self.pulls.sum(), 1.0
        level = (self.totals.sum() + 0.5) / (self.pulls.sum() + 1)
        return level, 1 / min(level, 1 - level)


def _tally(
    count: int, arms: np.ndarray, rewards: np.ndarray, weights: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each arm's pulls and total, where the share `kept` of each row is remembered."""
    mass = np.bincount(arms, kept * weights, count)
    squares = np.bincount(arms, kept * weights**2, count)
    earned = np.bincount(arms, kept * weights * rewards, count)
    scale = np.divide(mass, squares, out=np.zeros(count), where=mass > 0)
    return scale * mass, scale * earned
