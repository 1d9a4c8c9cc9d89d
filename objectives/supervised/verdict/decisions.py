"""What the verdict says of the threshold that ships, and of its decisions on the sealed rows."""

from dataclasses import replace

import numpy as np

from ....algorithms.statistics.jackknife import Scored, System
from ....algorithms.statistics.metrics import METRICS, Metric
from ...findings import Chart, Listing, Series
from ...formatting import cell, number
from ...problem import Decisions, Judgement
from ..data.target import Target
from .rare_classes import missed_classes

_CURVE_POINTS = 40
_CURVE_SHARES = (0.02, 0.98)
"""The curve's thresholds lie between these quantiles of the probabilities."""


def with_decisions(judgement: Judgement, shipped: System, sealed: Scored, target: Target) -> Judgement:
    metric = shipped.metric
    labels = [str(label) for label in target.classes]
    findings = list(judgement.findings)
    remarks = list(judgement.remarks)
    warnings = list(judgement.warnings)
    is_binary = len(labels) == 2
    positive = target.classes[metric.positive] if is_binary else None
    decisions = Decisions(positive, costs=metric.costs)
    has_own_rule = getattr(judgement.model, "has_own_rule", False)
    if is_binary and metric.takes == "labels" and not has_own_rule:
        decisions = replace(decisions, threshold=metric.threshold)
        remarks.append(_rule_in_words(metric, sealed, labels[metric.positive]))
        if shipped.elsewhere:
            findings.append(_curve(metric, shipped.elsewhere, labels[metric.positive]))
    if metric.min_precision and metric.threshold == 1:
        warnings.append(
            f"No threshold reached a precision of {metric.min_precision:g} in the search, so the model "
            "flags nothing. Lower --min-precision, or give better columns."
        )
    elif not has_own_rule:
        warnings += missed_classes(shipped, sealed, target)
    if metric.costs:
        rows = [[label, *costs] for label, costs in zip(labels, metric.costs, strict=True)]
        note = "What each decision costs. The score is their mean over the rows."
        columns = ["actual", *(f"predicted {label}" for label in labels)]
        findings.append(Listing(title="Costs", note=note, columns=columns, rows=rows))
    return replace(judgement, decisions=decisions, remarks=remarks, findings=findings, warnings=warnings)


def _under_rule(name: str, rule: Metric, scored: Scored) -> float:
    """The built-in metric `name`, of the decisions that `rule` makes."""
    metric = replace(METRICS[name], positive=rule.positive, class_factors=rule.class_factors)
    return metric(*scored)


def _rule_in_words(metric: Metric, sealed: Scored, positive: str) -> str:
    words = f"it predicts {positive} above a threshold of {cell(metric.threshold, 3)}"
    if metric.costs:
        negative = 1 - metric.positive
        false_alarm = metric.costs[negative][metric.positive]
        miss = metric.costs[metric.positive][negative]
        words += f", where a false alarm costs {cell(false_alarm)} and a miss {cell(miss)}"
    if metric.min_precision:
        precision = _under_rule("precision", metric, sealed)
        words += f", with a sealed precision of {number(precision, digits=3)}"
    return words


def _curve(metric: Metric, out_of_fold: Scored, positive: str) -> Chart:
    chances = out_of_fold.outputs[:, metric.positive]
    shares = np.linspace(*_CURVE_SHARES, _CURVE_POINTS // 2)
    of_positives = chances[out_of_fold.y == metric.positive]
    if not len(of_positives):
        of_positives = chances
    cuts = np.unique([np.quantile(chances, shares), np.quantile(of_positives, shares)])
    series = []
    for name in ("precision", "recall"):
        scores = [_under_rule(name, metric.at_threshold(cut), out_of_fold) for cut in cuts]
        series.append(Series(name, cuts.tolist(), scores))
    return Chart(
        title="Choosing the threshold",
        note=f"On the out-of-fold rows, where {cell(metric.threshold, 3)} was chosen for {metric.label}.",
        kind="line",
        series=[*series, Series("shipped", [metric.threshold] * 2, [0, 1], style="reference")],
        x_label=f"threshold on the probability of {positive}",
        y_label="share",
    )
