"""What a scorer of (estimator, X, y) is given: predictions made earlier, and the rows they are for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ....algorithms.statistics.metrics import Metric
from ...predictors.estimator import Fitted
from ..fitted.member import outputs_of

_OTHER_ROWS = "predictions for other rows"


class _Labels(np.ndarray):
    """Labels that know their rows, since a metric is given no more than labels, outputs and weights."""

    rows: np.ndarray | None = None

    def __getitem__(self, key: Any) -> Any:
        taken = super().__getitem__(key)
        if isinstance(taken, _Labels) and taken.ndim == 1 and self.rows is not None:
            taken.rows = self.rows[key]
        return taken


def with_rows(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    labels = y.view(_Labels)
    labels.rows = rows
    return labels


@dataclass
class ScorerContext:
    rows: Callable[[np.ndarray], Any] = lambda rows: None
    """Gives the X of those rows."""
    encode: Callable[[Any], Any] = lambda X: X
    """Gives the features of any X."""
    kind: type | None = None
    """The class of the user's first estimator."""
    any_fit: Callable[[], Fitted] | None = None
    """A fit of that estimator, for the baseline and for checks of the metric."""
    reads_estimator: bool = False
    """Whether the scorer has asked for more than the predictions for its rows."""


@dataclass
class Predicted:
    """Stands in for a fitted estimator, so that a scorer finds our outputs where it looks for them."""

    outputs: np.ndarray
    metric: Metric
    classes: np.ndarray
    gave_labels: bool = False

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.classes)

    def predict(self, _: Any = None) -> np.ndarray:
        self.gave_labels = True
        if len(self.classes):
            return self.classes[self.metric.decide(self.outputs)]
        return self.outputs[:, 0]

    def predict_proba(self, _: Any = None) -> np.ndarray:
        return self.outputs[:, np.argsort(self.classes)]

    def decision_function(self, _: Any = None) -> np.ndarray:
        logs = np.log(np.maximum(self.predict_proba(), np.finfo(float).tiny))
        if len(self.classes) == 2:
            return logs[:, 1] - logs[:, 0]
        return logs

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        kind = "classifier" if len(self.classes) else "regressor"
        return Tags(kind, TargetTags(required=True))


class PredictedForRows:
    """As `Predicted` for `X`. For other rows and for attributes, the user's fitted estimator answers."""

    def __init__(
        self, predicted: Predicted, X: Any, context: ScorerContext, fitted: Callable[[], Fitted] | None
    ) -> None:
        self._predicted = predicted
        self._X = X
        self._context = context
        self._fitted = cache(fitted) if fitted else None
        self.__sklearn_tags__ = predicted.__sklearn_tags__

    @property
    def __class__(self) -> type:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self._context.kind or type(self)

    @property
    def gave_labels(self) -> bool:
        return self._predicted.gave_labels

    @property
    def classes_(self) -> np.ndarray:
        return self._predicted.classes_

    def predict(self, X: Any) -> np.ndarray:
        if self._is_for(X) or not self._takes_rows_as_given():
            return self._predicted_for(X).predict()
        classes = self._predicted.classes
        answers = self._estimator(_OTHER_ROWS).predict(X)
        return classes[answers] if len(classes) else answers

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._scores("predict_proba", X)

    def decision_function(self, X: Any) -> np.ndarray:
        return self._scores("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        from sklearn.metrics import accuracy_score, r2_score

        usual = accuracy_score if len(self._predicted.classes) else r2_score
        return float(usual(y, self.predict(X), sample_weight=sample_weight))

    def __getitem__(self, step: Any) -> Any:
        return self._estimator("steps")[step]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._estimator(name), name)

    def _scores(self, method: str, X: Any) -> np.ndarray:
        if self._is_for(X) or not self._takes_rows_as_given():
            return getattr(self._predicted_for(X), method)()
        return getattr(self._estimator(_OTHER_ROWS), method)(X)

    def _takes_rows_as_given(self) -> bool:
        return self._fitted is not None and self._fitted().bare.design is None  # pyright: ignore

    def _predicted_for(self, X: Any) -> Predicted:
        if self._is_for(X):
            return self._predicted
        self._estimator(_OTHER_ROWS)  # Only a user's estimator is kept to answer for them.
        if self._fitted:
            outputs = outputs_of(self._fitted().scores(self._context.encode(X)), None)
        else:  # The baseline, which says the same of every row.
            outputs = np.tile(self._predicted.outputs.mean(axis=0), (np.shape(X)[0], 1))
        return replace(self._predicted, outputs=outputs)

    def _is_for(self, X: Any) -> bool:
        if X is self._X:
            return True
        return pd.DataFrame(np.asarray(X)).equals(pd.DataFrame(np.asarray(self._X)))

    def _estimator(self, wanted: str) -> Any:
        fitted = self._fitted or self._context.any_fit
        if not fitted:
            raise AttributeError(
                f"it asks for the estimator's {wanted}, which only an objectives.Estimator has"
            )
        self._context.reads_estimator = True
        return fitted().bare.estimator  # pyright: ignore
