"""The families of models for labelled data. Each imports its library only when it fits or predicts.

To add a built-in family (`svm.py` is a short example):

1. Subclass `supervised.family.Family` in a file here, and list it in `built_in`.
2. Have `fit` return a `Predictor`. A new kind goes in `predictors/`, which must not import Optuna, and in
   `registry.PREDICTORS`. Without that entry it is fitted and stored, but cannot be loaded.
3. Name it in both help texts of `models` in `problems/table/settings.py`, and perhaps in `DEFAULT`.
4. Run `pytest -k NAME`: the tests find it through `built_in`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..supervised.family import Family


def built_in() -> Mapping[str, "Family"]:
    """Every built-in family by its name, the likeliest winners first."""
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

    raced_by_default = (LightGBM, Ridge, KernelRidge, MLP, CatBoost, SVM, ExtraTrees, XGBoost, Lasso)
    others = (RandomForest, GradientBoosting, Bagging, AdaBoost, Bumping, Baseline)
    return {kind.name: kind() for kind in (*raced_by_default, *others)}


DEFAULT = ("lightgbm", "ridge", "kernel_ridge", "mlp", "catboost", "svm", "extra_trees", "xgboost", "lasso")
"""The families that race on a table unless the user chooses, as far as they are installed."""
