"""Labelled rows as the search sees them: their folds, their features and the metric."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..contender import Run
from ..errors import InputError
from ..space import Params, Space
from .family import Family
from .rows import Features, Rows, Shape
from .splits import Splits
from .target import Target

_MIN_CELLS_FOR_THREADS = 100_000


class CrossValidation(ABC):
    target: Target
    """The labels of the sealed rows are blank."""
    row_word = "rows"
    may_screen = True
    """False where making the features, which a screen cannot save, takes much of a trial."""

    def __init__(
        self,
        target: Target,
        splits: Splits,
        *,
        metric: str | None,
        features: int,
        has_categories: bool,
        device: str,
    ) -> None:
        self.target, self.scorer = target, target.metric(metric)
        self.splits = replace(splits, folds=self._scorable(splits))
        y = target.y[splits.search]
        if target.classes:
            counts = np.bincount(y, minlength=len(target.classes))
            counts[self.unlearnt_classes] = counts.max()  # A new class is not treated as a rare one.
            self.scorer = self.scorer.for_class_counts(counts)
        origin, unit = target.frame_of_reference(splits.search)
        is_skewed = (
            not (target.classes or origin) and y.min() >= 0 and y.mean() - np.median(y) > 0.1 * y.std()
        )
        self.shape = Shape(
            len(y),
            features,
            len(target.classes),
            self.scorer.name,
            has_categories,
            bool(is_skewed),
            device,
            origin,
            unit,
        )

    @abstractmethod
    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:  # noqa: B008
        """The same object for the same front end, since folds and binned data are cached on it.

        Where they are slow to make, it raises `OutOfTime` at `run.deadline`.
        """

    def front_end(self, family: Family) -> tuple[Space, Params]:
        """The parameters of the features themselves, and their defaults."""
        return Space(), {}

    def rows(self, features: Features, indices: np.ndarray) -> Rows:
        return Rows(features, indices, self.target.y[indices], self.shape)

    def folds(self, features: Features) -> list[tuple[Rows, Rows]]:
        """The same objects each time, so that what trials cache on them is found again."""
        return features.cached(
            "folds", lambda: [(self.rows(features, a), self.rows(features, b)) for a, b in self.splits.folds]
        )

    def threaded(self, run: Run) -> Run:
        """On a small table, more threads only wait for each other."""
        return run if self.shape.cells > _MIN_CELLS_FOR_THREADS else replace(run, threads=1)

    @cached_property
    def held_out(self) -> np.ndarray:
        """The row behind each out-of-fold prediction, fold after fold."""
        return np.concatenate([held_out for _, held_out in self.splits.folds])

    @cached_property
    def held_out_labels(self) -> np.ndarray:
        return self.target.y[self.held_out]

    @cached_property
    def fold_rows(self) -> float:
        return float(np.mean([len(train) for train, _ in self.splits.folds]))

    @cached_property
    def unlearnt_classes(self) -> np.ndarray:
        """Those that no fold is trained on, such as a class that first appears late in time."""
        if not (classes := len(self.target.classes)):
            return np.empty(0, int)
        counts = [np.bincount(self.target.y[train], minlength=classes) for train, _ in self.splits.folds]
        return np.flatnonzero(np.sum(counts, axis=0) == 0)

    def fold_scores(self, out_of_fold: np.ndarray) -> np.ndarray:
        ends = np.cumsum([len(held_out) for _, held_out in self.splits.folds])[:-1]
        parts = zip(np.split(self.held_out_labels, ends), np.split(out_of_fold, ends), strict=True)
        return np.array([self.scorer(y, outputs) for y, outputs in parts])

    def search_score(self, out_of_fold: np.ndarray) -> float:
        return float(self.fold_scores(out_of_fold).mean())

    def _scorable(self, splits: Splits) -> list[tuple[np.ndarray, np.ndarray]]:
        """The folds that have something to learn from, and on which the metric is defined."""
        y, width = self.target.y, max(len(self.target.classes), 1)
        folds = splits.folds
        if self.target.classes:
            # A row whose class the training rows lack says nothing about any setting.
            folds = [(train, held_out[np.isin(y[held_out], y[train])]) for train, held_out in folds]
        folds = [
            (train, held_out)
            for train, held_out in folds
            if len(np.unique(y[train])) > 1
            and len(held_out)
            and np.isfinite(self.scorer(y[held_out], np.full((len(held_out), width), 1 / width)))
        ]
        if not folds:
            raise InputError(
                f"No fold can be both trained and scored by {self.scorer.label}: too few rows of "
                f"{self.target.name!r} differ from the rest. Give more of those, or split another way."
            )
        return folds
