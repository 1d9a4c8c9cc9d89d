"""Trees grown on resamples: random forests, extra trees, bagging and bumping."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ...algorithms.statistics.metrics import METRICS
from ..predictors.base import Predictor
from ..space import Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import CrossFit, Family, Fitting, Folds, OnFold
from .trees import averaged, decision_tree, for_task, tree_inputs

_MAX_LEAVES = 12_000
"""Of one tree, roughly; it keeps a stored forest to tens of megabytes."""
_MAX_ROWS = 100_000


def _tree_count(shape: Shape) -> int:
    return int(np.clip(1_000_000 // shape.rows, 60, 120))


def _leaf_rows(train: Rows, params: Params) -> int:
    return max(params["min_samples_leaf"], len(train) // _MAX_LEAVES // (3 if train.shape.classes else 1) + 1)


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
        share = max(shape.features**-0.5, 0.1) if shape.classes else 0.3 if shape.features > 40 else 0.6
        share, leaf_rows = (0.4, 6) if shape.classes == 2 else (share, 1)
        return [{"max_features": share, "min_samples_leaf": leaf_rows}]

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
        # The final fit stands alone, where the search had the mean over its folds; so it gets more trees.
        wanted, grown = round(_tree_count(train.shape) * (1.5 if run.growth > 1 else 1)), 0
        while grown < wanted:
            run.check_time()
            grown = min(grown + (2 * run.threads if len(train) > 30_000 else 20), wanted)
            forest.set_params(n_estimators=grown).fit(values, train.y_for_trees, train.weights)
        return averaged(inputs, forest.estimators_, train, [getattr(forest, "classes_", np.empty(0))] * grown)


class RandomForest(_Forest):
    name = "random_forest"
    library_name = "RandomForest"


class ExtraTrees(_Forest):
    name = "extra_trees"
    library_name = "ExtraTrees"


def _out_of_bag(train: Rows) -> list[float]:
    """Where a fit leaves its score. Optuna's `n_jobs` runs several trials on the same rows at once."""
    return train.cached(("out of bag", threading.get_ident()), list)


class Bagging(Family):
    """Each trial also records its out-of-bag score."""

    name = "bagging"
    calibrated = True

    def space(self, shape: Shape) -> Space:
        return Space({"max_samples": Float(0.2, 1.0), "min_samples_leaf": Int(1, 30, log=True)})

    def starts(self, shape: Shape) -> Sequence[Params]:
        return [{"max_samples": 1.0, "min_samples_leaf": 3}]

    def max_rows(self, shape: Shape) -> int:
        return max(300_000 // shape.features, 3000)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from sklearn import ensemble

        inputs, values = tree_inputs(train)
        classes = train.shape.classes
        bag = for_task(ensemble, "Bagging", train)(
            decision_tree(train, min_samples_leaf=_leaf_rows(train, params)),
            n_estimators=50,
            max_samples=max(round(params["max_samples"] * len(train)), 2),
            oob_score=True,
            random_state=seed,
        ).fit(values, train.y_for_trees)
        outputs = np.zeros((len(train), max(classes, 1)))
        unseen = bag.oob_decision_function_ if classes else bag.oob_prediction_[:, None]
        outputs[:, bag.classes_ if classes else [0]] = unseen
        outputs = np.nan_to_num(outputs) * train.shape.unit + train.shape.origin
        _out_of_bag(train)[:] = [METRICS[train.shape.metric](train.y, outputs)]
        present = [bag.classes_[tree.classes_] for tree in bag.estimators_] if classes else ()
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
        return [{"max_depth": 4 if shape.classes < 5 else 10, "min_samples_leaf": 10}]

    def max_rows(self, shape: Shape) -> int:
        return max(1_000_000 // shape.features, 3000)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        from ...algorithms.learning import bumping

        inputs, values = tree_inputs(train)
        tree = decision_tree(train, **{name: params[name] for name in ("max_depth", "min_samples_leaf")})
        bumped = for_task(bumping, "Bumping", train)(tree, random_state=seed)
        kept = bumped.fit(values, train.y_for_trees).estimator_
        return averaged(inputs, [kept], train, [getattr(kept, "classes_", np.empty(0))])
