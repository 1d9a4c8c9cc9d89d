"""The families of models for labelled data. Each imports its library only when it fits or predicts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..supervised.family import Family


def built_in() -> Mapping[str, "Family"]:
    """The likeliest winners first. A new family is one file and one entry here."""
    from .baseline import Baseline
    from .boosted_trees import AdaBoost, GradientBoosting
    from .catboost import CatBoost
    from .forests import Bagging, Bumping, ExtraTrees, RandomForest
    from .kernel_ridge import KernelRidge
    from .lightgbm import LightGBM
    from .linear import Lasso, Ridge
    from .mlp import MLP
    from .svm import SVM
    from .xgboost import XGBoost

    kinds = (LightGBM, Ridge, KernelRidge, MLP, CatBoost, SVM, ExtraTrees, XGBoost, Lasso)
    others = (RandomForest, GradientBoosting, Bagging, AdaBoost, Bumping, Baseline)
    return {kind.name: kind() for kind in (*kinds, *others)}


DEFAULT = ("lightgbm", "ridge", "kernel_ridge", "mlp", "catboost", "svm", "extra_trees", "xgboost", "lasso")
