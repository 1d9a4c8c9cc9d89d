"""What is to be predicted: numbers, or classes under the user's own labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...algorithms.statistics.metrics import METRICS, Metric
from ..errors import InputError, require_known

MAX_CLASSES = 200
TASKS = ("binary", "multiclass", "regression")


@dataclass(frozen=True)
class Target:
    name: str
    y: np.ndarray
    """Numbers, or positions in `classes`."""
    classes: list[Any]
    """JSON values; empty for regression."""

    def __post_init__(self) -> None:
        if len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"{self.name!r} has {len(self.classes):,} classes, and the limit is {MAX_CLASSES}. "
                "Check that it is the right target, or merge its rare classes."
            )
        if len(np.unique(self.y)) < 2:
            only = self.classes[int(self.y[0])] if self.classes else float(self.y[0])
            raise InputError(
                f"{self.name!r} has only one class or value, {only!r}, so there is nothing to learn."
            )

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(len(self.classes), "multiclass")

    def without(self, rows: np.ndarray) -> "Target":
        """With those rows' labels blanked: -1 for a class, NaN for a number."""
        y = self.y.astype(np.int64 if self.classes else np.float64)
        y[rows] = -1 if self.classes else np.nan
        return replace(self, y=y)

    def frame_of_reference(self, rows: np.ndarray) -> tuple[float, float]:
        """An origin and a unit in which tree libraries can learn the target; 0 and 1 unless it is extreme.

        They hold labels or gains in float32, and take a gain below a fixed size for none.
        """
        mean, spread = float(self.y[rows].mean()), float(self.y[rows].std())
        if self.classes or not spread:
            return 0.0, 1.0
        return mean if abs(mean) > 1e4 * spread else 0.0, 1.0 if 0.01 < spread < 1e9 else spread

    def metric(self, name: str | None) -> Metric:
        fitting = [each.name for each in METRICS.values() if each.for_classes == bool(self.classes)]
        if name in METRICS and name not in fitting:
            raise InputError(
                f"The metric {name} does not suit a {self.task} task. "
                f"Choose from {', '.join(fitting)}, or set --task."
            )
        require_known("metric", name or fitting[0], fitting)
        return METRICS[name or fitting[0]]
