"""A shipped model as a scikit-learn estimator, and the plain one for a matrix."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from ...errors import InputError
from ...model import Predictions
from ...predictors.estimator import Fitted
from ...settings import path_of
from ...supervised.member import Member
from ...supervised.model import SupervisedModel, class_array
from ...supervised.rows import Features, Rows, Shape
from ...supervised.target import as_rates


@dataclass(eq=False, repr=False)
class EstimatorModel(SupervisedModel, BaseEstimator):
    shape: Shape

    @abstractmethod
    def _all_outputs(self, source: Any) -> np.ndarray: ...

    @abstractmethod
    def _features_to_fit(self, source: Any) -> tuple[list[Features], np.ndarray | None]:
        """For each member; and the rows' exposure, if the model has one."""

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class or a number for each row.

        Args:
            X: One row as a dict, a list of them, a pandas, Polars or Arrow table, an array or a file's path.

        Returns:
            One prediction a row, under the labels of the tuning data.
        """
        outputs = self._all_outputs(X)
        return class_array(self.classes)[self.blend.decide(outputs)] if self.classes else outputs[:, 0]

    @available_if(lambda self: bool(self.classes))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Args:
            X: Rows, as for `predict`.

        Returns:
            Rows by `classes_`.
        """
        return self._all_outputs(X)[:, self._sorted_classes()]

    @property
    def classes_(self) -> np.ndarray:
        return class_array(self.classes)[self._sorted_classes()]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy or R², as everywhere in scikit-learn."""
        from sklearn.metrics import accuracy_score, r2_score

        return float((accuracy_score if self.classes else r2_score)(y, self.predict(X)))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the same members, with the same settings, blend and threshold, on other rows."""
        fitted = copy.copy(self)  # One that fails must not leave a new encoding with the old members.
        fitted._fit(X, y, sample_weight)
        vars(self).update(vars(fitted))
        return self

    def _fit(self, X: Any, y: Any, weights: Any) -> None:
        # Training needs Optuna, which loading a model must not import.
        from ...contender import Run
        from ...supervised.fitting import refit

        features, exposure = self._features_to_fit(X)
        given = pd.Index(np.asarray(y, object).ravel().tolist())
        if self.classes and given.nunique() == len(self.classes) and not given.isin(self.classes).all():
            # The same classes under other names, as cross_val_predict and stacking pass them.
            renamed = sorted(given.dropna().unique().tolist())
            self.classes = [renamed[rank] for rank in np.argsort(self._sorted_classes())]
        labels = pd.Index(self.classes).get_indexer(given) if self.classes else given.to_numpy(np.float64)
        is_known = labels >= 0 if self.classes else np.isfinite(labels)
        if len(labels) != features[0].values.shape[0] or not is_known.all():
            raise InputError("Each row needs a label in y, and each class must be one that the study knew.")
        if weights is not None:
            weights = np.asarray(weights, np.float64)
            if not (weights.shape == labels.shape and weights.min() >= 0 and weights.any()):
                raise InputError("Each row needs a sample_weight of 0 or more, and not all may be 0.")
        lowest = labels.min()
        takes_logarithm = self.shape.link or self.shape.metric == "poisson"
        if takes_logarithm and (lowest < 0 or (self.shape.link == "log" and lowest == 0)):
            raise InputError(f"This model learns the target's logarithm, which {lowest:g} does not have.")
        if lowest < 0:
            self.blend = replace(self.blend, lowest=None)
            self.members = [each.without_floor() for each in self.members]
        kept = np.arange(len(labels))
        if exposure is not None:
            kept = np.flatnonzero(exposure)
            labels, weights = as_rates(
                labels[kept], None if weights is None else weights[kept], exposure[kept]
            )
        rows = (Rows(each, kept, labels, self.shape, weights) for each in features)
        self.members = [refit(self.family_of(each), each, next(rows), Run()) for each in self.members]
        self.spread = None  # It holds the errors of the former fits.

    def family_of(self, member: Member, own: Mapping[str, Any] | None = None) -> Any:
        """What trains `member` again. `own` holds any families that the user wrote."""
        from ... import families
        from ...families.estimator import Estimator

        if isinstance(fitted := member.predictors[0].bare, Fitted):
            return Estimator(fitted.estimator, encode=not member.takes_columns)
        if family := {**families.built_in(), **self.own_families, **(own or {})}.get(member.family):
            return family
        raise InputError(
            f"The contender {member.family!r} was given in Python. Call tune() with it again, and use the "
            "study that it returns."
        )

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        if self.classes:
            return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())
        return replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The study has settled them all."""
        return {}

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}({' + '.join(member.family for member in self.members)})"

    def _sorted_classes(self) -> list[int]:
        if not self.classes:
            raise AttributeError("A regression model has no classes or probabilities.")
        keys = [(isinstance(label, str), label) for label in self.classes]
        return sorted(range(len(keys)), key=keys.__getitem__)


@dataclass(eq=False, repr=False)
class MatrixModel(EstimatorModel):
    """Takes new rows in the form that it was tuned on."""

    kind = "matrix"
    width: int

    def values_for(self, member: Member, inputs: Any) -> Any:
        return inputs

    def predictions(self, source: Any, *, keep: Sequence[str] = (), options: Any = None) -> Predictions:
        if keep:
            raise InputError("A matrix has no named columns to keep.")
        outputs = self._all_outputs(source)
        return self.as_predictions(outputs, pd.DataFrame(index=pd.RangeIndex(len(outputs))))

    def _all_outputs(self, source: Any) -> np.ndarray:
        return self.outputs(self._matrix(source))

    def _features_to_fit(self, source: Any) -> tuple[list[Features], None]:
        return [Features(self._matrix(source), [0] * self.width)] * len(self.members), None

    def _matrix(self, source: Any) -> Any:
        if path_of(source) or (self.shape.is_sparse and np.shape(source)[1:] != (self.width,)):
            columns = f" of {self.width:,} columns" if self.width else ""
            raise InputError(f"This model was tuned on a matrix{columns}. Give new rows as one, in Python.")
        return as_matrix(sparse.csr_matrix(source) if self.shape.is_sparse else source)


def as_matrix(data: Any) -> Any:
    """Something whose rows can be taken by their places."""
    if not sparse.issparse(data):
        return data if isinstance(data, pd.DataFrame | pd.Series) else np.asarray(data)
    matrix = sparse.csr_matrix(data, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()  # XGBoost tells a stored zero from an absent one.
    if not np.isfinite(matrix.data).all():
        raise InputError("The sparse matrix holds NaN or infinity. Replace those, or pass a data frame.")
    return matrix
