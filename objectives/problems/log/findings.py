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


def of_policy(
    assessment: Assessment, sample: Sample, actions: list[str], logged: np.ndarray, name: str = "the policy"
) -> list[Finding]:
    """`logged` holds each row's action."""
    estimates = {ESTIMATORS[key]: each for key, each in assessment.estimates.items()}
    side_by_side = Chart(
        title="The estimators side by side",
        note="Mean reward with 95% intervals. An estimator that damps the weights or trusts the reward "
        "model has a bias of unknown size, so it takes the interval of its unbiased twin.",
        section=_WORTH,
        kind="ranked",
        series=[_points(name, estimates), _points("logging", {"logging policy": assessment.logging})],
        y_label="mean reward",
    )
    choices = [] if sample.shares is None else [_choices(name, actions, logged, sample.shares)]
    weights = [_weights(sample.weights)] if sample.weights.any() else []
    return [side_by_side, *choices, checks(assessment), *weights]


def gains(assessments: Mapping[str, Assessment]) -> Chart:
    values = {name: each.gain for name, each in assessments.items()} | {"logging": Estimate(0.0, (0.0, 0.0))}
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
    found = assessment.diagnostics
    rows = [
        ("rows", f"{found.rows:,}", ""),
        ("rewarded rows", f"{found.rewarded_rows:,}", ""),
        ("effective sample size", f"{found.effective_sample_size:,.1f}", f"{MIN_EFFECTIVE_ROWS} or more"),
        ("effective rewarded rows", f"{found.effective_clicks:,.1f}", f"{MIN_EXPECTED_CLICKS} or more"),
        ("mean weight", f"{found.mean_weight:.3f} ± {found.mean_weight_error:.3f}", "1"),
        ("largest weight", f"{found.max_weight:,.1f}", ""),
        ("weight on the heaviest 1% of rows", f"{found.top_weight_share:.1%}", ""),
        ("rows that the policy could have logged", f"{found.matched_share:.1%}", ""),
        ("choices that the log never shows", f"{found.unsupported:.1%}", f"{MAX_UNSUPPORTED:.0%} or less"),
    ]
    return Listing(title="Diagnostics", section=_TRUST, columns=["check", "value", "wanted"], rows=rows)


def _points(name: str, values: Mapping[str, Estimate]) -> Series:
    lows, highs = zip(*(each.interval for each in values.values()), strict=True)
    return Series(name, list(values), [each.value for each in values.values()], lows, highs)


def _choices(name: str, actions: list[str], logged: np.ndarray, shares: np.ndarray) -> Chart:
    logged = np.bincount(logged, minlength=len(actions)) / len(logged)
    shown = np.sort(np.argsort(-np.maximum(shares, logged), kind="stable")[:_MAX_ACTIONS_SHOWN])
    labels = [actions[place] for place in shown]
    return Chart(
        title="What it chooses",
        note=f"The {len(shown)} most chosen of {len(shares):,} actions." if len(shown) < len(shares) else "",
        section=_WORTH,
        kind="bar",
        series=[
            Series(name, labels, shares[shown].tolist()),
            Series("logging", labels, logged[shown].tolist()),
        ],
        x_label="action",
        y_label="share of choices",
    )


def _weights(weights: np.ndarray) -> Chart:
    """Bins double, from everything up to 1/8."""
    powers = np.ceil(np.log2(np.maximum(weights, 1 / 8, dtype=np.float32))).astype(np.int8) + 3
    rows, carried = np.bincount(powers) / len(weights), np.bincount(powers, weights) / weights.sum()
    labels = [f"≤ {2.0 ** (place - 3):,.10g}" for place in range(len(rows))]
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
