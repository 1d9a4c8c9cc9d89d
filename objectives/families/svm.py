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


class SVM(Family):
    """`gamma` is relative to 1 / the columns' total variance."""

    name = "svm"
    calibrated = takes_weights = True
    is_thread_safe = True
    library = "sklearn.svm"
    cost_power = 2.0
    priority = 0.3
    screens = True

    def space(self, shape: Shape) -> Space:
        ranges = {"C": Float(0.05, 100.0, log=True), "gamma": Float(0.02, 10.0, log=True)}
        margin = {} if shape.classes else {"epsilon": Float(0.02, 0.5, log=True)}
        return Space(ranges | margin) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        many = shape.classes > 2
        default = {
            "C": 8.0 if many else 2.0 if not shape.classes else 0.7,
            "gamma": 2.0 if many else 0.5,
            "epsilon": 0.1,
        }
        return [default | {"target_scale": "log"}, {"C": 3.0, "gamma": 1.7}]

    def max_rows(self, shape: Shape) -> int:
        """A fit takes about rows² / classes."""
        affordable = int(3500 * max(shape.classes, 1.5) ** 0.5)
        return min(affordable, 20_000, max(10_000_000 // shape.features, 1000))

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn.svm import SVC, SVR

        design, columns = design_of(train, squash=True)
        scale, y = scaled_target(train, params)
        classes, gamma = train.shape.classes, params["gamma"] / (float(columns.var(axis=0).sum()) or 1.0)
        is_precomputed = len(y) <= _MAX_KERNEL_ROWS * (2 if columns.shape[1] > 100 else 1)
        options: Params = {"C": params["C"], "tol": 0.01, "max_iter": 10 * len(y) + 1000, "cache_size": 400}
        options |= {"kernel": "precomputed"} if is_precomputed else {"gamma": gamma}
        model: Any = SVC(**options) if classes else SVR(epsilon=params["epsilon"], **options)
        inputs = gaussian_kernel(columns, columns, gamma).astype(np.float64) if is_precomputed else columns
        model.fit(inputs, y, train.weights)
        present, counts = (model.classes_.tolist(), model.n_support_.tolist()) if classes else ([], [])
        support, duals = columns[model.support_], model.dual_coef_
        return Kernel(design, support, gamma, duals, counts, model.intercept_, scale, present, classes)
