"""The estimators side by side, and the one number to believe."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..statistics.intervals import Estimate, ratio
from . import estimators
from .diagnostics import Diagnostics, diagnose, standard_error
from .estimators import Predicted

_FROM_WEIGHTS = {"ips": estimators.ips, "snips": estimators.snips, "clipped_ips": estimators.clipped_ips}
_WITH_MODEL = {
    "dm": estimators.direct_method,
    "dr": estimators.doubly_robust,
    "clipped_dr": estimators.clipped_doubly_robust,
    "dros": estimators.shrunk_doubly_robust,
}
ESTIMATORS = (*_FROM_WEIGHTS, *_WITH_MODEL)
NEED_MODEL = frozenset(_WITH_MODEL)


@dataclass(frozen=True)
class Assessment:
    estimates: dict[str, Estimate]
    headline: str | None
    """DR, or SNIPS without a reward model or where DR is impossible; None where the log cannot answer."""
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
    names = {*names, "snips", "dr"}
    found = {
        name: how(rewards, weights, groups=groups) for name, how in _FROM_WEIGHTS.items() if name in names
    }
    if predicted is not None:
        for name, how in _WITH_MODEL.items():
            if name in names:
                found[name] = how(rewards, weights, predicted, groups=groups)
    low, high = estimators.reward_range(rewards)
    chosen = "dr" if predicted is not None and low <= found["dr"].value <= high else "snips"
    diagnostics = diagnose(rewards, weights, predicted, unsupported=unsupported, groups=groups)
    return Assessment(
        estimates=found,
        headline=chosen if diagnostics.reliable else None,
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
