"""A policy's result on the sealed rows, and whether those rows can tell anything."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....algorithms.offpolicy.assessment import Assessment, assess
from ....algorithms.offpolicy.crossfit import Critic, Measured
from ....algorithms.offpolicy.estimators import doubly_robust_terms, on_policy, reward_range
from ....algorithms.offpolicy.policies import Policy
from ....algorithms.offpolicy.scorers import Allowance, Feedback
from ....algorithms.statistics.comparison import paired_means, simultaneous_differences
from ....algorithms.statistics.intervals import Estimate
from ...formatting import with_interval
from ...problem import Result
from .contenders import INCUMBENT
from .evidence import measure

MIN_SEALED_REWARDS = 50
"""Choosing among policies takes more than measuring one."""


@dataclass(frozen=True)
class Scored:
    policy: Policy
    measured: Measured
    assessment: Assessment
    predict_seconds: float


def score_policy(policy: Policy, critic: Critic, allowance: Allowance) -> Scored:
    started, sealed = time.perf_counter(), critic.log
    measured = measure(policy, critic, allowance)
    seconds = (time.perf_counter() - started) * 1000 / len(sealed)
    return Scored(
        policy,
        measured,
        assess(sealed.rewards, measured.weights, measured.predicted, groups=sealed.groups),
        seconds,
    )


def paired_estimates(sealed: Feedback, scored: Sequence[Scored]) -> list[Estimate]:
    """The incumbent's, then each policy's, with shared draws for the paired differences."""
    terms = [
        doubly_robust_terms(sealed.rewards, each.measured.weights, each.measured.predicted) for each in scored
    ]
    units = np.column_stack([sealed.rewards, *terms])
    units -= units.mean(axis=0)
    if sealed.groups is not None:
        sums = np.column_stack([np.bincount(sealed.groups, column) for column in units.T])
        units = sums * len(sums) / len(sealed)
    low, high = reward_range(sealed.rewards)
    values = [on_policy(sealed.rewards, groups=sealed.groups)]
    for estimates in (each.assessment.estimates for each in scored):
        possible = (estimates[name] for name in ("dr", "snips") if low <= estimates[name].value <= high)
        values.append(next(possible, Estimate(min(max(estimates["dr"].value, low), high), (low, high))))
    return [
        Estimate(value.value, value.interval, centred.draws + value.value, centred.units)
        for value, centred in zip(values, paired_means(units, np.random.default_rng(0)), strict=True)
    ]


def beats_incumbent(winner: str, results: dict[str, Result]) -> bool:
    """As the leaderboard will have it."""
    rivals = {name: each.sealed for name, each in results.items() if each.sealed and name != winner}
    if INCUMBENT not in rivals or (reference := results[winner].sealed) is None:
        return False
    return simultaneous_differences(list(rivals.values()), reference)[list(rivals).index(INCUMBENT)].sign < 0


def why_too_thin(sealed: Feedback, lead: Scored | None, *, has_won: bool) -> str | None:
    if (rewarded := np.count_nonzero(sealed.rewards)) < MIN_SEALED_REWARDS:
        return (
            f"only {rewarded} of the {len(sealed):,} sealed rows earned a reward, and "
            f"{MIN_SEALED_REWARDS} are needed to compare policies"
        )
    if lead is None:
        return "the budget ended before any policy was scored"
    if reasons := lead.assessment.diagnostics.reasons:
        return f"for the best challenger on the sealed rows, {reasons[0]}"
    if has_won and not lead.assessment.gain.interval[0] > 0:
        return "the gain over the logging policy rests on a few heavily weighted rows"
    return None


def gain_remark(assessment: Assessment) -> str:
    gain = assessment.gain
    return f"the gain over the logging policy is {with_interval(gain.value, gain.interval)}"


def extras_of(assessment: Assessment) -> dict[str, object]:
    return {
        "estimates": {name: each.summary() for name, each in assessment.estimates.items()},
        "gain_over_logging": assessment.gain.summary(),
        "effective_sample_size": assessment.diagnostics.effective_sample_size,
        "reliable": assessment.diagnostics.reliable,
    }
