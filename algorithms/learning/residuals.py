"""What a quick first model leaves unexplained, and how much of that one split on a column would explain."""

from collections.abc import Sequence

import numpy as np

_CLIP = 4.0
"""In standard deviations: a few wild rows must not choose the features."""
_ADDED_ROWS = 10
"""On each side of a split. They keep one extreme residual at either end from counting as a split."""


def first_model(
    matrix: np.ndarray, levels: Sequence[int], targets: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """The standardised residuals of a small booster on each target, and each column's share of the gain."""
    import lightgbm

    params = {
        "learning_rate": 0.2,
        "num_leaves": int(np.clip(len(matrix) // 100, 4, 24)),
        "min_data_in_leaf": 10,
        "max_bin": 63,
        "num_threads": 1,
        "force_col_wise": True,
        "verbosity": -1,
    }
    categories = [column for column, count in enumerate(levels) if count]
    targets = np.asfortranarray(targets)  # LightGBM warns of a label that is a slice.
    data = lightgbm.Dataset(matrix, targets[:, 0], categorical_feature=categories, params=params).construct()
    residuals = np.empty(targets.shape, np.float32)
    gains = np.zeros(matrix.shape[1])
    for column, target in enumerate(targets.T):
        data.set_label(target)
        booster = lightgbm.train(params, data, rounds)
        residuals[:, column] = target - booster.predict(matrix, num_threads=1)
        gains += booster.feature_importance("gain")
    residuals = np.clip(residuals / (residuals.std() or 1), -_CLIP, _CLIP)
    standardised = (residuals - residuals.mean(axis=0)) / (residuals.std() or 1)
    return standardised, gains / (gains.sum() or 1)


def split_gains(candidates: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each row of `candidates`, the fall in squared error from the best single split on it.

    With residuals of unit variance, a given split of a useless candidate gains about 1. Gaps sort last.
    """
    rows = len(residuals)
    candidates = np.fmin(candidates, np.inf)  # NumPy sorts several times faster without NaN.
    order = np.argsort(candidates, axis=1)
    candidates.sort(axis=1)
    gains = np.zeros((len(candidates), rows - 1), np.float32)
    for residual in (residuals - residuals.mean(axis=0)).T:
        gains += np.cumsum(residual[order[:, :-1]], axis=1) ** 2
    left = np.arange(1, rows, dtype=np.float32)
    gains *= rows / ((left + _ADDED_ROWS) * (rows - left + _ADDED_ROWS)) / residuals.shape[1]
    gains *= candidates[:, 1:] > candidates[:, :-1]
    return gains.max(axis=1, initial=0)
