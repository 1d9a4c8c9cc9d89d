"""Support vector machines with a Gaussian kernel: SVC with probabilities, and SVR."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ..space import Float, Params, Space
from ..supervised.family import Family, Fitting, Predictor
from ..supervised.rows import Rows, Shape
from .dense import TargetScale, design_of, for_all_classes, scale_space

_MAX_KERNEL_ROWS = 6000
_SHARPNESS = 4.0


def gaussian_kernel(left: np.ndarray, right: np.ndarray, gamma: float) -> np.ndarray:
    kernel = left @ (2 * gamma * right).T
    kernel -= gamma * np.einsum("ij,ij->i", left, left)[:, None]
    kernel -= gamma * np.einsum("ij,ij->i", right, right)
    return np.exp(np.clip(kernel, -60, 0, out=kernel), out=kernel)


@dataclass(frozen=True)
class Kernel(Predictor):
    """Predicts by matrix products, many times faster than libsvm does row by row."""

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
        parts = (self.design(values[first : first + 1000]) for first in range(0, len(values), 1000))
        scores = np.vstack([self._decide(gaussian_kernel(part, self.support, self.gamma)) for part in parts])
        return (
            for_all_classes(scores, self.present, self.classes)
            if self.classes
            else self.scale.restore(scores)
        )

    def _decide(self, kernel: np.ndarray) -> np.ndarray:
        if len(self.present) <= 2:
            margin = kernel.astype(np.float64) @ self.duals.T + self.intercepts
            return np.hstack([0 * margin, margin]) if self.classes else margin
        ends, duals = np.cumsum([0, *self.counts]), self.duals.astype(np.float32)
        pulls = np.stack([kernel[:, a:b] @ duals[:, a:b].T for a, b in pairwise(ends)], axis=1)
        first, second = np.array(list(combinations(range(len(self.counts)), 2))).T
        margins = np.zeros((len(kernel), len(self.counts), len(self.counts)), np.float32)
        margins[:, first, second] = pulls[:, first, second - 1] + pulls[:, second, first] + self.intercepts
        margins -= margins.transpose(0, 2, 1).copy()
        # Pairwise coupling (Price et al., 1994): p_i ∝ 1 / Σ_j exp(−a·margin_ij).
        return -np.log(np.exp(np.clip(-_SHARPNESS * margins, -60, 60)).sum(axis=2))


class SVM(Family):
    """`gamma` is relative to 1 / the columns' total variance."""

    name = "svm"
    calibrated = True
    library = "sklearn.svm"
    cost_power = 2.0
    priority = 0.3
    min_cells_to_screen = 50_000

    def space(self, shape: Shape) -> Space:
        ranges = {"C": Float(0.05, 100.0, log=True), "gamma": Float(0.02, 10.0, log=True)}
        return Space(
            ranges | ({} if shape.classes else {"epsilon": Float(0.02, 0.5, log=True)})
        ) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        many = shape.classes > 2
        default = {
            "C": 8.0 if many else 2.0 if not shape.classes else 0.7,
            "gamma": 2.0 if many else 0.5,
            "epsilon": 0.1,
        }
        return [default | {"target_scale": "log"}, {"C": 3.0, "gamma": 0.5 if many else 0.12}]

    def most_rows(self, shape: Shape) -> int:
        """A fit takes about rows² / classes."""
        return min(
            int(3500 * max(shape.classes, 1.5) ** 0.5), 20_000, max(10_000_000 // shape.features, 1000)
        )

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn.svm import SVC, SVR

        design, columns = design_of(train, squash=True)
        scale, y = TargetScale.fit(train, params)
        classes, gamma = train.shape.classes, params["gamma"] / (float(columns.var(axis=0).sum()) or 1.0)
        is_precomputed = len(y) <= _MAX_KERNEL_ROWS or (
            columns.shape[1] > 100 and len(y) <= 2 * _MAX_KERNEL_ROWS
        )
        options: Params = {"C": params["C"], "tol": 0.01, "max_iter": 10 * len(y) + 1000, "cache_size": 400}
        options |= {"kernel": "precomputed"} if is_precomputed else {"gamma": gamma}
        model: Any = SVC(**options) if classes else SVR(epsilon=params["epsilon"], **options)
        model.fit(
            gaussian_kernel(columns, columns, gamma).astype(np.float64) if is_precomputed else columns, y
        )
        present, counts = (model.classes_.tolist(), model.n_support_.tolist()) if classes else ([], [])
        support = columns[model.support_]
        return Kernel(
            design, support, gamma, model.dual_coef_, counts, model.intercept_, scale, present, classes
        )
