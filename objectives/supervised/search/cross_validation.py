"""Labelled rows as the search sees them: their folds, their features and the metric."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ....algorithms.statistics import thresholds
from ....algorithms.statistics.jackknife import Scored
from ....algorithms.statistics.metrics import Metric
from ...contender import Run
from ..data.rows import Features, Rows, Shape
from ..data.splits import Splits
from ..data.target import Target
from ..metric.scorers import ScorerContext, with_rows
from .source import FeatureSource

_MIN_CELLS_FOR_THREADS = 100_000
_NOISE_A_ROW = 0.5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CrossValidation:
    """All that a trial is scored by. `framing.cross_validation` makes one.

    The search's own lacks the sealed labels. A verdict makes a second one, with `Supervised.opened`.
    """

    source: FeatureSource
    target: Target
    splits: Splits
    shape: Shape
    scorer: Metric
    scorer_context: ScorerContext
    calibrates: bool
    """Whether outputs and thresholds may be adjusted to suit the metric."""
    fits_a_line: bool
    """Whether each trial's numbers get the scale and offset that suit the metric best."""
    lowest: float | None
    """What each trial's numbers are raised to, where the metric may take their logarithm."""

    def rows(self, features: Features, indices: np.ndarray) -> Rows:
        """Some rows with their labels, as a family takes them."""
        return Rows(features, indices, self.target.y[indices], self.shape, self.target.weights_of(indices))

    def folds(self, features: Features) -> list[tuple[Rows, Rows]]:
        """Each fold's training and held-out rows. They are kept, so that what trials cache on them lasts."""

        def make() -> list[tuple[Rows, Rows]]:
            return [
                (self.rows(features, train), self.rows(features, held_out))
                for train, held_out in self.splits.folds
            ]

        return features.cached("folds", make)

    def threaded(self, run: Run) -> Run:
        """The run with one thread if the table is small, where more only wait for each other."""
        if self.shape.cells > _MIN_CELLS_FOR_THREADS:
            return run
        return replace(run, threads=1)

    @cached_property
    def held_out(self) -> np.ndarray:
        """The row behind each out-of-fold prediction, fold after fold."""
        return np.concatenate([held_out for _, held_out in self.splits.folds])

    @cached_property
    def held_out_labels(self) -> np.ndarray:
        return self.target.y[self.held_out]

    @cached_property
    def fold_rows(self) -> float:
        """The mean number of training rows in a fold."""
        return float(np.mean([len(train) for train, _ in self.splits.folds]))

    @cached_property
    def unlearnt_classes(self) -> np.ndarray:
        return classes_never_trained_on(self.target, self.splits)

    @property
    def floor(self) -> float | None:
        """The least number to predict: 0 for a target that is never negative. It needs the sealed labels."""
        if self.target.classes or not self.calibrates:
            return None
        if self.target.y[self.splits.final].min() < 0:
            return None
        return 0.0

    def scored(self, rows: np.ndarray, outputs: np.ndarray) -> Scored:
        """These rows' labels and weights beside their outputs, as the scorer takes them."""
        return scored_rows(self.target, self.scorer, rows, outputs)

    def scorer_of(self, fitted: Callable[[], Any] | None, metric: Metric) -> Metric:
        """`metric` for the outputs of one fit, which a user's scorer may look into."""
        if not (fitted and self.scorer_context.reads_estimator):
            return metric
        function: Any = metric.function
        return replace(metric, function=function.for_fit(fitted))

    def tuned(self, out_of_fold: Scored) -> Metric:
        """The metric with the best threshold for these predictions."""
        if not self.calibrates:
            return self.scorer
        return thresholds.tuned(self.scorer, *out_of_fold)

    def fold_scores(
        self, out_of_fold: np.ndarray, folds: Sequence[np.ndarray] = (), fits: Sequence[Any] = ()
    ) -> np.ndarray:
        """Each fold's score, under one threshold for all.

        Args:
            out_of_fold: The outputs, fold after fold.
            folds: The held-out rows of each fold, where they are not the usual ones.
            fits: Each fold's fit, for a user's scorer that looks into the estimator.
        """
        folds = folds or [held_out for _, held_out in self.splits.folds]
        scorer = self.tuned(self.scored(np.concatenate(folds), out_of_fold))
        scorers = [self.scorer_of(lambda fit=fit: fit, scorer) for fit in fits] or [scorer] * len(folds)
        ends = np.cumsum([len(rows) for rows in folds])
        parts = np.split(out_of_fold, ends[:-1])
        scores = []
        for own_scorer, rows, outputs in zip(scorers, folds, parts, strict=True):
            scores.append(own_scorer(*self.scored(rows, outputs)))
        return np.array(scores)

    def search_score(self, out_of_fold: np.ndarray) -> float:
        return float(self.fold_scores(out_of_fold).mean())

    def head_start(self, members: Sequence[tuple[str, float]]) -> float:
        """By how much a rival's search score must beat that of these contenders, with these weights."""
        counts_right_rows = self.shape.scores_labels and self.scorer.scale == "share"
        if not counts_right_rows:
            return 0.0
        lucky_rows = self.source.lucky_rows(members)
        if not lucky_rows:
            return 0.0
        return lucky_rows / len(np.unique(self.held_out))

    def room_to_gain(self, score: float) -> float:
        """How far the score is from a perfect one."""
        if self.scorer.scale in ("share", "below_one"):
            return abs(1 - score)
        return abs(score)

    def least_gain(self, score: float) -> float:
        """About one standard error of the difference between two good trials."""
        rows = min(len(self.held_out), len(self.splits.search))
        return _NOISE_A_ROW * self.room_to_gain(score) / math.sqrt(rows * self._balance)

    @cached_property
    def _balance(self) -> float:
        """The share of the rows that tell settings apart: a rare class is measured by its own few rows."""
        if not self.target.classes:
            return 1.0
        commonest = np.bincount(self.held_out_labels).max() / len(self.held_out)
        return float(np.clip(2 * (1 - commonest), 1 / len(self.held_out), 1))


def scored_rows(target: Target, scorer: Metric, rows: np.ndarray, outputs: np.ndarray) -> Scored:
    y = target.y[rows]
    if getattr(scorer.function, "takes_rows", False):
        y = with_rows(y, rows)
    return Scored(y, outputs, target.weights_of(rows))


def classes_never_trained_on(target: Target, splits: Splits) -> np.ndarray:
    """The classes in no fold's training rows, such as one that first appears late in time."""
    classes = len(target.classes)
    if not classes:
        return np.empty(0, int)
    counts = [np.bincount(target.y[train], minlength=classes) for train, _ in splits.folds]
    return np.flatnonzero(np.sum(counts, axis=0) == 0)
