"""XGBoost, under its own parameter names."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..predictors.base import Predictor
from ..predictors.boosters import XGBoostTrees, as_scores
from ..space import Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from .boosting import Booster, Boosting, aims_at_quantile, objective_space, rate_space, starting_rate

_FEW_ROWS = 3000
_MANY_FEATURES = 40


class XGBoost(Boosting):
    name = "xgboost"
    library = "xgboost"
    priority = 0.4

    def finds_gpu(self, device: str) -> bool:
        """Without a GPU, XGBoost would only warn and go on with the CPU."""
        import xgboost

        params = {"device": device, "fail_on_invalid_gpu_id": True}
        with suppress(xgboost.core.XGBoostError), xgboost.config_context(verbosity=0):
            booster = xgboost.train(params, xgboost.DMatrix(np.eye(2), [0, 1]), 1)
            config = json.loads(booster.save_config())
            return config["learner"]["generic_param"]["device"] != "cpu"
        return False

    def space(self, shape: Shape) -> Space:
        ranges = {
            "learning_rate": rate_space(shape),
            "max_depth": Int(2, 10),
            "min_child_weight": Float(1e-3, 10.0, log=True),
            "subsample": Float(0.5, 1.0),
            "colsample_bytree": Float(0.3, 1.0),
            "colsample_bynode": Float(0.3, 1.0),
            "reg_lambda": Float(1e-2, 30.0, log=True),
        }
        if shape.has_categories:
            ranges["max_cat_to_onehot"] = Int(2, 100, log=True)
        losses = objective_space(
            shape,
            squared="reg:squarederror",
            absolute="reg:absoluteerror",
            tweedie="reg:tweedie",
            quantile="reg:quantileerror",
            poisson="count:poisson",
        )
        return Space(ranges) | losses

    def starts(self, shape: Shape) -> Sequence[Params]:
        if shape.rows < _FEW_ROWS:
            depth = 4
        elif shape.classes:
            depth = 6
        else:
            depth = 8
        default = {
            "learning_rate": starting_rate(shape),
            "max_depth": depth,
            "min_child_weight": 0.1 if shape.classes else 2.0,
            "subsample": 0.8,
            "colsample_bytree": 0.5 if shape.features > _MANY_FEATURES else 0.9,
            "colsample_bynode": 0.6,
            "reg_lambda": 1.0,
            "max_cat_to_onehot": 50,
            "objective": "reg:squarederror",
        }
        shallow = {"max_depth": 3, "pairs": True, "crosses": True}
        return [default, shallow]

    def plain_params(self, params: Params, shape: Shape) -> Params:
        plain = {name: params[name] for name in self.space(shape).ranges if name in params}
        if shape.classes > 2:
            plain |= {"objective": "multi:softprob", "num_class": shape.classes, "eval_metric": "mlogloss"}
        elif shape.classes:
            plain |= {"objective": "binary:logistic", "eval_metric": "logloss"}
        elif aims_at_quantile(shape):
            plain |= {"quantile_alpha": shape.quantile}
        else:
            metric = {"mae": "mae", "poisson": "poisson-nloglik"}.get(shape.metric, "rmse")
            plain = {"objective": "reg:squarederror", "eval_metric": metric} | plain
        return plain | {
            "tree_method": "hist",
            "max_bin": shape.bins + 1,
            "device": shape.device,
            "seed": 0,
            "seed_per_iteration": True,
        }

    def booster(self, train: Rows, held_out: Rows | None, params: Params, threads: int, seed: int) -> Booster:
        settings = self.plain_params(params, train.shape) | {"seed": seed, "nthread": threads}
        return _Training(train, held_out, settings)


def _feature_type(levels: int) -> str:
    """XGBoost's letter for a category, or for a quantity."""
    return "c" if levels else "q"


class _Training(Booster):
    def __init__(self, train: Rows, held_out: Rows | None, params: Params) -> None:
        import xgboost

        types = [_feature_type(count) for count in train.levels]
        options: Params = {"feature_types": types, "enable_categorical": True, "nthread": params["nthread"]}
        key = ("xgboost", threading.get_ident())  # Two fits at once cannot share a matrix.

        def matrix(kind: Any, rows: Rows, **more: Any) -> Any:
            make = partial(kind, weight=rows.weights, **options, **more)
            return rows.cached(key, lambda: make(rows.values, rows.y_for_trees))

        self._train = matrix(xgboost.QuantileDMatrix, train, max_bin=params["max_bin"])
        # Not binned: a category that the training rows lack must be treated as it will be at prediction.
        self._held_out = matrix(xgboost.DMatrix, held_out) if held_out else None
        if train.shape.monotone:
            params = params | {"monotone_constraints": tuple(train.monotone)}
        cached = [data for data in (self._train, self._held_out) if data is not None]
        self._booster: Any = xgboost.Booster(params, cached)
        self._shape = train.shape
        self._rounds = 0

    def add_round(self) -> None:
        self._booster.update(self._train, self._rounds)
        self._rounds += 1

    def set_rate(self, rate: float) -> None:
        self._booster.set_param("learning_rate", rate)

    def held_out_loss(self) -> float:
        report = self._booster.eval(self._held_out)  # Text that ends in "METRIC:LOSS".
        return float(report.rpartition(":")[2])

    def held_out_scores(self) -> np.ndarray:
        raw = self._booster.predict(self._held_out, output_margin=self._shape.classes > 0)
        return as_scores(raw, self._shape)

    def predictor(self, rounds: int) -> Predictor:
        ubj = self._booster[:rounds].save_raw("ubj")
        shape = self._shape
        return XGBoostTrees(bytes(ubj), shape.classes, shape.origin, shape.unit)
