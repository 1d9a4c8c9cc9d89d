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


def _rate_over_others(shape: Shape) -> float:
    """Its symmetric trees are weaker, so each may take a longer step. Numbers bear that less well."""
    return 2.0 if shape.classes else 1.4


class _Clock:
    """CatBoost would wrap an exception from a callback, so this one only asks it to stop."""

    def __init__(self, run: Fitting, more_fits: int, rate: float, course: Course | None) -> None:
        self._run, self._more_fits, self._started = run, more_fits, time.perf_counter()
        self._course, self._rate = course, rate
        self.needed = 0.0

    def after_iteration(self, state: Any) -> bool:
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

        return get_gpu_device_count() > int(device.partition(":")[2] or 0)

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
        is_small = shape.rows < 1500
        default = {
            "learning_rate": _rate_over_others(shape) * starting_rate(shape),
            "depth": 5 if is_small else 6 if shape.classes or shape.rows < 8000 else 7,
            "l2_leaf_reg": 3.0,
            "rsm": min((8 if is_small else 12) / shape.features, 1.0),
            "random_strength": 1.0,
            "one_hot_max_size": 255,
            "target_scale": "sqrt",
        }
        deep = {"depth": default["depth"] + 2, "rsm": 0.6 * default["rsm"], "target_scale": "plain"}
        shallow = {"depth": 3, "pairs": True, "crosses": True}
        as_the_library = {"depth": 6, "rsm": 1.0, "target_scale": "plain", "one_hot_max_size": 10}
        return [default, as_the_library, shallow, deep, {"pairs": True, "one_hot_max_size": 10}]

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        model, scale = self._train(train, None, params, run, seed, more_fits=0)
        return _stored(model, train, scale)

    def cross_fit(self, folds: Folds, params: Params, run: Fitting, on_fold: OnFold) -> CrossFit:
        """A finished fit cannot go on, so one that stopped before the shared round keeps all its trees."""
        params, fits, curves, seconds = for_sample(params, run), [], [], []
        for done, (train, held_out) in enumerate(folds):
            started = time.perf_counter()
            model, scale = self._train(train, held_out, params, run, done, len(folds) - done - 1)
            # Where it stops by another metric than its loss, it gives the curves of both.
            curves_by_name = model.get_evals_result()["validation"]
            curve = curves_by_name.get("MAE") or next(iter(curves_by_name.values()))
            seconds.append((time.perf_counter() - started) / len(curve))
            on_fold(_stored(model.copy(), train, scale, np.argmin(curve) + 1).scores(held_out.values))
            fits.append((model, train, scale))
            curves.append(curve)
        longest = max(map(len, curves))
        total = np.sum([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)
        rounds = int(total.argmin()) + 1
        predictors = [_stored(model, train, scale, rounds) for model, train, scale in fits]
        scores = [
            each.scores(rows.values, run.threads) for each, (_, rows) in zip(predictors, folds, strict=True)
        ]
        return CrossFit([*predictors], scores, float(np.mean(seconds)) * rounds, rounds)

    def _train(
        self, train: Rows, held_out: Rows | None, params: Params, run: Fitting, seed: int, more_fits: int
    ) -> tuple[Any, TargetScale]:
        import catboost

        shape, (scale, _) = train.shape, scaled_target(train, params)
        rate = rate_at(params, run)
        loss = f"Quantile:alpha={shape.quantile}" if shape.metric == "pinball" else "RMSE"
        settings = {name: params[name] for name in self.space(shape).ranges if name != "target_scale"} | {
            "learning_rate": rate,
            "iterations": round(MAX_ROUNDS * run.effort / 2) if held_out else rounds_to_refit(run),
            "loss_function": "MultiClass" if shape.classes > 2 else "Logloss" if shape.classes else loss,
            "classes_count": shape.classes if shape.classes > 2 else None,
            "eval_metric": "MAE" if shape.metric == "mae" else None,
            # Each of these saves much time for little loss.
            "leaf_estimation_iterations": 1,
            "max_ctr_complexity": 1,
            "border_count": _borders(train),
            "random_seed": seed,
            "thread_count": run.threads,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        if is_on_gpu := shape.device != "cpu":  # There it has no column sampling, and no callbacks.
            gpu = shape.device.partition(":")[2] or "0"
            settings |= {"task_type": "GPU", "devices": gpu, "rsm": None, "metric_period": 1}
        model = catboost.CatBoost({name: value for name, value in settings.items() if value is not None})

        def pool(rows: Rows) -> Any:
            labels = rows.y if shape.classes else scale.apply(rows.y)
            features = catboost_features(rows.values, train.levels)
            return catboost.Pool(features, labels, weight=rows.weights, thread_count=run.threads)

        clock = _Clock(run, more_fits, rate, None if run.finish_by is None else course_of(params, run))
        stopping = {"eval_set": pool(held_out), "early_stopping_rounds": patience(rate)} if held_out else {}
        model.fit(pool(train), callbacks=None if is_on_gpu else [clock], use_best_model=False, **stopping)
        run.check_time(clock.needed)
        return model, scale


def _borders(train: Rows) -> int:
    if not train.shape.classes:
        return train.shape.bins - 1
    return 128 if len(train) > 5000 else 48


def _stored(model: Any, train: Rows, scale: TargetScale, rounds: Any = None) -> CatBoostTrees:
    import catboost

    # It cannot shrink a model that has fewer splits than trees, and such trees matter little.
    with suppress(catboost.CatBoostError):
        model.shrink(min(int(rounds or model.tree_count_), model.tree_count_))
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(file := Path(folder, "model.cbm")))
        return CatBoostTrees(file.read_bytes(), list(train.levels), train.shape.classes, scale)
