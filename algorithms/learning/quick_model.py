"""A small untuned booster, whose losses show whether one way to hold rows out is harder than another."""

from collections.abc import Sequence

import numpy as np

from ..statistics.splitting import Fold
from .group_effects import moved_by_the_others, shrinkages

_ROUNDS = 40
_MAX_CLASSES = 4
_TAIL = 0.005
"""The share of a number's values at each end that is capped, so that a few wild rows do not decide."""
_MIN_PROBABILITY = 1e-3
_MANY_COLUMNS = 8
"""With more columns than this, each split chooses among a random part of them."""
_FEW_ROWS = 1000
_RARE_CATEGORIES = {"cat_smooth": 1, "min_data_per_group": 5}
"""LightGBM ignores a category with under ten rows, so in a small table luck would decide which it learns.

A large table is spared the time that its many rare codes would take.
"""


class QuickModel:
    """`levels` is each column's number of categories, or 0. Of many classes, the rarer count as one."""

    def __init__(
        self, matrix: np.ndarray, levels: Sequence[int], y: np.ndarray, *, has_classes: bool
    ) -> None:
        self._matrix = matrix
        self._is_category = np.array(levels) > 0
        self._classes = 0
        self._unit = 1.0
        if has_classes:
            rank = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
            self._y = np.minimum(rank[y], _MAX_CLASSES - 1)
            self._classes = max(int(self._y.max()) + 1, 2)
        else:
            capped = np.clip(y, *np.quantile(y, [_TAIL, 1 - _TAIL]))
            self._unit = float(capped.std()) or 1.0
            self._y = (capped - capped.mean()) / self._unit

    def outputs(self, folds: Sequence[Fold], without: Sequence[int] = ()) -> np.ndarray:
        """Rows by classes, or by 1; NaN where no fold holds a row out. `without` names columns."""
        outputs = np.full((len(self._y), self._classes or 1), np.nan)
        for train, held_out in folds:
            predicted = self._predict(train, held_out, without).reshape(len(held_out), -1)
            if self._classes == 2:
                predicted = np.hstack([1 - predicted, predicted])
            outputs[held_out] = predicted
        return outputs

    def losses(self, outputs: np.ndarray) -> np.ndarray:
        """Each row's log loss or squared error."""
        if not self._classes:
            return (outputs[:, 0] - self._y) ** 2
        return -np.log(np.maximum(outputs[np.arange(len(outputs)), self._y], _MIN_PROBABILITY))

    def knowing_groups(self, outputs: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The outputs, each moved by how they erred on its group's other rows, as a mixed model would.

        Trees alone cannot learn thousands of names with a few rows each, but a study's features can.
        """
        moved = (moved_by_the_others(groups, self._y, outputs, how) for how in shrinkages(outputs))
        return min(moved, key=lambda candidate: self.losses(candidate).mean())

    def score(self, losses: np.ndarray) -> float:
        """The log loss, or the RMSE in the target's units, of rows with these losses."""
        if self._classes:
            return float(losses.mean())
        return float(self._unit * np.sqrt(losses.mean()))

    def _predict(self, train: np.ndarray, held_out: np.ndarray, without: Sequence[int]) -> np.ndarray:
        import lightgbm

        objective = "regression"
        outputs = 1
        if self._classes == 2:
            objective = "binary"
        elif self._classes > 2:
            objective = "multiclass"
            outputs = self._classes
        feature_fraction = 0.7 if self._matrix.shape[1] > _MANY_COLUMNS else 1.0
        params = {
            "objective": objective,
            "num_class": outputs,
            "learning_rate": 0.12,
            "num_leaves": int(np.clip(len(train) // 40, 4, 31)),
            "min_data_in_leaf": 5,
            "lambda_l2": 2.0,
            "feature_fraction_bynode": feature_fraction,
            "min_data_in_bin": 1,
            "max_bin": 63,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        if len(train) <= _FEW_ROWS:
            params |= _RARE_CATEGORIES
        values = self._matrix[train]
        values[:, list(without)] = 0
        categories = np.flatnonzero(self._is_category).tolist()
        data = lightgbm.Dataset(values, self._y[train], categorical_feature=categories, params=params)
        booster = lightgbm.train(params, data, _ROUNDS)
        return np.asarray(booster.predict(self._matrix[held_out], num_threads=1))
