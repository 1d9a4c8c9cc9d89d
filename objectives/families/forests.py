"""Trees grown on resamples: random forests, extra trees, bagging and bumping."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...algorithms.statistics.metrics import METRICS
from ..predictors.base import Predictor
from ..space import Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import CrossFit, Family, Fitting, Folds, OnFold
from .trees import ROWS_ALWAYS_ALLOWED, averaged, decision_tree, for_task, tree_inputs

_MAX_LEAVES = 12_000
"""Of one tree, roughly; it keeps a stored forest to tens of megabytes."""
_MAX_ROWS = 100_000
_ROWS_TIMES_TREES = 1_000_000
_MIN_TREES = 60
_MAX_TREES = 120
_FINAL_TREES_FACTOR = 1.5
"""The final fit stands alone, where the search had the mean over its folds; so it gets more trees."""
_TREES_BETWEEN_TIME_CHECKS = 20
_MANY_ROWS = 30_000
"""With more, the time is checked after two trees a thread."""
_MANY_FEATURES = 40
_MANY_CLASSES = 5
_BAGGED_TREES = 50
_MAX_BAGGING_CELLS = 300_000
_MAX_BUMPING_CELLS = 1_000_000


def _tree_count(shape: Shape) -> int:
    return int(np.clip(_ROWS_TIMES_TREES // shape.rows, _MIN_TREES, _MAX_TREES))


def _leaf_rows(train: Rows, params: Params) -> int:
    """The trial's `min_samples_leaf`, raised where a tree would have too many leaves."""
    rows_a_leaf = len(train) // _MAX_LEAVES
    if train.shape.classes:
        rows_a_leaf //= 3
    return max(params["min_samples_leaf"], rows_a_leaf + 1)


def _classes_of(model: Any) -> np.ndarray:
    """Empty for a regressor."""
    return getattr(model, "classes_", np.empty(0))


class _Forest(Family):
    calibrated = True
    library = "sklearn.ensemble"
    library_name: ClassVar[str]
    takes_weights = True
    is_thread_safe = True
    priority = 0.25
    screens = True

    def space(self, shape: Shape) -> Space:
        return Space({"max_features": Float(0.1, 1.0), "min_samples_leaf": Int(1, 30, log=True)})

    def starts(self, shape: Shape) -> Sequence[Params]:
        if shape.classes == 2:
            return [{"max_features": 0.4, "min_samples_leaf": 6}]
        if shape.classes:
            share = max(shape.features**-0.5, 0.1)
        elif shape.features > _MANY_FEATURES:
            share = 0.3
        else:
            share = 0.6
        return [{"max_features": share, "min_samples_leaf": 1}]

    def max_rows(self, shape: Shape) -> int:
        return _MAX_ROWS

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import ensemble

        inputs, values = tree_inputs(train)
        forest = for_task(ensemble, self.library_name, train)(
            max_features=float(params["max_features"]),
            min_samples_leaf=_leaf_rows(train, params),
            warm_start=True,
            n_jobs=run.threads,
            random_state=seed,
        )
        wanted = _tree_count(train.shape)
        if run.growth > 1:
            wanted = round(wanted * _FINAL_TREES_FACTOR)
        at_once = 2 * run.threads if len(train) > _MANY_ROWS else _TREES_BETWEEN_TIME_CHECKS
        grown = 0
        while grown < wanted:
            run.check_time()
            grown = min(grown + at_once, wanted)
            forest.set_params(n_estimators=grown).fit(values, train.y_for_trees, train.weights)
        return averaged(inputs, forest.estimators_, train, [_classes_of(forest)] * grown)


class RandomForest(_Forest):
    name = "random_forest"
    library_name = "RandomForest"


class ExtraTrees(_Forest):
    name = "extra_trees"
    library_name = "ExtraTrees"


def _out_of_bag(train: Rows) -> list[float]:
    """Where a fit leaves its score. Optuna's `n_jobs` runs several trials on the same rows at once."""
    return train.cached(("out of bag", threading.get_ident()), list)


def _out_of_bag_score(bag: Any, train: Rows) -> float:
    classes = train.shape.classes
    outputs = np.zeros((len(train), max(classes, 1)))
    if classes:
        outputs[:, bag.classes_] = bag.oob_decision_function_
    else:
        outputs[:, 0] = bag.oob_prediction_
    outputs = np.nan_to_num(outputs) * train.shape.unit + train.shape.origin
    return METRICS[train.shape.metric](train.y, outputs)


class Bagging(Family):
    """The mean of trees grown on resamples. Each trial also records its out-of-bag score."""

    name = "bagging"
    calibrated = True

    def space(self, shape: Shape) -> Space:
        return Space({"max_samples": Float(0.2, 1.0), "min_samples_leaf": Int(1, 30, log=True)})

    def starts(self, shape: Shape) -> Sequence[Params]:
        return [{"max_samples": 1.0, "min_samples_leaf": 3}]

    def max_rows(self, shape: Shape) -> int:
        return max(_MAX_BAGGING_CELLS // shape.features, ROWS_ALWAYS_ALLOWED)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import ensemble

        inputs, values = tree_inputs(train)
        bag = for_task(ensemble, "Bagging", train)(
            decision_tree(train, min_samples_leaf=_leaf_rows(train, params)),
            n_estimators=_BAGGED_TREES,
            max_samples=max(round(params["max_samples"] * len(train)), 2),
            oob_score=True,
            random_state=seed,
        ).fit(values, train.y_for_trees)
        _out_of_bag(train)[:] = [_out_of_bag_score(bag, train)]
        present = []
        if train.shape.classes:
            present = [bag.classes_[tree.classes_] for tree in bag.estimators_]
        return averaged(inputs, bag.estimators_, train, present)

    def cross_fit(self, folds: Folds, params: Params, run: Fitting, on_fold: OnFold) -> CrossFit:
        fit = super().cross_fit(folds, params, run, on_fold)
        scores = [_out_of_bag(self.sample(train))[0] for train, _ in folds]
        return replace(fit, extras={"out_of_bag_score": float(np.mean(scores))})


class Bumping(Family):
    name = "bumping"
    calibrated = True

    def space(self, shape: Shape) -> Space:
        return Space({"max_depth": Int(1, 12), "min_samples_leaf": Int(1, 50, log=True)})

    def starts(self, shape: Shape) -> Sequence[Params]:
        depth = 4 if shape.classes < _MANY_CLASSES else 10
        return [{"max_depth": depth, "min_samples_leaf": 10}]

    def max_rows(self, shape: Shape) -> int:
        return max(_MAX_BUMPING_CELLS // shape.features, ROWS_ALWAYS_ALLOWED)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from ...algorithms.learning import bumping

        inputs, values = tree_inputs(train)
        tree = decision_tree(
            train, max_depth=params["max_depth"], min_samples_leaf=params["min_samples_leaf"]
        )
        bumped = for_task(bumping, "Bumping", train)(tree, random_state=seed)
        kept = bumped.fit(values, train.y_for_trees).estimator_
        return averaged(inputs, [kept], train, [_classes_of(kept)])
