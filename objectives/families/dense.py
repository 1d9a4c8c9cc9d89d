"""What the linear, kernel and neural families share: their columns, and the scale of their target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ..space import Choice, Params, Space
from ..supervised.rows import Rows, Shape

_MAX_CACHED_CELLS = 4_000_000
_ABSENT = 12.0


def design_of(train: Rows, *, squash: bool, pieces: int = 1) -> tuple[DesignMatrix, np.ndarray]:
    """Fitted on `train` alone, with `train`'s own columns."""
    key = ("design", squash, pieces)
    design = train.cached(
        key, lambda: DesignMatrix.fit(train.values, train.levels, squash=squash, pieces=pieces)
    )
    if len(train) * len(design.source) > _MAX_CACHED_CELLS:
        return design, design(train.values)
    return design, train.cached((*key, "columns"), lambda: design(train.values))


def scale_space(shape: Shape) -> Space:
    return Space({"target_scale": Choice(["log", "sqrt", "plain"])} if shape.is_skewed else {})


@dataclass(frozen=True)
class TargetScale:
    """A regression is fitted to standardised y, √y or log(y + shift), and its predictions turned back."""

    kind: str = "plain"
    shift: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    highest: float = 0.0

    @classmethod
    def fit(cls, train: Rows, params: Params) -> tuple[Self, np.ndarray]:
        y = train.y
        if train.shape.classes:
            return cls(), y
        kind = params.get("target_scale", "plain") if train.shape.is_skewed and y.min() >= 0 else "plain"
        shift = 0.1 * float(y.mean())
        bent = cls(kind, shift).apply(y)
        mean, spread = float(bent.mean()), float(bent.std()) or 1.0
        return cls(kind, shift, mean, spread, float(bent.max() + spread / 2)), (bent - mean) / spread

    def apply(self, y: np.ndarray) -> np.ndarray:
        bent = y if self.kind == "plain" else np.sqrt(y) if self.kind == "sqrt" else np.log(y + self.shift)
        return (bent - self.mean) / self.spread

    def restore(self, fitted: np.ndarray) -> np.ndarray:
        bent = fitted.astype(np.float64) * self.spread + self.mean
        if self.kind == "plain":
            return bent
        bent = np.minimum(bent, self.highest)  # One far-out row must not be blown up further.
        return np.maximum(bent, 0) ** 2 if self.kind == "sqrt" else np.maximum(np.exp(bent) - self.shift, 0)


def for_all_classes(scores: np.ndarray, present: list[int], classes: int) -> np.ndarray:
    """A class that the training rows lacked gets a score far below the best."""
    if len(present) == classes:
        return scores
    full = np.repeat(scores.max(axis=1, keepdims=True) - _ABSENT, classes, axis=1)
    full[:, present] = scores
    return full
