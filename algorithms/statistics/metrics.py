"""Scores of predictions, under many row weightings at once so that resampling is cheap.

A metric takes labels `y` (numbers, or classes 0..k-1), `outputs` (rows by 1, or by k probabilities) and
`weights` (weightings by rows), and returns one score for each weighting: NaN where it is undefined.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Literal, Self

import numpy as np

MIN_PROBABILITY = 1e-15

Costs = Sequence[Sequence[float]]
"""`costs[actual][decided]`."""


def decide(
    probabilities: np.ndarray, class_factors: Sequence[float] | None, costs: Costs | None
) -> np.ndarray:
    """The class with the largest probability × factor or, among three or more with costs, the cheapest.

    For two classes `class_factors` is a threshold: see `Metric.threshold`.
    """
    scaled = probabilities * class_factors if class_factors else probabilities
    if costs and len(costs) > 2:
        return (scaled @ costs).argmin(axis=1)
    return scaled.argmax(axis=1)


@dataclass(frozen=True)
class Metric:
    """A way to score predictions, with the rule by which probabilities become decisions."""

    name: str
    label: str
    takes: Literal["numbers", "probabilities", "labels"]
    scale: Literal["loss", "share", "below_one", "gain"]
    """A loss is minimised. Of those that are maximised, a share lies in 0 to 1 and a gain has no bound."""
    function: Callable[..., Any]
    """Takes this metric and then the arguments of `weighted`; for a `MeanLoss`, all but the weights."""

    positive: int = 1
    """Of two classes, the one that is looked for."""
    quantile: float = 0.5
    costs: Costs | None = None
    min_precision: float | None = None
    leaning: float = 0.0
    """How far this metric's best decision leans towards rare classes."""
    class_factors: tuple[float, ...] | None = None
    """See `decide`."""
    is_slow: bool = False
    """It takes a call for each weighting, so resampling and tuning make do with few."""

    @property
    def for_classes(self) -> bool:
        return self.takes != "numbers"

    @property
    def sign(self) -> int:
        """Turns a score into a loss."""
        return 1 if self.scale == "loss" else -1

    @property
    def threshold(self) -> float:
        """Of two classes, the positive one is decided on where its probability is above this."""
        if not self.class_factors:
            return 0.5
        return self.class_factors[1 - self.positive] / sum(self.class_factors)

    def at_threshold(self, threshold: float) -> Self:
        if self.positive:
            return replace(self, class_factors=(threshold, 1 - threshold))
        return replace(self, class_factors=(1 - threshold, threshold))

    def for_class_counts(self, counts: np.ndarray) -> Self:
        """The decision that suits true probabilities: for balanced accuracy, they are divided by the shares.

        Their roots come near the best threshold for F1.
        """
        if self.costs and len(self.costs) == 2:
            (right, wrong), (missed, found) = self.costs
            return replace(self, class_factors=(wrong - right, missed - found))
        if not self.leaning:
            return self
        class_factors = ((counts + 1) / (counts + 1).max()) ** -self.leaning
        return replace(self, class_factors=tuple(class_factors.tolist()))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's class, by this metric's rule."""
        return decide(probabilities, self.class_factors, self.costs)

    def weighted(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One score for each row of `weights`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.function(self, y, outputs, weights)

    def __call__(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> float:
        weightings = np.ones((1, len(y))) if weights is None else weights[None]
        return float(self.weighted(y, outputs, weightings)[0])


@dataclass(frozen=True)
class MeanLoss(Metric):
    """The mean of the loss that `function` gives each row, or its root. R² is 1 − that mean / variance."""

    is_root: bool = False

    def losses(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.function(self, y, outputs)

    def from_mean(self, mean: Any) -> Any:
        if self.scale == "below_one":
            return 1 - mean
        if self.is_root:
            return np.sqrt(mean)
        return mean

    def weighted(self, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = _mean(self.losses(y, outputs), weights)
            if self.scale == "below_one":
                variance = _mean((y - y.mean()) ** 2, weights) - _mean(y - y.mean(), weights) ** 2
                mean = np.where(variance > 0, mean / variance, np.nan)
            return self.from_mean(mean)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(axis=1)


def _log_loss(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(outputs[np.arange(len(y)), y].astype(np.float64), MIN_PROBABILITY))


def _brier(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Σ_k (p_k − [y = k])², halved for two classes as is usual."""
    classes = outputs.shape[1]
    squares = ((outputs - np.eye(classes)[y]) ** 2).sum(axis=1)
    return squares / 2 if classes == 2 else squares


