"""The estimators side by side, and the one number to believe."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..statistics.intervals import Estimate, ratio
from .diagnostics import Diagnostics, diagnose, standard_error
from .estimators import ModelledSample, Sample, on_policy

ESTIMATORS = {
    "dr": "doubly robust",
    "snips": "self-normalised IPS",
    "ips": "inverse propensity scoring",
    "dros": "doubly robust, shrunk weights",
    "clipped_dr": "doubly robust, clipped weights",
    "clipped_ips": "IPS, clipped weights",
    "dm": "direct method",
}
"""Each is a method of `Sample`, or of `ModelledSample` if it needs a reward model."""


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


def assess(sample: Sample, names: Collection[str] = ESTIMATORS, *, unsupported: float = 0.0) -> Assessment:
    """Run the estimators in `names` that the sample allows; always SNIPS, and DR if there is a model."""
    wanted = {*names, "snips", "dr"}
    names = [name for name in ESTIMATORS if name in wanted and hasattr(sample, name)]
    estimates = {name: getattr(sample, name)() for name in names}
    low, high = sample.possible
    if "dr" in estimates and low <= estimates["dr"].value <= high:
        chosen = "dr"
        for_gain = sample
    else:
        chosen = "snips"
        for_gain = Sample(sample.rewards, sample.weights, sample.groups)
    diagnostics = diagnose(sample, unsupported)
    return Assessment(
        estimates=estimates,
        estimator=chosen if diagnostics.reliable else None,
        logging=on_policy(sample.rewards, sample.groups),
        gain=gain(for_gain),
        possible=sample.possible,
        diagnostics=diagnostics,
    )


def gain(sample: Sample) -> Estimate:
    """DR, or else SNIPS, minus the mean reward. A policy equal to the logging one gains exactly 0."""
    rewards = sample.rewards
    weights = sample.weights
    low, high = sample.possible
    if not weights.any():
        return Estimate(math.nan, (low - high, high - low))
    if isinstance(sample, ModelledSample):
        centre = float(sample.expected.mean())
        terms = sample.terms - rewards
    else:
        normalised = weights / weights.mean()
        centre = float(np.mean(normalised * rewards))
        terms = (normalised - 1) * (rewards - centre)
    # An unseen extreme reward may fall on a row that the policy favours, or on one that it avoids.
    tilts = sample.unseen_weight - 1, float(weights.min()) - 1
    extremes = [tilt * (reward - centre) for tilt in tilts for reward in (low, high)]
    unseen = (min(extremes), 1), (max(extremes), 1)
    return ratio(terms, unseen=unseen, possible=(low - high, high - low), groups=sample.groups)


def lower_bound(sample: ModelledSample) -> float:
    """The lower end of DR's interval, with the worst reward for any share of choices that the log lacks.

    Where the log never goes, DR is the reward model alone and looks certain. Weights that sum to too little
    measure that share, so a search cannot gain by steering there.
    """
    low, high = sample.possible
    missing = max(1 - float(sample.weights.mean()) - 2 * standard_error(sample.weights, sample.groups), 0)
    most_lost = max(float(sample.expected.mean()) - low, 0)
    return min(sample.dr().interval[0] - missing * most_lost, high)
