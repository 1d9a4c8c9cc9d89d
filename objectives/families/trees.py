"""What scikit-learn's tree families share: their inputs, and their stored form."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ...algorithms.learning.tree_sum import Trees
from ..predictors.trees import TreeInputs, TreeModel
from ..supervised.data.rows import Rows

ROWS_ALWAYS_ALLOWED = 3000
"""However wide a table is, a family of trees may fit this many of its rows."""
_SMOOTHING_ROWS = 20
"""A category's mean target is drawn towards the overall mean, as if by this many more rows."""
_MIN_ROWS = 10
"""A category with fewer rows is rare."""
_GAP_DISTANCE = 0.1
"""How far below a column's lowest value its gaps are put, as a share of its range."""


def for_task(module: ModuleType, name: str, train: Rows) -> Any:
    """The module's classifier or regressor of that name, such as `BaggingRegressor` for "Bagging"."""
    suffix = "Classifier" if train.shape.classes else "Regressor"
    return getattr(module, name + suffix)


def decision_tree(train: Rows, **settings: Any) -> Any:
    from sklearn import tree

    return for_task(tree, "DecisionTree", train)(**settings)


def tree_inputs(train: Rows) -> tuple[TreeInputs, np.ndarray]:
    """What prepares rows for trees, fitted on `train`, and `train` as prepared by it."""

    def fit() -> tuple[TreeInputs, np.ndarray]:
        values = train.values
        inputs = TreeInputs(_fill(values), _ranks_by_column(values, train))
        return inputs, inputs(values)

    return train.cached("trees", fit)


def _fill(values: np.ndarray) -> np.ndarray:
    """For each column, a value below all others. That of a constant column is lower by 1."""
    lowest = np.fmin.reduce(values, axis=0)
    highest = np.fmax.reduce(values, axis=0)
    is_constant = highest == lowest
    return np.nan_to_num(lowest - _GAP_DISTANCE * (highest - lowest) - is_constant)


def _ranks_by_column(values: np.ndarray, train: Rows) -> list[np.ndarray | None]:
    """None for a column of numbers. For classes, categories rank by their share of the commonest class."""
    y = train.y
    if train.shape.classes:
        y = y == np.bincount(y).argmax()
    ranks: list[np.ndarray | None] = [None] * len(train.levels)
    for column, count in enumerate(train.levels):
        if count:
            ranks[column] = _ranks(values[:, column], y, count)
    return ranks


def _ranks(codes: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The rank of each of `count` categories by its mean target. A last entry is for gaps."""
    codes = np.nan_to_num(codes, nan=count).astype(int)
    counts = np.bincount(codes, minlength=count + 1)
    means = np.bincount(codes, y - y.mean(), count + 1) / (counts + _SMOOTHING_ROWS)
    # Rare categories share one rank: their own would hand the trees the very labels they are to learn.
    means[counts < _MIN_ROWS] = 0
    _, ranks = np.unique(means, return_inverse=True)
    return ranks.astype(np.float32)


def averaged(
    inputs: TreeInputs, fitted: Sequence[Any], train: Rows, present: Sequence[np.ndarray] = ()
) -> TreeModel:
    """The mean of trees fitted to `y_for_trees`. `present[i]` is the class of each of tree i's outputs."""
    classes = train.shape.classes
    centre = 0.0 if classes else float(train.y.mean())

    def leaf_values(index: int, values: np.ndarray) -> np.ndarray:
        if classes and values.shape[1] < classes:
            for_all_classes = np.zeros((len(values), classes))
            for_all_classes[:, present[index]] = values
            values = for_all_classes
        return (values * train.shape.unit + (train.shape.origin - centre)) / len(fitted)

    trees = Trees.from_fitted([tree.tree_ for tree in fitted], leaf_values)
    link = "probability" if classes else "score"
    return TreeModel(inputs, trees, [centre] * max(classes, 1), link, importances_of(fitted))


def importances_of(fitted: Sequence[Any]) -> list[float]:
    return np.mean([tree.tree_.compute_feature_importances() for tree in fitted], axis=0).tolist()
