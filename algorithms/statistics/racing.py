"""Where a race's effort goes: which contender runs next, and when a trial is hopeless."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MIN_SHARE = 0.03
"""Of the leader's share: what a contender that is far behind still gets."""
_STALL_TRIALS = 25
"""This many trials without a gain halve a contender's share."""
_USUAL_GAIN = 0.06
"""Of the best loss: how far tuning is taken to carry a contender that has had one trial."""
_NEARNESS_IN_A_BLEND = 0.5
_HOPELESS_ERRORS = 1.5
"""A trial is hopeless once it is this many standard errors behind the best."""


@dataclass(frozen=True)
class SearchState:
    """How a contender has done so far. Effort is in any one unit, such as trials or seconds."""

    effort: float
    next_effort: float
    losses: Sequence[float]
    """Its best few, lowest first."""
    trials_since_best: int
    priority: float = 1.0
    weight: float = 0.0
    """Its part of the blend, where one will win."""

    @property
    def best_loss(self) -> float:
        return self.losses[0] if self.losses else np.inf

    @property
    def spread(self) -> float:
        """How far the median of `losses` lies above the best."""
        if not self.losses:
            return 0.0
        return float(np.median(self.losses) - self.losses[0])


def shares(states: Sequence[SearchState]) -> np.ndarray:
    """priority · (floor + 1 / (1 + (gap / reach)²)), halved after 25 trials without a gain.

    The gap is to the leader. The reach is how far tuning might carry a contender: the largest of the spread
    of its own losses, the gap between the two leaders, and a few percent that shrink with its trials.
    Where a blend will win, a contender's weight in it says more than its gap, and mostly replaces that.
    """
    best = np.array([state.best_loss for state in states])
    if not np.isfinite(best).any():
        return np.array([state.priority for state in states])
    gaps = best - best.min()
    runner_up = min(gaps[(gaps > 0) & np.isfinite(gaps)], default=1.0)
    spreads = [state.spread for state in states]
    unknown = _USUAL_GAIN * abs(best.min()) / np.sqrt([max(len(state.losses), 1) for state in states])
    reach = np.maximum(np.maximum(spreads, unknown), runner_up)
    stalled = np.array([state.trials_since_best for state in states]) / _STALL_TRIALS
    nearness = 1 / (1 + (gaps / reach) ** 2)
    weights = np.array([state.weight for state in states])
    promise = nearness
    if weights.any():
        promise = _NEARNESS_IN_A_BLEND * nearness + np.sqrt(weights)
    return np.array([state.priority for state in states]) * (MIN_SHARE + promise) / (1 + stalled)


def furthest_below_share(states: Sequence[SearchState], eligible: Sequence[bool]) -> int:
    """The eligible contender that would be least over its share after one more trial."""
    efforts = np.array([state.effort + state.next_effort for state in states])
    places = np.flatnonzero(eligible)
    return int(places[np.argmin((efforts / shares(states))[places])])


def is_hopeless(losses: np.ndarray, finished: np.ndarray) -> bool:
    """Whether a trial's first k of K step losses show that it will not beat the best finished trial.

    `finished` is trials by K, best first. With d the paired differences from the best, and s their usual
    spread from step to step, the mean over all K is mean(d) ± s·sqrt(1/k − 1/K).
    """
    done = len(losses)
    steps = finished.shape[1]
    if len(finished) < 2 or not 0 < done < steps:
        return False
    differences = losses - finished[0, :done]
    spread = np.median((finished[1:] - finished[0]).std(axis=1, ddof=1))
    if done > 1:
        spread = max(spread, differences.std(ddof=1))
    return bool(differences.mean() > _HOPELESS_ERRORS * spread * np.sqrt(1 / done - 1 / steps))
