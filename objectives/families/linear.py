"""Lasso and ridge: least squares for numbers, logistic regression for classes, and Poisson's for counts."""

import threading
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..predictors.base import Predictor
from ..predictors.dense import Linear, TargetScale
from ..space import Choice, Float, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family, Fitting
from .dense import design_or_sparse, scale_space, scaled_target

_ONE_AT_A_TIME = threading.Lock()
"""All of liblinear's fits draw from one generator of random numbers."""


class _Penalised(Family):
    """`alpha` weighs the penalty against the mean loss. With `pieces`, each line may bend at quantiles."""

    is_sparse: ClassVar[bool]
    library = "sklearn.linear_model"
    priority = 0.15
    screens = True
    cost_power = 1.0
    takes_weights = takes_sparse = True
    is_thread_safe = True

    def space(self, shape: Shape) -> Space:
        alpha = Float(1e-5, 0.3, log=True) if self.is_sparse else Float(1e-6, 10.0, log=True)
        pieces = Choice([1] if shape.is_sparse else [1, 3, 8])
        has_log_link = shape.metric == "poisson" and not self.is_sparse
        return Space({"alpha": alpha, "pieces": pieces}) | (Space() if has_log_link else scale_space(shape))

    def starts(self, shape: Shape) -> Sequence[Params]:
        alpha = 0.1 / shape.rows**0.5 if self.is_sparse else 3 / shape.rows
        return [{"alpha": alpha, "pieces": 1, "target_scale": "plain"}, {"pieces": 8, "target_scale": "log"}]

    def max_rows(self, shape: Shape) -> int:
        if shape.classes > 2:
            return max(10_000_000 // (shape.features * shape.classes**2), 60 * shape.classes, 5000)
        return max(5_000_000 // shape.features, 5000)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import linear_model

        design, columns = design_or_sparse(train, pieces=params["pieces"])
        scale, y = scaled_target(train, params)
        sizes = np.ones((1, 1))
        if not design:
            sizes = abs(columns).max(axis=0).toarray()
            columns = columns.multiply(1 / (sizes := np.where(sizes > 0, sizes, 1))).tocsr()
        alpha, classes = params["alpha"], train.shape.classes
        model: Any
        if not classes and self.is_sparse:
            is_tall = bool(design) and columns.shape[1] < len(y)
            model = linear_model.Lasso(alpha, precompute=is_tall, max_iter=300, tol=1e-3)
        elif not classes and train.shape.metric == "poisson":
            model, y = linear_model.PoissonRegressor(alpha=alpha * train.y.mean()), train.y
            scale = TargetScale("log", highest=float(np.log(2 * y.max())))
        elif not classes:
            model = linear_model.Ridge(alpha * len(y))
        else:
            model = _logistic_regression(alpha * len(y), is_sparse=self.is_sparse, is_binary=classes == 2)
        with _ONE_AT_A_TIME:
            model.fit(columns if classes else columns.astype(np.float64), y, train.weights)
        weights, intercepts = (np.atleast_2d(model.coef_) / sizes).T, np.atleast_1d(model.intercept_)
        if classes and weights.shape[1] == 1:
            weights, intercepts = np.hstack([0 * weights, weights]), np.append(0, intercepts)
        return Linear(design, weights, intercepts, scale, model.classes_.tolist() if classes else [], classes)


def _logistic_regression(penalty: float, *, is_sparse: bool, is_binary: bool) -> Any:
    """scikit-learn 1.8 dropped `penalty` for `l1_ratio`; 1.10 dropped `C` for `alpha`, and liblinear."""
    from sklearn.linear_model import LogisticRegression

    defaults = LogisticRegression().get_params()
    options: Params = {"alpha": penalty} if "alpha" in defaults else {"C": 1 / penalty}
    if is_sparse:
        options |= {"penalty": "l1"} if defaults.get("penalty") == "l2" else {"l1_ratio": 1}
        options |= {"max_iter": 20, "tol": 1e-3, "random_state": 0, "solver": "auto" if is_binary else "saga"}
        if is_binary and "alpha" not in defaults:
            options |= {"solver": "liblinear", "intercept_scaling": 10}
    return LogisticRegression(**options)


class Lasso(_Penalised):
    name = "lasso"
    is_sparse = True


class Ridge(_Penalised):
    name = "ridge"
    is_sparse = False
