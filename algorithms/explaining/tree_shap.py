"""TreeSHAP (Lundberg et al., 2020) for trees stored as flat arrays, by the shap library."""

from typing import Any

import numpy as np

from ..learning.tree_sum import Trees
from .shapley import Shapley

_CELLS_AT_ONCE = 4_000_000


def tree_shap(trees: Trees, matrix: np.ndarray) -> Shapley:
    """Exact, path-dependent values of `trees.total(matrix)`."""
    import shap

    ends = [*trees.roots[1:], len(trees.feature)]
    values, base = np.zeros((*matrix.shape, trees.width)), np.zeros(trees.width)
    # shap keeps every output at every node, so a large forest goes through a few trees at a time.
    step = max(_CELLS_AT_ONCE // (int(np.max(ends - trees.roots)) * trees.width), 1)
    for first in range(0, len(ends), step):
        spans = zip(trees.roots[first : first + step], ends[first : first + step], strict=True)
        model = {"trees": [_tree(trees, *span) for span in spans], "input_dtype": np.float32}
        explainer = shap.TreeExplainer(model, feature_perturbation="tree_path_dependent")
        values += np.reshape(explainer.shap_values(matrix, check_additivity=False), values.shape)
        base += np.ravel(explainer.expected_value)
    return Shapley(values, base)


def _tree(trees: Trees, root: int, end: int) -> dict[str, Any]:
    nodes = slice(root, end)
    is_leaf = trees.feature[nodes] < 0
    left, right = (np.where(is_leaf, -1, each[nodes] - root) for each in (trees.left, trees.right))
    values = np.zeros((end - root, trees.width))
    values[is_leaf] = trees.values[trees.left[nodes][is_leaf]].toarray()
    return {
        "children_left": left,
        "children_right": right,
        "children_default": left,
        "features": trees.feature[nodes],
        "thresholds": trees.threshold[nodes].astype(np.float64),
        "values": values,
        "node_sample_weight": trees.cover[nodes].astype(np.float64),
    }
