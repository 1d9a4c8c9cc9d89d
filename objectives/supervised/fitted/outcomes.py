"""Predictions beside what really happened, and the usual metrics of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ....algorithms.statistics.jackknife import System, separate_scores
from ....algorithms.statistics.metrics import METRICS, Metric

_OF_PROBABILITIES = ("log_loss", "roc_auc", "average_precision", "brier")
_OF_DECISIONS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc")


@dataclass(frozen=True)
class Outcomes:
    y: np.ndarray
    """Numbers, or classes from 0."""
    outputs: np.ndarray
    decided: np.ndarray | None
    """The class that each row is predicted to have; None for numbers."""
    units: np.ndarray
    """Rows that share one are not independent."""
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Outcomes":
        decided = None if self.decided is None else self.decided[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Outcomes(self.y[rows], self.outputs[rows], decided, self.units[rows], weights)

    def system(self, metric: Metric) -> System:
        """A metric of labels scores the decisions as they were made, by whatever rule."""
        if metric.takes != "labels":
            return System(metric, self.outputs)
        return System(replace(metric, class_factors=None), self._certain)

    @cached_property
    def _certain(self) -> np.ndarray:
        """The decisions, as probabilities of 0 and 1."""
        return np.eye(self.outputs.shape[1], dtype=np.float32)[self.decided]

    def scores(self, metrics: Sequence[Metric]) -> dict[str, dict[str, Any]]:
        """The `score` and `interval` of each metric that these rows define, by its name."""
        systems = [self.system(metric) for metric in metrics]
        estimates = separate_scores(systems, self.y, self.units, self.weights)
        return {
            metric.name: {"score": score, "interval": interval}
            for metric, (score, interval) in zip(metrics, estimates, strict=True)
            if np.isfinite(score)
        }

    def usual_scores(self, rule: Metric) -> dict[str, dict[str, Any]]:
        """The task's usual metrics, led by `rule` if that is built in.

        `rule` also names the positive class, and any costs.
        """
        if self.decided is not None:
            names = [*_OF_PROBABILITIES, *_OF_DECISIONS]
            if rule.costs:
                names.append("cost")
        else:
            names = ["rmse", "mae", "r2"]
            if self.y.min() > 0:
                names += ["mape", "rmsle"]
        if rule.name in METRICS and not rule.is_slow:
            names.insert(0, rule.name)
        metrics = [
            replace(METRICS[name], positive=rule.positive, quantile=rule.quantile, costs=rule.costs)
            for name in dict.fromkeys(names)
        ]
        return self.scores(metrics)

    def row_losses(self) -> np.ndarray:
        """The log loss of classes, or the absolute error of numbers."""
        name = "mae" if self.decided is None else "log_loss"
        metric: Any = METRICS[name]
        return metric.losses(self.y, self.outputs)


@dataclass(frozen=True)
class Labelled:
    """A model's outcomes on the rows of a file that have a label."""

    outcomes: Outcomes
    is_learnt: np.ndarray
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The columns that were asked for, each a Series."""
    notes: Sequence[str] = ()
