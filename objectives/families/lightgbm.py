"""LightGBM, under its own parameter names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..predictors.base import Predictor
from ..predictors.boosters import LightGBMTrees, as_scores
from ..space import Choice, Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from .boosting import Booster, Boosting, aims_at_quantile, objective_space, rate_space, starting_rate

_FEW_ROWS = 3000
_ROWS_FOR_MORE_LEAVES = 8000
_MANY_ROWS = 200_000
_MANY_FEATURES = 40
_FEW_FEATURES = 4
"""Among so few, LightGBM's weak random numbers never draw some pairs of columns together."""
_LEAST_PROBABILITY = 1e-300


def _binning(shape: Shape) -> Params:
    """Never searched, so that one binned copy of a fold serves every trial."""
    return {"max_bin": shape.bins, "feature_pre_filter": False, "verbosity": -1, "data_random_seed": 0}


def _starting_leaves(shape: Shape) -> int:
    if shape.rows < _FEW_ROWS:
        return 12
    if shape.classes:
        return 32
    if shape.rows < _ROWS_FOR_MORE_LEAVES:
        return 64
    return 90


class LightGBM(Boosting):
    name = "lightgbm"
    library = "lightgbm"

    def space(self, shape: Shape) -> Space:
        least_fraction = 0.15 if shape.features > _FEW_FEATURES else 0.9
        ranges = {
            "learning_rate": rate_space(shape),
            "num_leaves": Int(3, 200, log=True),
            "min_data_in_leaf": Int(2, 100, log=True),
            "feature_fraction": Float(least_fraction, 1.0),
            "bagging_fraction": Float(0.5, 1.0),
            "lambda_l2": Float(1e-3, 30.0, log=True),
            "extra_trees": Choice([False, True]),
        }
        if shape.has_categories:
            ranges |= {
                "min_data_per_group": Int(2, 100, log=True),
                "cat_smooth": Float(1.0, 50.0, log=True),
                "max_cat_to_onehot": Int(2, 100, log=True),
            }
        losses = objective_space(
            shape,
            squared="regression",
            absolute="regression_l1",
            tweedie="tweedie",
            quantile="quantile",
            poisson="poisson",
        )
        return Space(ranges) | losses

    def starts(self, shape: Shape) -> Sequence[Params]:
        default = {
            "learning_rate": starting_rate(shape),
            "num_leaves": _starting_leaves(shape),
            "min_data_in_leaf": 5 if shape.rows < _FEW_ROWS else 12,
            "feature_fraction": 0.3 if shape.features > _MANY_FEATURES else 0.65,
            "bagging_fraction": 0.9,
            "lambda_l2": 1.0 if shape.classes < 3 else 0.05,
            "extra_trees": False,
            "min_data_per_group": 20,
            "cat_smooth": 10.0,
            "max_cat_to_onehot": 16,
            "objective": "tweedie" if shape.is_skewed else "regression",
        }
        if shape.rows > _MANY_ROWS:  # Drawing rows would cost more time than it saves.
            default |= {
                "num_leaves": max(default["num_leaves"], 64),
                "bagging_fraction": 1.0,
                "lambda_l2": 10.0,
            }
        generated = {"pairs": True, "crosses": True}
        randomised = {"extra_trees": True, "feature_fraction": 0.85, "min_data_in_leaf": 3}
        shallow = {"num_leaves": 6, "min_data_in_leaf": 3, "min_data_per_group": 2, "cat_smooth": 2.0}
        if shape.is_skewed:
            squared = {"objective": "regression"}
            return [default, generated, squared, randomised, shallow]
        return [default, generated, randomised, shallow]

    def plain_params(self, params: Params, shape: Shape) -> Params:
        plain = {name: params[name] for name in self.space(shape).ranges if name in params}
        if shape.classes > 2:
            plain |= {"objective": "multiclass", "num_class": shape.classes, "metric": "multi_logloss"}
        elif shape.classes:
            plain |= {"objective": "binary", "metric": "binary_logloss"}
        elif aims_at_quantile(shape):
            plain |= {"alpha": shape.quantile, "metric": "quantile"}
        else:
            metric = {"mae": "l1", "poisson": "poisson"}.get(shape.metric, "l2")
            plain = {"objective": "regression", "metric": metric} | plain
        fixed = {"bagging_freq": 1, "deterministic": True, "force_col_wise": True, "seed": 0}
        return plain | _binning(shape) | fixed

    def booster(self, train: Rows, held_out: Rows | None, params: Params, threads: int, seed: int) -> Booster:
        settings = self.plain_params(params, train.shape) | {"seed": seed, "num_threads": threads}
        return _Training(train, held_out, settings)


class _Training(Booster):
    def __init__(self, train: Rows, held_out: Rows | None, params: Params) -> None:
        import lightgbm

        def binned(rows: Rows, reference: Any = None) -> Any:
            categories = [column for column, count in enumerate(rows.levels) if count]
            options = _binning(train.shape) | {"num_threads": params["num_threads"]}
            data = lightgbm.Dataset(
                rows.values,
                rows.y_for_trees,
                reference,
                rows.weights,
                categorical_feature=categories,
                params=options,
            )
            return data.construct()

        if train.shape.monotone:
            params = params | {"monotone_constraints": train.monotone}
        data = train.cached("lightgbm", lambda: binned(train))
        self._shape = train.shape
        self._booster = lightgbm.Booster(params, data)
        self._latest = np.empty(0)
        self._least_loss = 0.0
        if held_out and params["metric"] == "poisson":
            # LightGBM leaves out a large constant, beside which every gain would seem too small to go on.
            y = held_out.y_for_trees
            perfect_losses = y - y * np.log(np.where(y > 0, y, 1))
            self._least_loss = float(np.average(perfect_losses, weights=held_out.weights))
        if held_out:
            # A sample of the training rows has other bins.
            scored = held_out.cached(("lightgbm", len(train)), lambda: binned(held_out, data))
            self._booster.add_valid(scored, "held out")

    def add_round(self) -> None:
        self._booster.update()

    def set_rate(self, rate: float) -> None:
        self._booster.reset_parameter({"learning_rate": rate})

    def held_out_loss(self) -> float:
        return self._booster.eval_valid()[0][2] - self._least_loss

    def held_out_scores(self) -> np.ndarray:
        def keep(outputs: np.ndarray, _: Any) -> list[Any]:
            self._latest = outputs.reshape(len(outputs), -1).copy()
            return []

        self._booster.eval_valid(keep)
        outputs = self._latest
        if not self._shape.classes:
            return as_scores(outputs, self._shape)
        if self._shape.classes == 2:
            outputs = np.hstack([1 - outputs, outputs])
        return np.log(np.maximum(outputs, _LEAST_PROBABILITY))

    def predictor(self, rounds: int) -> Predictor:
        text = self._booster.model_to_string(num_iteration=rounds)
        shape = self._shape
        return LightGBMTrees(text.encode(), shape.classes, shape.origin, shape.unit)
