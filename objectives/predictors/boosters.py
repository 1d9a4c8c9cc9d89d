"""Boosted trees in their libraries' own formats. Each library loads at the first prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .base import Predictor
from .dense import TargetScale

_MAX_LEVELS_AS_NUMBER = 2
"""A category of two levels does as a number for CatBoost."""


def as_scores(raw: np.ndarray, of: Any) -> np.ndarray:
    """A booster's raw output as `Predictor.scores`.

    A booster gives one margin for two classes, and numbers in the scale that it was trained on.
    `of` has the number of `classes`, and the `origin` and `unit` of the target.
    """
    raw = raw.reshape(len(raw), -1)
    if not of.classes:
        return raw.astype(np.float64) * of.unit + of.origin
    if of.classes == 2:
        return np.column_stack([np.zeros(len(raw)), raw[:, 0]])
    return raw


@dataclass(frozen=True)
class LightGBMTrees(Predictor):
    kind = "lightgbm"
    text: bytes
    classes: int
    origin: float = 0.0
    unit: float = 1.0

    @cached_property
    def booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text.decode())

    @property
    def has_log_link(self) -> bool:
        """Whether the leaves are logarithms. The origin is then 0."""
        return any(b"\nobjective=" + name in self.text for name in (b"tweedie", b"poisson"))

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        raw = self.booster.predict(values, raw_score=self.classes > 0, num_threads=threads)
        return as_scores(raw, self)


@dataclass(frozen=True)
class XGBoostTrees(Predictor):
    kind = "xgboost"
    ubj: bytes
    classes: int
    origin: float = 0.0
    unit: float = 1.0

    @cached_property
    def booster(self) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.ubj))

    @property
    def has_log_link(self) -> bool:
        return any(name in self.booster.save_config() for name in ('"reg:tweedie"', '"count:poisson"'))

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        if threads not in self._by_threads:  # Setting a parameter is not safe while another thread predicts.
            import xgboost

            self._by_threads[threads] = xgboost.Booster({"nthread": threads}, model_file=bytearray(self.ubj))
        predict_type = "margin" if self.classes else "value"
        raw = self._by_threads[threads].inplace_predict(values, predict_type=predict_type)
        return as_scores(raw, self)

    @cached_property
    def _by_threads(self) -> dict[int, Any]:
        """A booster for each number of threads that was asked for."""
        return {}


def catboost_features(values: np.ndarray, levels: Sequence[int]) -> Any:
    """The numbers, then the categories, which CatBoost takes only as text."""
    import catboost

    is_category = np.asarray(levels) > _MAX_LEVELS_AS_NUMBER
    numbers = None
    if not is_category.all():
        numbers = np.asfortranarray(values[:, ~is_category], np.float32)
    if not is_category.any():
        return catboost.FeaturesData(numbers)
    codes, places = np.unique(np.nan_to_num(values[:, is_category], nan=-1).astype(int), return_inverse=True)
    names = np.array([b"%d" % code for code in codes], object)
    return catboost.FeaturesData(numbers, names[places].reshape(len(values), -1))


@dataclass(frozen=True)
class CatBoostTrees(Predictor):
    kind = "catboost"
    cbm: bytes
    levels: list[int]
    classes: int
    scale: TargetScale

    @cached_property
    def booster(self) -> Any:
        import catboost

        return catboost.CatBoost().load_model(blob=self.cbm)

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        raw = self.booster.predict(self.features(values), "RawFormulaVal", thread_count=threads)
        return self.linked(raw.reshape(len(values), -1))

    def bare_inputs(self, values: np.ndarray) -> np.ndarray:
        is_category = np.asarray(self.levels) > _MAX_LEVELS_AS_NUMBER
        codes = np.nan_to_num(values[:, is_category], nan=-1).astype(int).astype(str)
        if not codes.size:
            return values
        return np.hstack([values[:, ~is_category], codes], dtype=object)

    def features(self, values: np.ndarray) -> Any:
        return catboost_features(values, self.levels)

    @property
    def places(self) -> np.ndarray:
        """Where each of our columns stands among the booster's features."""
        is_category = np.asarray(self.levels) > _MAX_LEVELS_AS_NUMBER
        numbers_first = np.argsort(is_category, kind="stable")
        return np.argsort(numbers_first)

    def linked(self, raw: np.ndarray) -> np.ndarray:
        """The booster's raw output as `Predictor.scores`."""
        if not self.classes:
            return self.scale.restore(raw)
        if self.classes == 2:
            return np.hstack([0 * raw, raw])
        return raw
