import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bakeoff.algorithms.learning.kernels import column_scales, kernel_ridge, laplace_kernel


def test_duals_solve_the_penalised_system():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(60, 3)), rng.normal(size=(60, 2))
    kernel = np.exp(-cdist(rows, rows))
    assert laplace_kernel(rows, rows) == pytest.approx(kernel, abs=1e-6)
    assert (kernel + 0.1 * np.eye(60)) @ kernel_ridge(rows, targets, 0.1) == pytest.approx(targets)


def test_columns_that_matter_are_scaled_up():
    rows = np.random.default_rng(0).normal(size=(400, 12)).astype(np.float32)
    scales = column_scales(rows, (rows[:, 3] * rows[:, 7])[:, None])
    assert scales[[3, 7]].min() > 4 * np.delete(scales, [3, 7]).max()
