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
_MAX_CELLS = 5_000_000
_MAX_MULTICLASS_WORK = 10_000_000
"""Rows times features times classes squared."""
_ROWS_ALWAYS_ALLOWED = 5000
_ROWS_ALWAYS_ALLOWED_A_CLASS = 60


class _Penalised(Family):
    """`alpha` weighs the penalty against the mean loss. With `pieces`, each line may bend at quantiles."""

    is_sparse: ClassVar[bool]
    """Whether the penalty is the lasso's, which sets weights to 0. `Shape.is_sparse` is about the rows."""
    library = "sklearn.linear_model"
    priority = 0.15
    screens = True
    cost_power = 1.0
    takes_weights = True
    takes_sparse = True
    is_thread_safe = True

    def space(self, shape: Shape) -> Space:
        alpha = Float(1e-5, 0.3, log=True) if self.is_sparse else Float(1e-6, 10.0, log=True)
        pieces = [1] if shape.is_sparse else [1, 3, 8]
        space = Space({"alpha": alpha, "pieces": Choice(pieces)})
        has_log_link = shape.metric == "poisson" and not self.is_sparse
        if has_log_link:
            return space
        return space | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        alpha = 0.1 / shape.rows**0.5 if self.is_sparse else 3 / shape.rows
        straight = {"alpha": alpha, "pieces": 1, "target_scale": "plain"}
        bent = {"pieces": 8, "target_scale": "log"}
        return [straight, bent]

    def max_rows(self, shape: Shape) -> int:
        if shape.classes > 2:
            affordable = _MAX_MULTICLASS_WORK // (shape.features * shape.classes**2)
            return max(affordable, _ROWS_ALWAYS_ALLOWED_A_CLASS * shape.classes, _ROWS_ALWAYS_ALLOWED)
        return max(_MAX_CELLS // shape.features, _ROWS_ALWAYS_ALLOWED)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import linear_model

        design, columns = design_or_sparse(train, pieces=params["pieces"])
        scale, y = scaled_target(train, params)
        sizes = np.ones((1, 1))
        if not design:  # A sparse matrix is only scaled, each column to a largest size of 1.
            sizes = abs(columns).max(axis=0).toarray()
            sizes = np.where(sizes > 0, sizes, 1)
            columns = columns.multiply(1 / sizes).tocsr()
        alpha = params["alpha"]
        classes = train.shape.classes
        model: Any
        if classes:
            model = _logistic_regression(alpha * len(y), is_sparse=self.is_sparse, is_binary=classes == 2)
        elif self.is_sparse:
            is_tall = bool(design) and columns.shape[1] < len(y)
            model = linear_model.Lasso(alpha, precompute=is_tall, max_iter=300, tol=1e-3)
        elif train.shape.metric == "poisson":
            y = train.y
            model = linear_model.PoissonRegressor(alpha=alpha * y.mean())
            scale = TargetScale("log", highest=float(np.log(2 * y.max())))
        else:
            model = linear_model.Ridge(alpha * len(y))
        with _ONE_AT_A_TIME:
            if not classes:
                columns = columns.astype(np.float64)
            model.fit(columns, y, train.weights)

        weights = (np.atleast_2d(model.coef_) / sizes).T
        intercepts = np.atleast_1d(model.intercept_)
        if classes and weights.shape[1] == 1:  # One margin for two classes.
            weights = np.hstack([0 * weights, weights])
            intercepts = np.append(0, intercepts)
        present = model.classes_.tolist() if classes else []
        return Linear(design, weights, intercepts, scale, present, classes)


def _logistic_regression(penalty: float, *, is_sparse: bool, is_binary: bool) -> Any:
    """scikit-learn 1.8 dropped `penalty` for `l1_ratio`; 1.10 dropped `C` for `alpha`, and liblinear."""
    from sklearn.linear_model import LogisticRegression

    defaults = LogisticRegression().get_params()
    options: Params = {"alpha": penalty} if "alpha" in defaults else {"C": 1 / penalty}
    if not is_sparse:
        return LogisticRegression(**options)
    if defaults.get("penalty") == "l2":
        options["penalty"] = "l1"
    else:
        options["l1_ratio"] = 1
    options |= {"max_iter": 20, "tol": 1e-3, "random_state": 0}
    if not is_binary:
        options["solver"] = "saga"
    elif "alpha" in defaults:
        options["solver"] = "auto"
    else:
        options |= {"solver": "liblinear", "intercept_scaling": 10}
    return LogisticRegression(**options)


class Lasso(_Penalised):
    name = "lasso"
    is_sparse = True


class Ridge(_Penalised):
    name = "ridge"
    is_sparse = False
