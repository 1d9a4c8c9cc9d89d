"""CatBoost, under its own parameter names."""

import math
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...algorithms.planning.pacing import Course
from ..predictors.base import Predictor
from ..predictors.boosters import CatBoostTrees, catboost_features
from ..predictors.dense import TargetScale
from ..space import Choice, Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import CrossFit, Fitting, Folds, OnFold
from .boosting import (
    MAX_ROUNDS,
    EarlyStopping,
    course_of,
    for_sample,
    patience,
    rate_at,
    rate_space,
    rounds_to_refit,
    starting_rate,
)
from .dense import scale_space, scaled_target

_FEW_ROWS = 1500
_ROWS_FOR_DEEPER_TREES = 8000
_ROWS_FOR_FINER_BORDERS = 5000


def _rate_over_others(shape: Shape) -> float:
    """CatBoost's symmetric trees are weaker, so each may take a longer step. Numbers bear that less well."""
    return 2.0 if shape.classes else 1.4


class _Clock:
    """CatBoost would wrap an exception from a callback, so this one only asks it to stop."""

    def __init__(self, run: Fitting, more_fits: int, rate: float, course: Course | None) -> None:
        self._run = run
        self._more_fits = more_fits
        self._started = time.perf_counter()
        self._course = course
        self._rate = rate
        self.needed = 0.0
        """The seconds that the fits after this one will take, at least."""

    def after_iteration(self, state: Any) -> bool:
        """Whether to go on."""
        is_due = time.monotonic() >= (self._run.finish_by or math.inf)
        if is_due and self._course and self._course.may_stop(self._rate * state.iteration):
            return False  # Its rate cannot change on the way, but the trees so far can ship.
        self.needed = self._more_fits * (time.perf_counter() - self._started)
        return self._run.seconds_left >= self.needed


