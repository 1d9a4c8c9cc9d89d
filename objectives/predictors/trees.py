"""scikit-learn's trees and forests, as flat arrays."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...algorithms.learning.tree_sum import Trees
from .base import Predictor


@dataclass(frozen=True)
class TreeInputs:
    """Gaps become a value just below the rest, and categories their rank by mean target."""

    fill: np.ndarray
    ranks: list[np.ndarray | None]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.fill, values).astype(np.float32)
        places = [at for at, ranks in enumerate(self.ranks) if ranks is not None]
        for at, codes in zip(places, np.fmax(values[:, places], -1).astype(int).T, strict=True):
            filled[:, at] = np.asarray(self.ranks[at])[codes]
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
            each = self.trees.values.toarray()[:, 0][self.trees.leaves(self.inputs(values))]
            median = np.quantile(each, 0.5, axis=1, weights=np.array(self.offset), method="inverted_cdf")
            return median.astype(np.float64)[:, None] + self.origin
        return self.linked(self.trees.total(self.inputs(values)))

    def linked(self, sums: np.ndarray) -> np.ndarray:
        total = sums + self.offset
        if self.link != "probability":
            return total
        # The vote of a few trees cannot prove a class impossible.
        return np.log(np.maximum(total, 0) + 0.2 / (len(self.trees.roots) + 20))
