"""What scikit-learn's tree families share: their inputs, and their stored form."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ...algorithms.learning.tree_sum import Trees
from ..predictors.trees import TreeInputs, TreeModel
from ..supervised.data.rows import Rows

_SMOOTHING_ROWS, _MIN_ROWS = 20, 10


def for_task(module: ModuleType, name: str, train: Rows) -> Any:
    """The module's classifier or regressor of that name, such as `BaggingRegressor` for "Bagging"."""
    return getattr(module, name + ("Classifier" if train.shape.classes else "Regressor"))


def decision_tree(train: Rows, **settings: Any) -> Any:
    from sklearn import tree

    return for_task(tree, "DecisionTree", train)(**settings)


def tree_inputs(train: Rows) -> tuple[TreeInputs, np.ndarray]:
    def fit() -> tuple[TreeInputs, np.ndarray]:
        values = train.values
        lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        y = train.y == np.bincount(train.y).argmax() if train.shape.classes else train.y
        ranks = [_ranks(values[:, at], y, count) if count else None for at, count in enumerate(train.levels)]
        inputs = TreeInputs(np.nan_to_num(lowest - 0.1 * (highest - lowest) - (highest == lowest)), ranks)
        return inputs, inputs(values)

    return train.cached("trees", fit)


def _ranks(codes: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The last entry is for gaps."""
    codes = np.nan_to_num(codes, nan=count).astype(int)
    counts = np.bincount(codes, minlength=count + 1)
    # Rare categories share one rank: their own would hand the trees the very labels they are to learn.
    means = np.bincount(codes, y - y.mean(), count + 1) / (counts + _SMOOTHING_ROWS) * (counts >= _MIN_ROWS)
    return np.unique(means, return_inverse=True)[1].astype(np.float32)


def averaged(
    inputs: TreeInputs, fitted: Sequence[Any], train: Rows, present: Sequence[np.ndarray] = ()
) -> TreeModel:
    """The mean of trees fitted to `y_for_trees`. `present[i]` is the class of each of tree i's outputs."""
    classes, centre = train.shape.classes, 0.0 if train.shape.classes else float(train.y.mean())

    def leaf_values(index: int, values: np.ndarray) -> np.ndarray:
        if classes and values.shape[1] < classes:
            values, narrow = np.zeros((len(values), classes)), values
            values[:, present[index]] = narrow
        return (values * train.shape.unit + (train.shape.origin - centre)) / len(fitted)

    trees = Trees.from_fitted([tree.tree_ for tree in fitted], leaf_values)
    link = "probability" if classes else "score"
    return TreeModel(inputs, trees, [centre] * max(classes, 1), link, importances_of(fitted))


def importances_of(fitted: Sequence[Any]) -> list[float]:
    return np.mean([tree.tree_.compute_feature_importances() for tree in fitted], axis=0).tolist()