class CatBoost(EarlyStopping):
    name = "catboost"
    library = "catboost"
    cost_power = 1.2
    priority = 0.7

    def finds_gpu(self, device: str) -> bool:
        from catboost.utils import get_gpu_device_count

        return get_gpu_device_count() > int(_gpu_number(device))

    def space(self, shape: Shape) -> Space:
        ranges = {
            "learning_rate": rate_space(shape, _rate_over_others(shape)),
            "depth": Int(3, 9),
            "l2_leaf_reg": Float(0.5, 30.0, log=True),
            "rsm": Float(min(4 / shape.features, 0.5), 1.0, log=True),
            "random_strength": Float(0.1, 5.0, log=True),
        }
        if shape.has_categories:
            ranges["one_hot_max_size"] = Choice([255, 10])
        return Space(ranges) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        if shape.rows < _FEW_ROWS:
            depth = 5
        elif shape.classes or shape.rows < _ROWS_FOR_DEEPER_TREES:
            depth = 6
        else:
            depth = 7
        features_a_split = 8 if shape.rows < _FEW_ROWS else 12
        default = {
            "learning_rate": _rate_over_others(shape) * starting_rate(shape),
            "depth": depth,
            "l2_leaf_reg": 3.0,
            "rsm": min(features_a_split / shape.features, 1.0),
            "random_strength": 1.0,
            "one_hot_max_size": 255,
            "target_scale": "sqrt",
        }
        deep = {"depth": depth + 2, "rsm": 0.6 * default["rsm"], "target_scale": "plain"}
        shallow = {"depth": 3, "pairs": True, "crosses": True}
        as_the_library = {"depth": 6, "rsm": 1.0, "target_scale": "plain", "one_hot_max_size": 10}
        with_pairs = {"pairs": True, "one_hot_max_size": 10}
        return [default, as_the_library, shallow, deep, with_pairs]

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        model, scale = self._train(train, None, params, run, seed, more_fits=0)
        return _stored(model, train, scale)

    def cross_fit(self, folds: Folds, params: Params, run: Fitting, on_fold: OnFold) -> CrossFit:
        """A finished fit cannot go on, so one that stopped before the shared round keeps all its trees."""
        params = for_sample(params, run)
        fits = []
        curves = []
        seconds_a_round = []
        for done, (train, held_out) in enumerate(folds):
            started = time.perf_counter()
            model, scale = self._train(train, held_out, params, run, done, more_fits=len(folds) - done - 1)
            curve = _held_out_losses(model)
            seconds_a_round.append((time.perf_counter() - started) / len(curve))
            at_own_best = _stored(model.copy(), train, scale, np.argmin(curve) + 1)
            on_fold(at_own_best.scores(held_out.values))
            fits.append((model, train, scale))
            curves.append(curve)
        rounds = _shared_rounds(curves)
        predictors = [_stored(model, train, scale, rounds) for model, train, scale in fits]
        scores = [
            predictor.scores(held_out.values, run.threads)
            for predictor, (_, held_out) in zip(predictors, folds, strict=True)
        ]
        return CrossFit([*predictors], scores, float(np.mean(seconds_a_round)) * rounds, rounds)

    def _train(
        self, train: Rows, held_out: Rows | None, params: Params, run: Fitting, seed: int, more_fits: int
    ) -> tuple[Any, TargetScale]:
        import catboost

        shape = train.shape
        scale, _ = scaled_target(train, params)
        rate = rate_at(params, run)
        iterations = round(MAX_ROUNDS * run.effort / 2) if held_out else rounds_to_refit(run)
        searched = {name: params[name] for name in self.space(shape).ranges if name != "target_scale"}
        settings = searched | {
            "learning_rate": rate,
            "iterations": iterations,
            **_loss_settings(shape),
            # Each of these saves much time for little loss.
            "leaf_estimation_iterations": 1,
            "max_ctr_complexity": 1,
            "border_count": _borders(train),
            "random_seed": seed,
            "thread_count": run.threads,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        is_on_gpu = shape.device != "cpu"  # There it has no column sampling, and no callbacks.
        if is_on_gpu:
            gpu = _gpu_number(shape.device)
            settings |= {"task_type": "GPU", "devices": gpu, "rsm": None, "metric_period": 1}
        model = catboost.CatBoost({name: value for name, value in settings.items() if value is not None})

        def pool(rows: Rows) -> Any:
            labels = rows.y if shape.classes else scale.apply(rows.y)
            features = catboost_features(rows.values, train.levels)
            return catboost.Pool(features, labels, weight=rows.weights, thread_count=run.threads)

        course = None if run.finish_by is None else course_of(params, run)
        clock = _Clock(run, more_fits, rate, course)
        callbacks = None if is_on_gpu else [clock]
        stopping = {}
        if held_out:
            stopping = {"eval_set": pool(held_out), "early_stopping_rounds": patience(rate)}
        model.fit(pool(train), callbacks=callbacks, use_best_model=False, **stopping)
        run.check_time(clock.needed)
        return model, scale


def _gpu_number(device: str) -> str:
    """The 1 of `cuda:1`."""
    return device.partition(":")[2] or "0"


def _loss_settings(shape: Shape) -> Params:
    if shape.classes > 2:
        settings = {"loss_function": "MultiClass", "classes_count": shape.classes}
    elif shape.classes:
        settings = {"loss_function": "Logloss"}
    elif shape.metric == "pinball":
        settings = {"loss_function": f"Quantile:alpha={shape.quantile}"}
    else:
        settings = {"loss_function": "RMSE"}
    if shape.metric == "mae":
        settings["eval_metric"] = "MAE"
    return settings


def _held_out_losses(model: Any) -> list[float]:
    """After each round. Where CatBoost stops by another metric than its loss, it gives the curves of both."""
    curves = model.get_evals_result()["validation"]
    return curves.get("MAE") or next(iter(curves.values()))


def _shared_rounds(curves: Sequence[list[float]]) -> int:
    """The number of rounds with the lowest total loss. A fold that has stopped keeps its last loss."""
    longest = max(map(len, curves))
    padded = [np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves]
    return int(np.sum(padded, axis=0).argmin()) + 1


def _borders(train: Rows) -> int:
    if not train.shape.classes:
        return train.shape.bins - 1
    return 128 if len(train) > _ROWS_FOR_FINER_BORDERS else 48


def _stored(model: Any, train: Rows, scale: TargetScale, rounds: Any = None) -> CatBoostTrees:
    """The model as a predictor. The model itself is cut to its first `rounds` trees."""
    import catboost

    # CatBoost cannot shrink a model that has fewer splits than trees, and such trees matter little.
    with suppress(catboost.CatBoostError):
        wanted = int(rounds or model.tree_count_)
        model.shrink(min(wanted, model.tree_count_))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.cbm")
        model.save_model(str(file))
        return CatBoostTrees(file.read_bytes(), list(train.levels), train.shape.classes, scale)
