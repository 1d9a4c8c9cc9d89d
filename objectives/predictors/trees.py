"""scikit-learn's trees and forests, as flat arrays."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...algorithms.learning.tree_sum import Trees
from .base import Predictor

# Each class gets a probability of at least _FLOOR_VOTES / (trees + _FLOOR_TREES).
_FLOOR_VOTES = 0.2
_FLOOR_TREES = 20


@dataclass(frozen=True)
class TreeInputs:
    """Gaps become a value just below the rest, and categories their rank by mean target."""

    fill: np.ndarray
    ranks: list[np.ndarray | None]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.fill, values).astype(np.float32)
        categories = [column for column, ranks in enumerate(self.ranks) if ranks is not None]
        codes_by_column = np.fmax(values[:, categories], -1).astype(int).T  # A gap has the code -1.
        for column, codes in zip(categories, codes_by_column, strict=True):
            filled[:, column] = np.asarray(self.ranks[column])[codes]
        return filled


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
            node_values = self.trees.values.toarray()[:, 0]
            by_tree = node_values[self.trees.leaves(self.inputs(values))]
            median = np.quantile(by_tree, 0.5, axis=1, weights=np.array(self.offset), method="inverted_cdf")
            return median.astype(np.float64)[:, None] + self.origin
        return self.linked(self.trees.total(self.inputs(values)))

    def linked(self, sums: np.ndarray) -> np.ndarray:
        """The sums of the leaves as `Predictor.scores`."""
        total = sums + self.offset
        if self.link != "probability":
            return total
        # The vote of a few trees cannot prove a class impossible.
        floor = _FLOOR_VOTES / (len(self.trees.roots) + _FLOOR_TREES)
        return np.log(np.maximum(total, 0) + floor)
