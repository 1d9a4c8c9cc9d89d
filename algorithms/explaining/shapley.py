"""Shapley values by sampling or, for trees, exactly; and carried through a function of several models."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product, tee
from typing import Any

import numpy as np

from ..learning.tree_sum import Trees
from .batches import Predict, predict_each

_ROUNDING = 1e-12
_NODES = 8
"""Of the Gauss-Legendre rule along a path."""
_STEP = 1e-4
"""Of a central difference."""
_LINEAR_TOLERANCE = 1e-6
"""A function is linear if its slopes along a path differ by at most this share of the steepest."""
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Shapley:
    values: np.ndarray
    """Rows by columns by outputs. With `base`, they add up to each row's outputs."""
    base: np.ndarray
    errors: np.ndarray | None = None
    """The standard error of each value, if it was sampled."""

    def centred(self) -> "Shapley":
        """Against the explained rows' own mean, which takes out the luck of a few shared references.

        Swapping a row and its reference flips the sign of their values, so the true values of rows drawn
        like the references have mean zero. For an additive model, the result is exact.
        """
        means = self.values.mean(axis=0)
        return Shapley(self.values - means, self.base + means.sum(axis=0), self.errors)


def sampled_shapley(
    predict: Predict, rows: np.ndarray, references: np.ndarray, rng: np.random.Generator
) -> Shapley:
    """Interventional Shapley values (Štrumbelj and Kononenko, 2014), with antithetic orders.

    For each reference, walk to the row one column at a time in a random order, and again in the reverse
    order; a column is credited with the change at its step. That is unbiased, and exact for a model whose
    columns interact only in pairs. Steps that change no cell are skipped.

    shap's PermutationExplainer does the same, but took 8.4 s where a whole command with this took
    2.8 s. See docs/benchmarks/explanations.md.
    """
    ends = predict(np.concatenate([rows, references]))
    at_rows = ends[: len(rows)]
    at_references = ends[len(rows) :]

    def orders() -> Iterator[tuple[int, int, np.ndarray]]:
        for row, reference in product(range(len(rows)), range(len(references))):
            yield row, reference, rng.permutation(np.flatnonzero(rows[row] != references[reference]))

    def waypoints(row: int, reference: int, order: np.ndarray) -> np.ndarray:
        step = np.zeros(rows.shape[1], int)
        step[order] = np.arange(len(order))
        is_taken = step < np.arange(1, len(order))[:, None]
        return np.where(np.concatenate([is_taken, ~is_taken]), rows[row], references[reference])

    asked, walked = tee(orders())
    sums, squares = np.zeros((2, *rows.shape, ends.shape[1]))
    answers = predict_each(predict, (waypoints(*walk) for walk in asked), ends.shape[1])
    for answer, (row, reference, order) in zip(answers, walked, strict=True):
        if not len(order):
            continue
        there = answer[: len(order) - 1]
        back = answer[len(order) - 1 :]
        gaps = np.vstack([at_references[reference] - at_rows[row], there - back])
        credit = np.diff(gaps, axis=0, append=-gaps[:1]) / 2
        # A library may round the same row differently at another place in a batch.
        size = np.abs(ends[[row, len(rows) + reference]]).max(axis=0)
        credit[np.abs(credit) <= _ROUNDING * size] = 0
        sums[row, order] += credit
        squares[row, order] += credit**2
    values = sums / len(references)
    variances = np.maximum(squares / len(references) - values**2, 0) / max(len(references) - 1, 1)
    return Shapley(values, at_references.mean(axis=0), np.sqrt(variances))


def tree_shap(trees: Trees, matrix: np.ndarray) -> Shapley:
    """Exact, path-dependent values of `trees.total(matrix)`, by TreeSHAP (Lundberg et al., 2020)."""
    import shap

    ends = [*trees.roots[1:], len(trees.feature)]
    values = np.zeros((*matrix.shape, trees.width))
    base = np.zeros(trees.width)
    # shap keeps every output at every node, so a large forest goes through a few trees at a time.
    most_nodes = int(np.max(ends - trees.roots))
    step = max(_CELLS_AT_ONCE // (most_nodes * trees.width), 1)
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
    left = np.where(is_leaf, -1, trees.left[nodes] - root)
    right = np.where(is_leaf, -1, trees.right[nodes] - root)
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


def chained(inner: Shapley, outer: Predict) -> tuple[Shapley, bool]:
    """The values of outer(z) from those of z, and whether `outer` was linear, which makes them exact.

    Column j gets ∫₀¹ ∇outer(z₀ + t·(z − z₀))·φ_j dt, which sums over j to outer(z) − outer(z₀): integrated
    gradients (Sundararajan et al., 2017) as the chain rule of Chen, Lundberg and Lee (2022).
    """
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    values = []
    is_linear = True
    for row in inner.values:
        path = (inner.base + np.outer((nodes + 1) / 2, row.sum(axis=0)))[:, None]
        ahead = outer((path + _STEP * row).reshape(-1, row.shape[1]))
        behind = outer((path - _STEP * row).reshape(-1, row.shape[1]))
        slopes = ((ahead - behind) / (2 * _STEP)).reshape(_NODES, len(row), -1)
        is_linear &= bool(np.ptp(slopes, axis=0).max() <= _LINEAR_TOLERANCE * np.abs(slopes).max())
        values.append(np.tensordot(weights / 2, slopes, axes=1))
    return Shapley(np.array(values), outer(inner.base[None])[0]), is_linear


def adding_up(found: Shapley, outputs: np.ndarray) -> Shapley:
    """Share out what rounding or quadrature left over, by size, so that a zero stays zero."""
    sizes = np.abs(found.values)
    totals = sizes.sum(axis=1, keepdims=True)
    left = (outputs - found.base)[:, None] - found.values.sum(axis=1, keepdims=True)
    return Shapley(found.values + left * sizes / np.where(totals > 0, totals, 1), found.base, found.errors)
