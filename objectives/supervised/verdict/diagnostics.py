"""How the winner errs on the sealed rows, as summaries that give no single row away."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....algorithms.statistics.intervals import wilson_interval
from ....algorithms.statistics.jackknife import Scored
from ....algorithms.statistics.metrics import METRICS, Metric
from ...findings import Chart, Finding, Heatmap, Listing, Series
from ...formatting import with_interval
from ..data.target import Target

_CURVE_POINTS = 101
_MAX_CLASSES_SHOWN = 40
_ROWS_A_BIN = 10
_MAX_CALIBRATION_BINS = 10
_MAX_RESIDUAL_BINS = 20
_EXTRA_BARS = 10
"""The histogram of the residuals has so many more bars than their curve has bins."""
_NORMAL_QUANTILE_FOR_95 = 1.96


def diagnostics(sealed: Scored, rule: Metric, target: Target) -> list[Finding]:
    """Charts of the residuals of numbers; or for classes, of confusion, ROC and calibration."""
    y, outputs, weights = sealed
    if weights is None:
        weights = np.ones(len(y))
    if not target.classes:
        return _residuals(y, outputs[:, 0], weights, target.name)
    labels = [str(label) for label in target.classes]
    confusion = _confusion(y, rule.decide(outputs), weights / weights.mean(), labels)
    if not rule.positive:  # The curves are those of the second class.
        y = 1 - y
        outputs = outputs[:, ::-1]
        labels = labels[::-1]
    return [confusion, *_roc(y, outputs, weights, labels), _calibration(y, outputs, weights, labels)]


def metrics_listing(metrics: Mapping[str, Mapping[str, Any]], own_label: str, evidence: str) -> Listing:
    rows = []
    for name, measured in metrics.items():
        label = METRICS[name].label if name in METRICS else own_label
        rows.append([label, with_interval(measured["score"], measured["interval"])])
    note = f"Of the model that ships, on {evidence}."
    return Listing(title="All metrics", note=note, columns=["metric", "score (95% interval)"], rows=rows)


def _bins(values: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows in at most so many bins of equal size, in order of their values."""
    count = int(np.clip(len(values) // _ROWS_A_BIN, 1, most))
    return np.array_split(np.argsort(values, kind="stable"), count)


def _means(values: np.ndarray, weights: np.ndarray, bins: list[np.ndarray]) -> list[float]:
    return [float(np.average(values[rows], weights=weights[rows])) for rows in bins]


def _confusion(y: np.ndarray, decided: np.ndarray, weights: np.ndarray, labels: list[str]) -> Heatmap:
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (y, decided), weights)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MAX_CLASSES_SHOWN])
    names = [labels[index] for index in shown]
    if len(shown) < len(labels):
        note = f"Counts on the sealed evidence, for the {len(shown)} commonest classes."
    else:
        note = "Counts on the sealed evidence."
    return Heatmap(
        title="Confusion matrix",
        note=note,
        kind="counts",
        values=counts[np.ix_(shown, shown)].round().astype(int).tolist(),
        x=names,
        y=names,
        x_label="predicted",
        y_label="actual",
    )


def _roc(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray, labels: list[str]) -> list[Chart]:
    """The ROC curve, unless the rows are all of one class."""
    is_binary = len(labels) == 2
    if is_binary:
        is_hit = y == 1
        scores = outputs[:, 1]
    else:
        is_hit = np.eye(len(labels), dtype=bool)[y].ravel()
        scores = outputs.ravel()
    if is_hit.all() or not is_hit.any():
        return []
    weights = weights.repeat(len(scores) // len(y))
    shares = np.linspace(0, 1, _CURVE_POINTS)
    quantiles = [np.quantile(scores[side], shares) for side in (is_hit, ~is_hit)]
    cuts = np.append(np.unique(quantiles), np.inf)
    false_rates = _shares_above(cuts, scores[~is_hit], weights[~is_hit])
    true_rates = _shares_above(cuts, scores[is_hit], weights[is_hit])
    if is_binary:
        area = METRICS["roc_auc"](y, outputs, weights)
        note = f"For the class {labels[1]}; the area is {area:.3f}."
    else:
        note = "Each class against the rest, pooled."
    chart = Chart(
        title="ROC curve",
        note=note,
        kind="line",
        series=[
            Series("model", false_rates, true_rates),
            Series("chance", [0, 1], [0, 1], style="reference"),
        ],
        x_label="false positive rate",
        y_label="true positive rate",
    )
    return [chart]


def _shares_above(cuts: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> list[float]:
    """The share of the weight at or above each cut, from the highest cut down."""
    between_cuts, _ = np.histogram(scores, cuts, weights=weights)
    return [0.0, *between_cuts[::-1].cumsum() / between_cuts.sum()]


def _calibration(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray, labels: list[str]) -> Chart:
    if len(labels) == 2:
        event = labels[1]
        claimed = outputs[:, 1]
        happened = y == 1
    else:
        event = "the likeliest class"
        claimed = outputs.max(axis=1)
        happened = outputs.argmax(axis=1) == y
    bins = _bins(claimed, _MAX_CALIBRATION_BINS)
    means = _means(claimed, weights, bins)
    shares = _means(happened, weights, bins)
    effective_rows = np.array([weights[rows].sum() ** 2 / (weights[rows] ** 2).sum() for rows in bins])
    low, high = wilson_interval(np.array(shares), effective_rows, _NORMAL_QUANTILE_FOR_95)
    return Chart(
        title="Calibration",
        note="Probabilities can be taken at their word where the line follows the diagonal.",
        kind="line",
        series=[
            Series("model", means, shares, low.tolist(), high.tolist()),
            Series("ideal", [0, 1], [0, 1], style="reference"),
        ],
        x_label=f"predicted probability of {event}",
        y_label="observed share",
    )


def _residuals(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, name: str) -> list[Finding]:
    errors = y - predicted
    bins = _bins(predicted, _MAX_RESIDUAL_BINS)
    centres = _means(predicted, weights, bins)
    bands = [
        np.quantile(errors[rows], [0.1, 0.9], weights=weights[rows], method="inverted_cdf") for rows in bins
    ]
    low, high = np.transpose(bands).tolist()
    clipped = np.clip(errors, *np.quantile(errors, [0.005, 0.995]))
    counts, edges = np.histogram(clipped, len(bins) + _EXTRA_BARS, weights=weights / weights.mean())
    return [
        Chart(
            title="Residuals against predictions",
            note="The mean residual on the sealed rows; the band holds the middle 80%.",
            kind="line",
            series=[
                Series("model", centres, _means(errors, weights, bins), low, high),
                Series("no bias", [centres[0], centres[-1]], [0, 0], style="reference"),
            ],
            x_label=f"predicted {name}",
            y_label="actual − predicted",
        ),
        Chart(
            title="Size of the residuals",
            note="The outer bars include the most extreme 0.5% on their side.",
            kind="bar",
            series=[Series("model", ((edges[1:] + edges[:-1]) / 2).tolist(), counts.tolist())],
            x_label="actual − predicted",
            y_label="sealed rows",
        ),
    ]
