"""Linear models and networks, and what they share with kernels: the scale of the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from .base import Predictor

_ABSENT = 12.0


@dataclass(frozen=True)
class TargetScale:
    """A regression is fitted to standardised y, √y or log(y + shift), and its predictions turned back."""

    kind: str = "plain"
    shift: float = 0.0
    mean: float = 0.0
    spread: float = 1.0
    highest: float = 0.0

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
        fitted = (self.design(values) if self.design else values).astype(
            np.float64
        ) @ self.weights + self.intercepts
        return (
            for_all_classes(fitted, self.present, self.classes)
            if self.classes
            else self.scale.restore(fitted)
        )


@dataclass(frozen=True)
class Network(Predictor):
    kind = "network"
    design: DesignMatrix
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    scale: TargetScale
    present: list[int]
    classes: int

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        parts = [
            self._forward(self.design(values[first : first + 10_000]))
            for first in range(0, len(values), 10_000)
        ]
        fitted = np.vstack(parts)
        if not self.classes:
            return self.scale.restore(fitted)
        fitted = np.hstack([0 * fitted, fitted]) if fitted.shape[1] == 1 else fitted
        return for_all_classes(fitted, self.present, self.classes)

    def _forward(self, signal: np.ndarray) -> np.ndarray:
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            signal = np.maximum(signal @ weights + biases, 0)
        return signal @ self.weights[-1] + self.biases[-1]
