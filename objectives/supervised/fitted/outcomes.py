"""Predictions beside what really happened, and the usual metrics of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ....algorithms.statistics.jackknife import System, separate_scores
from ....algorithms.statistics.metrics import METRICS, Metric

_OF_CLASSES = ("log_loss", "roc_auc", "average_precision", "brier")
_OF_CLASSES += ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc")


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
        own = (getattr(self, each.name) for each in fields(self))
        taken: list[Any] = [None if each is None else each[rows] for each in own]
        return Outcomes(*taken)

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
        """The `score` and `interval` of each that these rows define, by its name."""
        found = separate_scores(list(map(self.system, metrics)), self.y, self.units, self.weights)
        return {
            metric.name: {"score": score, "interval": interval}
            for metric, (score, interval) in zip(metrics, found, strict=True)
            if np.isfinite(score)
        }

    def usual_scores(self, rule: Metric) -> dict[str, dict[str, Any]]:
        """Led by `rule`, if that is built in. It names the positive class, and any costs."""
        if self.decided is not None:
            names = [*_OF_CLASSES, *["cost"] * bool(rule.costs)]
        else:
            names = ["rmse", "mae", "r2", *["mape", "rmsle"] * bool(self.y.min() > 0)]
        names = dict.fromkeys([rule.name, *names] if rule.name in METRICS and not rule.is_slow else names)
        of_the_rule = {"positive": rule.positive, "quantile": rule.quantile, "costs": rule.costs}
        return self.scores([replace(METRICS[name], **of_the_rule) for name in names])

    def row_losses(self) -> np.ndarray:
        """The log loss of classes, or the absolute error of numbers."""
        metric: Any = METRICS["mae" if self.decided is None else "log_loss"]
        return metric.losses(self.y, self.outputs)


@dataclass(frozen=True)
class Labelled:
    """A model's outcomes on the rows of a file that have a label."""

    outcomes: Outcomes
    is_learnt: np.ndarray
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Those that were asked for, each a Series."""
    notes: Sequence[str] = ()
