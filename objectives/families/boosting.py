"""Early stopping that does not flatter a booster.

Stopping each fold at its own best round fits that fold's held-out rows. Here all folds share one number
of rounds, so it is chosen on the same footing as any other family's setting.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..contender import Run
from ..space import Choice, Params, Space
from ..supervised.family import CrossFit, Family, Predictor
from ..supervised.rows import Rows, Shape

if TYPE_CHECKING:
    from .lightgbm import LightGBMTrees
    from .xgboost import XGBoostTrees

MAX_ROUNDS = 4000
STRIDE = 4
"""Rounds between looks at the held-out loss."""
_MIN_GAIN = 2e-4


class Booster(ABC):
    """A model in training."""

    @abstractmethod
    def add_round(self) -> None: ...

    @abstractmethod
    def held_out_loss(self) -> float: ...

    @abstractmethod
    def predictor(self, rounds: int) -> Predictor: ...

    @abstractmethod
    def held_out_scores(self) -> np.ndarray:
        """After the latest round; the library has them at hand."""


class _Curve:
    def __init__(self, booster: Booster) -> None:
        self.booster, self.seconds = booster, 0.0
        self.losses: list[float] = []
        self.best = 0
        self.scores_at_best = np.empty(0)

    def extend(self) -> None:
        started = time.perf_counter()
        for _ in range(STRIDE):
            self.booster.add_round()
        self.losses.append(self.booster.held_out_loss())
        if len(self.losses) == 1 or self.losses[-1] < self.losses[self.best] - _MIN_GAIN * abs(
            self.losses[self.best]
        ):
            self.best, self.scores_at_best = len(self.losses) - 1, self.booster.held_out_scores()
        self.seconds += time.perf_counter() - started


class Boosting(Family):
    seeds_differ = True
    cost_power = 1.5  # More rows also get more rounds.
    time_share = 0.22

    @abstractmethod
    def booster(
        self, train: Rows, held_out: Rows | None, params: Params, threads: int, seed: int
    ) -> Booster: ...

    def fit(self, train: Rows, params: Params, run: Run, seed: int = 0) -> Predictor:
        if "tweedie" in params.get("objective", "") and train.y.min() < 0:
            # Only a sealed row is negative, so the search could not know. Squared error takes any label.
            params = {name: value for name, value in params.items() if name != "objective"}
        booster, done = self.booster(train, None, params, run.threads, seed), 0
        rounds = round(params["rounds"] * math.sqrt(params.get("growth", 1)))
        while done < rounds and (done < STRIDE or run.seconds_left > 0):
            booster.add_round()
            done += 1
        return booster.predictor(done)

    def cross_fit(
        self,
        folds: Sequence[tuple[Rows, Rows]],
        params: Params,
        run: Run,
        on_fold: Callable[[np.ndarray], None],
    ) -> CrossFit:
        patience = math.ceil((8 + 2 / params["learning_rate"]) / STRIDE)
        curves: list[_Curve] = []
        for done, (train, held_out) in enumerate(folds):
            curve = _Curve(self.booster(train, held_out, params, run.threads, 0))
            allowed = run.share(0.85 / (len(folds) - done))  # The rest is for predicting.
            while not curve.losses or (
                len(curve.losses) < min(curve.best + patience, MAX_ROUNDS // STRIDE)
                and allowed.seconds_left > 0
            ):
                curve.extend()
            on_fold(curve.scores_at_best)
            curves.append(curve)
        horizon = math.ceil(np.median([curve.best + 1 for curve in curves]))
        for curve in curves:
            while len(curve.losses) < horizon and run.seconds_left > 0:
                curve.extend()
        shared = min(len(curve.losses) for curve in curves)
        best = int(np.argmin(np.mean([curve.losses[:shared] for curve in curves], axis=0)))
        if len(curves) == 1:
            best = curves[0].best
        predictors = [curve.booster.predictor(STRIDE * (best + 1)) for curve in curves]
        scores = [
            curve.scores_at_best if curve.best == best else predictor.scores(held_out.values, run.threads)
            for curve, predictor, (_, held_out) in zip(curves, predictors, folds, strict=True)
        ]
        seconds = np.mean([curve.seconds / len(curve.losses) for curve in curves]) * (best + 1)
        return CrossFit(predictors, scores, float(seconds), {"rounds": STRIDE * (best + 1)})


def objective_space(shape: Shape, *, squared: str, absolute: str, tweedie: str) -> Space:
    """The losses worth trying for a regression, under the library's own names; the likeliest first."""
    losses = [squared]
    if shape.metric == "mae":
        losses.append(absolute)
    if shape.is_skewed:
        losses.insert(0, tweedie)
    return Space({"objective": Choice(losses)} if len(losses) > 1 and not shape.classes else {})


def as_scores(raw: np.ndarray, of: "Shape | LightGBMTrees | XGBoostTrees") -> np.ndarray:
    """A booster gives one margin for two classes, and numbers as it learnt them."""
    raw = raw.reshape(len(raw), -1)
    if not of.classes:
        return raw.astype(np.float64) * of.unit + of.origin
    return np.column_stack([np.zeros(len(raw)), raw[:, 0]]) if of.classes == 2 else raw


def starting_rate(shape: Shape) -> float:
    """Higher where a round is dear."""
    work = shape.rows * shape.features * max(shape.classes - 1, 1)
    return 0.12 if work > 2e6 else 0.06 if work > 5e5 else 0.04
