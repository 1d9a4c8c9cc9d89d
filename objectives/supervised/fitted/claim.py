"""What a study says of its model, which an exported file carries so that new labels can test it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ....algorithms.statistics.metrics import METRICS, Metric
from ...features.labels import LabelIndex, label_key

_YES = ("1", "true", "yes")


@dataclass(frozen=True)
class Claim:
    """It is stored, so its fields only ever grow. With their defaults, nothing is claimed."""

    metric: str | None = None
    score: float | None = None
    interval: list[float] | None = None
    positive: Any = None
    quantile: float | None = None
    costs: list[list[float]] | None = None
    group: str | None = None
    """The column whose groups were sealed whole."""
    learnt: np.ndarray | None = None
    """A hash of each row or file that the model has learnt from."""
    features: np.ndarray | None = None
    """Of a table, the features that were hashed."""
    rounded: Sequence[np.ndarray] = ()
    """As in `TrainingRows`."""
    target: str | None = None
    """A table's column, for a model that is too old to know it."""

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(**{name: state[name] for name in names if name in state})

    def positive_among(self, classes: list[Any]) -> int:
        """The positive class's place. Unless the study says, that is 1, true or yes, or else the second."""
        if self.positive is not None:
            place = LabelIndex(classes).find(self.positive)
            if place >= 0:
                return place
        if len(classes) == 2 and label_key(str(classes[0])) in _YES:
            return 0
        return 1

    def rule(self, classes: list[Any]) -> Metric:
        """The study's metric or, for a user's own, the task's usual one."""
        usual = "log_loss" if classes else "rmse"
        metric = METRICS.get(self.metric or "", METRICS[usual])
        positive = self.positive_among(classes) if len(classes) == 2 else 1
        return replace(metric, positive=positive, quantile=self.quantile or 0.5, costs=self.costs)
