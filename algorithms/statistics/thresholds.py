"""From probabilities to decisions: the threshold that serves a metric on labels best."""

from dataclasses import replace

import numpy as np

from .intervals import wilson_interval
from .metrics import Metric

_MAX_CUTS = 2000
_MAX_SLOW_CUTS = 40
"""The most thresholds that are tried for a metric that takes a call for each."""
_TRUST = 0.5
"""How much of a row's label is taken from its probability. It steadies the choice where a class is rare."""
_CERTAIN = 1 - 1e-9
_NEWTON_STEPS = 10
_LEANINGS = (0.0, 0.25, 0.5, 0.75, 1.0)


def tuned(metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> Metric:
    """`metric` with the decision that scores best on these out-of-fold predictions."""
    if metric.takes != "labels":
        return metric
    if outputs.max(axis=1).min() > _CERTAIN:  # They are decisions already, as by an estimator's own rule.
        return replace(metric, class_factors=None)
    scaled = np.ones(len(y)) if weights is None else weights / weights.mean()
    counts = np.bincount(y, scaled, outputs.shape[1])
    if len(counts) == 2:
        return metric.at_threshold(_best_threshold(metric.for_class_counts(counts), y, outputs, scaled))
    # A threshold for each class would fit the noise; how far to lean towards rare ones is a single number.
    counts[counts == 0] = counts.max()
    leanings = sorted(_LEANINGS, key=lambda leaning: abs(leaning - metric.leaning))
    rules = [
        replace(metric, leaning=leaning, class_factors=None).for_class_counts(counts) for leaning in leanings
    ]
    return min(rules, key=lambda rule: metric.sign * rule(y, outputs, weights))


def _best_threshold(metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(-outputs[:, metric.positive], kind="stable")
    chances = outputs[order, metric.positive].astype(np.float64)
    weights = weights[order]
    labels = y[order] == metric.positive
    expected = _recalibrated(chances, labels, weights)
    if not metric.min_precision:
        labels = (1 - _TRUST) * labels + _TRUST * expected
    # Cut number i flags the i likeliest rows.
    edges = np.concatenate([[1.0], chances, [0.0]])
    hits = np.append(0, np.cumsum(weights * labels))
    flagged = np.append(0, np.cumsum(weights))
    cuts = np.flatnonzero(np.diff(edges) < 0)
    max_cuts = _MAX_SLOW_CUTS if metric.is_slow else _MAX_CUTS
    if len(cuts) > max_cuts:
        progress = (hits / (hits[-1] or 1) + flagged / flagged[-1])[cuts]
        cuts = cuts[np.searchsorted(progress, np.linspace(0, progress[-1], max_cuts))]
    usual = int(np.sum(chances > metric.threshold))
    cuts = np.append(usual, cuts)
    losses = _losses(metric, hits[cuts], flagged[cuts], hits[-1], flagged[-1])
    if metric.costs or metric.name == "accuracy":
        # For true probabilities these fix the threshold, so another must beat it by a standard error.
        variances = np.append(0, np.cumsum(weights**2 * expected * (1 - expected)))
        stakes = 2
        if metric.costs:
            stakes = np.sum(metric.costs) - 2 * np.trace(metric.costs)
        losses += (1 - _TRUST) * stakes * np.sqrt(np.abs(variances[cuts] - variances[usual])) / flagged[-1]
    if not np.isfinite(losses).any():
        return 1.0 if metric.min_precision else metric.threshold
    best = cuts[np.nanargmin(losses)]
    if best == usual:
        return metric.threshold
    return float(edges[best] + edges[best + 1]) / 2


def _recalibrated(chances: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt's scaling, by Newton's method. A model with class weights is far off on purpose."""
    from scipy.special import expit, logit

    design = np.column_stack([logit(np.clip(chances, 1e-6, 1 - 1e-6)), np.ones(len(chances))])
    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        fitted = expit(design @ line)
        # A slight pull towards leaving them as they are keeps the line finite where the classes separate.
        slope = design.T @ (weights * (fitted - labels)) + line - [1, 0]
        curvature = (design.T * weights * fitted * (1 - fitted)) @ design + np.eye(2)
        line -= np.linalg.solve(curvature, slope)
    return expit(design @ line)


def _losses(metric: Metric, hits: np.ndarray, flagged: np.ndarray, actual: float, total: float) -> np.ndarray:
    """The loss at each cut, from the weight of the rows that it flags and of the hits among them."""
    if metric.min_precision:
        # The last cut to reach a precision owes some of it to luck, so it must by a standard error.
        size = np.maximum(flagged, 1e-9)
        lowest_precision, _ = wilson_interval(hits / size, size, 1.0)
        return np.where(lowest_precision >= metric.min_precision, -hits, np.nan)
    if metric.name in ("recall", "precision") and not metric.is_slow:
        # Flagging every row would win the one, and a single row the other. Here the two are equal.
        return np.abs(flagged - actual)
    # At each cut, all rows are of four kinds: hit, missed, falsely flagged and rightly passed.
    kinds = np.column_stack([hits, actual - hits, flagged - hits, total - actual - flagged + hits])
    yes = metric.positive
    no = 1 - metric.positive
    y = np.array([yes, yes, no, no])
    decided = np.eye(2)[[yes, no, yes, no]]
    return metric.sign * replace(metric, class_factors=None).weighted(y, decided, np.maximum(kinds, 0))
