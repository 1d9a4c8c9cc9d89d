"""Labelled rows as the search sees them: their folds, their features and the metric."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ....algorithms.statistics import thresholds
from ....algorithms.statistics.jackknife import Scored
from ....algorithms.statistics.metrics import Metric
from ...contender import Run
from ...space import Params, Space
from ..data.rows import Features, Rows, Shape, bins_for
from ..data.splits import SplitError, Splits
from ..data.target import Target
from ..family import Family, Fitting
from ..metric.choice import scorer_for
from ..metric.scorers import ScorerContext, with_rows
from ..settings import SupervisedSettings

_MIN_CELLS_FOR_THREADS = 100_000
_NOISE_A_ROW = 0.5
_AIMS = {"rmsle": "rmse", "mape": "mae"}
"""What these are on the logarithm of the target."""
_FITTED_BY_A_LINE = (None, "mape", "pinball", "poisson")
"""None is a user's own metric."""
_LEAST_COUNT, _LEAST_AMOUNT = 1e-2, 1e-9
"""Times the mean, if that is below 1. Where 0 is predicted, any count has an endless deviance."""
_STAND_INS = {True: {1: "log_loss", -1: "accuracy"}, False: {1: "rmse", -1: "r2"}}
"""For a user's own metric, by whether there are classes and by its sign."""