def _cost(metric: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    costs = np.asarray(metric.costs or 1 - np.eye(outputs.shape[1]))
    return costs[y, metric.decide(outputs)]


def _squared(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return (outputs[..., 0] - y) ** 2


def _absolute(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.abs(outputs[..., 0] - y)


def _squared_log(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return (np.log1p(np.maximum(outputs[..., 0], 0)) - np.log1p(y)) ** 2


def _relative(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.abs(outputs[..., 0] / y - 1)


def _pinball(metric: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    shortfall = y - outputs[..., 0]
    return np.maximum(metric.quantile * shortfall, (metric.quantile - 1) * shortfall)


def _poisson(_: Metric, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """2·(y·log(y / μ) − y + μ), where the first term is 0 for y = 0."""
    expected = np.maximum(outputs[..., 0], MIN_PROBABILITY)
    return 2 * (y * np.log(np.where(y > 0, y, 1) / expected) - y + expected)


def _class_totals(metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> list[Any]:
    """The weight that is right, actual and predicted for each class."""
    one_hot = np.eye(outputs.shape[1])
    actual = one_hot[y]
    predicted = one_hot[metric.decide(outputs)]
    return [weights @ (actual * predicted), weights @ actual, weights @ predicted]


def _mean_of_defined(by_class: np.ndarray) -> np.ndarray:
    return np.nansum(by_class, axis=1) / np.isfinite(by_class).sum(axis=1)


def _of_positive(metric: Metric, by_class: np.ndarray) -> np.ndarray:
    """Of the positive class if there are two; else the mean over classes."""
    if by_class.shape[1] == 2:
        return by_class[:, metric.positive]
    return _mean_of_defined(by_class)


def _accuracy(metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _mean(metric.decide(outputs) == y, weights)


def _balanced_accuracy(metric: Metric, *scored: np.ndarray) -> np.ndarray:
    right, actual, _ = _class_totals(metric, *scored)
    return _mean_of_defined(right / actual)


def _f1(metric: Metric, *scored: np.ndarray) -> np.ndarray:
    right, actual, predicted = _class_totals(metric, *scored)
    return _of_positive(metric, 2 * right / (actual + predicted))


def _recall(metric: Metric, *scored: np.ndarray) -> np.ndarray:
    right, actual, _ = _class_totals(metric, *scored)
    return _of_positive(metric, right / actual)


def _precision(metric: Metric, *scored: np.ndarray) -> np.ndarray:
    """0 for a class that occurs and is never predicted."""
    right, actual, predicted = _class_totals(metric, *scored)
    return _of_positive(metric, right / np.where(predicted > 0, predicted, actual))


def _mcc(metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Gorodkin's (2004) form for any number of classes; 0 where only one is predicted."""
    total = weights.sum(axis=1, keepdims=True)
    right, actual, predicted = (by_class / total for by_class in _class_totals(metric, y, outputs, weights))
    spreads = (1 - (actual**2).sum(axis=1)) * (1 - (predicted**2).sum(axis=1))
    covariance = right.sum(axis=1) - (actual * predicted).sum(axis=1)
    return np.where(spreads > 1e-14, covariance / np.sqrt(spreads), 0.0)


def _ranked(score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[..., np.ndarray]:
    """A one-against-the-rest metric, from the hits and misses at each distinct score, highest first."""

    def function(metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes = outputs.shape[1]
        labels = [metric.positive] if classes == 2 else range(classes)
        by_class = []
        for label in labels:
            order = np.argsort(-outputs[:, label], kind="stable")
            starts = np.flatnonzero(np.diff(outputs[order, label], prepend=np.inf))
            ordered = weights[:, order]
            is_hit = y[order] == label
            hits = np.add.reduceat(ordered * is_hit, starts, axis=1)
            misses = np.add.reduceat(ordered * ~is_hit, starts, axis=1)
            by_class.append(score(hits, misses))
        return _mean_of_defined(np.column_stack(by_class))

    return wraps(score)(function)


@_ranked
def _roc_auc(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    ahead = hits.cumsum(axis=1) - hits / 2
    return (ahead * misses).sum(axis=1) / (hits.sum(axis=1) * misses.sum(axis=1))


@_ranked
def _average_precision(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    precision = hits.cumsum(axis=1) / (hits + misses).cumsum(axis=1)
    return np.nansum(precision * hits, axis=1) / hits.sum(axis=1)


METRICS = {
    metric.name: metric
    for metric in (
        MeanLoss("log_loss", "log loss", "probabilities", "loss", _log_loss),
        Metric("roc_auc", "ROC AUC", "probabilities", "share", _roc_auc),
        Metric("accuracy", "accuracy", "labels", "share", _accuracy),
        Metric("balanced_accuracy", "balanced accuracy", "labels", "share", _balanced_accuracy, leaning=1.0),
        Metric("f1", "F1", "labels", "share", _f1, leaning=0.5),
        Metric("average_precision", "average precision", "probabilities", "share", _average_precision),
        MeanLoss("brier", "Brier score", "probabilities", "loss", _brier),
        Metric("recall", "recall", "labels", "share", _recall),
        Metric("precision", "precision", "labels", "share", _precision),
        Metric("mcc", "MCC", "labels", "below_one", _mcc),
        MeanLoss("cost", "mean cost", "labels", "loss", _cost),
        MeanLoss("rmse", "RMSE", "numbers", "loss", _squared, is_root=True),
        MeanLoss("mae", "MAE", "numbers", "loss", _absolute),
        MeanLoss("r2", "R²", "numbers", "below_one", _squared),
        MeanLoss("rmsle", "RMSLE", "numbers", "loss", _squared_log, is_root=True),
        MeanLoss("mape", "MAPE", "numbers", "loss", _relative),
        MeanLoss("pinball", "pinball loss", "numbers", "loss", _pinball),
        MeanLoss("poisson", "Poisson deviance", "numbers", "loss", _poisson),
    )
}
