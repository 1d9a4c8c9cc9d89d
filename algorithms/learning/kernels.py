"""Distances between rows, kernel ridge regression with a Laplace kernel, and column scales learned by it."""

import numpy as np

_PROBE_PENALTY = 0.1
_PROBE_WIDTH = 3.0
"""The penalty and the kernel's width in the fits that `column_scales` learns from."""


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    squares = left @ (-2 * right).T
    squares += np.einsum("ij,ij->i", left, left)[:, None]
    squares += np.einsum("ij,ij->i", right, right)
    return np.maximum(squares, 0, out=squares)


def laplace_kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """exp(−‖a − b‖), in the precision of `left`. The distances are summed in that of `right`."""
    kernel = squared_distances(left.astype(right.dtype, copy=False), right).astype(left.dtype, copy=False)
    np.sqrt(kernel, out=kernel)
    return np.exp(np.negative(kernel, out=kernel), out=kernel)


def kernel_ridge(rows: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The duals a of (K + penalty) a = targets."""
    from scipy.linalg import cho_factor, cho_solve

    kernel = laplace_kernel(rows, rows)
    np.fill_diagonal(kernel, 1 + penalty)
    factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)


def unit_spread(rows: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """`scales`, resized so that the scaled rows lie at a root mean square distance of 1 from each other."""
    distance = np.sqrt(2 * rows.var(axis=0) @ scales**2)
    return (scales / (distance or 1)).astype(np.float32)


def column_scales(rows: np.ndarray, targets: np.ndarray, rounds: int = 2) -> np.ndarray:
    """Each column's root mean square slope in a kernel ridge fit, which is then repeated on scaled columns.

    This is the diagonal recursive feature machine (Radhakrishnan et al., 2024).
    """
    scales = np.ones(rows.shape[1], np.float32)
    for _ in range(rounds):
        scales = unit_spread(rows, scales) / _PROBE_WIDTH
        scaled = rows * scales
        duals = kernel_ridge(scaled, targets, _PROBE_PENALTY)
        distances = np.sqrt(squared_distances(scaled, scaled))
        # The kernel has no slope at distance 0.
        pulls = np.exp(-distances) / np.where(distances > 1e-2 / _PROBE_WIDTH, distances, np.inf)
        slopes = (pulls @ (dual[:, None] * scaled) - (pulls @ dual)[:, None] * scaled for dual in duals.T)
        scales = scales * np.sqrt(sum((slope**2).mean(axis=0) for slope in slopes) + 1e-20)
    return scales
