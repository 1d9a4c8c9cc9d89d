"""The predictors that have exact SHAP values or an importance of their own: trees and linear models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...algorithms.explaining.shapley import Shapley
from ...algorithms.explaining.tree_shap import tree_shap
from ...algorithms.learning.design_matrix import DesignMatrix
from ..predictors.base import Constant, Predictor
from ..predictors.boosters import CatBoostTrees, LightGBMTrees, XGBoostTrees, as_scores
from ..predictors.dense import Linear, for_all_classes
from ..predictors.trees import TreeModel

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
    is_log_odds: bool = True
    """Whether the sum is on that scale, for classes."""
    cost: float = 1.0
    """Roughly how many predictions take as long as one row's values."""


def additive(predictor: Predictor) -> Additive | None:
    match predictor:
        case LightGBMTrees():
            return _lightgbm(predictor)
        case XGBoostTrees():
            return _xgboost(predictor)
        case CatBoostTrees():
            return _catboost(predictor)
        case Linear(design=DesignMatrix() as design):
            return _linear(predictor, design)
        case TreeModel(link="score" | "probability"):
            return _trees(predictor)
        case Constant(score=score):
            return Additive(
                lambda rows, _: Shapley(np.zeros((*rows.shape, len(score))), np.array(score)), np.asarray
            )
    return None


def own_importance(predictor: Predictor, features: int) -> np.ndarray | None:
    """Each feature's total gain, or fall in impurity, on the training rows."""
    match predictor:
        case LightGBMTrees():
            return predictor.booster.feature_importance("gain")
        case XGBoostTrees():
            gains = predictor.booster.get_score(importance_type="total_gain")
            return np.array([gains.get(f"f{at}", 0.0) for at in range(features)])
        case TreeModel():
            return np.array(predictor.importances)
    return None


def _from_contributions(contributions: np.ndarray, features: int) -> Shapley:
    """The boosters give, for each row and output, the features' values and then the base."""
    table = contributions.astype(np.float64).reshape(len(contributions), -1, features + 1)
    return Shapley(table[:, :, :-1].transpose(0, 2, 1), table[0, :, -1])


def _booster_link(predictor: LightGBMTrees | XGBoostTrees) -> Callable[[np.ndarray], np.ndarray]:
    is_logarithmic = predictor.has_log_link
    return lambda sums: as_scores(np.exp(sums) if is_logarithmic else sums, predictor)


def _lightgbm(predictor: LightGBMTrees) -> Additive:
    def shap(rows: np.ndarray, threads: int) -> Shapley:
        contributions = predictor.booster.predict(rows, pred_contrib=True, num_threads=threads)
        return _from_contributions(contributions, rows.shape[1])

    return Additive(shap, _booster_link(predictor), cost=_BOOSTER_COST)


def _xgboost(predictor: XGBoostTrees) -> Additive:
    import xgboost

    booster = predictor.booster

    def shap(rows: np.ndarray, threads: int) -> Shapley:
        booster.set_param({"nthread": threads})
        data = xgboost.DMatrix(rows, feature_types=booster.feature_types, enable_categorical=True)
        return _from_contributions(booster.predict(data, pred_contribs=True), rows.shape[1])

    return Additive(shap, _booster_link(predictor), cost=_BOOSTER_COST)


def _catboost(predictor: CatBoostTrees) -> Additive:
    import catboost

    def shap(rows: np.ndarray, threads: int) -> Shapley:
        pool = catboost.Pool(predictor.features(rows))
        contributions = predictor.booster.get_feature_importance(pool, "ShapValues", thread_count=threads)
        found = _from_contributions(contributions, rows.shape[1])
        return Shapley(found.values[:, predictor.places], found.base)

    return Additive(shap, predictor.linked, cost=_BOOSTER_COST)


def _linear(predictor: Linear, design: DesignMatrix) -> Additive:
    def shap(rows: np.ndarray, _: int) -> Shapley:
        """coefficient · (x − mean): the design's columns are centred on the training rows already."""
        terms = design(rows).astype(np.float64).T[:, :, None] * predictor.weights[:, None]
        values = np.zeros((rows.shape[1], *terms.shape[1:]))
        np.add.at(values, design.source, terms)
        return Shapley(values.transpose(1, 0, 2), predictor.intercepts.astype(np.float64))

    if not predictor.classes:
        return Additive(shap, predictor.scale.restore)
    return Additive(shap, lambda sums: for_all_classes(sums, predictor.present, predictor.classes))


def _trees(predictor: TreeModel) -> Additive:
    return Additive(
        lambda rows, _: tree_shap(predictor.trees, predictor.inputs(rows)),
        predictor.linked,
        is_log_odds=predictor.link == "score",
        cost=_SHAP_IMPORT_COST + 2 * len(predictor.trees.feature) / len(predictor.trees.roots),
    )
