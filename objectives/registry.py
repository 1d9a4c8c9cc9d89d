"""The kinds of problem and model that stored data may name. Nothing else is imported on its say-so."""

import importlib
from typing import Any

PROBLEMS = {
    "table": "problems.table.problem:Table",
    "matrix": "problems.table.matrix:Matrix",
    "function": "problems.function.problem:Function",
    "bandit": "problems.bandit.problem:Bandit",
    "log": "problems.log.problem:Log",
    "audio": "problems.audio.problem:Audio",
    "images": "problems.images.problem:Images",
}

SETTINGS = {
    "table": "problems.table.settings:TableSettings",
    "audio": "problems.audio.settings:AudioSettings",
    "images": "problems.images.settings:ImagesSettings",
    "bandit": "problems.bandit.settings:BanditSettings",
    "log": "problems.log.settings:LogSettings",
    "function": "problems.function.settings:FunctionSettings",
}
"""Each kind here gets its verb, `bakeoff tune KIND`."""

EXPLAINERS = {"table": "problems.table.explainer:TableExplainer"}

MODELS = {
    "table": "problems.table.model:TableModel",
    "matrix": "problems.table.estimator_model:MatrixModel",
    "bandit": "problems.bandit.model:BanditPolicy",
    "log": "problems.log.model:LogPolicy",
    "audio": "problems.audio.model:AudioModel",
    "images": "problems.images.model:ImageModel",
}

PREDICTORS = {
    "constant": "predictors.base:Constant",
    "lightgbm": "predictors.boosters:LightGBMTrees",
    "xgboost": "predictors.boosters:XGBoostTrees",
    "catboost": "predictors.boosters:CatBoostTrees",
    "linear": "predictors.dense:Linear",
    "kernel": "predictors.kernels:Kernel",
    "laplace_kernel": "predictors.kernels:LaplaceKernel",
    "with_features": "predictors.with_features:WithFeatures",
    "network": "predictors.dense:Network",
    "cnn": "predictors.cnn:ConvolutionalNetwork",
    "trees": "predictors.trees:TreeModel",
    "estimator": "predictors.estimator:Fitted",
}


def load(entry: str) -> Any:
    module, name = entry.split(":")
    return getattr(importlib.import_module(f".{module}", __package__), name)
