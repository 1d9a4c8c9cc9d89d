"""Bumping (Tibshirani and Knight, 1999): of many bootstrap fits, keep the one that suits all rows best."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

_DEFAULT_DEPTH = 4


class _Bumping(BaseEstimator):
    _default_estimator: Any

    def __init__(self, estimator: Any = None, *, n_estimators: int = 20, random_state: Any = None) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _bump(self, rows: Any, y: Any) -> Self:
        """The original sample is a candidate too, so the result is never worse than a plain fit on it."""
        rng = check_random_state(self.random_state)
        template = self.estimator
        if template is None:
            template = self._default_estimator(max_depth=_DEFAULT_DEPTH)
        best = -np.inf
        for round_ in range(self.n_estimators + 1):
            sample = np.arange(len(y))
            if round_ > 0:
                sample = rng.randint(len(y), size=len(y))
            fit: Any = clone(template)
            if "random_state" in fit.get_params():
                fit.set_params(random_state=rng.randint(2**31))
            predicted = fit.fit(rows[sample], y[sample]).predict(rows)
            score = self._score(predicted, y)
            if score > best:
                best = score
                self.estimator_ = fit
        return self

    def _score(self, predicted: np.ndarray, y: np.ndarray) -> np.floating:
        """Higher is better."""
        if is_classifier(self):
            return np.mean(predicted == y)
        return -np.mean((predicted - y) ** 2)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._checked(X)
        return self.estimator_.predict(rows)


class BumpingRegressor(RegressorMixin, _Bumping):
    """Of `n_estimators` bootstrap fits and a plain fit, keep the one with the least squared error.

    `estimator` is by default a tree of depth 4. `random_state` seeds the samples and the fits.
    """

    _default_estimator = DecisionTreeRegressor

    def fit(self, X: Any, y: Any) -> Self:
        return self._bump(*validate_data(self, X, y, y_numeric=True))


class BumpingClassifier(ClassifierMixin, _Bumping):
    """Of `n_estimators` bootstrap fits and a plain fit, keep the most accurate on all rows.

    `estimator` is by default a tree of depth 4. `random_state` seeds the samples and the fits.
    """

    _default_estimator = DecisionTreeClassifier

    def fit(self, X: Any, y: Any) -> Self:
        rows, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return self._bump(rows, y)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A class that the kept sample lacked gets probability 0."""
        rows = self._checked(X)
        probabilities = np.zeros((len(rows), len(self.classes_)))
        known = np.searchsorted(self.classes_, self.estimator_.classes_)
        probabilities[:, known] = self.estimator_.predict_proba(rows)
        return probabilities
