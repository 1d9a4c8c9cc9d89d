"""The kinds of problem and model that stored data may name. Nothing else is imported on its say-so."""

import importlib
from typing import Any

PROBLEMS = {
    "table": "problems.table.problem:Table",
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
    "log": "problems.log.settings:LogSettings",
    "function": "problems.function.settings:FunctionSettings",
}
"""Each kind here gets its verb, `bakeoff tune KIND`."""

EXPLAINERS = {"table": "problems.table.explainer:TableExplainer"}

MODELS = {
    "table": "problems.table.model:TableModel",
    "bandit": "problems.bandit.model:BanditPolicy",
    "log": "problems.log.model:LogPolicy",
    "audio": "problems.audio.model:AudioModel",
    "images": "problems.images.model:ImageModel",
}

PREDICTORS = {
    "constant": "families.baseline:Constant",
    "lightgbm": "families.lightgbm:LightGBMTrees",
    "xgboost": "families.xgboost:XGBoostTrees",
    "catboost": "families.catboost:CatBoostTrees",
    "linear": "families.linear:Linear",
    "kernel": "families.svm:Kernel",
    "laplace_kernel": "families.kernel_ridge:LaplaceKernel",
    "with_features": "supervised.with_features:WithFeatures",
    "network": "families.mlp:Network",
    "cnn": "families.cnn:ConvolutionalNetwork",
    "trees": "families.trees:TreeModel",
    "estimator": "families.estimator:Fitted",
}


def load(entry: str) -> Any:
    module, name = entry.split(":")
    return getattr(importlib.import_module(f".{module}", __package__), name)
