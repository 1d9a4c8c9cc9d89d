"""A pretrained encoder's vector as a few numbers: the predictions of a ridge regression on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..statistics.splitting import Fold

_PENALTIES = (0.1, 0.5, 2.5, 12.0)
"""Times the number of features, which are standardised."""


@dataclass(frozen=True)
class VectorScores:
    span: list[int]
    """The vector's first column and its end. A row without one has NaN there, and in its scores."""
    mean: np.ndarray
    weights: np.ndarray
    """Features by targets."""

    @classmethod
    def fit(
        cls, matrix: np.ndarray, span: list[int], targets: np.ndarray, folds: Sequence[Fold]
    ) -> tuple[Self, np.ndarray]:
        """Also gives these rows' own scores, each from the fold that holds the row out.

        The penalty is the one whose scores of those rows are best.
        """
        vectors = matrix[:, span[0] : span[1]]
        has_one = ~np.isnan(vectors[:, 0])
        known = vectors[has_one] if has_one.any() else np.zeros_like(vectors[:1])
        mean = known.mean(axis=0)
        deviation = known.std(axis=0)
        deviation += 0.1 * deviation.mean() + 1e-9  # A feature that hardly varies must not be blown up.
        design = np.nan_to_num((vectors - mean) / deviation, copy=False)
        penalties = np.multiply(_PENALTIES, design.shape[1])

        out_of_fold = np.zeros((len(penalties), *targets.shape), np.float32)
        for train, held_out in folds:
            fold_weights = ridge_weights(design[train], targets[train], penalties)
            out_of_fold[:, held_out] = design[held_out] @ fold_weights
        centred = targets - targets.mean(axis=0)
        best = np.argmin(np.square(out_of_fold - centred).sum(axis=(1, 2)))
        (weights,) = ridge_weights(design, targets, penalties[[best]])
        out_of_fold[best, ~has_one] = np.nan
        return cls(span, mean, weights / deviation[:, None]), out_of_fold[best]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix[:, self.span[0] : self.span[1]] - self.mean) @ self.weights


def ridge_weights(design: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Penalties by features by targets. With fewer rows than features, the dual problem is the smaller."""
    design = design - design.mean(axis=0)
    targets = targets - targets.mean(axis=0)
    if len(design) < design.shape[1]:
        return design.T @ _solve_penalised(design @ design.T, targets, penalties)
    return _solve_penalised(design.T @ design, design.T @ targets, penalties)


def _solve_penalised(gram: np.ndarray, right: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """For each penalty, the x of (gram + penalty) x = right."""
    from scipy.linalg import cho_factor, cho_solve

    gram = gram.astype(np.float64)
    identity = np.eye(len(gram))
    solutions = [cho_solve(cho_factor(gram + penalty * identity), right) for penalty in penalties]
    return np.array(solutions, np.float32)
