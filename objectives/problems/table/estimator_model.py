"""A model of rows that can be trained again, and the plain one for a matrix."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ....algorithms.learning.blending import Blend
from ...errors import InputError
from ...model import Predictions
from ...predictors.estimator import Fitted
from ...settings import path_of
from ...supervised.data.rows import Features, Rows, Shape
from ...supervised.data.target import as_rates
from ...supervised.fitted.claim import Claim
from ...supervised.fitted.member import Member
from ...supervised.fitted.model import SupervisedModel, class_array
from .tuned_estimator import TunedEstimator


class ToFit(NamedTuple):
    """The rows on which a model is trained again."""

    features: list[Features]
    """For each member."""
    labels: np.ndarray
    weights: np.ndarray | None
    exposure: np.ndarray | None = None


@dataclass(eq=False, repr=False)
class EstimatorModel(SupervisedModel):
    """A model with scikit-learn's methods. A subclass says how rows are read."""

    shape: Shape

    @abstractmethod
    def _all_outputs(self, source: Any) -> np.ndarray: ...

    @abstractmethod
    def _to_fit(self, source: Any, labels: np.ndarray, weights: np.ndarray | None) -> ToFit: ...

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class or a number for each row of `X`."""
        outputs = self._all_outputs(X)
        if not self.classes:
            return outputs[:, 0]
        return class_array(self.classes)[outputs[:, -1].astype(int)]

    @available_if(lambda self: bool(self.classes))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probabilities of `classes_` for each row of `X`."""
        return self._all_outputs(X)[:, self._sorted_classes()]

    @property
    def classes_(self) -> np.ndarray:
        """The classes, sorted as scikit-learn expects."""
        return class_array(self.classes)[self._sorted_classes()]

    def _labels(self, y: Any) -> np.ndarray:
        """Check `y`, and return its numbers or the indices of its classes. New classes replace the old."""
        if y is None:
            raise InputError("This model requires y to be passed, but the target y is None.")
        given = pd.Index(column_or_1d(np.asarray(y, object), warn=True).tolist())
        if given.hasnans or (given.dtype.kind == "f" and not np.isfinite(given.to_numpy()).all()):
            raise InputError("Each row needs a label in y, which contains NaN or infinity.")
        if given.dtype.kind == "c":
            raise InputError("Complex data not supported.")
        if not len(given):
            raise InputError("There are no rows to learn from.")
        if not self.classes:
            return given.to_numpy(np.float64)
        if not set(given.tolist()) <= set(self.classes):
            if given.dtype.kind == "f":
                check_classification_targets(given.to_numpy())
            self._take_classes(sorted(given.unique().tolist()))
        places = {label: place for place, label in enumerate(self.classes)}
        return np.array([places[label] for label in given.tolist()], int)

    def _take_classes(self, classes: list[Any]) -> None:
        if len(classes) == len(self.classes):
            # The same classes under other names, as cross_val_predict and stacking pass them.
            self.classes = [classes[rank] for rank in np.argsort(self._sorted_classes())]
            return
        if len(classes) < 2:
            raise InputError("A model cannot learn from one class.")
        self.classes = classes
        self.shape = replace(self.shape, classes=len(classes), labels=classes)
        shares = np.abs(self.blend.weights)
        self.blend = Blend((shares / shares.sum()).tolist())
        self.members = [replace(member, calibration=None) for member in self.members]

    def fit(self, X: Any, y: Any, weights: Any = None) -> Self:
        """Train the members again, in place and even on failure, so `TunedEstimator` calls this on a copy."""
        # Training needs Optuna, which loading a model must not import.
        from ...contender import Run
        from ...supervised.search.fitting import refit

        labels = self._labels(y)
        if weights is not None:
            weights = np.asarray(weights, np.float64)
            if not (weights.shape == labels.shape and weights.min() >= 0 and weights.any()):
                raise InputError(
                    "Each row needs a sample_weight of 0 or more, and not all weights may be zero."
                )
        features, labels, weights, exposure = self._to_fit(X, labels, weights)
        lowest = labels.min()
        takes_logarithm = self.shape.link or self.shape.metric == "poisson"
        if takes_logarithm and (lowest < 0 or (self.shape.link == "log" and lowest == 0)):
            raise InputError(f"This model learns the target's logarithm, which {lowest:g} does not have.")
        if lowest < 0:
            self.blend = replace(self.blend, lowest=None)
            self.members = [member.without_floor() for member in self.members]
        kept = np.arange(len(labels))
        if exposure is not None:
            kept = np.flatnonzero(exposure)
            if weights is not None:
                weights = weights[kept]
            labels, weights = as_rates(labels[kept], weights, exposure[kept])
        self.members = [
            refit(self.family_of(member), member, Rows(values, kept, labels, self.shape, weights), Run())
            for member, values in zip(self.members, features, strict=True)
        ]
        self.spread = None  # It holds the errors of the former fits.
        self.claim = Claim(positive=self.claim.positive)
        return self

    def family_of(self, member: Member, own: Mapping[str, Any] | None = None) -> Any:
        """What trains `member` again. `own` holds any families that the user wrote."""
        from ... import families
        from ...families.estimator import Estimator

        fitted = member.predictors[0].bare
        if isinstance(fitted, Fitted):
            return Estimator(fitted.estimator, encode=not member.takes_columns)
        known = {**families.built_in(), **self.own_families, **(own or {})}
        if family := known.get(member.family):
            return family
        raise InputError(
            f"The contender {member.family!r} was given in Python. Call tune() with it again, and use the "
            "study that it returns."
        )

    def for_users(self) -> TunedEstimator:
        return TunedEstimator.fitted(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({' + '.join(member.family for member in self.members)})"

    def _sorted_classes(self) -> list[int]:
        if not self.classes:
            raise AttributeError("A regression model has no classes or probabilities.")
        keys = [(isinstance(label, str), label) for label in self.classes]
        return sorted(range(len(keys)), key=keys.__getitem__)


@dataclass(eq=False, repr=False)
class MatrixModel(EstimatorModel):
    """The fitted model inside the `TunedEstimator` of a matrix. New rows have the form of its own."""

    _in_help = ("predictions", "stream", "with_interval")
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
        return self.answers(self._matrix(source))

    def _to_fit(self, source: Any, labels: np.ndarray, weights: np.ndarray | None) -> ToFit:
        matrix = self._matrix(source)
        require_a_label_each(matrix.shape[0], labels)
        features = Features(matrix, [0] * self.width)
        return ToFit([features] * len(self.members), labels, weights)

    def _matrix(self, source: Any) -> Any:
        if path_of(source) or (self.shape.is_sparse and np.shape(source)[1:] != (self.width,)):
            columns = f" of {self.width:,} columns" if self.width else ""
            raise InputError(f"This model was tuned on a matrix{columns}. Give new rows as one, in Python.")
        if self.shape.is_sparse:
            source = sparse.csr_matrix(source)
        return as_matrix(source)


def require_a_label_each(rows: int, labels: np.ndarray) -> None:
    if rows != len(labels):
        raise InputError(f"Each row needs a label in y, which has {len(labels):,} for {rows:,} rows.")


def as_matrix(data: Any) -> Any:
    """The data in a form whose rows can be taken by index. A sparse matrix becomes a float32 CSR copy."""
    if not sparse.issparse(data):
        return data if isinstance(data, pd.DataFrame | pd.Series) else np.asarray(data)
    matrix = sparse.csr_matrix(data, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()  # XGBoost tells a stored zero from an absent one.
    if not np.isfinite(matrix.data).all():
        raise InputError("The sparse matrix holds NaN or infinity. Replace those, or pass a data frame.")
    return matrix
