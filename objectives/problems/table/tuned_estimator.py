"""A table's model as users get it: an estimator that keeps scikit-learn's conventions."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags
from sklearn.utils.metaestimators import available_if


class TunedEstimator(BaseEstimator):
    """A study's winner. It comes fitted; a clone has the same members and settings, and is not.

    Every other attribute and method, such as `transform` and `with_interval`, is that of `model_`.

    Args:
        tuned: The model that the study trained.
    """

    def __init__(self, tuned: Any = None) -> None:
        self.tuned = tuned

    @classmethod
    def fitted(cls, tuned: Any) -> Self:
        estimator = cls(tuned)
        estimator.model_ = tuned
        return estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the same members, with the same settings, blend and threshold, on other rows.

        Args:
            X: Rows, as for `predict`. An array of another width, or a frame with none of the study's
                columns, is taken for a new table.
            y: Their labels. With another number of classes, the threshold and calibration are dropped.
            sample_weight: For each row, how many rows it counts as.
        """
        self.model_ = copy.copy(self.tuned).fit(X, y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class or a number for each row.

        Args:
            X: One row as a dict, a list of them, a pandas, Polars or Arrow table, an array or a file's path.

        Returns:
            One prediction a row, under the labels of the tuning data.
        """
        return self._fitted().predict(X)

    @available_if(lambda self: hasattr(self.tuned, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Args:
            X: Rows, as for `predict`.

        Returns:
            Rows by `classes_`.
        """
        return self._fitted().predict_proba(X)

    @available_if(lambda self: hasattr(self.tuned, "transform"))
    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """`fit`, and then `transform` of the same rows.

        Args:
            X: Rows, as for `fit`.
            y: Their labels.
            sample_weight: For each row, how many rows it counts as.
        """
        return self.fit(X, y, sample_weight).transform(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as everywhere in scikit-learn.

        Args:
            X: Rows, as for `predict`.
            y: Their labels.
            sample_weight: For each row, how many rows it counts as.
        """
        from sklearn.metrics import accuracy_score, r2_score

        metric = accuracy_score if self.tuned.classes else r2_score
        return float(metric(y, self.predict(X), sample_weight=sample_weight))

    def __getattr__(self, name: str) -> Any:
        held = vars(self)
        if name.startswith("_") or name == "model_" or "tuned" not in held:
            raise AttributeError(name)
        if "model_" not in held and callable(getattr(type(self.tuned), name, None)):
            # A clone has the model's methods, and calling any raises NotFittedError.
            return lambda *_, **__: self._fitted()
        if name.endswith("_"):  # By scikit-learn's convention, only a fitted estimator has these.
            return getattr(self._fitted(), name)
        return getattr(held.get("model_", self.tuned), name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(vars(self).get("model_"))})

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.tuned)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        if hasattr(self.tuned, "transform"):
            tags.transformer_tags = TransformerTags(preserves_dtype=[])
        if getattr(self.tuned, "classes", None):
            return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())
        return replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return repr(self.tuned)

    def _fitted(self) -> Any:
        if "model_" not in vars(self):
            raise NotFittedError("This is a clone of a study's model. Call fit before it predicts.")
        return self.model_
