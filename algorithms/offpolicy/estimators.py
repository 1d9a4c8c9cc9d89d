"""Estimators of a policy's mean reward. They take one number a row, never a rows × actions matrix.

`weights` are w = π(a|x) / p: the policy's probability of the logged action over the logged propensity.
`groups` are codes from 0 for rows that are not independent, such as those of one user.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..statistics.intervals import LEVEL, Estimate, ratio


@dataclass(frozen=True)
class Predicted:
    """What a reward model q, fitted on other rows, says of each row."""

    logged: np.ndarray
    """q(x, a) for the logged action."""
    expected: np.ndarray
    """Σ_a π(a|x) q(x, a)."""


def reward_range(rewards: np.ndarray) -> tuple[float, float]:
    """The least and greatest reward. A log of zeros is one of clicks that never came."""
    low, high = float(rewards.min()), float(rewards.max())
    return (0.0, 1.0) if low == high == 0 else (low, high)


def effective_sample_size(weights: np.ndarray) -> float:
    """Kish's (Σw)² / Σw²."""
    total = float(weights.sum())
    return total / _typical_weight(weights) if total > 0 else 0.0


def unseen_weight(rewards: np.ndarray, weights: np.ndarray) -> float:
    """The weight of the row that intervals allow for beyond the log, at the least or greatest reward.

    It is the worse of two surprises: an extreme reward on a typical row, or a reward two deviations out on
    a row as heavy as any.
    """
    low, high = reward_range(rewards)
    reach = min(2 * float(rewards.std()) / (high - low), 1) if high > low else 0
    return max(_typical_weight(weights), float(weights.max()) * reach)


def on_policy(rewards: np.ndarray, *, groups: np.ndarray | None = None) -> Estimate:
    """The logging policy's own value: the mean reward."""
    return ips(rewards, np.broadcast_to(1.0, len(rewards)), groups=groups)


def ips(rewards: np.ndarray, weights: np.ndarray, *, groups: np.ndarray | None = None) -> Estimate:
    """Inverse propensity scoring: mean(w·r). Unbiased (Horvitz and Thompson, 1952)."""
    _check_shapes(rewards, weights)
    low, high = reward_range(rewards)
    unseen = unseen_weight(rewards, weights)
    worst, best = min(unseen * low, float(weights.min()) * low), max(unseen * high, 0)
    return ratio(weights * rewards, unseen=((worst, 1), (best, 1)), possible=(low, high), groups=groups)


def snips(rewards: np.ndarray, weights: np.ndarray, *, groups: np.ndarray | None = None) -> Estimate:
    """Self-normalised IPS: Σw·r / Σw (Swaminathan and Joachims, 2015). NaN if every weight is 0.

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
    _check_shapes(rewards, weights)
    low, high = reward_range(rewards)
    unseen = unseen_weight(rewards, weights)
    rows = (unseen * low, unseen), (unseen * high, unseen)
    return ratio(weights * rewards, weights, unseen=rows, possible=(low, high), groups=groups)


def doubly_robust_terms(rewards: np.ndarray, weights: np.ndarray, predicted: Predicted) -> np.ndarray:
    _check_shapes(rewards, weights, predicted.logged, predicted.expected)
    return predicted.expected + weights * (rewards - predicted.logged)


def doubly_robust(
    rewards: np.ndarray,
    weights: np.ndarray,
    predicted: Predicted,
    *,
    groups: np.ndarray | None = None,
    level: float = LEVEL,
) -> Estimate:
    """mean(Σπ·q + w·(r − q)). Unbiased for any q fitted on other rows (Dudík, Langford and Li, 2011)."""
    terms = doubly_robust_terms(rewards, weights, predicted)
    low, high = reward_range(rewards)
    unseen, modelled = unseen_weight(rewards, weights), float(predicted.expected.mean())
    rows = (modelled + unseen * (low - modelled), 1), (modelled + unseen * (high - modelled), 1)
    return ratio(terms, unseen=rows, possible=(low, high), groups=groups, level=level)


def direct_method(
    rewards: np.ndarray, weights: np.ndarray, predicted: Predicted, *, groups: np.ndarray | None = None
) -> Estimate:
    """mean(Σπ·q). Its error is the reward model's, which only DR can measure: the interval is DR's."""
    unbiased = doubly_robust(rewards, weights, predicted, groups=groups)
    return _beside(float(predicted.expected.mean()), unbiased)


def clipped_ips(
    rewards: np.ndarray, weights: np.ndarray, *, cap: float | None = None, groups: np.ndarray | None = None
) -> Estimate:
    """IPS with weights min(w, cap); the cap is √rows unless given (Ionides, 2008)."""
    unbiased = ips(rewards, weights, groups=groups)
    return _beside(float(np.mean(_clip(weights, cap) * rewards)), unbiased)


def clipped_doubly_robust(
    rewards: np.ndarray,
    weights: np.ndarray,
    predicted: Predicted,
    *,
    cap: float | None = None,
    groups: np.ndarray | None = None,
) -> Estimate:
    """DR with weights min(w, cap); the cap is √rows unless given."""
    unbiased = doubly_robust(rewards, weights, predicted, groups=groups)
    return _beside(float(doubly_robust_terms(rewards, _clip(weights, cap), predicted).mean()), unbiased)


def shrunk_doubly_robust(
    rewards: np.ndarray,
    weights: np.ndarray,
    predicted: Predicted,
    *,
    scale: float | None = None,
    groups: np.ndarray | None = None,
) -> Estimate:
    """DRos: DR with weights λw / (w² + λ) (Su, Dimakopoulou, Krishnamurthy and Dudík, 2020).

    λ = `scale` is 4·rows unless given, so that the weights peak at √rows, where clipping caps them.
    """
    scale = 4.0 * len(weights) if scale is None else scale
    if not scale > 0:
        raise ValueError(f"The scale must be above 0, got {scale!r}.")
    shrunk = weights / (weights**2 / scale + 1)
    unbiased = doubly_robust(rewards, weights, predicted, groups=groups)
    return _beside(float(doubly_robust_terms(rewards, shrunk, predicted).mean()), unbiased)


def _beside(biased: float, unbiased: Estimate) -> Estimate:
    """Damping the weights trades variance for a bias of unknown size, so it earns no narrower interval."""
    return Estimate(biased, (min(unbiased.interval[0], biased), max(unbiased.interval[1], biased)))


def _clip(weights: np.ndarray, cap: float | None) -> np.ndarray:
    if cap is not None and not cap > 0:
        raise ValueError(f"The cap must be above 0, got {cap!r}.")
    return np.minimum(weights, math.sqrt(len(weights)) if cap is None else cap)


def _typical_weight(weights: np.ndarray) -> float:
    """Σw² / Σw: the weight of the row that a visitor under the new policy typically falls on."""
    total = float(weights.sum())
    return float(np.einsum("i,i->", weights, weights, dtype=float)) / total if total > 0 else len(weights)


def _check_shapes(*columns: np.ndarray) -> None:
    shapes = [column.shape for column in columns]
    if len(set(shapes)) > 1 or len(shapes[0]) != 1 or shapes[0] == (0,):
        raise ValueError(f"Expected one number a row in each array, got shapes {shapes}.")
