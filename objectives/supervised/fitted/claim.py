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
    """Of a table, those that were hashed."""
    rounded: Sequence[np.ndarray] = ()
    """As in `TrainingRows`."""
    target: str | None = None
    """A table's column, for a model that is too old to know it."""

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**{each.name: state[each.name] for each in fields(cls) if each.name in state})

    def positive_among(self, classes: list[Any]) -> int:
        """Its place. Where the study did not say, it is 1, true or yes, and else the second class."""
        if self.positive is not None and (place := LabelIndex(classes).find(self.positive)) >= 0:
            return place
        return int(len(classes) != 2 or label_key(str(classes[0])) not in _YES)

    def rule(self, classes: list[Any]) -> Metric:
        """The study's metric or, for a user's own, the task's usual one."""
        metric = METRICS.get(self.metric or "") or METRICS["log_loss" if classes else "rmse"]
        positive = self.positive_among(classes) if len(classes) == 2 else 1
        return replace(metric, positive=positive, quantile=self.quantile or 0.5, costs=self.costs)
