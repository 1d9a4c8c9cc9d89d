"""Scores of predictions, under many row weightings at once so that resampling is cheap.

Each takes labels `y` (numbers, or classes 0..k-1), `outputs` (rows by 1, or by k probabilities) and `weights`
(weightings by rows), and returns one score for each weighting: NaN where it is undefined.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Literal

import numpy as np

SMALLEST_PROBABILITY = 1e-15


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(axis=1)


def log_loss(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    given = outputs[np.arange(len(y)), y].astype(np.float64)
    return _mean(-np.log(np.maximum(given, SMALLEST_PROBABILITY)), weights)


def brier(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_k (p_k − [y = k])², halved for two classes as is usual."""
    errors = ((outputs - np.eye(outputs.shape[1])[y]) ** 2).sum(axis=1)
    return _mean(errors / (2 if outputs.shape[1] == 2 else 1), weights)


def accuracy(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _mean(outputs.argmax(axis=1) == y, weights)


def _class_totals(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The weight that is right, actual and predicted for each class."""
    one_hot = np.eye(outputs.shape[1])
    actual, predicted = one_hot[y], one_hot[outputs.argmax(axis=1)]
    return [weights @ each for each in (actual * predicted, actual, predicted)]


def _mean_of_defined(by_class: np.ndarray) -> np.ndarray:
    return np.nansum(by_class, axis=1) / np.isfinite(by_class).sum(axis=1)


def balanced_accuracy(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    right, actual, _ = _class_totals(y, outputs, weights)
    return _mean_of_defined(right / actual)


def f1(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the second class if there are two; else the mean over classes."""
    right, actual, predicted = _class_totals(y, outputs, weights)
    by_class = 2 * right / (actual + predicted)
    return by_class[:, 1] if outputs.shape[1] == 2 else _mean_of_defined(by_class)


def _ranked(score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[..., np.ndarray]:
    """A one-against-the-rest metric, from the hits and misses at each distinct score, highest first."""

    @wraps(score)
    def metric(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        by_class = []
        for label in [1] if outputs.shape[1] == 2 else range(outputs.shape[1]):
            order = np.argsort(-outputs[:, label], kind="stable")
            starts = np.flatnonzero(np.diff(outputs[order, label], prepend=np.inf))
            ordered, is_hit = weights[:, order], y[order] == label
            hits, misses = (np.add.reduceat(ordered * each, starts, axis=1) for each in (is_hit, ~is_hit))
            by_class.append(score(hits, misses))
        return _mean_of_defined(np.column_stack(by_class))

    return metric


@_ranked
def roc_auc(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    ahead = hits.cumsum(axis=1) - hits / 2
    return (ahead * misses).sum(axis=1) / (hits.sum(axis=1) * misses.sum(axis=1))


@_ranked
def average_precision(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    precision = hits.cumsum(axis=1) / (hits + misses).cumsum(axis=1)
    return np.nansum(precision * hits, axis=1) / hits.sum(axis=1)


def rmse(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(_mean((outputs[:, 0] - y) ** 2, weights))


def mae(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _mean(np.abs(outputs[:, 0] - y), weights)


def r2(y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    variance = _mean(centred**2, weights) - _mean(centred, weights) ** 2
    return np.where(variance > 0, 1 - rmse(y, outputs, weights) ** 2 / variance, np.nan)


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    for_classes: bool
    scale: Literal["loss", "share", "below_one"]
    """A loss is at least 0; a share lies in 0 to 1; the rest are at most 1."""
    _function: Callable[..., np.ndarray]

    leaning: float = 0.0
    """How far this metric's best decision leans towards rare classes."""
    favour: tuple[float, ...] | None = None
    """The class decided on is the one with the largest probability × favour."""

    def for_class_counts(self, counts: np.ndarray) -> "Metric":
        """1 / share is the Bayes rule for balanced accuracy; its root is near the best threshold for F1."""
        favour = ((counts + 1) / (counts + 1).max()) ** -self.leaning
        return replace(self, favour=tuple(favour.tolist())) if self.leaning else self

    @property
    def sign(self) -> int:
        """Turns a score into a loss."""
        return 1 if self.scale == "loss" else -1

    def weighted(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._function(y, outputs * self.favour if self.favour else outputs, weights)

    def __call__(self, y: np.ndarray, outputs: np.ndarray) -> float:
        return float(self.weighted(y, outputs, np.ones((1, len(y))))[0])


METRICS = {
    metric.name: metric
    for metric in (
        Metric("log_loss", "log loss", True, "loss", log_loss),
        Metric("roc_auc", "ROC AUC", True, "share", roc_auc),
        Metric("accuracy", "accuracy", True, "share", accuracy),
        Metric("balanced_accuracy", "balanced accuracy", True, "share", balanced_accuracy, leaning=1.0),
        Metric("f1", "F1", True, "share", f1, leaning=0.5),
        Metric("average_precision", "average precision", True, "share", average_precision),
        Metric("brier", "Brier score", True, "loss", brier),
        Metric("rmse", "RMSE", False, "loss", rmse),
        Metric("mae", "MAE", False, "loss", mae),
        Metric("r2", "R²", False, "below_one", r2),
    )
}
