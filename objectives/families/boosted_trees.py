"""scikit-learn's own boosters: AdaBoost, and gradient boosting with squared, absolute or log loss."""

from collections.abc import Sequence

import numpy as np

from ...algorithms.learning.tree_sum import Trees
from ..predictors.base import Predictor
from ..predictors.trees import TreeModel
from ..space import Choice, Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family, Fitting
from .trees import ROWS_ALWAYS_ALLOWED, decision_tree, for_task, importances_of, tree_inputs

_ABSENT = -15.0
"""The score of a class that the training rows lack."""
_LEAST_WEIGHT = 1e-12
_MAX_ADABOOST_CELLS = 300_000
_MAX_GRADIENT_BOOSTING_CELLS = 1_000_000


class AdaBoost(Family):
    name = "adaboost"
    calibrated = True

    def space(self, shape: Shape) -> Space:
        return Space(
            {
                "n_estimators": Int(20, 200, log=True),
                "learning_rate": Float(0.05, 1.5, log=True),
                "max_depth": Int(1, 8),
            }
        )

    def starts(self, shape: Shape) -> Sequence[Params]:
        depth = 2 if shape.classes == 2 else 6
        return [{"n_estimators": 50, "learning_rate": 0.5, "max_depth": depth}]

    def max_rows(self, shape: Shape) -> int:
        return max(_MAX_ADABOOST_CELLS // shape.features, ROWS_ALWAYS_ALLOWED)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import ensemble

        inputs, values = tree_inputs(train)
        classes = train.shape.classes
        tree = decision_tree(train, max_depth=params["max_depth"])
        settings = {name: params[name] for name in ("n_estimators", "learning_rate")}
        model = for_task(ensemble, "AdaBoost", train)(tree, random_state=seed, **settings)
        model.fit(values, train.y_for_trees)
        weights = model.estimator_weights_[: len(model.estimators_)] + _LEAST_WEIGHT

        def leaf_values(index: int, leaves: np.ndarray) -> np.ndarray:
            """A weighted vote for the leaf's class."""
            if not classes:
                return leaves * train.shape.unit
            voted = model.classes_[leaves.argmax(axis=1)]
            return np.eye(classes)[voted] * weights[index]

        trees = Trees.from_fitted([estimator.tree_ for estimator in model.estimators_], leaf_values)
        importances = importances_of(model.estimators_)
        if classes:
            return TreeModel(inputs, trees, [0.0] * classes, "score", importances, train.shape.origin)
        return TreeModel(inputs, trees, weights.tolist(), "median", importances, train.shape.origin)


class GradientBoosting(Family):
    name = "gradient_boosting"

    def space(self, shape: Shape) -> Space:
        ranges = {
            "n_estimators": Int(30, 500, log=True),
            "learning_rate": Float(0.02, 0.3, log=True),
            "max_depth": Int(1, 7),
            "subsample": Float(0.5, 1.0),
            "max_features": Float(0.2, 1.0),
            "min_samples_leaf": Int(1, 50, log=True),
        }
        if not shape.classes:
            ranges["loss"] = Choice(["squared_error", "absolute_error"])
        return Space(ranges)

    def starts(self, shape: Shape) -> Sequence[Params]:
        settings = {
            "n_estimators": 100,
            "learning_rate": 0.1,
            "max_depth": 3,
            "subsample": 0.8,
            "max_features": 0.5,
            "min_samples_leaf": 5,
            "loss": "absolute_error" if shape.metric == "mae" else "squared_error",
        }
        return [settings]

    def max_rows(self, shape: Shape) -> int:
        cells_a_row = shape.features * max(shape.classes - 1, 1)
        return max(_MAX_GRADIENT_BOOSTING_CELLS // cells_a_row, ROWS_ALWAYS_ALLOWED)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import ensemble

        inputs, values = tree_inputs(train)
        classes = train.shape.classes
        unit = train.shape.unit
        settings = {name: params[name] for name in self.space(train.shape).ranges}
        model = for_task(ensemble, "GradientBoosting", train)(random_state=seed, **settings)
        model.fit(values, train.y_for_trees, monitor=lambda *_: run.check_time())
        fitted = model.estimators_.ravel()
        per_round = model.estimators_.shape[1]
        # With two classes there is one tree a round, for the second.
        outputs = model.classes_[-per_round:] if classes else [0]

        def leaf_values(index: int, leaves: np.ndarray) -> np.ndarray:
            output = np.eye(max(classes, 1))[outputs[index % per_round]]
            return leaves * params["learning_rate"] * unit * output

        trees = Trees.from_fitted([tree.tree_ for tree in fitted], leaf_values)
        offset = np.full(max(classes, 1), _ABSENT)
        # The offset is what the model adds to its trees, which any one row shows.
        row = values[:1]
        if classes:
            offset[model.classes_] = 0
            predicted = model.decision_function(row).ravel()
        else:
            predicted = model.predict(row).ravel()
        offset[outputs] = predicted * unit + train.shape.origin - trees.total(row)[0, outputs]
        return TreeModel(inputs, trees, offset.tolist(), "score", importances_of(fitted))
