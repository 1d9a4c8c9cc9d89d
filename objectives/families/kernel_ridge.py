"""Kernel ridge regression with a Laplace kernel, on columns scaled by how much they matter."""

from collections.abc import Sequence

import numpy as np

from ...algorithms.learning.kernels import column_scales, kernel_ridge, unit_spread
from ..predictors.base import Predictor
from ..predictors.kernels import LaplaceKernel
from ..space import Float, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family, Fitting
from .dense import design_of, scale_space, scaled_target

_MAX_ROWS, _MAX_ROWS_FOR_SCALES, _MAX_CLASSES_FOR_SCALES = 6000, 1200, 6


class KernelRidge(Family):
    """`width` is relative to the usual distance between rows. With `relevance` 0, all columns count alike.

    Classes are fitted as indicators.
    """

    name = "kernel_ridge"
    calibrated = True
    library = "scipy.linalg"
    cost_power = 2.5
    priority = 0.4
    screens = True
    tries_features = True
    is_thread_safe = True

    def space(self, shape: Shape) -> Space:
        ranges = {
            "alpha": Float(0.002, 2.0, log=True),
            "width": Float(0.3, 10.0, log=True),
            "relevance": Float(0.0, 1.2),
        }
        return Space(ranges) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        default = {"alpha": 0.01, "width": 3.0, "relevance": 0.8, "target_scale": "log"}
        generated = {"pairs": True, "crosses": True}
        smoother = {"pairs": True, "alpha": 0.037}
        if shape.rows < 3000:
            unscaled = {"crosses": True, "width": 2.2, "relevance": 0.02}
            return [default, unscaled, smoother, {"width": 0.34, "relevance": 0.34}, generated]
        wider = {"crosses": True, "width": 6.3}
        return [default, generated, wider, smoother, {"crosses": True, "relevance": 0.38}]

    def max_rows(self, shape: Shape) -> int:
        return min(_MAX_ROWS, max(5_000_000 // shape.features, 1000))

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        design, columns = design_of(train, squash=True)
        scale, y = scaled_target(train, params)
        classes = train.shape.classes
        targets = (y[:, None] == np.arange(classes) if classes else y[:, None]).astype(np.float32)
        targets -= (means := targets.mean(axis=0))

        def relevance() -> np.ndarray:
            rows = slice(None, None, len(y) // _MAX_ROWS_FOR_SCALES + 1)
            commonest = np.argsort(-means)[: 1 if classes == 2 else _MAX_CLASSES_FOR_SCALES]
            return column_scales(columns[rows], targets[rows][:, commonest])

        scales = train.cached(("relevance", scale.kind), relevance) ** params["relevance"]
        scales = unit_spread(columns, scales) / params["width"]
        duals = kernel_ridge(centres := columns * scales, targets, params["alpha"])
        return LaplaceKernel(design, scales, centres, duals, means, scale)
