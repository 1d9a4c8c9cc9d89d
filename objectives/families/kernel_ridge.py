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

_MAX_ROWS = 6000
_MAX_CELLS = 5_000_000
_ROWS_ALWAYS_ALLOWED = 1000
_MAX_ROWS_FOR_SCALES = 1200
_MAX_CLASSES_FOR_SCALES = 6
_FEW_ROWS = 3000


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
        if shape.rows < _FEW_ROWS:
            unscaled = {"crosses": True, "width": 2.2, "relevance": 0.02}
            narrow = {"width": 0.34, "relevance": 0.34}
            return [default, unscaled, smoother, narrow, generated]
        wider = {"crosses": True, "width": 6.3}
        less_scaled = {"crosses": True, "relevance": 0.38}
        return [default, generated, wider, smoother, less_scaled]

    def max_rows(self, shape: Shape) -> int:
        return min(_MAX_ROWS, max(_MAX_CELLS // shape.features, _ROWS_ALWAYS_ALLOWED))

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        design, columns = design_of(train, squash=True)
        scale, y = scaled_target(train, params)
        classes = train.shape.classes
        targets = y[:, None]
        if classes:
            targets = targets == np.arange(classes)
        targets = targets.astype(np.float32)
        means = targets.mean(axis=0)
        targets -= means

        def relevance() -> np.ndarray:
            step = len(y) // _MAX_ROWS_FOR_SCALES + 1
            class_count = 1 if classes == 2 else _MAX_CLASSES_FOR_SCALES
            commonest = np.argsort(-means)[:class_count]
            return column_scales(columns[::step], targets[::step][:, commonest])

        scales = train.cached(("relevance", scale.kind), relevance) ** params["relevance"]
        scales = unit_spread(columns, scales) / params["width"]
        centres = columns * scales
        duals = kernel_ridge(centres, targets, params["alpha"])
        return LaplaceKernel(design, scales, centres, duals, means, scale)
