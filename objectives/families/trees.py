"""What scikit-learn's tree families share: their inputs, and their stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from ...algorithms.learning.tree_sum import Trees
from ..supervised.family import Predictor
from ..supervised.rows import Rows

_SMOOTHING_ROWS, _MIN_ROWS = 20, 10


@dataclass(frozen=True)
class TreeInputs:
    """Gaps become a value just below the rest, and categories their rank by mean target."""

    fill: np.ndarray
    ranks: list[np.ndarray | None]

    @classmethod
    def of(cls, train: Rows) -> tuple[Self, np.ndarray]:
        def fit() -> tuple[Self, np.ndarray]:
            values = train.values
            lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
            y = train.y == np.bincount(train.y).argmax() if train.shape.classes else train.y
            ranks = [
                _ranks(values[:, at], y, count) if count else None for at, count in enumerate(train.levels)
            ]
            inputs = cls(np.nan_to_num(lowest - 0.1 * (highest - lowest) - (highest == lowest)), ranks)
            return inputs, inputs(values)

        return train.cached("trees", fit)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.fill, values).astype(np.float32)
        for at, ranks in enumerate(self.ranks):
            if ranks is not None:
                filled[:, at] = ranks[np.nan_to_num(values[:, at], nan=-1).astype(int)]
        return filled


def _ranks(codes: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The last entry is for gaps."""
    codes = np.nan_to_num(codes, nan=count).astype(int)
    counts = np.bincount(codes, minlength=count + 1)
    # Rare categories share one rank: their own would hand the trees the very labels they are to learn.
    means = np.bincount(codes, y - y.mean(), count + 1) / (counts + _SMOOTHING_ROWS) * (counts >= _MIN_ROWS)
    return np.unique(means, return_inverse=True)[1].astype(np.float32)


@dataclass(frozen=True)
class TreeModel(Predictor):
    """`offset` plus the sum of the leaves reached; its `link` says what that sum is."""

    kind = "trees"
    inputs: TreeInputs
    trees: Trees
    offset: list[float]
    link: Literal["score", "probability", "median"]
    """For `median`, the trees' weighted median stands in for their sum, and `offset` holds the weights."""
    importances: list[float]
    """Each feature's share of the fall in impurity."""
    origin: float = 0.0
    """What is added to a median."""

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        if self.link == "median":
            each = self.trees.values.toarray()[:, 0][self.trees.leaves(self.inputs(values))]
            median = np.quantile(each, 0.5, axis=1, weights=np.array(self.offset), method="inverted_cdf")
            return median.astype(np.float64)[:, None] + self.origin
        return self.linked(self.trees.total(self.inputs(values)))

    def linked(self, sums: np.ndarray) -> np.ndarray:
        total = sums + self.offset
        # No vote of a few trees proves a class impossible.
        return (
            np.log(np.maximum(total, 0) + 0.2 / (len(self.trees.roots) + 20))
            if self.link == "probability"
            else total
        )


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
