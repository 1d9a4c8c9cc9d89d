"""The estimators side by side, and the one number to believe."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..statistics.intervals import Estimate, ratio
from . import estimators
from .diagnostics import Diagnostics, diagnose, standard_error
from .estimators import Predicted

ESTIMATORS: dict[str, tuple[str, Any]] = {
    "dr": ("doubly robust", estimators.doubly_robust),
    "snips": ("self-normalised IPS", estimators.snips),
    "ips": ("inverse propensity scoring", estimators.ips),
    "dros": ("doubly robust, shrunk weights", estimators.shrunk_doubly_robust),
    "clipped_dr": ("doubly robust, clipped weights", estimators.clipped_doubly_robust),
    "clipped_ips": ("IPS, clipped weights", estimators.clipped_ips),
    "dm": ("direct method", estimators.direct_method),
}
NEED_MODEL = frozenset({"dr", "dros", "clipped_dr", "dm"})


@dataclass(frozen=True)
class Assessment:
    estimates: dict[str, Estimate]
    estimator: str | None
    """The one to believe: DR, or SNIPS where DR is absent or impossible. None if the log cannot answer."""
    logging: Estimate
    gain: Estimate
    """Over the logging policy, paired row by row."""
    possible: tuple[float, float]
    diagnostics: Diagnostics


def assess(
    rewards: np.ndarray,
    weights: np.ndarray,
    predicted: Predicted | None = None,
    *,
    names: Collection[str] = ESTIMATORS,
    unsupported: float = 0.0,
    groups: np.ndarray | None = None,
) -> Assessment:
    """SNIPS is always given, and DR whenever there are predictions; without them, nothing that needs any."""
    names = {*names, "snips", "dr"} - (NEED_MODEL if predicted is None else set())
    found = {
        name: how(rewards, weights, *[predicted] * (name in NEED_MODEL), groups=groups)
        for name, (_, how) in ESTIMATORS.items()
        if name in names
    }
    low, high = estimators.reward_range(rewards)
    chosen = "dr" if predicted is not None and low <= found["dr"].value <= high else "snips"
    diagnostics = diagnose(rewards, weights, predicted, unsupported=unsupported, groups=groups)
    return Assessment(
        estimates=found,
        estimator=chosen if diagnostics.reliable else None,
        logging=estimators.on_policy(rewards, groups=groups),
        gain=gain(rewards, weights, predicted if chosen == "dr" else None, groups=groups),
        possible=(low, high),
        diagnostics=diagnostics,
    )


def gain(
    rewards: np.ndarray,
    weights: np.ndarray,
    predicted: Predicted | None = None,
    *,
    groups: np.ndarray | None = None,
) -> Estimate:
    """DR, or else SNIPS, minus the mean reward. A policy equal to the logging one gains exactly 0."""
    low, high = estimators.reward_range(rewards)
    total = float(weights.sum())
    if total == 0:
        return Estimate(math.nan, (low - high, high - low))
    tilts = estimators.unseen_weight(rewards, weights) - 1, float(weights.min()) - 1
    if predicted is None:
        weights = weights * (len(weights) / total)
        centre = float(np.mean(weights * rewards))
        terms = (weights - 1) * (rewards - centre)
    else:
        centre = float(predicted.expected.mean())
        terms = estimators.doubly_robust_terms(rewards, weights, predicted) - rewards
    # An unseen extreme reward may fall on a row that the policy favours, or on one that it avoids.
    extremes = [tilt * (reward - centre) for tilt in tilts for reward in (low, high)]
    unseen = (min(extremes), 1), (max(extremes), 1)
    return ratio(terms, unseen=unseen, possible=(low - high, high - low), groups=groups)


def lower_bound(
    rewards: np.ndarray, weights: np.ndarray, predicted: Predicted, *, groups: np.ndarray | None = None
) -> float:
    """The lower end of DR's interval, with the worst reward for any share of choices that the log lacks.

    Where the log never goes, DR is the reward model alone and looks certain. Weights that sum to too little
    measure that share, so a search cannot gain by steering there.
    """
    low, high = estimators.reward_range(rewards)
    bound = estimators.doubly_robust(rewards, weights, predicted, groups=groups).interval[0]
    missing = 1 - float(weights.mean()) - 2 * standard_error(weights, groups)
    return min(bound - max(missing, 0) * max(float(predicted.expected.mean()) - low, 0), high)
