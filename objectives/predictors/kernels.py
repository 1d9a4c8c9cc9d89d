"""Support vector machines and kernel ridge regression."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ...algorithms.learning.kernels import laplace_kernel
from .base import Predictor
from .dense import TargetScale, in_batches, to_scores

_ROWS_AT_ONCE = 250
_SHARPNESS = 4.0
"""The factor a that turns a margin into log odds in pairwise coupling."""
_MAX_EXPONENT = 60


@dataclass(frozen=True)
class LaplaceKernel(Predictor):
    kind = "laplace_kernel"
    holds_training_rows = True
    design: DesignMatrix
    scales: np.ndarray
    centres: np.ndarray
    duals: np.ndarray
    means: np.ndarray
    scale: TargetScale

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return self.scale.restore(in_batches(self._fitted, values, _ROWS_AT_ONCE) + self.means)

    def _fitted(self, values: np.ndarray) -> np.ndarray:
        # BLAS orders its sums by the batch's shape. In 32 bits, that would show in the fourth digit.
        kernel = laplace_kernel(self.design(values) * self.scales, self._wide_centres)
        return kernel @ self.duals.astype(np.float64)

    @cached_property
    def _wide_centres(self) -> np.ndarray:
        return self.centres.astype(np.float64)


def gaussian_kernel(left: np.ndarray, right: np.ndarray, gamma: float) -> np.ndarray:
    kernel = left @ (2 * gamma * right).T
    kernel -= gamma * np.einsum("ij,ij->i", left, left)[:, None]
    kernel -= gamma * np.einsum("ij,ij->i", right, right)
    return np.exp(np.clip(kernel, -_MAX_EXPONENT, 0, out=kernel), out=kernel)


@dataclass(frozen=True)
class Kernel(Predictor):
    """A support vector machine that predicts by matrix products: many times faster than libsvm's loop."""

    kind = "kernel"
    holds_training_rows = True
    design: DesignMatrix
    support: np.ndarray
    gamma: float
    duals: np.ndarray
    """As libsvm lays them out: for each support vector, one for each class but its own."""
    counts: list[int]
    intercepts: np.ndarray
    scale: TargetScale
    present: list[int]
    classes: int

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return to_scores(in_batches(self._decide, values, _ROWS_AT_ONCE), self)

    @cached_property
    def _wide_support(self) -> np.ndarray:
        """In 64 bits, so that a row's prediction does not depend on its batch."""
        return self.support.astype(np.float64)

    def _decide(self, values: np.ndarray) -> np.ndarray:
        kernel = gaussian_kernel(self.design(values).astype(np.float64), self._wide_support, self.gamma)
        if len(self.present) <= 2:
            return kernel @ self.duals.T + self.intercepts
        class_count = len(self.counts)
        spans = pairwise(np.cumsum([0, *self.counts]))
        # Rows by classes by rivals: what the support vectors of a class add to its margin over each rival.
        pulls = np.stack([kernel[:, start:end] @ self.duals[:, start:end].T for start, end in spans], axis=1)
        pairs = list(combinations(range(class_count), 2))
        first, second = np.array(pairs).T
        margins = np.zeros((len(kernel), class_count, class_count), np.float32)
        margins[:, first, second] = pulls[:, first, second - 1] + pulls[:, second, first] + self.intercepts
        margins -= margins.transpose(0, 2, 1).copy()
        # Pairwise coupling (Price et al., 1994): p_i ∝ 1 / Σ_j exp(−a·margin_ij).
        odds_against = np.exp(np.clip(-_SHARPNESS * margins, -_MAX_EXPONENT, _MAX_EXPONENT))
        return -np.log(odds_against.sum(axis=2))
