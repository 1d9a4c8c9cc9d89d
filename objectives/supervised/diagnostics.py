"""How the winner errs on the sealed rows, as summaries that give no single row away."""

import numpy as np

from ...algorithms.statistics.intervals import wilson_interval
from ...algorithms.statistics.jackknife import Scored
from ...algorithms.statistics.metrics import Metric
from ..findings import Chart, Finding, Heatmap, Series
from .target import Target

_CURVE_POINTS = 101
_MAX_CLASSES_SHOWN = 40
_ROWS_A_BIN = 10


def diagnostics(sealed: Scored, rule: Metric, target: Target) -> list[Finding]:
    """They count rows, whatever their weights."""
    y, outputs, _ = sealed
    if not target.classes:
        return _residuals(y, outputs[:, 0], target.name)
    labels = [str(label) for label in target.classes]
    confusion = _confusion(y, rule.decide(outputs), labels)
    if not rule.positive:  # The curves are those of the second class.
        y, outputs, labels = 1 - y, outputs[:, ::-1], labels[::-1]
    return [confusion, *_roc(y, outputs, labels), _calibration(y, outputs, labels)]


def _bins(values: np.ndarray, most: int) -> list[np.ndarray]:
    return np.array_split(
        np.argsort(values, kind="stable"), int(np.clip(len(values) // _ROWS_A_BIN, 1, most))
    )


def _confusion(y: np.ndarray, decided: np.ndarray, labels: list[str]) -> Heatmap:
    counts = np.bincount(y * len(labels) + decided, minlength=len(labels) ** 2)
    counts = counts.reshape(len(labels), -1)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MAX_CLASSES_SHOWN])
    names = [labels[index] for index in shown]
    return Heatmap(
        title="Confusion matrix",
        note="Counts on the sealed evidence"
        + (f", for the {len(shown)} commonest classes." if len(shown) < len(labels) else "."),
        kind="counts",
        values=counts[np.ix_(shown, shown)].tolist(),
        x=names,
        y=names,
        x_label="predicted",
        y_label="actual",
    )


def _roc(y: np.ndarray, outputs: np.ndarray, labels: list[str]) -> list[Chart]:
    is_binary = len(labels) == 2
    is_hit = y == 1 if is_binary else np.eye(len(labels), dtype=bool)[y].ravel()
    scores = outputs[:, 1] if is_binary else outputs.ravel()
    if is_hit.all() or not is_hit.any():
        return []
    cuts = np.unique(
        np.concatenate(
            [np.quantile(scores[side], np.linspace(0, 1, _CURVE_POINTS)) for side in (is_hit, ~is_hit)]
        )
    )[::-1]
    false, true = (
        [0.0, *(1 - np.searchsorted(np.sort(scores[side]), cuts) / side.sum())] for side in (~is_hit, is_hit)
    )
    return [
        Chart(
            title="ROC curve",
            note=f"For the class {labels[1]}." if is_binary else "Each class against the rest, pooled.",
            kind="line",
            series=[Series("model", false, true), Series("chance", [0, 1], [0, 1], style="reference")],
            x_label="false positive rate",
            y_label="true positive rate",
        )
    ]


def _calibration(y: np.ndarray, outputs: np.ndarray, labels: list[str]) -> Chart:
    is_binary = len(labels) == 2
    claimed, happened = (
        (outputs[:, 1], y == 1) if is_binary else (outputs.max(axis=1), outputs.argmax(axis=1) == y)
    )
    bins = _bins(claimed, 10)
    means, shares = (np.array([values[rows].mean() for rows in bins]) for values in (claimed, happened))
    sizes = np.array([len(rows) for rows in bins])
    low, high = (ends.tolist() for ends in wilson_interval(shares, sizes, 1.96))
    return Chart(
        title="Calibration",
        note="Probabilities can be taken at their word where the line follows the diagonal.",
        kind="line",
        series=[
            Series("model", means.tolist(), shares.tolist(), low, high),
            Series("ideal", [0, 1], [0, 1], style="reference"),
        ],
        x_label=f"predicted probability of {labels[1] if is_binary else 'the likeliest class'}",
        y_label="observed share",
    )


def _residuals(y: np.ndarray, predicted: np.ndarray, name: str) -> list[Finding]:
    errors, bins = y - predicted, _bins(predicted, 20)
    centres = [float(predicted[rows].mean()) for rows in bins]
    low, high = np.array([np.quantile(errors[rows], [0.1, 0.9]) for rows in bins]).T.tolist()
    counts, edges = np.histogram(
        np.clip(errors, *np.quantile(errors, [0.005, 0.995])), bins=min(len(bins) + 10, 30)
    )
    return [
        Chart(
            title="Residuals against predictions",
            note="The mean residual on the sealed rows; the band holds the middle 80%.",
            kind="line",
            series=[
                Series("model", centres, [float(errors[rows].mean()) for rows in bins], low, high),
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
