"""Support vector machines with a Gaussian kernel: SVC with probabilities, and SVR."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..predictors.base import Predictor
from ..predictors.kernels import Kernel, gaussian_kernel
from ..space import Float, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family, Fitting
from .dense import design_of, scale_space, scaled_target

_MAX_KERNEL_ROWS = 6000
"""Up to this many rows, the whole kernel is computed beforehand. With many columns, up to twice as many."""
_MANY_COLUMNS = 100
_MAX_ROWS = 20_000
_MAX_CELLS = 10_000_000
_ROWS_ALWAYS_ALLOWED = 1000
_AFFORDABLE_ROWS = 3500
"""Times the root of the number of classes."""
_CLASSES_LIKE_A_REGRESSION = 1.5


class SVM(Family):
    """`gamma` is relative to 1 / the columns' total variance."""

    name = "svm"
    calibrated = True
    takes_weights = True
    is_thread_safe = True
    library = "sklearn.svm"
    cost_power = 2.0
    priority = 0.3
    screens = True

    def space(self, shape: Shape) -> Space:
        ranges = {"C": Float(0.05, 100.0, log=True), "gamma": Float(0.02, 10.0, log=True)}
        if not shape.classes:
            ranges["epsilon"] = Float(0.02, 0.5, log=True)
        return Space(ranges) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        if shape.classes > 2:
            default = {"C": 8.0, "gamma": 2.0}
        elif shape.classes:
            default = {"C": 0.7, "gamma": 0.5}
        else:
            default = {"C": 2.0, "gamma": 0.5}
        return [default | {"epsilon": 0.1, "target_scale": "log"}, {"C": 3.0, "gamma": 1.7}]

    def max_rows(self, shape: Shape) -> int:
        """A fit takes about rows² / classes."""
        by_time = int(_AFFORDABLE_ROWS * max(shape.classes, _CLASSES_LIKE_A_REGRESSION) ** 0.5)
        by_cells = max(_MAX_CELLS // shape.features, _ROWS_ALWAYS_ALLOWED)
        return min(by_time, _MAX_ROWS, by_cells)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn.svm import SVC, SVR

        design, columns = design_of(train, squash=True)
        scale, y = scaled_target(train, params)
        classes = train.shape.classes
        total_variance = float(columns.var(axis=0).sum()) or 1.0
        gamma = params["gamma"] / total_variance
        max_kernel_rows = _MAX_KERNEL_ROWS
        if columns.shape[1] > _MANY_COLUMNS:
            max_kernel_rows *= 2

        options: Params = {"C": params["C"], "tol": 0.01, "max_iter": 10 * len(y) + 1000, "cache_size": 400}
        if len(y) <= max_kernel_rows:
            options["kernel"] = "precomputed"
            inputs = gaussian_kernel(columns, columns, gamma).astype(np.float64)
        else:
            options["gamma"] = gamma
            inputs = columns
        model: Any = SVC(**options) if classes else SVR(epsilon=params["epsilon"], **options)
        model.fit(inputs, y, train.weights)

        present = model.classes_.tolist() if classes else []
        counts = model.n_support_.tolist() if classes else []
        return Kernel(
            design=design,
            support=columns[model.support_],
            gamma=gamma,
            duals=model.dual_coef_,
            counts=counts,
            intercepts=model.intercept_,
            scale=scale,
            present=present,
            classes=classes,
        )
