"""The predictors that have exact SHAP values or an importance of their own: trees and linear models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...algorithms.explaining.shapley import Shapley, tree_shap
from ...algorithms.learning.design_matrix import DesignMatrix
from ..predictors.base import Constant, Predictor
from ..predictors.boosters import CatBoostTrees, LightGBMTrees, XGBoostTrees, as_scores
from ..predictors.dense import Linear, for_all_classes
from ..predictors.trees import TreeModel

# Both are in the units of `Additive.cost`.
_BOOSTER_COST = 250
_SHAP_IMPORT_COST = 1000
"""Importing shap takes seconds, which only a request with time to spare should pay."""


@dataclass(frozen=True)
class Additive:
    """A predictor as a sum over its features, followed by a link."""

    shap: Callable[[np.ndarray, int], Shapley]
    """From encoded rows and a number of threads."""
    link: Callable[[np.ndarray], np.ndarray]
    """From that sum to `Predictor.scores`."""
    cost: float = 1.0
    """The time that one row's SHAP values take, roughly, as a number of predictions."""
    is_log_odds: bool = True
    """Whether the sum is on that scale, for classes."""


def additive(predictor: Predictor) -> Additive | None:
    """The predictor as a sum over its features, or None if its SHAP values have to be sampled."""
    match predictor:
        case LightGBMTrees() | XGBoostTrees():
            restore = np.exp if predictor.has_log_link else np.asarray
            shap = partial(_booster_shap, predictor)
            return Additive(shap, lambda sums: as_scores(restore(sums), predictor), _BOOSTER_COST)
        case CatBoostTrees():
            return Additive(partial(_booster_shap, predictor), predictor.linked, _BOOSTER_COST)
        case Linear(design=DesignMatrix() as design):
            return _linear(predictor, design)
        case TreeModel(link="score" | "probability", trees=trees):
            nodes_per_tree = len(trees.feature) / len(trees.roots)
            cost = _SHAP_IMPORT_COST + 2 * nodes_per_tree
            is_log_odds = predictor.link == "score"
            return Additive(
                lambda rows, _: tree_shap(trees, predictor.inputs(rows)), predictor.linked, cost, is_log_odds
            )
        case Constant(score=score):
            return Additive(partial(_constant_shap, score), np.asarray)
    return None


def own_importance(predictor: Predictor, features: int) -> np.ndarray:
    """Each feature's total gain, or fall in impurity, on the training rows; zero if it has none."""
    match predictor:
        case LightGBMTrees():
            return predictor.booster.feature_importance("gain")
        case XGBoostTrees():
            gains = predictor.booster.get_score(importance_type="total_gain")
            return np.array([gains.get(f"f{feature}", 0.0) for feature in range(features)])
        case TreeModel():
            return np.array(predictor.importances)
    return np.zeros(features)


def _constant_shap(score: Sequence[float], rows: np.ndarray, _threads: int) -> Shapley:
    return Shapley(np.zeros((*rows.shape, len(score))), np.array(score))


def _booster_shap(
    predictor: LightGBMTrees | XGBoostTrees | CatBoostTrees, rows: np.ndarray, threads: int
) -> Shapley:
    booster = predictor.booster
    places = np.arange(rows.shape[1])  # Where the booster has each of our columns. CatBoost reorders them.
    if isinstance(predictor, LightGBMTrees):
        contributions = booster.predict(rows, pred_contrib=True, num_threads=threads)
    elif isinstance(predictor, XGBoostTrees):
        import xgboost

        booster.set_param({"nthread": threads})
        data = xgboost.DMatrix(rows, feature_types=booster.feature_types, enable_categorical=True)
        contributions = booster.predict(data, pred_contribs=True)
    else:
        import catboost

        data = catboost.Pool(predictor.features(rows))
        places = predictor.places
        contributions = booster.get_feature_importance(data, "ShapValues", thread_count=threads)
    # For each row and output, the features' values and then the base.
    table = contributions.astype(np.float64).reshape(len(rows), -1, rows.shape[1] + 1)
    return Shapley(table[:, :, places].transpose(0, 2, 1), table[0, :, -1])


def _linear(predictor: Linear, design: DesignMatrix) -> Additive:
    def shap(rows: np.ndarray, _: int) -> Shapley:
        """coefficient · (x − mean): the design's columns are centred on the training rows already."""
        terms = design(rows).astype(np.float64).T[:, :, None] * predictor.weights[:, None]
        values = np.zeros((rows.shape[1], *terms.shape[1:]))  # Features by rows by outputs.
        np.add.at(values, design.source, terms)  # A feature gets the terms of all columns made from it.
        return Shapley(values.transpose(1, 0, 2), predictor.intercepts.astype(np.float64))

    if not predictor.classes:
        return Additive(shap, predictor.scale.restore)
    return Additive(shap, lambda sums: for_all_classes(sums, predictor.present, predictor.classes))