class CrossValidation(ABC):
    target: Target
    """The labels of the sealed rows are blank."""
    settings: Any
    row_word = "rows"
    max_latency: float | None = None
    """The seconds that the members may take to predict one row."""
    test_digest = ""
    """Of the file that the sealed rows come from, where that is not the data itself."""
    backbone_bytes = 0
    """Of the pretrained weights that the model may have to carry."""
    may_screen = True
    """False where making the features, which a screen cannot save, takes much of a trial."""

    def __init__(
        self, target: Target, splits: Splits, settings: SupervisedSettings, own: Any = None, **shape: Any
    ) -> None:
        """`shape` holds the fields of `Shape` that describe the features. Their number is required.

        `own` is the first contender that is an estimator of the user's, if any.
        """
        self.target = target.without(splits.sealed)
        self.scorer_context = ScorerContext(self.rows_as_given, self.encoded_rows)
        if own:
            self.scorer_context.kind = type(own.estimator)
            self.scorer_context.any_fit = partial(self._any_fit, own, splits.search, shape["features"])
        scorer, self.settings = scorer_for(settings, target, splits.search, self.scorer_context)
        self.scorer = scorer
        self.splits = replace(splits, folds=self._scorable(splits))
        y, name = target.y[splits.search], None if scorer.is_slow else scorer.name
        if target.classes and settings.calibrate:
            counts = np.bincount(y, target.weights_of(splits.search), len(target.classes))
            counts[self.unlearnt_classes] = counts.max()  # A new class is not treated as a rare one.
            self.scorer = scorer.for_class_counts(counts)
        self.fits_a_line = settings.calibrate and not target.classes and name in _FITTED_BY_A_LINE
        """Whether each trial's numbers get the scale and offset that suit the metric best."""
        self.lowest: float | None = None
        """What each trial's numbers are raised to, where the metric may take their logarithm."""
        if self.fits_a_line and name in (None, "poisson") and y.min() >= 0:
            self.lowest = (_LEAST_COUNT if name else _LEAST_AMOUNT) * min(float(y.mean()), 1)
        link = "log1p" if name == "rmsle" else "log" if name == "mape" and target.y.min() > 0 else None
        link = link if settings.calibrate else None
        origin, unit = (0.0, 1.0) if link or name == "poisson" else target.frame_of_reference(splits.search)
        is_skewed = (
            not (target.classes or origin or link)
            and y.min() >= 0
            and y.mean() - np.median(y) > 0.1 * y.std()
            and y.max() - y.mean() > 2 * y.std()
        )
        self.shape = Shape(
            rows=len(y),
            classes=len(target.classes),
            metric=_AIMS.get(name, name) if name else _STAND_INS[bool(target.classes)][scorer.sign],
            is_skewed=bool(is_skewed),
            device="cpu" if settings.device == "auto" else settings.device,
            origin=origin,
            unit=unit,
            quantile=scorer.quantile,
            link=link,
            scores_labels=scorer.takes == "labels",
            labels=[each if isinstance(each, int | float) else str(each) for each in target.classes],
            bins=bins_for(len(y), len(target.classes)),
            **shape,
        )

    @abstractmethod
    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        """The same object for the same front end, since folds and binned data are cached on it.

        Where they are slow to make, it raises `OutOfTime` at `run.deadline`.
        """

    def rows_as_given(self, rows: np.ndarray) -> Any:
        """The X that a user's scorer gets for them."""
        return None

    def encoded_rows(self, X: Any) -> Any:
        """The features of rows in that form."""
        return X

    def _any_fit(self, family: Family, rows: np.ndarray, width: int) -> Any:
        def fit() -> Any:
            shape = Shape(len(rows), width, len(self.target.classes), "rmse", labels=self.target.classes)
            return family.fit(Rows(features, rows, self.target.y[rows], shape), {}, Fitting())

        features = self.features(family, {})
        return features.cached("any fit", fit)

    def scorer_of(self, fitted: Callable[[], Any] | None, metric: Metric) -> Metric:
        """`metric` for the outputs of that fit, which a user's scorer may look into."""
        if not (fitted and self.scorer_context.reads_estimator):
            return metric
        function: Any = metric.function
        return replace(metric, function=function.for_fit(fitted))

    def front_end(self, family: Family) -> tuple[Space, Params]:
        """The parameters of the features themselves, and their defaults."""
        return Space(), {}

    def front_end_starts(self, family: Family) -> Sequence[Params]:
        """Other values of those parameters, each to be tried early with the family's default."""
        return ()

    def head_start(self, members: Sequence[tuple[str, float]]) -> float:
        """By how much a rival's search score must beat that of these contenders, with these weights."""
        return 0.0

    def rows(self, features: Features, indices: np.ndarray) -> Rows:
        return Rows(features, indices, self.target.y[indices], self.shape, self.target.weights_of(indices))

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

    @property
    def floor(self) -> float | None:
        """0 for a target that is never negative. It takes the opened labels."""
        is_free = self.target.classes or not self.settings.calibrate
        return None if is_free or self.target.y[self.splits.final].min() < 0 else 0.0

    def scored(self, rows: np.ndarray, outputs: np.ndarray) -> Scored:
        y = self.target.y[rows]
        takes_rows = getattr(self.scorer.function, "takes_rows", False)
        return Scored(with_rows(y, rows) if takes_rows else y, outputs, self.target.weights_of(rows))

    def tuned(self, out_of_fold: Scored) -> Metric:
        """The metric with the threshold for these predictions."""
        return thresholds.tuned(self.scorer, *out_of_fold) if self.settings.calibrate else self.scorer

    def fold_scores(
        self, out_of_fold: np.ndarray, folds: Sequence[np.ndarray] = (), fits: Sequence[Any] = ()
    ) -> np.ndarray:
        """All folds share one threshold. `folds` are the held-out rows, where they are not the usual ones."""
        folds = folds or [held_out for _, held_out in self.splits.folds]
        scorer = self.tuned(self.scored(np.concatenate(folds), out_of_fold))
        parts = np.split(out_of_fold, np.cumsum([len(rows) for rows in folds])[:-1])
        scorers = [self.scorer_of(lambda fit=fit: fit, scorer) for fit in fits] or [scorer] * len(folds)
        return np.array(
            [each(*self.scored(*fold)) for each, *fold in zip(scorers, folds, parts, strict=True)]
        )

    def room_to_gain(self, score: float) -> float:
        """How far the score is from a perfect one."""
        return abs(1 - score if self.scorer.scale in ("share", "below_one") else score)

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

    def search_score(self, out_of_fold: np.ndarray) -> float:
        return float(self.fold_scores(out_of_fold).mean())

    def _scorable(self, splits: Splits) -> list[tuple[np.ndarray, np.ndarray]]:
        """The folds that have something to learn from, and on which the metric is defined."""
        y, width = self.target.y, max(len(self.target.classes), 1)
        constant = 1 / width if self.target.classes else y[splits.search].mean()
        folds = splits.folds
        if self.target.classes:
            # A row whose class the training rows lack says nothing about any setting.
            folds = [(train, held_out[np.isin(y[held_out], y[train])]) for train, held_out in folds]
        folds = [
            (train, held_out)
            for train, held_out in folds
            if len(np.unique(y[train])) > 1
            and len(held_out)
            and np.isfinite(self.scorer(*self.scored(held_out, np.full((len(held_out), width), constant))))
        ]
        if not folds:
            raise SplitError(
                f"No fold can be both trained and scored by {self.scorer.label}: too few rows of "
                f"{self.target.name!r} differ from the rest. Give more of those, or split another way."
            )
        return folds
