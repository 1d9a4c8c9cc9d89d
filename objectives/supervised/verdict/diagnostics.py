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


def diagnostics(sealed: Scored, rule: Metric, target: Target) -> list[Finding]:
    y, outputs, weights = sealed
    weights = np.ones(len(y)) if weights is None else weights
    if not target.classes:
        return _residuals(y, outputs[:, 0], weights, target.name)
    labels = [str(label) for label in target.classes]
    confusion = _confusion(y, rule.decide(outputs), weights / weights.mean(), labels)
    if not rule.positive:  # The curves are those of the second class.
        y, outputs, labels = 1 - y, outputs[:, ::-1], labels[::-1]
    return [confusion, *_roc(y, outputs, weights, labels), _calibration(y, outputs, weights, labels)]


def metrics_listing(metrics: Mapping[str, Mapping[str, Any]], own_label: str, evidence: str) -> Listing:
    rows = [
        [
            METRICS[name].label if name in METRICS else own_label,
            with_interval(each["score"], each["interval"]),
        ]
        for name, each in metrics.items()
    ]
    note = f"Of the model that ships, on {evidence}."
    return Listing(title="All metrics", note=note, columns=["metric", "score (95% interval)"], rows=rows)


def _bins(values: np.ndarray, most: int) -> list[np.ndarray]:
    count = int(np.clip(len(values) // _ROWS_A_BIN, 1, most))
    return np.array_split(np.argsort(values, kind="stable"), count)


def _means(values: np.ndarray, weights: np.ndarray, bins: list[np.ndarray]) -> list[float]:
    return [float(np.average(values[rows], weights=weights[rows])) for rows in bins]


def _confusion(y: np.ndarray, decided: np.ndarray, weights: np.ndarray, labels: list[str]) -> Heatmap:
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (y, decided), weights)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MAX_CLASSES_SHOWN])
    names = [labels[index] for index in shown]
    return Heatmap(
        title="Confusion matrix",
        note="Counts on the sealed evidence"
        + (f", for the {len(shown)} commonest classes." if len(shown) < len(labels) else "."),
        kind="counts",
        values=counts[np.ix_(shown, shown)].round().astype(int).tolist(),
        x=names,
        y=names,
        x_label="predicted",
        y_label="actual",
    )


def _roc(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray, labels: list[str]) -> list[Chart]:
    is_binary = len(labels) == 2
    is_hit = y == 1 if is_binary else np.eye(len(labels), dtype=bool)[y].ravel()
    scores = outputs[:, 1] if is_binary else outputs.ravel()
    if is_hit.all() or not is_hit.any():
        return []
    weights, shares = weights.repeat(len(scores) // len(y)), np.linspace(0, 1, _CURVE_POINTS)
    cuts = np.append(np.unique([np.quantile(scores[side], shares) for side in (is_hit, ~is_hit)]), np.inf)
    between = (np.histogram(scores[side], cuts, weights=weights[side])[0] for side in (~is_hit, is_hit))
    false, true = ([0.0, *each[::-1].cumsum() / each.sum()] for each in between)
    area = METRICS["roc_auc"](y, outputs, weights) if is_binary else None
    return [
        Chart(
            title="ROC curve",
            note=f"For the class {labels[1]}; the area is {area:.3f}."
            if is_binary
            else "Each class against the rest, pooled.",
            kind="line",
            series=[Series("model", false, true), Series("chance", [0, 1], [0, 1], style="reference")],
            x_label="false positive rate",
            y_label="true positive rate",
        )
    ]


def _calibration(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray, labels: list[str]) -> Chart:
    is_binary = len(labels) == 2
    claimed, happened = (
        (outputs[:, 1], y == 1) if is_binary else (outputs.max(axis=1), outputs.argmax(axis=1) == y)
    )
    bins = _bins(claimed, 10)
    means, shares = _means(claimed, weights, bins), _means(happened, weights, bins)
    effective_rows = np.array([weights[rows].sum() ** 2 / (weights[rows] ** 2).sum() for rows in bins])
    low, high = (ends.tolist() for ends in wilson_interval(np.array(shares), effective_rows, 1.96))
    return Chart(
        title="Calibration",
        note="Probabilities can be taken at their word where the line follows the diagonal.",
        kind="line",
        series=[
            Series("model", means, shares, low, high),
            Series("ideal", [0, 1], [0, 1], style="reference"),
        ],
        x_label=f"predicted probability of {labels[1] if is_binary else 'the likeliest class'}",
        y_label="observed share",
    )


def _residuals(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, name: str) -> list[Finding]:
    errors, bins = y - predicted, _bins(predicted, 20)
    centres = _means(predicted, weights, bins)
    bands = [
        np.quantile(errors[rows], [0.1, 0.9], weights=weights[rows], method="inverted_cdf") for rows in bins
    ]
    low, high = np.transpose(bands).tolist()
    clipped = np.clip(errors, *np.quantile(errors, [0.005, 0.995]))
    counts, edges = np.histogram(clipped, min(len(bins) + 10, 30), weights=weights / weights.mean())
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
