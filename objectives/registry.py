"""The kinds of problem and model that stored data may name. Nothing else is imported on its say-so.

A class of the user's own is found too, once their code has defined it.
"""

import importlib
from typing import Any

from .errors import InputError

PROBLEMS = {
    "table": "problems.table.problem:Table",
    "matrix": "problems.table.matrix:Matrix",
    "function": "problems.function.problem:Function",
    "command": "problems.command.problem:Command",
    "search": "problems.search.problem:Search",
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
    "command": "problems.command.settings:CommandSettings",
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
    "fine_tuned": "predictors.fine_tuned:FineTuned",
    "trees": "predictors.trees:TreeModel",
    "estimator": "predictors.estimator:Fitted",
}

EMBEDDERS = {
    "image": "pretrained.images:ImageEmbedder",
    "sound": "pretrained.sound:SoundEmbedder",
    "text": "pretrained.text:TextEmbedder",
}


_own: dict[tuple[int, str], type] = {}
"""The user's classes, by the id of the table of built-in kinds that each extends, and by its kind."""


def define(built_in: dict[str, str], kind: Any) -> None:
    """Register a user's subclass. If it names no `kind` of its own, it takes its class's name."""
    if kind.__module__.startswith("bakeoff."):
        return
    if "kind" not in vars(kind):
        kind.kind = kind.__name__
    if kind.kind in built_in:
        raise InputError(f"The kind {kind.kind!r} is taken. Give {kind.__name__} another.")
    _own[id(built_in), kind.kind] = kind


def find(built_in: dict[str, str], name: str) -> Any:
    """The class of the kind `name`, whether built in or the user's."""
    if name in built_in:
        return load(built_in[name])
    if (id(built_in), name) not in _own:
        raise InputError(
            f"This needs the kind {name!r}, which is not built in. If it is your own, open it in Python "
            "after defining or importing its class. If not, a newer bakeoff wrote it: upgrade bakeoff."
        )
    return _own[id(built_in), name]


def load(entry: str) -> Any:
    """Import the class that an entry such as "module:Class" names."""
    module, name = entry.split(":")
    return getattr(importlib.import_module(f".{module}", __package__), name)
