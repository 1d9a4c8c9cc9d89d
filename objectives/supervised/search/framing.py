"""From a target, its splits and the user's settings to the cross-validation that scores every trial."""

from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ....algorithms.statistics.metrics import Metric
from ..data.rows import Rows, Shape, bins_for
from ..data.splits import SplitError, Splits
from ..data.target import Target
from ..family import Family, Fitting
from ..metric.choice import scorer_for
from ..metric.scorers import ScorerContext
from ..settings import SupervisedSettings
from .cross_validation import CrossValidation, classes_never_trained_on, scored_rows
from .source import FeatureSource

S = TypeVar("S", bound=SupervisedSettings)

_ON_THE_LOGARITHM = {"rmsle": "rmse", "mape": "mae"}
"""What these metrics are on the logarithm of the target."""
_FITTED_BY_A_LINE = (None, "mape", "pinball", "poisson")
"""None is a user's own metric."""
_LEAST_COUNT = 1e-2
_LEAST_AMOUNT = 1e-9
"""Both are times the mean, if that is below 1. Where 0 is predicted, any count has an endless deviance."""
_SKEWED_MEAN = 0.1
_SKEWED_MAXIMUM = 2
"""In standard deviations: how far a skewed target's mean is above its median, and its maximum above that."""


def cross_validation(
    source: FeatureSource, target: Target, splits: Splits, settings: S, estimator: Any, **shape: Any
) -> tuple[CrossValidation, S]:
    """The cross-validation, and the settings with the metric that was chosen.

    Args:
        source: Makes the features.
        target: With all labels. The cross-validation gets it without those of the sealed rows.
        splits: The sealed rows and the folds. Folds that cannot be scored are left out.
        settings: What the user asked for.
        estimator: The first contender that is a scikit-learn estimator of the user's, or None.
        shape: The fields of `Shape` that describe the features. Their number is required.
    """
    visible = target.without(splits.sealed)
    context = ScorerContext(source.rows_as_given, source.encoded_rows)
    if estimator:
        context.kind = type(estimator.estimator)
        context.any_fit = partial(_any_fit, source, visible, estimator, splits.search, shape["features"])
    scorer, chosen = scorer_for(settings, target, splits.search, context)
    splits = replace(splits, folds=_scorable_folds(visible, splits, scorer))

    y = target.y[splits.search]
    metric = None if scorer.is_slow else scorer.name
    fits_a_line = settings.calibrate and not target.classes and metric in _FITTED_BY_A_LINE
    link = _link(metric, target) if settings.calibrate else None
    if link or metric == "poisson":
        origin, unit = 0.0, 1.0
    else:
        origin, unit = target.frame_of_reference(splits.search)
    full_shape = Shape(
        rows=len(y),
        classes=len(target.classes),
        metric=_aim_of_families(metric, scorer, target),
        is_skewed=not (target.classes or origin or link) and _is_skewed(y),
        device="cpu" if settings.device == "auto" else settings.device,
        origin=origin,
        unit=unit,
        quantile=scorer.quantile,
        link=link,
        scores_labels=scorer.takes == "labels",
        labels=[label if isinstance(label, int | float) else str(label) for label in target.classes],
        bins=bins_for(len(y), len(target.classes)),
        **shape,
    )
    if target.classes and settings.calibrate:
        scorer = scorer.for_class_counts(_class_counts(visible, splits))
    validation = CrossValidation(
        source=source,
        target=visible,
        splits=splits,
        shape=full_shape,
        scorer=scorer,
        scorer_context=context,
        calibrates=settings.calibrate,
        fits_a_line=fits_a_line,
        lowest=_lowest(metric, y) if fits_a_line else None,
    )
    return validation, chosen


def _any_fit(source: FeatureSource, target: Target, family: Family, rows: np.ndarray, width: int) -> Any:
    """A fit of the user's estimator, for their scorer to look into before there is a trial."""
    features = source.features(family, {})

    def fit() -> Any:
        shape = Shape(len(rows), width, len(target.classes), "rmse", labels=target.classes)
        return family.fit(Rows(features, rows, target.y[rows], shape), {}, Fitting())

    return features.cached("any fit", fit)


def _scorable_folds(target: Target, splits: Splits, scorer: Metric) -> list[tuple[np.ndarray, np.ndarray]]:
    """The folds that have something to learn from, and on which the metric is defined."""
    y = target.y
    width = max(len(target.classes), 1)
    constant = 1 / width if target.classes else y[splits.search].mean()
    folds = []
    for train, held_out in splits.folds:
        if target.classes:
            # A row whose class the training rows lack says nothing about any setting.
            held_out = held_out[np.isin(y[held_out], y[train])]
        if len(np.unique(y[train])) < 2 or not len(held_out):
            continue
        outputs = np.full((len(held_out), width), constant)
        if np.isfinite(scorer(*scored_rows(target, scorer, held_out, outputs))):
            folds.append((train, held_out))
    if not folds:
        raise SplitError(
            f"No fold can be both trained and scored by {scorer.label}: too few rows of "
            f"{target.name!r} differ from the rest. Give more of those, or split another way."
        )
    return folds


def _class_counts(target: Target, splits: Splits) -> np.ndarray:
    counts = np.bincount(target.y[splits.search], target.weights_of(splits.search), len(target.classes))
    counts[classes_never_trained_on(target, splits)] = counts.max()  # A new class is not a rare one.
    return counts


def _link(metric: str | None, target: Target) -> str | None:
    """The function of the target that the families learn, where the metric is about ratios."""
    if metric == "rmsle":
        return "log1p"
    if metric == "mape" and target.y.min() > 0:
        return "log"
    return None


def _lowest(metric: str | None, y: np.ndarray) -> float | None:
    if metric not in (None, "poisson") or y.min() < 0:
        return None
    least = _LEAST_COUNT if metric == "poisson" else _LEAST_AMOUNT
    return least * min(float(y.mean()), 1)


def _aim_of_families(metric: str | None, scorer: Metric, target: Target) -> str:
    """A built-in metric for families to train towards. A user's own gets one of the same direction."""
    if metric:
        return _ON_THE_LOGARITHM.get(metric, metric)
    is_a_loss = scorer.sign == 1
    if target.classes:
        return "log_loss" if is_a_loss else "accuracy"
    return "rmse" if is_a_loss else "r2"


def _is_skewed(y: np.ndarray) -> bool:
    if y.min() < 0:
        return False
    has_high_mean = y.mean() - np.median(y) > _SKEWED_MEAN * y.std()
    return bool(has_high_mean and y.max() - y.mean() > _SKEWED_MAXIMUM * y.std())
