"""A table's model as users get it: an estimator that keeps scikit-learn's conventions."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags
from sklearn.utils.metaestimators import available_if

from ...public import Returned


class TunedEstimator(BaseEstimator, Returned):
    """A table's winner, as a fitted scikit-learn estimator. Get it from `Study.model` or `load_model`.

    It takes raw rows, and reads and encodes them as the study did. Columns are matched by name, and extra
    ones are ignored. An array has no names, so it needs the study's columns in their order.
    `sklearn.base.clone` gives an unfitted copy with the same settings.

    Beside scikit-learn's `get_params` and the like, its methods are:

    - `predict`, `predict_proba`, `score` and `fit`, as in scikit-learn;
    - `predictions` and `stream`, which give data frames, whole or in parts;
    - `with_interval` and `with_reasons`, which add columns to those;
    - `transform` and `fit_transform`, which give the encoded rows.

    A model that was tuned on a sparse matrix takes such a matrix, and has no `transform` or `with_reasons`.

    Attributes:
        classes_ (array): For a classifier, the classes in the order of the columns of `predict_proba`.
        feature_names_in_ (array of str): The table's columns, in the order that an array must have them.
        n_features_in_ (int): How many they are.

    Example:
        >>> from bakeoff import objectives, studies
        >>> rows = {"size": [50, 60, 70, 80] * 20, "price": [5.0, 6.0, 7.0, 8.0] * 20}
        >>> problem = objectives.Table(rows, "price", task="regression", models="ridge")
        >>> model = studies.tune(problem, trials=1, workers=0, progress=False).model
        >>> model.predict({"size": 65}).round(1)
        array([6.5])
        >>> list(model.with_interval(0.8).predictions({"size": 65}).table)
        ['prediction', 'lower', 'upper']
    """

    _in_help = ("predict", "predict_proba", "score", "fit", "fit_transform")

    def __init__(self, tuned: Any = None) -> None:
        self.tuned = tuned

    @classmethod
    def fitted(cls, tuned: Any) -> Self:
        estimator = cls(tuned)
        estimator.model_ = tuned
        return estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the same models again on other rows, with the same settings, blend and threshold.

        Nothing is tuned, and `with_interval` no longer works afterwards.

        Args:
            X (DataFrame, dict, list, array, str or Path): The rows, as for `predict`. An array of another
                width, or a data frame with none of the study's columns, is taken for a new table.
            y (array-like): Each row's target. With another number of classes than the study had, the
                threshold and the calibration are dropped.
            sample_weight (array-like, optional): For each row, how many rows it counts as. Default: 1.

        Returns:
            This estimator.
        """
        self.model_ = copy.copy(self.tuned).fit(X, y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class or a number for each row.

        Args:
            X (DataFrame, dict, list, array, str or Path): The rows: a pandas, Polars or Arrow table, one row
                as a dict, a list of such dicts, an array or a file.

        Returns:
            An array with a prediction for each row. Classes have the labels that the study's data had.
        """
        return self._fitted().predict(X)

    @available_if(lambda self: hasattr(self.tuned, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class. Only a classifier has this method.

        Args:
            X (DataFrame, dict, list, array, str or Path): The rows, as for `predict`.

        Returns:
            An array with a row for each row of `X`, and a column for each of `classes_`.
        """
        return self._fitted().predict_proba(X)

    @available_if(lambda self: hasattr(self.tuned, "transform"))
    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Call `fit`, and then `transform` on the same rows.

        Args:
            X (DataFrame, dict, list, array, str or Path): The rows, as for `fit`.
            y (array-like): Each row's target. It is required.
            sample_weight (array-like, optional): For each row, how many rows it counts as. Default: 1.

        Returns:
            The encoded rows.
        """
        return self.fit(X, y, sample_weight).transform(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the predictions as scikit-learn does. For the study's own metric, use `studies.score`.

        Args:
            X (DataFrame, dict, list, array, str or Path): The rows, as for `predict`.
            y (array-like): Each row's true target.
            sample_weight (array-like, optional): For each row, how many rows it counts as. Default: 1.

        Returns:
            The accuracy of a classifier, or the R² of a regressor.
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
        passed_on = [*dir(type(self.tuned)), "classes_", "feature_names_in_", "n_features_in_"]
        return [*super().__dir__(), *(name for name in passed_on if hasattr(self, name))]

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
