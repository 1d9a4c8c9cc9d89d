"""The charts and tables of a policy's evaluation."""

from collections.abc import Mapping

import numpy as np

from ....algorithms.offpolicy.assessment import ESTIMATORS, Assessment
from ....algorithms.offpolicy.diagnostics import MAX_UNSUPPORTED, MIN_EFFECTIVE_ROWS, MIN_EXPECTED_CLICKS
from ....algorithms.offpolicy.estimators import Sample
from ....algorithms.statistics.intervals import Estimate
from ...findings import Chart, Finding, Listing, Series

_WORTH = "What the policy would earn"
_TRUST = "How far the log can tell"
_MAX_ACTIONS_SHOWN = 20
_LOWEST_POWER = -3
"""The first bin of the weights holds all up to 2 to this power."""


def of_policy(
    assessment: Assessment, sample: Sample, actions: list[str], logged: np.ndarray, name: str = "the policy"
) -> list[Finding]:
    """The charts and tables of one policy. `logged` holds each row's action."""
    estimates = {ESTIMATORS[key]: estimate for key, estimate in assessment.estimates.items()}
    side_by_side = Chart(
        title="The estimators side by side",
        note="Mean reward with 95% intervals. An estimator that damps the weights or trusts the reward "
        "model has a bias of unknown size, so it takes the interval of its unbiased twin.",
        section=_WORTH,
        kind="ranked",
        series=[_points(name, estimates), _points("logging", {"logging policy": assessment.logging})],
        y_label="mean reward",
    )
    findings: list[Finding] = [side_by_side]
    if sample.shares is not None:
        findings.append(_choices(name, actions, logged, sample.shares))
    findings.append(checks(assessment))
    if sample.weights.any():
        findings.append(_weights(sample.weights))
    return findings


def gains(assessments: Mapping[str, Assessment]) -> Chart:
    values = {name: assessment.gain for name, assessment in assessments.items()}
    values["logging"] = Estimate(0.0, (0.0, 0.0))
    return Chart(
        title="Gain over the logging policy",
        note="Each contender's best policy on the sealed rows, paired row by row, with 95% intervals. "
        "An interval that holds 0 shows no gain.",
        section=_WORTH,
        kind="ranked",
        series=[_points(name, {name: value}) for name, value in values.items()],
        y_label="gain in mean reward",
    )


def checks(assessment: Assessment) -> Listing:
    health = assessment.diagnostics
    rows = [
        ("rows", f"{health.rows:,}", ""),
        ("rewarded rows", f"{health.rewarded_rows:,}", ""),
        ("effective sample size", f"{health.effective_sample_size:,.1f}", f"{MIN_EFFECTIVE_ROWS} or more"),
        ("effective rewarded rows", f"{health.effective_clicks:,.1f}", f"{MIN_EXPECTED_CLICKS} or more"),
        ("mean weight", f"{health.mean_weight:.3f} ± {health.mean_weight_error:.3f}", "1"),
        ("largest weight", f"{health.max_weight:,.1f}", ""),
        ("weight on the heaviest 1% of rows", f"{health.top_weight_share:.1%}", ""),
        ("rows that the policy could have logged", f"{health.matched_share:.1%}", ""),
        ("choices that the log never shows", f"{health.unsupported:.1%}", f"{MAX_UNSUPPORTED:.0%} or less"),
    ]
    return Listing(title="Diagnostics", section=_TRUST, columns=["check", "value", "wanted"], rows=rows)


def _points(name: str, estimates: Mapping[str, Estimate]) -> Series:
    values = [estimate.value for estimate in estimates.values()]
    lows, highs = zip(*(estimate.interval for estimate in estimates.values()), strict=True)
    return Series(name, list(estimates), values, lows, highs)


def _choices(name: str, actions: list[str], logged: np.ndarray, shares: np.ndarray) -> Chart:
    logged_shares = np.bincount(logged, minlength=len(actions)) / len(logged)
    most_chosen_first = np.argsort(-np.maximum(shares, logged_shares), kind="stable")
    shown = np.sort(most_chosen_first[:_MAX_ACTIONS_SHOWN])
    labels = [actions[place] for place in shown]
    note = ""
    if len(shown) < len(shares):
        note = f"The {len(shown)} most chosen of {len(shares):,} actions."
    return Chart(
        title="What it chooses",
        note=note,
        section=_WORTH,
        kind="bar",
        series=[
            Series(name, labels, shares[shown].tolist()),
            Series("logging", labels, logged_shares[shown].tolist()),
        ],
        x_label="action",
        y_label="share of choices",
    )


def _weights(weights: np.ndarray) -> Chart:
    """A histogram of the weights, in bins that double."""
    powers = np.ceil(np.log2(np.maximum(weights, 2.0**_LOWEST_POWER, dtype=np.float32))).astype(np.int8)
    bins = powers - _LOWEST_POWER
    rows = np.bincount(bins) / len(weights)
    carried = np.bincount(bins, weights) / weights.sum()
    labels = [f"≤ {2.0 ** (place + _LOWEST_POWER):,.10g}" for place in range(len(rows))]
    return Chart(
        title="Importance weights",
        note="A row's weight is the policy's probability of the logged action over the propensity. "
        "Where a few rows carry most of the weight, the estimate rests on those few.",
        section=_TRUST,
        kind="bar",
        series=[
            Series("share of rows", labels, rows.tolist()),
            Series("share of weight", labels, carried.tolist()),
        ],
        x_label="weight",
        y_label="share",
    )
