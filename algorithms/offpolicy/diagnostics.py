"""Whether a log can answer for a policy at all, and why not."""

import math
from dataclasses import dataclass

import numpy as np

from .estimators import ModelledSample, Sample

MIN_EFFECTIVE_ROWS = 50
MIN_GROUPS = 30
MIN_EXPECTED_CLICKS = 10
MAX_UNSUPPORTED = 0.01
# A count that was merely lucky must not pass for evidence, so the policy's own clicks face a higher bar.
_MIN_OWN_CLICKS = 25
_MAX_ERRORS = 3.5
"""The mean weight may stray this many standard errors from 1."""
_WEIGHT_TOLERANCE = 0.02
"""It may always stray this far."""
_WEIGHT_LIMIT = 0.5
"""It may never stray further than this."""
_CONTRADICTION_ERRORS = 4
"""DR and SNIPS contradict each other only if they are more than this many standard errors apart."""


@dataclass(frozen=True)
class Diagnostics:
    rows: int
    rewarded_rows: int
    effective_sample_size: float
    effective_clicks: float
    """How many rewarded rows the effective sample holds at the log's own rate."""
    mean_weight: float
    mean_weight_error: float
    max_weight: float
    top_weight_share: float
    """The share of all weight that the heaviest 1% of rows carry."""
    matched_share: float
    """The share of rows whose logged action the policy could have chosen."""
    unsupported: float
    """The policy's mean probability of actions that the log never shows."""
    reasons: tuple[str, ...]
    """Why the log cannot answer; empty if it can."""

    @property
    def reliable(self) -> bool:
        return not self.reasons


def diagnose(sample: Sample, unsupported: float = 0.0) -> Diagnostics:
    """Measure how well the log covers the policy, and give every reason not to believe an estimate."""
    rewards = sample.rewards
    weights = sample.weights
    groups = sample.groups
    rows = len(weights)
    total = float(weights.sum())
    size = sample.effective_size
    mean = total / rows
    error = standard_error(weights, groups)
    rewarded = int(np.count_nonzero(rewards))
    clicks = size * _density(rewards, np.broadcast_to(1.0, rows))

    reasons = []
    # Weights that surely add up to 1 show that the missing actions are missing by chance.
    if unsupported > MAX_UNSUPPORTED and mean - 2 * error < 1 - unsupported / 2:
        reasons.append(
            f"the policy gives {unsupported:.0%} of its choices to actions that the log never shows"
        )
    elif total > 0 and abs(mean - 1) > min(max(_MAX_ERRORS * error, _WEIGHT_TOLERANCE), _WEIGHT_LIMIT):
        cause = _cause_of_stray_weights(mean, has_groups=groups is not None)
        # With few effective rows the mean weight strays by chance, and the next reason is the true one.
        if size >= MIN_EFFECTIVE_ROWS or abs(mean - 1) > _MAX_ERRORS * error:
            reasons.append(f"the weights average {mean:.3g} instead of 1, so {cause}")
    if size < MIN_EFFECTIVE_ROWS:
        reasons.append(
            f"the {rows:,} rows are worth {math.floor(size)} under this policy, "
            f"and {MIN_EFFECTIVE_ROWS} are needed"
        )
    elif clicks < MIN_EXPECTED_CLICKS and size * _density(rewards, weights) < _MIN_OWN_CLICKS:
        reasons.append(
            f"the {rewarded:,} rewarded rows are worth {math.floor(clicks * 10) / 10:g} under this policy, "
            f"and {MIN_EXPECTED_CLICKS} are needed"
        )
    if groups is not None:
        count = np.count_nonzero(np.bincount(groups))
        if count < MIN_GROUPS:
            reasons.append(f"the rows come from {count} groups, and {MIN_GROUPS} are needed")
    if not reasons and isinstance(sample, ModelledSample) and _contradicts(sample):
        reasons.append(
            "the reward model and the weights contradict each other, so a context column was recorded "
            "after the action, or the propensities are wrong"
        )

    return Diagnostics(
        rows=rows,
        rewarded_rows=rewarded,
        effective_sample_size=size,
        effective_clicks=clicks,
        mean_weight=mean,
        mean_weight_error=error,
        max_weight=float(weights.max()),
        top_weight_share=_top_share(weights, total),
        matched_share=float(np.count_nonzero(weights)) / rows,
        unsupported=unsupported,
        reasons=tuple(reasons),
    )


def _cause_of_stray_weights(mean: float, *, has_groups: bool) -> str:
    cause = "the propensities are wrong"
    if mean < 1:
        cause += ", or the policy makes choices that the logging policy (almost) never made"
    if has_groups:
        cause += ", or some actions bring people back for more rows"
    return cause


def _top_share(weights: np.ndarray, total: float) -> float:
    """The share of the `total` weight that the heaviest 1% of rows carry."""
    if total > 0:
        light_rows = len(weights) - math.ceil(len(weights) / 100)
        return float(np.partition(weights, light_rows)[light_rows:].sum()) / total
    return 0.0


def standard_error(values: np.ndarray, groups: np.ndarray | None = None) -> float:
    """The standard error of the mean, with the rows of a group taken together."""
    deviations = values - values.mean()
    if groups is not None:
        deviations = np.bincount(groups, deviations)
    return math.sqrt(np.einsum("i,i->", deviations, deviations)) / len(values)


def _density(rewards: np.ndarray, weights: np.ndarray) -> float:
    """(E|r|)² / E r²: the click rate for clicks, and smaller where a few large rewards make up the sum."""
    sizes = weights * np.abs(rewards)
    squares = float(np.einsum("i,i->", sizes, np.abs(rewards)))
    if squares > 0:
        return float(sizes.sum()) ** 2 / (squares * float(weights.sum()))
    return 0.0


def _contradicts(sample: ModelledSample) -> bool:
    """DR − SNIPS involves no reward noise and has mean zero, if the context was known before the action."""
    centre = float(sample.expected.mean())
    gap = (sample.expected - centre) - sample.weights * (sample.logged - centre)
    # A gap well inside DR's own noise does no harm, however sure it is.
    noise = standard_error(sample.terms, sample.groups)
    return abs(float(gap.mean())) > max(_CONTRADICTION_ERRORS * standard_error(gap, sample.groups), noise)
