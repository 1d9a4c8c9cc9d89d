"""Linear models and networks, and what they share with kernels: the scale of the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from .base import Predictor

_ABSENT_CLASS_PENALTY = 12.0
_ROWS_A_BATCH = 10_000


@dataclass(frozen=True)
class TargetScale:
    """A regression is fitted to standardised y, √y or log(y + shift), and its predictions turned back."""

    kind: str = "plain"
    shift: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    highest: float = 0.0

    def apply(self, y: np.ndarray) -> np.ndarray:
        if self.kind == "sqrt":
            y = np.sqrt(y)
        elif self.kind != "plain":
            y = np.log(y + self.shift)
        return (y - self.mean) / self.spread

    def restore(self, fitted: np.ndarray) -> np.ndarray:
        y = fitted.astype(np.float64) * self.spread + self.mean
        if self.kind == "plain":
            return y
        y = np.minimum(y, self.highest)  # One far-out row must not be blown up further.
        if self.kind == "sqrt":
            return np.maximum(y, 0) ** 2
        return np.maximum(np.exp(y) - self.shift, 0)


def for_all_classes(scores: np.ndarray, present: list[int], classes: int) -> np.ndarray:
    """A class that the training rows lacked gets a score far below the best."""
    if len(present) == classes:
        return scores
    absent_scores = scores.max(axis=1, keepdims=True) - _ABSENT_CLASS_PENALTY
    full = np.repeat(absent_scores, classes, axis=1)
    full[:, present] = scores
    return full


def to_scores(fitted: np.ndarray, of: Any) -> np.ndarray:
    """A fit's outputs as `Predictor.scores`.

    `of` has the target's `scale`, the number of `classes`, and the classes `present` in the training rows.
    """
    if not of.classes:
        return of.scale.restore(fitted)
    if fitted.shape[1] < len(of.present):  # One margin for two classes.
        fitted = np.hstack([0 * fitted, fitted])
    return for_all_classes(fitted, of.present, of.classes)


def in_batches(predict: Callable[[np.ndarray], np.ndarray], values: np.ndarray, rows: int) -> np.ndarray:
    """`predict(values)`, on at most `rows` rows at a time to bound the memory."""
    return np.vstack([predict(values[first : first + rows]) for first in range(0, len(values), rows)])


@dataclass(frozen=True)
class Linear(Predictor):
    kind = "linear"
    design: DesignMatrix | None
    """None for a sparse matrix."""
    weights: np.ndarray
    intercepts: np.ndarray
    scale: TargetScale
    present: list[int]
    classes: int

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        matrix = self.design(values) if self.design else values
        return to_scores(matrix.astype(np.float64) @ self.weights + self.intercepts, self)


@dataclass(frozen=True)
class Network(Predictor):
    """A multilayer perceptron with rectified hidden layers."""

    kind = "network"
    design: DesignMatrix
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    scale: TargetScale
    present: list[int]
    classes: int
    bounds: Sequence[float | None] = (None, None)

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return to_scores(in_batches(self._forward, values, _ROWS_A_BATCH), self)

    def _forward(self, values: np.ndarray) -> np.ndarray:
        signal = self.design(values)
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            signal = np.maximum(signal @ weights + biases, 0)
        low, high = self.bounds
        return np.clip(signal @ self.weights[-1] + self.biases[-1], low, high)
