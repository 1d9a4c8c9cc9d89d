"""Estimators of a policy's mean reward. They take one number a row, never a rows × actions matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..statistics.intervals import Estimate, ratio


@dataclass(frozen=True)
class Sample:
    """A log's rows as seen by one policy π, and the estimators that need no reward model."""

    rewards: np.ndarray
    weights: np.ndarray
    """w = π(a|x) / p: the policy's probability of the logged action over the logged propensity."""
    groups: np.ndarray | None = None
    """Codes from 0 for rows that are not independent, such as those of one user."""
    shares: np.ndarray | None = None
    """The policy's mean probability of each action, where it is known."""

    def __post_init__(self) -> None:
        shapes = [self.rewards.shape, self.weights.shape]
        if shapes[0] != shapes[1] or self.rewards.ndim != 1 or not self.rewards.size:
            raise ValueError(f"Expected one number a row in each array, got shapes {shapes}.")

    @cached_property
    def possible(self) -> tuple[float, float]:
        """The least and greatest reward. A log of zeros is one of clicks that never came."""
        low = float(self.rewards.min())
        high = float(self.rewards.max())
        if low == high == 0:
            return 0.0, 1.0
        return low, high

    @cached_property
    def typical_weight(self) -> float:
        """Σw² / Σw: the weight of the row that a visitor under the new policy typically falls on."""
        total = float(self.weights.sum())
        if total > 0:
            return float(np.einsum("i,i->", self.weights, self.weights, dtype=float)) / total
        return len(self.weights)

    @property
    def effective_size(self) -> float:
        """Kish's (Σw)² / Σw²."""
        return float(self.weights.sum()) / self.typical_weight

    @cached_property
    def unseen_weight(self) -> float:
        """The weight of the row that intervals allow for beyond the log, at the least or greatest reward.

        It is the worse of two surprises: an extreme reward on a typical row, or a reward two deviations out
        on a row as heavy as any.
        """
        low, high = self.possible
        reach = 0
        if high > low:
            reach = min(2 * float(self.rewards.std()) / (high - low), 1)
        return max(self.typical_weight, float(self.weights.max()) * reach)

    def ips(self) -> Estimate:
        """Inverse propensity scoring: mean(w·r). Unbiased (Horvitz and Thompson, 1952)."""
        low, high = self.possible
        worst = min(self.unseen_weight * low, float(self.weights.min()) * low)
        best = max(self.unseen_weight * high, 0)
        return self._mean(self.weights * self.rewards, worst, best)

    def snips(self) -> Estimate:
        """Self-normalised IPS: Σw·r / Σw (Swaminathan and Joachims, 2015). NaN if every weight is 0."""
        low, high = self.possible
        weight = self.unseen_weight
        unseen = ((weight * low, weight), (weight * high, weight))
        terms = self.weights * self.rewards
        return ratio(terms, self.weights, unseen=unseen, possible=self.possible, groups=self.groups)

    def clipped_ips(self) -> Estimate:
        """IPS with weights min(w, √rows) (Ionides, 2008)."""
        return _with_interval_of(self.ips(), self._clipped() * self.rewards)

    def _clipped(self) -> np.ndarray:
        return np.minimum(self.weights, math.sqrt(len(self.weights)))

    def _mean(self, terms: np.ndarray, worst: float, best: float) -> Estimate:
        return ratio(terms, unseen=((worst, 1), (best, 1)), possible=self.possible, groups=self.groups)


@dataclass(frozen=True, kw_only=True)
class ModelledSample(Sample):
    """With what a reward model q, fitted on other rows, says of each row."""

    logged: np.ndarray
    """q(x, a) for the logged action."""
    expected: np.ndarray
    """Σ_a π(a|x) q(x, a)."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts in one sample. No group may have rows in two parts."""
        # The codes are interleaved, so that those of different parts differ.
        codes = [
            part.groups * len(parts) + place for place, part in enumerate(parts) if part.groups is not None
        ]
        groups = np.concatenate(codes) if codes else None
        return cls(
            rewards=np.concatenate([part.rewards for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            groups=groups,
            logged=np.concatenate([part.logged for part in parts]),
            expected=np.concatenate([part.expected for part in parts]),
        )

    @property
    def terms(self) -> np.ndarray:
        """Each row's part of DR: Σπ·q + w·(r − q)."""
        return self.expected + self.weights * (self.rewards - self.logged)

    def dr(self) -> Estimate:
        """Doubly robust: the mean of `terms`. Unbiased for any q (Dudík, Langford and Li, 2011)."""
        modelled = float(self.expected.mean())
        worst, best = (modelled + self.unseen_weight * (reward - modelled) for reward in self.possible)
        return self._mean(self.terms, worst, best)

    def dm(self) -> Estimate:
        """The direct method: mean(Σπ·q). Its error is the reward model's, which only DR can measure."""
        return _with_interval_of(self.dr(), self.expected)

    def clipped_dr(self) -> Estimate:
        """DR with weights min(w, √rows)."""
        return _with_interval_of(self.dr(), replace(self, weights=self._clipped()).terms)

    def dros(self) -> Estimate:
        """DR with weights λw / (w² + λ) (Su et al., 2020). With λ = 4·rows they peak at √rows too."""
        shrunk = self.weights / (self.weights**2 / (4 * len(self.weights)) + 1)
        return _with_interval_of(self.dr(), replace(self, weights=shrunk).terms)


def ips(rewards: np.ndarray, weights: np.ndarray, *, groups: np.ndarray | None = None) -> Estimate:
    """Inverse propensity scoring: mean(w·r). Its arguments and result are those of `snips`."""
    return Sample(rewards, weights, groups).ips()


def snips(rewards: np.ndarray, weights: np.ndarray, *, groups: np.ndarray | None = None) -> Estimate:
    """Self-normalised inverse propensity scoring: Σw·r / Σw. NaN if every weight is 0.

    Args:
        rewards: What each row earned.
        weights: The policy's probability of each logged action, over its propensity.
        groups: Codes from 0 for rows that are not independent.

    Returns:
        The policy's mean reward, with its 95% interval.

    Example:
        >>> snips(np.array([1.0, 0.0, 1.0]), np.array([3.0, 1.0, 0.0])).value
        0.75
    """
    return Sample(rewards, weights, groups).snips()


def on_policy(rewards: np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    """The logging policy's own value: the mean reward."""
    return ips(rewards, np.broadcast_to(1.0, len(rewards)), groups=groups)


def _with_interval_of(unbiased: Estimate, biased_terms: np.ndarray) -> Estimate:
    """Damping the weights trades variance for a bias of unknown size, so it earns no narrower interval."""
    value = float(biased_terms.mean())
    return Estimate(value, (min(unbiased.interval[0], value), max(unbiased.interval[1], value)))
