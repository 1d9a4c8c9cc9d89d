"""Fitted decision trees as a few flat arrays.

scikit-learn stores every class's value at every node, which makes a forest of many classes hundreds of
megabytes, in a layout that changes between its releases.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_WALKS_AT_ONCE = 200_000
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Trees:
    """Nodes of all trees in a row. At a leaf, `feature` is -1 and `left` is its row among the values."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    cover: np.ndarray
    """The training rows that reached each node."""
    value_data: np.ndarray
    value_columns: np.ndarray
    value_starts: np.ndarray
    """The leaves' values as the three arrays of a compressed sparse row matrix."""
    width: int

    @classmethod
    def from_fitted(cls, trees: Sequence[Any], leaf_values: Callable[[int, np.ndarray], np.ndarray]) -> Self:
        """From scikit-learn's `tree_` objects. `leaf_values(index, values)` gives leaves by width."""
        from scipy import sparse

        roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
        feature = np.concatenate([tree.feature for tree in trees])
        threshold = np.concatenate([tree.threshold for tree in trees])
        cover = np.concatenate([tree.weighted_n_node_samples for tree in trees])
        left = np.concatenate([tree.children_left + root for tree, root in zip(trees, roots, strict=True)])
        right = np.concatenate([tree.children_right + root for tree, root in zip(trees, roots, strict=True)])
        is_leaf = feature < 0
        left[is_leaf] = np.arange(is_leaf.sum())
        right[is_leaf] = 0
        feature[is_leaf] = -1
        parts = [leaf_values(index, tree.value[tree.feature < 0, 0]) for index, tree in enumerate(trees)]
        values: Any = sparse.vstack(
            [sparse.csr_array(part.astype(np.float32)) for part in parts], format="csr"
        )
        # Rounded down, so that a float32 input goes the same way as at the float64 threshold.
        rounded = threshold.astype(np.float32)
        rounded = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        return cls(
            roots=roots.astype(np.int32),
            feature=feature.astype(np.int32),
            threshold=rounded,
            left=left.astype(np.int32),
            right=right.astype(np.int32),
            cover=cover.astype(np.float32),
            value_data=values.data,
            value_columns=values.indices,
            value_starts=values.indptr,
            width=values.shape[1],
        )

    @property
    def values(self) -> Any:
        from scipy import sparse

        parts = (self.value_data, self.value_columns, self.value_starts)
        return sparse.csr_array(parts, shape=(len(self.value_starts) - 1, self.width))

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by trees: the leaf that each row reaches. `matrix` has no gaps."""
        cells = np.ascontiguousarray(matrix, np.float32).ravel()
        starts = np.arange(len(matrix)) * matrix.shape[1]
        leaves = []
        step = max(_WALKS_AT_ONCE // max(len(matrix), 1), 1)
        for first in range(0, len(self.roots), step):
            roots = self.roots[first : first + step]
            nodes = np.repeat(roots, len(matrix))
            # One walk for each tree and row. These three arrays keep only the walks that are not at a leaf.
            walking = np.arange(len(nodes))
            node = nodes
            start = np.tile(starts, len(roots))
            while len(walking):
                feature = self.feature[node]
                arrived = feature < 0
                if arrived.any():
                    nodes[walking[arrived]] = node[arrived]
                    goes_on = ~arrived
                    walking = walking[goes_on]
                    node = node[goes_on]
                    start = start[goes_on]
                    feature = feature[goes_on]
                goes_left = cells[start + feature] <= self.threshold[node]
                node = np.where(goes_left, self.left[node], self.right[node])
            leaves.append(self.left[nodes].reshape(len(roots), -1))
        return np.vstack(leaves).T

    def total(self, matrix: np.ndarray) -> np.ndarray:
        """The sum over trees of the values at the leaves reached."""
        from scipy import sparse

        values = self.values
        totals = []
        for first in range(0, len(matrix), _ROWS_AT_ONCE):
            leaves = self.leaves(matrix[first : first + _ROWS_AT_ONCE])
            parts = (np.ones(leaves.size), leaves.ravel(), np.arange(len(leaves) + 1) * len(self.roots))
            reached = sparse.csr_array(parts, shape=(len(leaves), values.shape[0]))
            totals.append((reached @ values).toarray())
        return np.vstack(totals)
